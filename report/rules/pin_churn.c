/* pin-churn: host memory that is pinned and unpinned in a loop. */
#include "report/rules/block_cache.h"
#include "report/rules/churn.h"

#include <math.h>
#include <stdlib.h>

/* Past this many distinct registered buffers, the rest count as new. */
enum {
    MAX_BUFFERS = 1 << 18
};

typedef struct {
    uint64_t bytes;
    uint64_t release_ordinal; /* of its last unregistering; 0 if there was none */
} buffer;

typedef struct {
    mt_map registered;
} process_state;

typedef struct {
    mt_churn churn;
    mt_block_cache cache;
    uint64_t new_buffers;
    uint64_t largest_bytes;
} site_state;

/* Marks the calls that go if each buffer stays registered. */
static void follow_registration(mt_check *check, site_state *site, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    process_state *state = check->state;
    buffer *known = mt_map_get(&state->registered, call->dst);
    if (step->sort == MT_CALL_FREE) {
        if (known)
            known->release_ordinal = step->ordinal;
    } else if (known && known->bytes == call->bytes && known->release_ordinal) {
        mt_check_mark(check, known->release_ordinal);
        mt_check_mark(check, step->ordinal);
    } else {
        site->new_buffers++;
        if (known || state->registered.count < MAX_BUFFERS)
            *(buffer *)mt_map_obtain(&state->registered, call->dst, sizeof *known) =
                (buffer){call->bytes, 0};
    }
}

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    /* The fix for registering depends on whether the same buffer comes again. */
    if (call->dst_kind != MT_KIND_PINNED ||
        ((call->flags & MT_FLAG_REGISTER) && !MT_CHECK_HAS(check, ALLOCATIONS)))
        return;
    site_state *site = mt_check_site(check, step->owner);
    site->largest_bytes = MT_MAX(site->largest_bytes, call->bytes);
    if (call->flags & MT_FLAG_REGISTER) {
        mt_churn_count(&site->churn, step);
        mt_check_claim(check, step->ordinal);
        follow_registration(check, site, step);
    } else {
        mt_churn_observe(check, &site->churn, step);
        mt_block_cache_observe(check, &site->cache, step);
    }
}

/* In all of these fixes a release's wait stays: the host has to wait for the copy before it can
 * fill the buffer again. */
static bool edit_kept(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    return !mt_is_marked(finding, step) || mt_edit_drop(finding, step, timing);
}

static bool edit_staged(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    double staging_ns =
        step->sort == MT_CALL_ALLOC
            ? mt_check_ns(finding->check, MT_CURVE_HOST_COPY, step->event.call.bytes)
            : 0;
    if (isnan(staging_ns))
        return false;
    mt_timing_drop(timing);
    timing->own_ns += staging_ns;
    return true;
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    bool registers = site->churn.flags & MT_FLAG_REGISTER;
    if (!mt_churns(&site->churn))
        return;
    mt_finding *finding =
        mt_churn_report(check, &site->churn, registers ? "registrations" : "pinned allocations");
    mt_block_cache_offer(finding, &site->cache, "boost-pinned-cache", site->churn.peak_live);
    if (!registers) {
        mt_finding_offer(finding, (mt_offer){"keep-pinned", .edit = edit_kept});
    } else if (mt_tally_mostly(&site->churn.tally, site->new_buffers)) {
        mt_append(&finding->evidence, " Each buffer is registered only once.");
        mt_finding_offer(finding, (mt_offer){"stage-through-pinned", edit_staged,
                                             .once_ns = mt_check_ns(check, MT_CURVE_MALLOC_HOST,
                                                                    site->largest_bytes)});
    } else {
        mt_append(&finding->evidence, " The same %s buffer%s come%s again and again.",
                  mt_count_text(site->new_buffers).text, mt_plural(site->new_buffers),
                  site->new_buffers == 1 ? "s" : "");
        mt_finding_offer(finding, (mt_offer){"keep-registered", .edit = edit_kept});
    }
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    mt_map_clear(&state->registered, free);
    mt_churn_release(check);
}

const mt_rule mt_rule_pin_churn = {
    .name = "pin-churn",
    .observes = MT_CLASS(ALLOC) | MT_CLASS(FREE),
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
    .release = release,
};
