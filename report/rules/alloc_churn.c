/* alloc-churn: device or managed memory that is allocated and freed in a loop, directly or through
 * a pool that gives its memory back to the driver each time. */
#include "report/rules/churn.h"

#include <math.h>

/* A pool serves memory that it holds in about a microsecond; a call this slow went to the driver.
 */
#define POOL_MISS_NS 15000.0
/* A synchronise with nothing to release returns within this long of the GPU's finishing. */
#define PLAIN_SYNC_NS 6000.0

typedef struct {
    const mt_place *freed_to_pool; /* since the last synchronise */
} process_state;

typedef struct {
    mt_churn churn;
    uint64_t pool_misses;
    double hidden_release_ns;
} site_state;

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    process_state *state = check->state;
    if (call->call_class == MT_CALL_ALLOC || call->call_class == MT_CALL_FREE) {
        if (call->dst_kind == MT_KIND_PINNED || call->dst_kind == MT_KIND_UNKNOWN)
            return;
        site_state *site = mt_check_site(check, step->owner);
        site->pool_misses +=
            mt_churn_observe(check, step) && step->measured->timing.own_ns > POOL_MISS_NS;
        if (call->call_class == MT_CALL_FREE && (call->flags & MT_FLAG_ASYNC))
            state->freed_to_pool = step->owner;
    } else if (state->freed_to_pool && step->measured->timing.own_ns > POOL_MISS_NS) {
        /* A pool releases its memory inside the next synchronise, or a trim. */
        site_state *site = mt_check_site(check, state->freed_to_pool);
        site->churn.tally.busy_ns += step->measured->timing.own_ns - PLAIN_SYNC_NS;
        if (call->call_class != MT_CALL_POOL_TRIM)
            site->hidden_release_ns += step->measured->timing.own_ns - PLAIN_SYNC_NS;
        mt_check_claim(check, step->ordinal);
        state->freed_to_pool = NULL;
    }
}

static void judge(mt_check *check, void *site_state_pointer)
{
    static const char *const fixes[MT_VIA_COUNT] = {
        [MT_VIA_CUDA] = "Allocate once, at the largest size, outside the loop.",
        [MT_VIA_THRUST] = "Keep the device_vector outside the loop, and give algorithms a caching "
                          "allocator: thrust::cuda::par(allocator).",
        [MT_VIA_TORCH] =
            "Do not call torch.cuda.empty_cache() in the loop. If the cache is emptied "
            "for lack of memory, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
        [MT_VIA_CUPY] =
            "Leave CuPy's memory pool on, and do not call free_all_blocks() in the loop.",
        [MT_VIA_NUMBA] =
            "Make the device array once, outside the loop, and copy_to_device into it."};
    site_state *site = site_state_pointer;
    bool pooled = site->churn.flags & MT_FLAG_ASYNC;
    if (pooled && 4 * site->pool_misses < site->churn.tally.count - site->churn.peak_live)
        return;
    mt_finding *finding = mt_churn_report(
        check, &site->churn, pooled ? "allocations from a trimmed pool" : "allocations");
    if (!finding)
        return;
    finding->fix = pooled ? "Raise the pool's cudaMemPoolAttrReleaseThreshold, and do not trim it "
                            "in the loop. At its default of 0, every synchronise empties the pool."
                          : mt_wording(finding->site, fixes);
    finding->hidden_release_ns = site->hidden_release_ns;
    if (pooled && !check->everywhere)
        check->everywhere = finding;
}

static bool propose(mt_check *check, const mt_finding *finding, const mt_step *step,
                    mt_timing *timing)
{
    const mt_call *call = &step->event.call;
    site_state *site = finding->site_state;
    bool is_sync = call->call_class != MT_CALL_ALLOC && call->call_class != MT_CALL_FREE;
    if (is_sync) {
        timing->own_ns = MT_MIN(timing->own_ns, PLAIN_SYNC_NS);
    } else if (step->owner != site->churn.tally.place) {
        return true; /* another site's, which came here only because it has no finding */
    } else if (site->churn.flags & MT_FLAG_ASYNC) {
        double pair_ns = mt_reference_ns(check->reference, MT_CURVE_MALLOC_POOLED, call->bytes);
        timing->own_ns = fmin(timing->own_ns, pair_ns / 2);
    } else {
        mt_churn_propose(&site->churn, step, timing);
    }
    return true;
}

const mt_rule mt_rule_alloc_churn = {
    .name = "alloc-churn",
    .observes = MT_CLASS(ALLOC) | MT_CLASS(FREE) | MT_CLASS(POOL_TRIM) | MT_SYNC_CLASSES,
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
    .propose = propose,
};
