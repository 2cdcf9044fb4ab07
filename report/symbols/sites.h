/* Turns the stacks of a run's traces into sites: the lines of the user's program that made the
 * calls. Stacks that reach the same line share one site, across processes too.
 *
 * One thread at a time. Everything returned lives until mt_sites_free, and all its text is valid
 * UTF-8. A text that is not known is "", never NULL. */
#ifndef MEMTRACE_REPORT_SYMBOLS_SITES_H
#define MEMTRACE_REPORT_SYMBOLS_SITES_H

#include "trace/reader.h"

typedef struct {
    const char *file;
    uint64_t line;        /* 0 if not known */
    const char *function; /* demangled */
    const char *module;
    uint64_t offset;
    bool python;
} mt_frame;

/* Through what the user's line reached CUDA. A fix is worded for it. */
typedef enum {
    MT_VIA_CUDA,
    MT_VIA_THRUST,
    MT_VIA_TORCH,
    MT_VIA_CUPY,
    MT_VIA_JAX,
    MT_VIA_NUMBA,
    MT_VIA_COUNT
} mt_framework;

enum {
    MT_SOURCE_CONTEXT_LINES = 2
};

typedef struct {
    size_t index; /* counts up from 0 */
    mt_frame frame;
    /* "loader.cu:88 upload_frame"; without line data the function and its offset, else
     * module+offset; "(no stack)". */
    const char *label;
    mt_framework framework;
    /* One of its stacks so far, a copy's if there was one: innermost first, with inlined and Python
     * frames, and without the driver's. */
    const mt_frame *stack;
    size_t stack_count;
    /* The site's line with its context, joined by newlines, and the number of the first. */
    const char *source;
    uint64_t source_first_line;
} mt_site;

typedef struct mt_sites mt_sites;

/* `skip` holds fnmatch patterns for functions, files or modules of the user's own wrappers. */
mt_sites *mt_sites_new(const char *const *skip, size_t skip_count);
void mt_sites_free(mt_sites *sites);

/* Never NULL. Slow the first time for a stack, so callers on a hot path keep the result. `api`
 * is the call's, or 0; it shows where a stripped binary's own copy of the runtime ends. */
const mt_site *mt_sites_of_call(mt_sites *sites, const mt_trace *trace, uint64_t stack,
                                uint64_t api);
/* For a stack whose address is the instruction itself, not the one after a call. */
const mt_site *mt_sites_of_instruction(mt_sites *sites, const mt_trace *trace, uint64_t stack);

/* A string of the trace, demangled if it is a C++ name. */
const char *mt_sites_name(mt_sites *sites, const mt_trace *trace, uint64_t string);

/* Why some sites so far have no line (a binary that is missing, rebuilt or built without -g), each
 * a sentence with its remedy. NULL past the last. */
const char *mt_sites_warning(const mt_sites *sites, size_t index);

#endif
