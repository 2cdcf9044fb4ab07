/* hidden-sync: a small memory call that makes the host wait for all earlier GPU work. The GPU then
 * idles while the host prepares more. The saving is the run without that wait. It is firm where the
 * host cannot need the wait, and a bound for downloads, whose value the loop may need.
 *
 * Such calls are a blocking copy, a framework's async copy with its synchronise, a copy from
 * host to host and a memset of pinned memory. An upload's saving is a bound too if its buffer is
 * pinned or a library makes it, and so is any saving where earlier work on pinned or managed
 * memory may rely on the wait. In C++, a call after which the host hardly works was only
 * waiting, and is no finding. */
#include "report/analysis/waits.h"
#include "report/rules/pinning.h"

#include <math.h>
#include <stdlib.h>

/* The advice "test-less-often" names this number. */
enum {
    STEPS_PER_TEST = 10
};

typedef struct {
    mt_tally tally;
    uint64_t after_kernels; /* with a launch since the line's last call */
    uint64_t launches;
    uint64_t guarding; /* whose wait the host may rely on for other memory */
    uint64_t pinned;
    uint64_t largest_bytes;
    bool sets;      /* it is a memset */
    double work_ns; /* the host's own time from these calls until it next waited */
} site_state;

typedef struct {
    site_state *drained_by; /* the line that the thread last waited at, if it is a suspect */
    bool has_open_copy;     /* its last call was a small async copy, which is kept below */
    mt_step copy;           /* its relatives are gone */
    mt_measured measured;
} thread_state;

typedef struct {
    MT_ARRAY(thread_state) threads;
} process_state;

static bool is_suspect(const mt_call *call)
{
    if (call->call_class == MT_CALL_MEMSET)
        return call->dst_kind == MT_KIND_PINNED;
    return call->call_class == MT_CALL_COPY &&
           (call->direction == MT_DIR_H2H ||
            (mt_is_plain_copy(call) && call->bytes <= MT_MAX_SYNC_COPY_BYTES));
}

static void count_call(mt_check *check, thread_state *thread, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    site_state *site = mt_check_site(check, step->place);
    mt_check_claim(check, step->ordinal);
    mt_tally_add(&site->tally, step);
    if (site->tally.count % STEPS_PER_TEST == 0)
        mt_check_mark(check, step->ordinal);
    site->after_kernels += site->launches != step->thread_launches || !mt_sees_launches(step);
    site->launches = step->thread_launches;
    site->guarding += step->measured->guards_host;
    site->pinned += mt_host_kind(call) == MT_KIND_PINNED;
    site->largest_bytes = MT_MAX(site->largest_bytes, call->bytes);
    site->sets = step->sort == MT_CALL_MEMSET;
    thread->drained_by = site;
}

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    const mt_timing *timing = &step->measured->timing;
    process_state *state = check->state;
    /* Until a kernel has been launched there is nothing to drain. */
    if (step->launches == 0 && mt_sees_launches(step))
        return;
    thread_state *thread = MT_AT(&state->threads, step->thread);
    if (thread->drained_by)
        thread->drained_by->work_ns += timing->before_ns + (timing->waits ? 0 : timing->own_ns);
    bool had_open_copy = thread->has_open_copy;
    thread->has_open_copy = false;
    if (step->measured->completes_copy) {
        thread->copy.measured = &thread->measured;
        thread->measured.drain_ns = step->measured->drain_ns;
        if (had_open_copy)
            count_call(check, thread, &thread->copy);
    } else if (timing->waits) {
        if (is_suspect(call))
            count_call(check, thread, step);
        else
            thread->drained_by = NULL;
    } else if ((call->flags & MT_FLAG_ASYNC) && is_suspect(call)) {
        thread->has_open_copy = true;
        thread->copy = *step;
        thread->measured = *step->measured;
    }
}

static bool edit_queued(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const mt_call *call = &step->event.call;
    /* Only a small pageable upload is queued as it is; all else goes through pinned memory. */
    bool is_pageable_upload = call->direction == MT_DIR_H2D && call->src_kind == MT_KIND_PAGEABLE;
    bool stays_pageable = is_pageable_upload && call->bytes <= MT_SMALL_COPY_BYTES;
    mt_copy_time time =
        mt_copy_time_of(finding->check->reference, call->direction,
                        stays_pageable ? MT_KIND_PAGEABLE : MT_KIND_PINNED, call->bytes);
    if (is_pageable_upload && !stays_pageable)
        time.issue_ns += mt_check_ns(finding->check, MT_CURVE_HOST_COPY, call->bytes);
    if (!mt_copy_time_is_known(time))
        return false;
    if (timing->waits && mt_timing_busy_ns(timing) > time.async_ns)
        mt_timing_set_copy(timing, time, false);
    timing->blocks = timing->waits = timing->locks = false;
    return true;
}

/* A framework leaves the value in its tensor, and no copy is made at all. */
static bool edit_read_later(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    return mt_is_python(step->place) ? mt_edit_drop_with_wait(finding, step, timing)
                                     : edit_queued(finding, step, timing);
}

