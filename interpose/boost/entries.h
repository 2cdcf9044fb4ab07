/* The wrappers of the driver's entry points, and the symbols of the same names that programs linked
 * to the driver bind to. An entry is a row's number in entry_table.h. Any thread. */
#ifndef MEMTRACE_INTERPOSE_BOOST_ENTRIES_H
#define MEMTRACE_INTERPOSE_BOOST_ENTRIES_H

#include <stdbool.h>

/* -1 if no entry has this symbol. */
int boost_find_entry(const char *symbol);

/* The entry's wrapper if `function` is the driver's own and a remedy needs it; else `function`. */
void *boost_wrap_symbol(int entry, void *function);

bool boost_is_export(int entry, const void *function);

/* What the entry's exported symbol calls; NULL if the process has no such function. */
void *boost_export_target(int entry);

#endif
