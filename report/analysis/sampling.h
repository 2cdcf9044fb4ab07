/* How much of a run one kind of record was collected for, and how to scale up what was seen where
 * light mode or the size limit skipped the rest. Plain values; zeroed at first. */
#ifndef MEMTRACE_REPORT_ANALYSIS_SAMPLING_H
#define MEMTRACE_REPORT_ANALYSIS_SAMPLING_H

#include "report/load/step.h"

typedef enum {
    MT_SPAN_BLIND,   /* not collected, and nothing stands for it */
    MT_SPAN_OPENING, /* collected, before anything was skipped */
    MT_SPAN_SAMPLE,  /* collected, after that */
    MT_SPAN_SKIPPED,
    MT_SPAN_COUNT
} mt_span;

typedef struct {
    double ns[MT_SPAN_COUNT];
} mt_spans;

typedef struct {
    mt_span span; /* the current one */
    uint64_t since_ns;
    mt_spans before;
    bool has_skipped;
} mt_sampling;

/* The time spent in each kind of span by something that comes and goes. */
typedef struct {
    mt_spans life;
    mt_spans born;
    uint64_t holders;
    double amounts[MT_SPAN_COUNT]; /* the caller's to add to, in any unit */
} mt_sampled;

/* `records` is the mt_sees bit of the records in question. */
void mt_sampling_follow(mt_sampling *sampling, const mt_coverage *change, uint64_t records);

/* Takes time that only tracing spent off the current span, so that rates are the untraced ones. */
void mt_sampling_discount(mt_sampling *sampling, double ns);

/* It lives while it has more holds than releases. */
void mt_sampled_hold(mt_sampled *thing, const mt_sampling *sampling, uint64_t at_ns);
void mt_sampled_release(mt_sampled *thing, const mt_sampling *sampling, uint64_t at_ns);

/* The whole amount over the amount seen. Skipped time goes at the rate of the samples, since the
 * opening is full of things that happen once. With too few samples it goes at the opening's rate if
 * the thing `repeats`, and otherwise adds nothing. */
double mt_sampled_scale(const mt_sampled *thing, bool repeats);

#endif
