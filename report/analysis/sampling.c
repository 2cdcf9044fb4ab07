#include "report/analysis/sampling.h"

/* Less than this may miss a whole round of a loop. */
#define MIN_SAMPLES_NS 20e6

static mt_spans spans_until(const mt_sampling *sampling, uint64_t at_ns)
{
    mt_spans spans = sampling->before;
    spans.ns[sampling->span] += (double)(MT_MAX(at_ns, sampling->since_ns) - sampling->since_ns);
    return spans;
}

void mt_sampling_follow(mt_sampling *sampling, const mt_coverage *change, uint64_t records)
{
    sampling->before = spans_until(sampling, change->start_ns);
    sampling->since_ns = change->start_ns;
    if (change->cause != MT_COVERAGE_REMOVED && (change->sees & records))
        sampling->span = sampling->has_skipped ? MT_SPAN_SAMPLE : MT_SPAN_OPENING;
    else if (change->cause == MT_COVERAGE_REMOVED || change->cause == MT_COVERAGE_SAMPLING)
        sampling->span = MT_SPAN_SKIPPED;
    else if (change->cause != MT_COVERAGE_NORMAL || sampling->span != MT_SPAN_SKIPPED)
        sampling->span = MT_SPAN_BLIND;
    sampling->has_skipped |= sampling->span == MT_SPAN_SKIPPED;
}

void mt_sampling_discount(mt_sampling *sampling, double ns)
{
    if (sampling->span == MT_SPAN_OPENING || sampling->span == MT_SPAN_SAMPLE)
        sampling->before.ns[sampling->span] -= ns;
}

void mt_sampled_hold(mt_sampled *thing, const mt_sampling *sampling, uint64_t at_ns)
{
    if (thing->holders++ == 0)
        thing->born = spans_until(sampling, at_ns);
}

void mt_sampled_release(mt_sampled *thing, const mt_sampling *sampling, uint64_t at_ns)
{
    if (thing->holders == 0 || --thing->holders > 0)
        return;
    mt_spans now = spans_until(sampling, at_ns);
    for (int span = 0; span < MT_SPAN_COUNT; span++)
        thing->life.ns[span] += MT_MAX(now.ns[span] - thing->born.ns[span], 0);
}

double mt_sampled_scale(const mt_sampled *thing, bool repeats)
{
    const double *ns = thing->life.ns;
    /* Records still trickle in after a window closes. */
    double sampled = thing->amounts[MT_SPAN_SAMPLE];
    double seen = thing->amounts[MT_SPAN_OPENING] + sampled + thing->amounts[MT_SPAN_SKIPPED] +
                  thing->amounts[MT_SPAN_BLIND];
    double watched_ns = ns[MT_SPAN_OPENING] + ns[MT_SPAN_SAMPLE];
    if (seen <= 0 || watched_ns <= 0)
        return 1;
    double rate = ns[MT_SPAN_SAMPLE] >= MIN_SAMPLES_NS ? sampled / ns[MT_SPAN_SAMPLE]
                  : repeats ? (thing->amounts[MT_SPAN_OPENING] + sampled) / watched_ns
                            : 0;
    return 1 + MT_MAX(rate * ns[MT_SPAN_SKIPPED] - thing->amounts[MT_SPAN_SKIPPED], 0) / seen;
}
