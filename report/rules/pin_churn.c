/* pin-churn: host memory that is pinned and unpinned in a loop. */
#include "report/rules/churn.h"

#include <math.h>

/* Past this many distinct registered buffers, the rest count as new. */
enum {
    MAX_BUFFERS = 1 << 18
};

typedef struct {
    mt_map registered;
} process_state;

typedef struct {
    mt_churn churn;
    uint64_t new_buffers;
} site_state;

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    process_state *state = check->state;
    if (call->dst_kind != MT_KIND_PINNED)
        return;
    mt_churn_observe(check, step);
    if (call->call_class == MT_CALL_ALLOC && (call->flags & MT_FLAG_REGISTER) &&
        !mt_map_get(&state->registered, call->dst)) {
        site_state *site = mt_check_site(check, step->owner);
        site->new_buffers++;
        if (state->registered.count < MAX_BUFFERS)
            mt_map_put(&state->registered, call->dst, state);
    }
}

/* Buffers that are each registered once cannot stay registered; their data has to be staged. */
static bool needs_staging(const site_state *site)
{
    return 2 * site->new_buffers > site->churn.tally.count;
}

static void judge(mt_check *check, void *site_state_pointer)
{
    static const char *const fixes[MT_VIA_COUNT] = {
        [MT_VIA_CUDA] = "Pin one buffer, at the largest size, outside the loop, and reuse it.",
        [MT_VIA_TORCH] = "Make one tensor with pin_memory=True outside the loop, and reuse it.",
        [MT_VIA_CUPY] = "Make one array with cupyx.empty_pinned outside the loop, and reuse it.",
        [MT_VIA_NUMBA] = "Make one cuda.pinned_array outside the loop, and reuse it."};
    site_state *site = site_state_pointer;
    mt_finding *finding = mt_churn_report(
        check, &site->churn,
        site->churn.flags & MT_FLAG_REGISTER ? "registrations" : "pinned allocations");
    if (!finding)
        return;
    finding->fix = needs_staging(site)
                       ? "Each buffer is registered only once. Copy the data through "
                         "one pinned buffer that you keep instead."
                       : mt_wording(finding->site, fixes);
}

static bool propose(mt_check *check, const mt_finding *finding, const mt_step *step,
                    mt_timing *timing)
{
    const mt_call *call = &step->event.call;
    site_state *site = finding->site_state;
    double staging_ns = needs_staging(site) && call->call_class == MT_CALL_ALLOC
                            ? mt_reference_ns(check->reference, MT_CURVE_HOST_COPY, call->bytes)
                            : 0;
    if (isnan(staging_ns))
        return false;
    bool waits = timing->waits;
    mt_churn_propose(&site->churn, step, timing);
    /* The host has to wait for the copy before it can fill the buffer again. */
    timing->waits = waits;
    timing->own_ns += staging_ns;
    return true;
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    mt_map_clear(&state->registered, NULL);
}

const mt_rule mt_rule_pin_churn = {
    .name = "pin-churn",
    .observes = MT_CLASS(ALLOC) | MT_CLASS(FREE),
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
    .propose = propose,
    .release = release,
};
