/* host-staging: a framework repacks, converts or copies the data on the CPU before CUDA sees it.
 * The trace shows that only as a pause beside the copy. Samples of the Python line say what share
 * of the pause was this line's, and the reference says how much such work can take at most. */
#include "report/analysis/line_times.h"
#include "report/rules/rule.h"

#include <stdlib.h>

typedef struct {
    mt_tally tally;
    double most_ns;     /* that staging its last copy can take */
    double pauses_ns;   /* around its copies, each up to that */
    double sampled_ns;  /* of the pauses */
    double own_line_ns; /* of that */
    double share;       /* of the pauses that is staging */
} site_state;

typedef struct {
    const site_state *site;
    double pause_ns;
} claimed_pause;

typedef struct {
    site_state *release;   /* whose temporary the thread's next pause frees */
    mt_line_times samples; /* since its last call */
} thread_state;

typedef struct {
    MT_ARRAY(thread_state) threads;
    mt_map pauses; /* by call */
} process_state;

/* JAX stages on a thread of its own, which sleeps between copies. */
static double pause_ns_of(const mt_step *step)
{
    double pause_ns = step->measured->timing.before_ns - step->measured->timing.fixed_ns;
    return MT_MAX(pause_ns - mt_ns(step->event.call.idle_ns), 0);
}

static bool is_staged_by_framework(const mt_process *process, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    if (call->bytes <= MT_SMALL_COPY_BYTES || call->direction != MT_DIR_H2D ||
        !mt_is_python(step->place) || !mt_is_plain_copy(call))
        return false;
    bool is_pinned = call->src_kind == MT_KIND_PINNED;
    unsigned clues = mt_sites_clues(process->sites, process->trace, call->stack, call->api);
    return (clues & MT_CLUE_TEMPORARY) ||
           (is_pinned && ((clues & MT_CLUE_ASARRAY) || step->place->site->framework == MT_VIA_JAX));
}

static void take_pause(mt_check *check, site_state *site, const mt_step *step)
{
    process_state *state = check->state;
    const mt_line_times *samples = &state->threads.items[step->thread].samples;
    for (size_t i = 0; i < samples->lines.count; i++)
        site->sampled_ns += mt_ns(samples->lines.items[i].ns);
    site->own_line_ns += mt_ns(mt_line_times_get(samples, site->tally.place->origin));
    claimed_pause *pause = mt_map_obtain(&state->pauses, step->ordinal, sizeof *pause);
    *pause = (claimed_pause){site, MT_MIN(pause_ns_of(step), site->most_ns)};
    site->pauses_ns += pause->pause_ns;
    mt_check_claim(check, step->ordinal);
}

static void observe(mt_check *check, const mt_step *step)
{
    process_state *state = check->state;
    thread_state *thread = MT_AT(&state->threads, step->thread);
    site_state **release = &thread->release;
    if (step->event.type == MT_EVENT_SAMPLE) {
        mt_line_times_add(&thread->samples, step->sampled_origin, step->event.sample.period_ns);
        return;
    }
    if (step->sort == MT_CALL_COPY && is_staged_by_framework(check->process, step)) {
        const mt_machine *machine = &check->process->machine;
        uint64_t bytes = step->event.call.bytes;
        site_state *site = mt_check_site(check, step->place);
        bool is_temporary = step->event.call.src_kind == MT_KIND_PAGEABLE;
        mt_tally_add(&site->tally, step);
        mt_check_mark(check, step->ordinal);
        site->most_ns = MT_MAX_STAGING_FACTOR * mt_machine_ns(machine, MT_CURVE_HOST_COPY, bytes);
        if (is_temporary)
            site->most_ns += mt_machine_ns(machine, MT_CURVE_HOST_TOUCH, bytes) +
                             mt_machine_ns(machine, MT_CURVE_HOST_RELEASE, bytes);
        take_pause(check, site, step);
        *release = is_temporary ? site : NULL;
    } else if (*release && !step->measured->completes_copy) {
        take_pause(check, *release, step);
        *release = NULL;
    }
    thread->samples.lines.count = 0;
}

static bool concerns(const mt_finding *finding, const mt_step *call)
{
    const process_state *state = finding->check->state;
    const claimed_pause *pause = mt_map_get(&state->pauses, call->ordinal);
    return pause && &pause->site->tally == finding->tally;
}

static bool edit_unstaged(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const process_state *state = finding->check->state;
    const claimed_pause *pause = mt_map_get(&state->pauses, step->ordinal);
    mt_timing_add_host(timing, -pause->site->share * pause->pause_ns);
    return true;
}

static bool edit_resident(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    return edit_unstaged(finding, step, timing) &&
           (!mt_is_marked(finding, step) || mt_edit_drop(finding, step, timing));
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    const mt_place *place = site->tally.place;
    mt_framework framework = place->site->framework;
    bool has_samples = site->sampled_ns > 0 && framework != MT_VIA_JAX;
    site->share = has_samples ? site->own_line_ns / site->sampled_ns : 1;
    double staging_ns = site->share * site->pauses_ns;
    if (staging_ns <= 0)
        return;
    mt_finding *finding = mt_check_report(check, &site->tally);
    finding->evidence = mt_format(
        "%s took %s, but before CUDA saw them the CPU spent %s%s %s.",
        mt_tally_phrase(&site->tally).text, mt_duration_text(finding->busy_ns).text,
        has_samples || framework == MT_VIA_JAX ? "" : "up to ", mt_duration_text(staging_ns).text,
        framework == MT_VIA_TORCH
            ? "making a contiguous temporary: the tensor is a strided view, or changes its dtype. "
              "Pinning it would gain nothing"
            : "copying the array into the framework's own pinned buffer");
    finding->busy_ns += staging_ns;
    mt_finding_hide(finding, MT_COST_HOST, edit_unstaged);
    mt_finding_offer(finding, (mt_offer){"skip-staging", edit_unstaged, .is_bound = true});
    mt_finding_offer(finding, (mt_offer){"upload-once", edit_resident, .is_bound = true});
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    for (size_t i = 0; i < state->threads.count; i++)
        mt_line_times_release(&state->threads.items[i].samples);
    free(state->threads.items);
    mt_map_clear(&state->pauses, free);
}

const mt_rule mt_rule_host_staging = {
    .name = "host-staging",
    .needs = MT_NEEDS(OPERATORS),
    .observes = MT_EVERY_CALL | MT_EVENTS(SAMPLE),
    .copy_traits = MT_COPY_LARGE,
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
    .concerns = concerns,
    .release = release,
};
