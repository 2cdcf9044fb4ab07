/* blocking-chain: blocking copies from pinned memory, one after another. The link stands idle while
 * each returns and the next is issued. */
#include "report/rules/rule.h"

#include <math.h>
#include <stdlib.h>

/* In so short a pause the thread cannot have used the data, so the copy need not have finished. */
#define NO_WORK_NS 10000.0

/* Fewer make no chain. */
enum {
    MIN_COPIES = 2
};

/* The thread's last call, if it was a blocking copy from pinned memory. */
typedef struct {
    bool exists;
    mt_step step; /* its relatives are gone */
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

/* After an upload, the thread may also go on to fill another buffer. */
static bool could_overlap(const mt_call *first, const mt_step *second)
{
    const mt_call *next = &second->event.call;
    uint64_t next_host = mt_host_address(next);
    bool apart = next_host >= first->src + first->bytes || first->src >= next_host + next->bytes;
    return second->measured->timing.before_ns < NO_WORK_NS ||
           (first->direction == MT_DIR_H2D && next->direction == MT_DIR_H2D && apart);
}

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    process_state *state = check->state;
    last_copy *last = MT_AT(&state->threads, step->thread);
    last->step.measured = &last->measured;
    const mt_step *first = &last->step;
    site_state *site = last->exists ? mt_check_site(check, first->place) : NULL;
    bool chained =
        site && call->call_class == MT_CALL_COPY && could_overlap(&first->event.call, step);
    if (site && !chained && first->timed)
        site->breaks++;
    if (chained && mt_sees_launches(step))
        mt_tally_follow(&site->tally, last->chained_to);
    last->chained_to = chained ? &site->tally : NULL;
    if (chained && (mt_sees_launches(step) || site->timed_count > site->breaks)) {
        mt_tally_add(&site->tally, first);
        mt_check_claim(check, first->ordinal);
        site->trip_ns += first->measured->timing.latency_ns + first->measured->timing.return_ns;
        site->timed_count += first->timed;
    }
    last->exists = mt_is_plain_copy(call) && mt_host_kind(call) == MT_KIND_PINNED &&
                   !(call->flags & MT_FLAG_ASYNC);
    if (last->exists) {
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

static void judge(mt_check *check, void *site_state_pointer)
{
    static const char *const fixes[MT_VIA_COUNT] = {
        [MT_VIA_CUDA] = "Queue them with cudaMemcpyAsync, and synchronise once after the last.",
        [MT_VIA_TORCH] = "Pass non_blocking=True, and synchronise once after the last.",
        [MT_VIA_CUPY] = "Pass a stream to set() and get(), and synchronise it once after the last.",
        [MT_VIA_NUMBA] = "Pass stream= to each copy, and synchronise it once after the last."};
    site_state *site = site_state_pointer;
    if (site->tally.count < MIN_COPIES)
        return;
    mt_finding *finding = mt_check_report(check, &site->tally);
    char *trip = site->timed_count
                     ? mt_format(" The link stands idle for %s around each.",
                                 mt_duration_text(site->trip_ns / (double)site->timed_count).text)
                     : mt_format("%s", "");
    finding->evidence = mt_format("%s from pinned memory, each waited for before the next copy is "
                                  "issued.%s",
                                  mt_tally_phrase(&site->tally).text, trip);
    free(trip);
    finding->fix = mt_wording(finding->site, fixes);
    finding->caution = "Until that synchronise, do not write a source or read a destination.";
}

static bool propose(mt_check *check, const mt_finding *finding, const mt_step *step,
                    mt_timing *timing)
{
    (void)finding;
    const mt_call *call = &step->event.call;
    mt_copy_time time =
        mt_copy_time_of(check->reference, call->direction, MT_KIND_PINNED, call->bytes);
    double trip_ns = time.blocking_ns - time.async_ns;
    if (isnan(trip_ns + time.issue_ns))
        return false;
    if (!timing->blocks && step->timed)
        return true; /* an earlier fix has merged it away */
    /* The link is no faster for being kept busy, so a copy slower than the reference stays so. */
    time.async_ns =
        step->timed ? MT_MAX(time.async_ns, timing->gpu_ns) : MT_MAX(timing->own_ns - trip_ns, 0);
    time.blocking_ns = time.async_ns + trip_ns;
    mt_timing_set_copy(timing, time, false);
    return true;
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    free(state->threads.items);
}

const mt_rule mt_rule_blocking_chain = {
    .name = "blocking-chain",
    .observes = MT_EVERY_CALL,
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .conclude = conclude,
    .judge = judge,
    .propose = propose,
    .release = release,
};
