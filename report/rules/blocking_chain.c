/* blocking-chain: blocking copies from pinned memory, one after another. The link stands idle while
 * each returns and the next is issued. A framework's async copy with its synchronise is one too.
 *
 * Two copies are a chain if their host buffers differ, and either both are uploads or the host
 * had no time for work between them. A chain on several lines is one finding, at the first. */
#include "report/rules/rule.h"

#include <math.h>
#include <stdlib.h>

/* Fewer make no chain. */
enum {
    MIN_COPIES = 2
};

/* The thread's last copy from pinned memory. */
typedef struct {
    bool exists;
    bool has_blocked;
    bool is_queueing; /* its async copies are not waited for one by one, and so are not kept */
    mt_step step;     /* its relatives are gone */
    mt_measured measured;
    mt_tally *chained_to; /* of the copy before it, if the two are a chain */
} last_copy;

typedef struct {
    MT_ARRAY(last_copy) threads;
} process_state;

typedef struct {
    mt_tally tally;
    double trip_ns;
    uint64_t timed_count;
    /* Where launches are not recorded, a kernel may lie between two copies. They then count as a
     * chain only if most of the line's copies did where launches were recorded. */
    uint64_t breaks;
} site_state;

/* However short the pause, the host may have refilled or read a buffer that comes again at once.
 * After an upload it may take any time to fill another buffer. */
static bool could_overlap(const mt_step *first, const mt_step *second)
{
    const mt_call *one = &first->event.call;
    const mt_call *next = &second->event.call;
    if (mt_ranges_overlap(mt_host_address(one), one->bytes, mt_host_address(next), next->bytes))
        return false;
    double no_work_ns = mt_is_python(first->place) ? MT_NO_PYTHON_WORK_NS : MT_NO_WORK_NS;
    return second->measured->timing.before_ns < no_work_ns ||
           (one->direction == MT_DIR_H2D && next->direction == MT_DIR_H2D);
}

static void follow_chain(mt_check *check, last_copy *last, const mt_step *step)
{
    const mt_step *first = &last->step;
    last->step.measured = &last->measured;
    site_state *site = mt_check_site(check, first->place);
    bool chained = step->sort == MT_CALL_COPY && could_overlap(first, step);
    site->breaks += !chained && first->timed;
    if (chained && mt_sees_launches(step))
        mt_tally_follow(&site->tally, last->chained_to);
    last->chained_to = chained ? &site->tally : NULL;
    if (chained && (mt_sees_launches(step) || site->timed_count > site->breaks)) {
        const mt_timing *timing = &first->measured->timing;
        mt_tally_add(&site->tally, first);
        mt_check_claim(check, first->ordinal);
        site->trip_ns += timing->latency_ns + timing->return_ns;
        site->timed_count += first->timed;
    }
}

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    process_state *state = check->state;
    last_copy *last = MT_AT(&state->threads, step->thread);
    if (last->exists && !last->has_blocked && step->measured->completes_copy) {
        last->has_blocked = true;
        last->measured.timing.return_ns = step->measured->timing.own_ns;
        return;
    }
    last->is_queueing = (last->is_queueing || (last->exists && !last->has_blocked)) &&
                        !step->measured->completes_copy;
    if (last->exists && last->has_blocked)
        follow_chain(check, last, step);
    else
        last->chained_to = NULL;
    last->exists = !(last->is_queueing && (call->flags & MT_FLAG_ASYNC)) &&
                   mt_is_plain_copy(call) && mt_host_kind(call) == MT_KIND_PINNED;
    if (last->exists) {
        last->has_blocked = !(call->flags & MT_FLAG_ASYNC);
        last->step = *step;
        last->measured = *step->measured;
    }
}

static void conclude(mt_check *check)
{
    for (size_t i = 0; i < check->sites.count; i++) {
        site_state *site = (site_state *)check->sites.items[i];
        site_state *leader = site ? (site_state *)mt_tally_join(&site->tally) : NULL;
        if (leader) {
            leader->trip_ns += site->trip_ns;
            leader->timed_count += site->timed_count;
        }
    }
}

static bool edit_queued(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const mt_call *call = &step->event.call;
    mt_copy_time time =
        mt_copy_time_of(finding->check->reference, call->direction, MT_KIND_PINNED, call->bytes);
    double trip_ns = time.blocking_ns - time.async_ns;
    if (isnan(trip_ns + time.issue_ns))
        return false;
    /* It is queued already, or another fix has merged it away. */
    if ((call->flags & MT_FLAG_ASYNC) || (!timing->blocks && step->timed))
        return true;
    /* The link is no faster for being kept busy, so a copy slower than the reference stays so. */
    time.async_ns =
        step->timed ? MT_MAX(time.async_ns, timing->gpu_ns) : MT_MAX(timing->own_ns - trip_ns, 0);
    time.blocking_ns = time.async_ns + trip_ns;
    mt_timing_set_copy(timing, time, false);
    return true;
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    if (site->tally.count < MIN_COPIES)
        return;
    mt_finding *finding = mt_check_report(check, &site->tally);
    finding->evidence =
        mt_format("%s from pinned memory, each waited for before the next copy is issued.",
                  mt_tally_phrase(&site->tally).text);
    if (site->timed_count)
        mt_append(&finding->evidence, " The link stands idle for %s around each.",
                  mt_duration_text(site->trip_ns / (double)site->timed_count).text);
    /* The host may need a download before it can issue the next copy. */
    mt_finding_offer(finding, (mt_offer){"queue-copies", edit_queued, mt_edit_drop_with_wait,
                                         .is_bound = !mt_tally_goes(&site->tally, MT_DIR_H2D)});
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    free(state->threads.items);
}

const mt_rule mt_rule_blocking_chain = {
    .name = "blocking-chain",
    .needs = MT_NEEDS(ADDRESSES),
    .observes = MT_EVERY_CALL,
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .conclude = conclude,
    .judge = judge,
    .release = release,
};
