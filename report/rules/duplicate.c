/* duplicate: a copy of the same bytes as the last one over the same device range, which no other
 * copy or memset has touched since. Needs MEMTRACE_HASH=1.
 *
 * The trace cannot show what kernels write, so after a kernel, dropping the copy is only a
 * bound. */
#include "report/rules/rule.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>

/* Past this many ranges, all are forgotten and the search starts afresh. */
enum {
    MAX_RANGES = 1 << 18
};

/* The last copy to or from a device range. */
typedef struct {
    uint64_t address;
    uint64_t bytes;
    uint64_t content;
    uint64_t launches;
} last_copy;

typedef struct {
    void *ranges; /* a search tree of last_copy; no two overlap */
    size_t count;
} process_state;

typedef struct {
    mt_tally tally;
    uint64_t after_kernels;
    uint64_t largest_bytes;
} site_state;

static int compare_ranges(const void *left, const void *right)
{
    const last_copy *a = left;
    const last_copy *b = right;
    if (mt_ranges_overlap(a->address, a->bytes, b->address, b->bytes))
        return 0;
    return a->address < b->address ? -1 : 1;
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    tdestroy(state->ranges, free);
    *state = (process_state){0};
}

static last_copy *find_overlap(const process_state *state, const last_copy *range)
{
    last_copy *const *node = tfind(range, &state->ranges, compare_ranges);
    return node ? *node : NULL;
}

static void forget(process_state *state, const last_copy *range)
{
    for (last_copy *old = NULL; (old = find_overlap(state, range)); state->count--) {
        tdelete(old, &state->ranges, compare_ranges);
        free(old);
    }
}

static void observe_hashed(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    process_state *state = check->state;
    /* A download to another buffer is no repeat: the host wants the data there. */
    uint64_t target = call->direction == MT_DIR_D2H ? call->dst : 0;
    last_copy now = {mt_device_address(call), call->bytes,
                     mt_key(mt_key(step->hash, target), call->direction), step->launches};
    const last_copy *last = find_overlap(state, &now);
    if (last && last->address == now.address && last->bytes == now.bytes &&
        last->content == now.content) {
        site_state *site = mt_check_site(check, step->place);
        mt_tally_add(&site->tally, step);
        mt_check_claim(check, step->ordinal);
        site->after_kernels += last->launches != step->launches || !mt_sees_launches(step);
        site->largest_bytes = MT_MAX(site->largest_bytes, call->bytes);
    }
    forget(state, &now);
    if (state->count == MAX_RANGES)
        release(check);
    last_copy *kept = mt_allocate(sizeof *kept);
    *kept = now;
    tsearch(kept, &state->ranges, compare_ranges);
    state->count++;
}

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    process_state *state = check->state;
    /* A single word may well repeat by chance, as a flag does. */
    if (step->hash && mt_is_plain_copy(call) && !call->row_bytes && call->bytes > sizeof(uint64_t))
        observe_hashed(check, step);
    else if (state->count == 0 || (step->sort == MT_CALL_COPY && call->direction == MT_DIR_D2H))
        return;
    else if (call->row_bytes || (call->flags & MT_FLAG_BATCH))
        release(check); /* the trace does not say where on the device it wrote */
    else
        forget(state, &(last_copy){.address = call->dst, .bytes = MT_MAX(call->bytes, 1)});
}

/* A download gives the host a reason to wait, and so does other work on host memory. */
static bool edit_once(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    timing->waits &= step->measured->guards_host || !mt_tally_goes(finding->tally, MT_DIR_H2D);
    return mt_edit_drop(finding, step, timing);
}

static bool edit_restored(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    double copy_ns = mt_check_ns(finding->check, MT_CURVE_D2D, step->event.call.bytes);
    if (isnan(copy_ns))
        return false;
    edit_once(finding, step, timing);
    timing->has_op = true;
    timing->gpu_ns = copy_ns;
    return true;
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    mt_finding *finding = mt_check_report(check, &site->tally);
    finding->evidence =
        mt_format("%s moved the very bytes that the copy before had moved. %s",
                  mt_tally_phrase(&site->tally).text,
                  site->after_kernels ? "Kernels ran in between, and may have written there."
                                      : "No kernel ran in between.");
    if (site->after_kernels && mt_tally_goes(&site->tally, MT_DIR_H2D))
        mt_finding_offer(finding, (mt_offer){"restore-on-device", edit_restored, edit_once,
                                             .once_ns = mt_check_ns(check, MT_CURVE_MALLOC,
                                                                    site->largest_bytes)});
    mt_finding_offer(finding, (mt_offer){"copy-once", edit_once, edit_once,
                                         .is_bound = site->after_kernels > 0});
}

const mt_rule mt_rule_duplicate = {
    .name = "duplicate",
    .needs = MT_NEEDS(CONTENT),
    .observes = MT_CLASS(COPY) | MT_CLASS(MEMSET) | MT_CLASS(FREE),
    .copy_traits = MT_COPY_AFTER_HASH,
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
    .release = release,
};