static bool edit_less_often(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    return mt_is_marked(finding, step) || mt_edit_drop_with_wait(finding, step, timing);
}

static bool edit_on_cpu(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    double copy_ns = mt_check_ns(finding->check, MT_CURVE_HOST_COPY, step->event.call.bytes);
    if (isnan(copy_ns))
        return false;
    mt_edit_drop_with_wait(finding, step, timing);
    timing->own_ns += copy_ns;
    return true;
}

static void offer_for_reads(mt_finding *finding, const site_state *site, unsigned clues)
{
    const mt_check *check = finding->check;
    const mt_tally *tally = &site->tally;
    const bool in_library = mt_library_line(check, tally->place);
    if (in_library || (clues & MT_CLUE_INDEX)) {
        const char *advice = clues & MT_CLUE_INDEX ? "fixed-shape" : "library-reads";
        mt_finding_offer(finding, (mt_offer){advice, mt_edit_drop_with_wait, mt_edit_drop_with_wait,
                                             .is_bound = true});
        return;
    }
    mt_finding_offer(finding, (mt_offer){"read-later", edit_read_later, mt_edit_drop_with_wait,
                                         .is_bound = true});
    mt_finding_offer(finding, (mt_offer){"read-one-step-late", edit_queued, mt_edit_drop_with_wait,
                                         .is_bound = true});
    if (tally->count >= STEPS_PER_TEST)
        mt_finding_offer(finding, (mt_offer){"test-less-often", edit_less_often, edit_less_often,
                                             .is_bound = true});
}

static void offer_for_uploads(mt_finding *finding, const site_state *site, unsigned clues)
{
    const mt_tally *tally = &site->tally;
    bool is_small = site->largest_bytes <= MT_SMALL_COPY_BYTES;
    bool in_library = mt_library_line(finding->check, tally->place);
    const char *advice = site->pinned                ? "queue-pinned-upload"
                         : !is_small                 ? "queue-through-pinned"
                         : clues & MT_CLUE_FROM_LIST ? "make-on-host"
                                                     : "queue-upload";
    double once_ns =
        site->pinned || is_small
            ? 0
            : 2 * mt_pinned_allocation_ns(finding->check, tally->place, site->largest_bytes);
    /* The host may refill a pinned buffer so soon that its guard waits just as long. */
    mt_finding_offer(finding, (mt_offer){advice, edit_queued, mt_edit_drop_with_wait, once_ns,
                                         .is_bound = site->guarding || site->pinned || in_library});
    if (finding->fix_count == 0)
        mt_finding_offer(finding, (mt_offer){"upload-before", mt_edit_drop_with_wait,
                                             mt_edit_drop_with_wait, .is_bound = true});
}

static void describe(mt_finding *finding, const site_state *site)
{
    const mt_process *process = finding->check->process;
    const mt_place_waits *waits = mt_waits_of(process->waits, site->tally.place);
    finding->evidence = mt_format("%s%s, each of which makes the host wait for the GPU.",
                                  mt_tally_phrase(&site->tally).text, site->sets ? " memsets" : "");
    if (waits->wait_ns >= MT_MIN_LISTED_WAIT_NS)
        mt_append(
            &finding->evidence,
            " It waited %s for earlier work, and the GPU then idled for %s until it got more.",
            mt_duration_text(waits->wait_ns).text, mt_duration_text(waits->idle_ns).text);
    else
        mt_append(&finding->evidence, " They took %s, and the host could not run ahead.",
                  mt_duration_text(finding->busy_ns).text);
    if (site->guarding)
        mt_append(
            &finding->evidence,
            " Earlier work on host memory may be under way, so the program may need the wait.");
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    mt_tally *tally = &site->tally;
    /* An interpreter always has work to do, so there the replay alone decides. */
    bool has_work = mt_is_python(tally->place) ||
                    site->work_ns >= MT_MIN_HOST_WORK_NS * (double)site->after_kernels;
    bool is_on_host = site->sets || mt_tally_goes(tally, MT_DIR_H2H);
    if (site->after_kernels < MT_MIN_REPEATS || !has_work)
        return;
    mt_finding *finding = mt_check_report(check, tally);
    unsigned clues = mt_tally_clues(tally, check->process);
    describe(finding, site);
    if (is_on_host)
        mt_finding_offer(finding, (mt_offer){site->sets ? "set-on-cpu" : "copy-on-cpu", edit_on_cpu,
                                             mt_edit_drop_with_wait, .is_bound = site->guarding});
    else if (mt_tally_goes(tally, MT_DIR_H2D))
        offer_for_uploads(finding, site, clues);
    else if (mt_tally_goes(tally, MT_DIR_D2H))
        offer_for_reads(finding, site, clues);
    else
        mt_finding_offer(finding, (mt_offer){"keep-on-device", mt_edit_drop_with_wait,
                                             mt_edit_drop_with_wait, .is_bound = true});
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    free(state->threads.items);
}

const mt_rule mt_rule_hidden_sync = {
    .name = "hidden-sync",
    .observes = MT_EVERY_CALL,
    .copy_traits = MT_COPY_AFTER_LAUNCH,
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
    .release = release,
};
