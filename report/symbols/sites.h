/* Turns the stacks of a run's traces into sites: the lines of the user's program that made the
 * calls. Stacks that reach the same line share one site, across processes too.
 *
 * One thread at a time for each table. Everything returned lives until mt_sites_free, and all its
 * text is valid UTF-8. A text that is not known is "", never NULL. */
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
    bool is_only_named; /* by another tool's profile: `offset` is a key, and no address */
} mt_frame;

static inline bool mt_frame_has_offset(const mt_frame *frame)
{
    return *frame->module && !frame->python && !frame->is_only_named;
}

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

/* Why a framework made a call, as far as the stack shows. A stack may have several clues. */
typedef enum {
    /* The copy went through a contiguous temporary, because a tensor was strided or changed type.
     * The stack does not show whether the CPU or the GPU filled the temporary. */
    MT_CLUE_TEMPORARY = 1 << 0,
    MT_CLUE_EMPTY_CACHE = 1 << 1, /* the program told the framework to free its cached memory */
    MT_CLUE_WEIGHTS = 1 << 2,     /* a model's parameters were loaded or moved */
    MT_CLUE_FROM_LIST = 1 << 3,   /* a tensor was made from Python data: a list, number or array */
    MT_CLUE_SCALAR = 1 << 4,      /* one value was read: item(), or bool() or float() of a tensor */
    MT_CLUE_INDEX = 1 << 5,       /* the size of a result depends on data, as with nonzero */
    MT_CLUE_ASARRAY = 1 << 6,     /* cupy.asarray or cupy.array */
} mt_clue;

/* Innermost first, with inlined and Python frames, and without the driver's. */
typedef struct {
    const mt_frame *items;
    size_t count;
} mt_frames;

typedef struct mt_sites mt_sites;

/* `skip` holds fnmatch patterns for functions, files or modules of the user's own wrappers. */
mt_sites *mt_sites_new(const char *const *skip, size_t skip_count);
void mt_sites_free(mt_sites *sites);

/* Processes that are analysed side by side each fill a table of their own, which the run's table
 * adopts in their order. So no site depends on which thread was faster. First, mt_sites_expect must
 * get all the traces, in that order. Names outlive a process's table. */
void mt_sites_expect(mt_sites *run, const mt_trace *trace);
mt_sites *mt_sites_for_process(const mt_sites *run);
/* Returns the run's origin for each of the process's. The caller frees that. */
size_t *mt_sites_adopt(mt_sites *run, mt_sites *own);
/* The run's own site for one of an adopted table; otherwise `site` itself, which may be NULL. */
const mt_site *mt_site_in_run(const mt_site *site);

/* Never NULL. Slow the first time for a stack, so callers on a hot path keep the result. `api`
 * is the call's, or 0; it shows where a stripped binary's own copy of the runtime ends. */
const mt_site *mt_sites_of_call(mt_sites *sites, const mt_trace *trace, uint64_t stack,
                                uint64_t api);
/* For a stack whose address is the instruction itself, not the one after a call. */
const mt_site *mt_sites_of_instruction(mt_sites *sites, const mt_trace *trace, uint64_t stack);

/* The frames of this very stack; a site keeps only one of the stacks that reach it. */
mt_frames mt_sites_stack(mt_sites *sites, const mt_trace *trace, uint64_t stack, uint64_t api);

/* A set of mt_clue. */
unsigned mt_sites_clues(mt_sites *sites, const mt_trace *trace, uint64_t stack, uint64_t api);

/* An origin is a site together with the innermost telling line of the Python library that the site
 * called, so one call such as trainer.fit() has many. A site's stacks without such a line share one
 * origin. Origins count up from 0, across processes. */
size_t mt_sites_origin(mt_sites *sites, const mt_trace *trace, uint64_t stack, uint64_t api);
/* Grows as stacks are looked up. */
size_t mt_sites_origin_count(const mt_sites *sites);
const mt_site *mt_sites_origin_site(const mt_sites *sites, size_t origin);
/* NULL if the origin has no library line. */
const mt_frame *mt_sites_origin_library(const mt_sites *sites, size_t origin);
/* "infer.py:20 main -> roi_heads.py:436 paste_mask", or just the site's label. */
const char *mt_sites_origin_label(const mt_sites *sites, size_t origin);

/* A string of the trace, demangled if it is a C++ name. */
const char *mt_sites_name(mt_sites *sites, const mt_trace *trace, uint64_t string);

/* Why some sites so far have no line (a binary that is missing, rebuilt or built without -g), each
 * a sentence with its remedy. NULL past the last. */
const char *mt_sites_warning(const mt_sites *sites, size_t index);

#endif
