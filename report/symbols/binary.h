/* One executable or library on this disk, read through libdw. Symbols and DWARF are loaded when
 * first needed. Addresses are the file's own. One thread at a time. */
#ifndef MEMTRACE_REPORT_SYMBOLS_BINARY_H
#define MEMTRACE_REPORT_SYMBOLS_BINARY_H

#include "report/containers.h"
#include "trace/error.h"

typedef struct mt_binary mt_binary;

/* The texts are valid UTF-8 and owned by the list. */
typedef struct {
    char *file;
    uint64_t line;
    char *function;
} mt_scope;

/* Innermost first: inlined functions, then the one that holds them. */
typedef MT_ARRAY(mt_scope) mt_scope_list;

/* What unoptimised code does right after a call. This is stored in packed traces. */
typedef enum {
    MT_AFTER_CALL_CONTINUES,
    MT_AFTER_CALL_RETURNS_RESULT,
    MT_AFTER_CALL_RETURNS_NOTHING,
} mt_after_call;

mt_binary *mt_binary_open(const char *path, mt_error *error);
void mt_binary_close(mt_binary *binary);

/* In hex; "" if it has none. */
const char *mt_binary_build_id(const mt_binary *binary);

/* Whether it, or its separate debug file, has DWARF. */
bool mt_binary_has_lines(mt_binary *binary);

/* The mangled name of the function that holds the address, and its start. NULL if not known. */
const char *mt_binary_symbol(mt_binary *binary, uint64_t address, uint64_t *start);

/* Appends nothing if the address has no line data. */
void mt_binary_scopes(mt_binary *binary, uint64_t address, mt_scope_list *scopes);
void mt_scopes_clear(mt_scope_list *scopes);

mt_after_call mt_binary_after_call(mt_binary *binary, uint64_t return_address);

/* Whether a section, such as ".dynstr", holds the text. */
bool mt_binary_section_holds(mt_binary *binary, const char *section, const char *text);

#endif
