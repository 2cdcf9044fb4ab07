/* Compares what a program prints with remedies against what is steady in its plain runs.
 *
 * If all plain runs print the same, every other run must. If they do not, the lines that all of
 * them print are steady, in any order, and some run of each entry must have each. That is laxer
 * because a rounded time can be equal in a few runs by chance. Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_TRY_PRINTED_H
#define MEMTRACE_TOOLS_MEMTRACE_TRY_PRINTED_H

#include "tools/memtrace/remedy.h"

typedef struct mt_printed mt_printed;

mt_printed *mt_printed_new(void);
void mt_printed_free(mt_printed *printed);

/* Takes the file with one run's output. No remedies make a plain run, and one must come first. */
bool mt_printed_add(mt_printed *printed, mt_remedy_set remedies, int file, mt_error *error);

/* What the runs with just these remedies changed, for the caller to free; NULL if nothing. */
char *mt_printed_change(const mt_printed *printed, mt_remedy_set remedies);

/* Whether plain runs have printed different things. */
bool mt_printed_varies(const mt_printed *printed);

#endif
