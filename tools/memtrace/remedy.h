/* The remedies that need no rebuild: those of the boost library, and those that are only
 * environment. This module knows their names and how to switch them on. Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_REMEDY_H
#define MEMTRACE_TOOLS_MEMTRACE_REMEDY_H

#include "interpose/boost/remedies.h"
#include "trace/error.h"

/* These continue mt_boost_remedy. */
enum {
    MT_REMEDY_HUGE_PAGES = MT_BOOST_REMEDY_COUNT,
    MT_REMEDY_KEEP_HEAP,
    MT_REMEDY_EAGER_LOADING,
    MT_REMEDY_NUMA,
    MT_REMEDY_COUNT
};

typedef unsigned mt_remedy_set;
#define MT_REMEDY_BIT(remedy) (1U << (unsigned)(remedy))
#define MT_LIBRARY_REMEDIES (MT_REMEDY_BIT(MT_BOOST_REMEDY_COUNT) - 1)
/* All that need nothing from a trace. */
#define MT_NAMEABLE_REMEDIES (MT_REMEDY_BIT(MT_REMEDY_NUMA) - 1)

/* The program that remedies are applied to. */
typedef struct {
    const char *const *words; /* NULL follows the last */
    bool may_use_torch;       /* PyTorch has a setting of its own for huge pages */
    int numa_node;            /* its GPU's; only `numa` reads it */
} mt_program;

/* The empty set if there is no such remedy. */
mt_remedy_set mt_remedy_named(const char *name);

/* Reads names with commas between them. `source` is what a message calls the list. */
bool mt_remedies_parse(const char *list, const char *source, mt_remedy_set allowed,
                       mt_remedy_set *set, mt_error *error);

/* Names with commas between them. The caller frees the text. */
char *mt_remedies_text(mt_remedy_set set);

/* Adds the remedies to what this process's environment already holds. */
bool mt_remedies_apply(mt_remedy_set set, const mt_program *program, mt_error *error);

/* The words to run, up to a NULL. They last until the next call; the caller frees the array. */
char **mt_remedies_words(mt_remedy_set set, const mt_program *program);

/* The line for a POSIX shell that runs the program as the two above do. The caller frees it. */
char *mt_remedies_line(mt_remedy_set set, const mt_program *program, mt_error *error);

#endif
