/* CUDA's ordering rules: which earlier GPU work a call or its operation has to wait for. Give it a
 * process's calls in order, each to mt_order_awaited and then to mt_order_advance. One thread at a
 * time. */
#ifndef MEMTRACE_REPORT_ANALYSIS_ORDER_H
#define MEMTRACE_REPORT_ANALYSIS_ORDER_H

#include "report/load/step.h"

/* How many variants of a run the model can replay side by side: the bits of a mask. */
enum {
    MT_MAX_VARIANTS = 64,
    MT_VARIANTS_AT_ONCE = 6,
};

/* The work goes on past its moment, for a time that the trace does not show. */
#define MT_OPEN_ENDED (-1.0F)

/* The GPU work that ends at some moment. */
typedef struct {
    uint32_t kernel; /* string: the longest kernel in the unbroken run of work; 0 if none */
    float kernel_ns; /* that kernel's duration; MT_OPEN_ENDED after MT_FLAG_HOLDS_STREAM */
} mt_work;

/* A moment as it was observed, and as it falls in each variant of the run. The order carries the
 * variants' times along for the model, and decides nothing by them. Times count from the process's
 * start, so a zeroed moment lies before everything. */
typedef struct {
    double observed_ns;
    mt_work work;
    uint32_t thread; /* that queued the last of that work */
    _Alignas(2 * sizeof(double)) double variants_ns[MT_MAX_VARIANTS + MT_VARIANTS_AT_ONCE];
} mt_moment;

/* A copy engine or the GPU's cores, which the operations of all streams take turns on. */
typedef struct {
    /* Of the operation that ends last: its place, size and stream, and its kernel if it is one. */
    const mt_place *place;
    uint64_t bytes;
    const void *stream;
    uint64_t kernel;
    mt_moment end; /* the model moves its variants' times on itself */
} mt_engine;

/* What a call waits for. */
typedef struct {
    double observed_ns; /* the later of the two below */
    mt_engine *engine;  /* that its operation runs on; NULL if it needs none to itself */
    bool awaits_engine;
    bool after_other_stream; /* the engine's last operation was another stream's */
    double overlap_ns;       /* by how much its operation overlapped that one */
    double kernels_until_ns; /* when the device's kernels so far end */
    mt_moment streams;       /* earlier work of its own stream, and of those that it follows */
} mt_awaited;

typedef struct mt_order mt_order;

mt_order *mt_order_new(uint64_t start_ns, size_t variant_count);
void mt_order_free(mt_order *order);

/* Moves `moment` on to `other`, wherever that is later. */
static inline void mt_moment_merge(mt_moment *restrict moment, const mt_moment *restrict other,
                                   size_t variant_count)
{
    if (other->observed_ns > moment->observed_ns) {
        moment->observed_ns = other->observed_ns;
        moment->work = other->work;
        moment->thread = other->thread;
    }
    /* Several at a time, which needs no loop for the usual few; spare ones at the end do no harm.
     */
    for (size_t i = 0; i < variant_count; i += MT_VARIANTS_AT_ONCE) {
        for (size_t j = i; j < i + MT_VARIANTS_AT_ONCE; j++)
            moment->variants_ns[j] = MT_MAX(moment->variants_ns[j], other->variants_ns[j]);
    }
}

/* Puts every variant back to the observed time. */
void mt_moment_restart(mt_moment *moment, size_t variant_count);

/* False if the call depends on no GPU work at all, as an allocation does. */
bool mt_order_awaited(mt_order *order, const mt_step *step, mt_awaited *awaited);

/* `op_end` is the end of the call's operation, or NULL if it has none. */
void mt_order_advance(mt_order *order, const mt_step *step, const mt_moment *op_end);

/* Moves `moment` on to the end of all GPU work so far. */
void mt_order_merge_all(const mt_order *order, mt_moment *moment);

/* mt_moment_restart for every stream, event and engine. */
void mt_order_restart(mt_order *order);

#endif
