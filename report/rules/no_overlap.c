/* no-overlap: large copies and kernels take turns although the GPU could run them at once. Whether
 * the data allows that is not in the trace, so the saving is a bound. Only pinned memory can be
 * copied beside a kernel, so pageable copies are left to their own rule.
 *
 * The rule is silent if the program already uses several streams, and on a recurrence, where
 * each upload sends back the buffer of the last download. The pipeline is taken to last as long
 * as its busiest engine, plus one round to fill. */
#include "report/analysis/graphs.h"
#include "report/rules/rule.h"

#include <stdlib.h>

typedef enum {
    UP,
    DOWN,
    KERNELS,
    ENGINE_COUNT
} engine;

typedef struct {
    double busy_ns[ENGINE_COUNT];
    uint64_t until_ns[ENGINE_COUNT];
    double overlap_ns;
    uint64_t rounds;
    uint64_t rounds_on_streams; /* whose copy and kernel, or whose kernels, differ in stream */
    uint64_t copy_stream, kernel_stream;
    bool copied;
} device_state;

typedef struct {
    MT_ARRAY(device_state) devices;
    uint64_t device; /* the one that the finding is about */
    double kept_share;
    struct {
        uint64_t address, bytes, launches;
    } download;           /* the last one */
    uint64_t recurrences; /* uploads of what was just downloaded */
} process_state;

typedef struct {
    mt_tally tally;
    uint64_t device;
    uint64_t on_default_stream;
} site_state;

static void observe_op(device_state *device, const mt_op *op)
{
    bool is_kernel = op->kind == MT_OP_KERNEL;
    if (!is_kernel && (op->kind != MT_OP_COPY || !mt_crosses_link(op->direction) ||
                       op->bytes <= MT_SMALL_COPY_BYTES || mt_op_is_staged(op)))
        return;
    engine own = is_kernel ? KERNELS : op->direction == MT_DIR_H2D ? UP : DOWN;
    uint64_t from_ns = MT_MAX(op->start_ns, device->until_ns[own]);
    uint64_t to_ns = MT_MAX(MT_END_NS(op), from_ns);
    uint64_t other_ns = is_kernel ? MT_MAX(device->until_ns[UP], device->until_ns[DOWN])
                                  : device->until_ns[KERNELS];
    device->busy_ns[own] += (double)(to_ns - from_ns);
    device->overlap_ns += (double)(MT_MIN(MT_MAX(other_ns, from_ns), to_ns) - from_ns);
    device->until_ns[own] = to_ns;
    if (is_kernel && device->copied) {
        device->rounds++;
        device->rounds_on_streams +=
            op->stream != device->copy_stream || op->stream != device->kernel_stream;
    }
    *(is_kernel ? &device->kernel_stream : &device->copy_stream) = op->stream;
    device->copied = !is_kernel;
}

/* When a step's input is the last step's output, nothing can move ahead of its turn. */
static void follow_recurrence(process_state *state, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    if (call->direction == MT_DIR_D2H) {
        state->download.address = call->dst;
        state->download.bytes = call->bytes;
        state->download.launches = step->launches;
    } else if (state->download.bytes && state->download.launches == step->launches) {
        state->recurrences += mt_ranges_overlap(state->download.address, state->download.bytes,
                                                call->src, call->bytes);
    }
}

static void observe(mt_check *check, const mt_step *step)
{
    process_state *state = check->state;
    const mt_call *call = &step->event.call;
    if (mt_step_is_timed_op(step)) {
        observe_op(MT_AT(&state->devices, step->event.op.device), &step->event.op);
    } else if (step->event.type == MT_EVENT_CALL && mt_is_plain_copy(call) &&
               mt_host_kind(call) == MT_KIND_PINNED) {
        follow_recurrence(state, step);
        site_state *site = mt_check_site(check, step->place);
        mt_tally_add(&site->tally, step);
        mt_check_claim(check, step->ordinal);
        site->device = call->device;
        site->on_default_stream += call->stream <= MT_STREAM_LEGACY;
    }
}

static bool edit_overlapped(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const mt_check *check = finding->check;
    const process_state *state = check->state;
    if (step->event.call.device == state->device)
        mt_timing_scale(timing, state->kept_share);
    return true;
}

static void dismiss_recurrence(mt_check *check, const site_state *site)
{
    mt_check_dismiss(
        check, &site->tally,
        mt_format(
            "Each upload sends back the buffer of the last download, so nothing can overlap.%s",
            check->process->outline.has_hashes
                ? ""
                : " Run with --hash to see whether it goes back unchanged."));
}

static void conclude(mt_check *check)
{
    process_state *state = check->state;
    site_state *worst = NULL;
    for (size_t i = 0; i < check->sites.count; i++) {
        site_state *site = (site_state *)check->sites.items[i];
        if (site && site->tally.count >= MT_MIN_REPEATS &&
            (!worst || site->tally.bytes > worst->tally.bytes))
            worst = site;
    }
    if (!worst)
        return;
    const device_state *device = MT_AT(&state->devices, worst->device);
    double copy_ns = device->busy_ns[UP] + device->busy_ns[DOWN];
    double kernel_ns = device->busy_ns[KERNELS];
    double shorter_ns = MT_MIN(copy_ns, kernel_ns);
    if (device->rounds < MT_MIN_REPEATS ||
        shorter_ns <= MT_MIN_OVERLAP_SHARE * MT_MAX(copy_ns, kernel_ns) ||
        device->overlap_ns > MT_OVERLAPPED_SHARE * shorter_ns ||
        2 * device->rounds_on_streams > device->rounds)
        return;
    if (2 * state->recurrences > device->rounds) {
        dismiss_recurrence(check, worst);
        return;
    }

    /* A full pipeline takes as long as its busiest engine, and one round to fill. */
    bool both_ways = mt_trace_fact_number(check->process->trace, (int)worst->device,
                                          MT_FACT_COPY_ENGINES, 2) >= 2;
    double link_ns = both_ways ? MT_MAX(device->busy_ns[UP], device->busy_ns[DOWN]) : copy_ns;
    double hidden_ns = (copy_ns + kernel_ns - MT_MAX(link_ns, kernel_ns) - device->overlap_ns) *
                       (1 - 1 / (double)device->rounds);
    state->device = worst->device;
    state->kept_share = 1 - hidden_ns / copy_ns;

    mt_finding *finding = check->everywhere = mt_check_report(check, &worst->tally);
    finding->busy_ns = copy_ns;
    finding->evidence = mt_format(
        "Copies (%s) and kernels (%s) took turns %s times, and ran at once for %.0f%% of the "
        "shorter.%s",
        mt_duration_text(copy_ns).text, mt_duration_text(kernel_ns).text,
        mt_count_text(device->rounds).text, 100 * device->overlap_ns / shorter_ns,
        2 * worst->on_default_stream > worst->tally.count
            ? " This copy is on the default stream, which waits for all other work."
            : "");
    mt_finding_offer(finding, (mt_offer){"pipeline", edit_overlapped, .is_bound = true});
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    free(state->devices.items);
}

const mt_rule mt_rule_no_overlap = {
    .name = "no-overlap",
    .needs = MT_NEEDS(ADDRESSES),
    .observes = MT_CLASS(COPY) | MT_EVENTS(OP),
    .copy_traits = MT_COPY_LARGE,
    .is_about_the_link = true,
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .conclude = conclude,
    .release = release,
};
