/* What a trace's addresses and lines mean: from what `pack` stored in it, else from the binaries
 * and sources on this disk, if they are the ones that ran. An address that was packed without a
 * line is looked up again, as a debug file may have come since. Traces of one binary share the
 * work.
 *
 * One thread at a time. Everything returned lives until mt_resolver_free.
 *
 * A binary counts only if its build id is the one recorded, or, without one, if it is older than
 * the run. One that has moved is also found beside the trace. Debug files are found by
 * .gnu_debuglink and under /usr/lib/debug, and .dwo files where the compiler left them; no
 * debuginfod server is asked. Source that was edited after the run began is not quoted. */
#ifndef MEMTRACE_REPORT_SYMBOLS_RESOLVER_H
#define MEMTRACE_REPORT_SYMBOLS_RESOLVER_H

#include "report/symbols/binary.h"
#include "report/symbols/excerpts.h"
#include "report/symbols/owners.h"
#include "report/symbols/shape.h"
#include "trace/reader.h"

typedef struct {
    char *path;
    char *build_id;
    uint64_t key; /* the same in every trace of this build */
    mt_owner owner;
    const mt_trace *first_trace; /* of those that were expected; may be NULL */
    bool looked_for;
    mt_binary *binary;
    char *problem; /* why there is no binary, with the remedy */
    mt_map locations;
} mt_module;

typedef struct {
    const mt_module *module;
    bool resolved;        /* false if the binary is not to be had */
    mt_scope_list scopes; /* at least one; only a module of the user's gets lines */
    uint64_t function_start;
    mt_call_shape shape;
    bool is_final; /* it has been handed out */
} mt_location;

/* The first number of an MT_DEFINE_SOURCE record, and the numbers that follow it. */
typedef enum {
    MT_PACKED_SCOPE,   /* texts: file, function */
    MT_PACKED_EXCERPT, /* texts: file, the lines */
} mt_packed_kind;

typedef struct {
    uint64_t kind, module, address, depth, line, function_start, shape;
} mt_packed_scope;

typedef struct {
    uint64_t kind, line, first_line;
} mt_packed_excerpt;

/* An importer gives offsets from here on to frames that it knows only by name. */
#define MT_MADE_UP_OFFSET (UINT64_C(1) << 62)

typedef struct mt_resolver mt_resolver;

mt_resolver *mt_resolver_new(void);
void mt_resolver_free(mt_resolver *resolver);

/* Takes in what the trace has packed, so that answers do not depend on which trace asks first. The
 * trace must stay open while the resolver is asked. */
void mt_resolver_expect(mt_resolver *resolver, const mt_trace *trace);

/* `address` lies in the instruction: for a call, it is the return address less 1. */
const mt_location *mt_resolve(mt_resolver *resolver, const mt_trace *trace, uint64_t module,
                              uint64_t address);

const mt_excerpt *mt_resolve_excerpt(mt_resolver *resolver, const mt_trace *trace, const char *file,
                                     uint64_t line);

/* Keys for maps. A trace's differs from that of an earlier one at the same address. */
uint64_t mt_text_key(const char *text, uint64_t number);
uint64_t mt_trace_key(const mt_trace *trace);

#endif
