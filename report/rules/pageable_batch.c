/* pageable, inside a batch (cudaMemcpyBatchAsync). The batch's time is measured, and the reference
 * says what its items take from pinned memory. But the trace does not show the items' attributes,
 * nor whether the program may keep their buffers, so the saving is a bound. */
#include "report/rules/buffers.h"
#include "report/rules/pinning.h"

#include <math.h>
#include <string.h>

typedef struct {
    mt_tally tally; /* of the batches */
    mt_buffer_plan plan;
    uint64_t staged_items;
    uint64_t staged_bytes;
    double pinned_ns;
} site_state;

/* What a batch takes if all its host memory is pinned, and how much of it is not. */
typedef struct {
    double pinned_ns; /* NAN if the reference cannot tell of some item */
    uint64_t staged_bytes;
} batch_sums;

/* An item as a copy of its own. */
static mt_call copy_of(const mt_step *batch, const mt_part *item)
{
    const mt_call *call = &batch->event.call;
    return (mt_call){.call_class = MT_CALL_COPY,
                     .dst = item->dst,
                     .src = item->src,
                     .bytes = item->bytes,
                     .direction = item->direction ? item->direction : call->direction,
                     .src_kind = item->direction ? item->src_kind : call->src_kind,
                     .dst_kind = item->direction ? item->dst_kind : call->dst_kind};
}

static batch_sums sums_of(const mt_check *check, const mt_step *batch)
{
    batch_sums sums = {0};
    uint64_t bytes = 0;
    for (const mt_step *part = batch->parts; part; part = part->next) {
        mt_call copy = copy_of(batch, &part->event.part);
        if (copy.bytes == 0)
            continue;
        bytes += copy.bytes;
        sums.pinned_ns += mt_is_plain_copy(&copy) ? mt_pinned_time(check, &copy).async_ns : NAN;
        sums.staged_bytes += mt_is_staged(&copy) ? copy.bytes : 0;
    }
    if (bytes != batch->event.call.bytes)
        sums.pinned_ns = NAN;
    return sums;
}

static void observe(mt_check *check, const mt_step *batch)
{
    const mt_call *call = &batch->event.call;
    mt_buffers *buffers = check->state;
    /* The items of a 3D batch may be slow for their rows, which the trace does not have. */
    if (!(call->flags & MT_FLAG_BATCH) ||
        strstr(mt_trace_string(check->process->trace, call->api), "3D"))
        return;
    batch_sums sums = sums_of(check, batch);
    double gain_ns = mt_busy_ns(batch) - sums.pinned_ns;
    if (sums.staged_bytes == 0 || !(gain_ns > 0))
        return;
    site_state *site = mt_check_site(check, batch->place);
    site->plan.tally = &site->tally;
    site->staged_bytes += sums.staged_bytes;
    site->pinned_ns += sums.pinned_ns;
    mt_tally_add(&site->tally, batch);
    mt_check_claim(check, batch->ordinal);
    for (const mt_step *part = batch->parts; part; part = part->next) {
        mt_call copy = copy_of(batch, &part->event.part);
        if (!mt_is_staged(&copy))
            continue;
        site->staged_items++;
        /* Nothing says what a batch usually takes, so no buffer is pinned for a single use. */
        mt_buffers_add(buffers, &site->plan, &copy,
                       gain_ns * (double)copy.bytes / (double)sums.staged_bytes, 0);
    }
}

static double pin_price_ns(const mt_check *check, const mt_buffer_plan *plan, uint64_t bytes)
{
    (void)plan;
    return mt_check_ns(check, MT_CURVE_REGISTER, bytes);
}

static void conclude(mt_check *check)
{
    mt_buffers_plan(check->state, check, pin_price_ns);
}

/* A batch that blocked goes on blocking, which stands for the synchronise that it then needs. */
static bool edit_pinned(const mt_finding *finding, const mt_step *batch, mt_timing *timing)
{
    const site_state *site = (const site_state *)finding->tally;
    batch_sums sums = sums_of(finding->check, batch);
    uint64_t pinned_bytes = 0;
    for (const mt_step *part = batch->parts; part; part = part->next) {
        mt_call copy = copy_of(batch, &part->event.part);
        if (mt_is_staged(&copy) && mt_buffers_pinned(finding->check->state, &site->plan, &copy))
            pinned_bytes += copy.bytes;
    }
    double busy_ns = mt_timing_busy_ns(timing);
    double gain_ns = (busy_ns - sums.pinned_ns) * (double)pinned_bytes / (double)sums.staged_bytes;
    if (gain_ns > 0)
        mt_timing_scale(timing, 1 - gain_ns / busy_ns);
    return true;
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    const mt_buffer_plan *plan = &site->plan;
    uint64_t count = site->tally.count;
    char *text = mt_format("%s batch%s moved %s at %s, with %s item%s (%s) in pageable memory",
                           mt_count_text(count).text, count == 1 ? "" : "es",
                           mt_bytes_text(site->tally.bytes).text,
                           mt_rate_text((double)site->tally.bytes, mt_tally_ns(&site->tally)).text,
                           mt_count_text(site->staged_items).text, mt_plural(site->staged_items),
                           mt_bytes_text(site->staged_bytes).text);
    if (plan->pinned_uses == 0) {
        mt_append(&text, ", but no buffer is used often enough to be worth pinning.");
        mt_check_dismiss(check, &site->tally, text);
        return;
    }
    mt_append(&text, "; pinned memory reaches %s on this machine. Pinning costs %s once.",
              mt_rate_text((double)site->tally.bytes, site->pinned_ns).text,
              mt_duration_text(plan->pinned_cost_ns).text);
    mt_finding *finding = mt_check_report(check, &site->tally);
    finding->evidence = text;
    mt_finding_offer(finding,
                     (mt_offer){plan->pinned_buffers > 1 ? "pin-each-buffer" : "pin-kept-buffer",
                                edit_pinned, .once_ns = plan->pinned_cost_ns, .is_bound = true});
}

static void release(mt_check *check)
{
    mt_buffers_release(check->state);
}

const mt_rule mt_rule_pageable_batch = {
    .name = "pageable",
    .only_in = "batches",
    .needs = MT_NEEDS(ADDRESSES),
    .observes = MT_CLASS(COPY),
    .copy_traits = MT_COPY_LARGE,
    .is_about_the_link = true,
    .state_bytes = sizeof(mt_buffers),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .conclude = conclude,
    .judge = judge,
    .release = release,
};
