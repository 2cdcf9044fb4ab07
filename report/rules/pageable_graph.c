/* pageable, inside a graph: each launch stages the copy, and does not return until it is done. The
 * finding is at the line that captured or added the copy. */
#include "report/analysis/graphs.h"
#include "report/rules/pinning.h"

#include <math.h>

typedef struct {
    mt_tally tally; /* of the launches, with the bytes and the time of their staged copies */
    uint64_t largest_bytes;
} site_state;

static double total_ns(mt_graph_part part)
{
    return part.latency_ns + part.gpu_ns + part.return_ns;
}

static void observe(mt_check *check, const mt_step *launch)
{
    if (!launch->timed || !mt_graph_is_staged(launch))
        return;
    mt_graph_copying copying = mt_graph_copying_of(check->process, launch);
    site_state *site = mt_check_site(check, copying.place);
    uint64_t bytes = 0;
    for (const mt_step *step = launch->ops; step; step = step->next) {
        if (mt_op_is_staged(&step->event.op)) {
            bytes += step->event.op.bytes;
            site->tally.directions |= 1U << step->event.op.direction;
        }
    }
    site->tally.count++;
    site->tally.bytes += bytes;
    site->tally.busy_ns += total_ns(copying.transfers) + total_ns(copying.staging);
    site->largest_bytes = MT_MAX(site->largest_bytes, bytes);
    mt_check_claim(check, launch->ordinal);
}

static bool concerns(const mt_finding *finding, const mt_step *launch)
{
    return mt_graph_copying_of(finding->check->process, launch).place == finding->tally->place;
}

static bool edit_free(const mt_finding *finding, const mt_step *launch, mt_timing *timing)
{
    mt_graph_copying copying = mt_graph_copying_of(finding->check->process, launch);
    mt_graph_shorten(timing, copying.transfers);
    mt_graph_shorten(timing, copying.staging);
    return true;
}

/* The launch goes on blocking, which stands for the synchronise that it then needs. */
static bool edit_pinned(const mt_finding *finding, const mt_step *launch, mt_timing *timing)
{
    mt_graph_copying copying = mt_graph_copying_of(finding->check->process, launch);
    double gain_ns = 0;
    for (const mt_step *step = launch->ops; step; step = step->next) {
        const mt_op *op = &step->event.op;
        if (mt_op_is_staged(op))
            gain_ns +=
                mt_ns(op->duration_ns) -
                mt_copy_time_of(finding->check->reference, op->direction, MT_KIND_PINNED, op->bytes)
                    .async_ns;
    }
    if (isnan(gain_ns))
        return false;
    mt_graph_shorten(timing, copying.staging);
    mt_graph_shorten(
        timing, (mt_graph_part){.gpu_ns = MT_MIN(MT_MAX(gain_ns, 0), copying.transfers.gpu_ns)});
    return true;
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    mt_finding *finding = mt_check_report(check, &site->tally);
    finding->evidence =
        mt_format("%s from pageable memory inside a graph, at %s. The driver stages it at every "
                  "launch.",
                  mt_tally_phrase(&site->tally).text,
                  mt_rate_text((double)site->tally.bytes, finding->busy_ns).text);
    mt_finding_hide(finding, MT_COST_COUNT, edit_free);
    mt_finding_offer(finding, (mt_offer){"pin-for-graph", edit_pinned,
                                         .once_ns = mt_pinned_allocation_ns(
                                             check, site->tally.place, site->largest_bytes)});
}

const mt_rule mt_rule_pageable_graph = {
    .name = "pageable",
    .only_in = "graphs",
    .needs = MT_NEEDS(ADDRESSES),
    .observes = MT_CLASS(GRAPH_LAUNCH),
    .is_about_the_link = true,
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
    .concerns = concerns,
};
