/* From an address to source lines, by one binary's DWARF. The Dwarf outlives it. One thread at a
 * time. */
#ifndef MEMTRACE_REPORT_SYMBOLS_LINES_H
#define MEMTRACE_REPORT_SYMBOLS_LINES_H

#include "report/symbols/binary.h"

#include <elfutils/libdw.h>

typedef struct mt_lines mt_lines;

mt_lines *mt_lines_new(Dwarf *dwarf);
void mt_lines_free(mt_lines *lines);

/* Appends nothing if the address has no line data. */
void mt_lines_scopes(mt_lines *lines, uint64_t address, mt_scope_list *scopes);

#endif
