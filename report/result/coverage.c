/* What the traces could not see, or lost. Not seeing is not the same as finding nothing. */
#include "report/result/result.h"
#include "report/result/values.h"
#include "report/text.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

/* A running process marks its trace about ten times a second. */
#define SILENCE_NS 3e9

/* More alerts than this would push the answer off the screen. */
enum {
    MAX_REASONS = 4
};

typedef struct {
    json_t *found; /* alerts, notes, and by reason the alerts of failures */
    mt_process *process;
    uint64_t sees;
    uint64_t since_ns;
    uint64_t ever_seen;
    bool samples;
    bool works; /* it has begun to copy or launch */

    bool incomplete;
    bool missed_calls;
    bool any_host_times;
    bool any_sampled;
    bool any_selected;
    bool any_passed_over;
    uint64_t lost_records;
    uint64_t untimed_copies;
    uint64_t failed_calls;
    uint64_t ended_early;
    uint64_t still_running;
    uint64_t process_count;
    double sampled_ns;
    double watched_ns;
} coverage;

static json_t *nothing_found(void)
{
    return json_pack("{s:[], s:[], s:{}}", "alerts", "notes", "reasons");
}

static void begin(void *context, mt_process *process)
{
    coverage *state = context;
    state->found = nothing_found();
    const char *mode = mt_trace_fact(process->trace, MT_PROCESS, MT_FACT_MODE);
    state->process = process;
    state->samples = mode && strcmp(mode, "light") == 0;
    const char *no_stacks = mt_trace_fact(process->trace, MT_PROCESS, MT_FACT_NO_STACKS);
    if (no_stacks)
        mt_result_note(state->found, mt_format("Call stacks are missing: %s.", no_stacks));
}

static void count_time(coverage *state, uint64_t to_ns)
{
    double span_ns =
        state->works && to_ns > state->since_ns ? (double)(to_ns - state->since_ns) : 0;
    state->watched_ns += state->sees ? span_ns : 0;
    state->sampled_ns += state->sees & MT_SEES_GPU ? span_ns : 0;
    state->since_ns = to_ns;
}

static const char *what_is_missed(uint64_t wanted)
{
    if (wanted & MT_SEES_WRAPPERS)
        return "nothing was recorded";
    if (wanted & MT_SEES_CALLBACKS)
        return "calls through a static cudart or the driver API were not seen, and times are the "
               "host's";
    return "there are no GPU times; times are the host's";
}

/* Ranks fail alike but not at the same instant, and one alert for all is enough. Returns whether
 * the alert was kept. */
static bool keep_reason(json_t *found, const char *reason, json_t *alert)
{
    json_t *reasons = json_object_get(found, "reasons");
    return !json_object_get(reasons, reason) && json_object_size(reasons) < MAX_REASONS &&
           json_object_set_nocheck(reasons, reason, alert) == 0;
}

static void take_change(coverage *state, const mt_coverage *change)
{
    const mt_process *process = state->process;
    const char *reason = mt_trace_string(process->trace, change->reason);
    mt_figure at = change->start_ns > process->trace->header.start_ns
                       ? mt_duration_text((double)mt_process_time_ns(process, change->start_ns))
                       : (mt_figure){"the start"};
    bool misses_work = change->wanted & (MT_SEES_WRAPPERS | MT_SEES_CALLBACKS | MT_SEES_GPU);
    count_time(state, change->start_ns);
    state->sees = change->sees;
    state->ever_seen |= change->sees;
    bool half_blind = change->cause == MT_COVERAGE_USER && change->sees;
    if (change->cause == MT_COVERAGE_YIELDED ||
        ((change->cause == MT_COVERAGE_FAILURE || half_blind) && misses_work)) {
        state->missed_calls = true;
        json_t *alert = mt_json_take_text(
            mt_format("From %s on, %s: %s.", at.text, what_is_missed(change->wanted), reason));
        keep_reason(state->found, reason, alert);
        json_decref(alert);
    } else if (change->cause == MT_COVERAGE_REMOVED) {
        mt_result_note(
            state->found,
            mt_format(
                "The size limit removed the middle of the run. The totals of copies and bytes "
                "are exact; costs and findings are scaled up from the rest, and "
                "gaps and rows cover only the rest."));
    } else if (change->cause == MT_COVERAGE_USER && misses_work && *reason) {
        state->missed_calls = true;
        mt_result_note(state->found, mt_format("Recording was limited: %s.", reason));
    }
}

/* Whether the event being selected shows that the filter matches something. A device's filter lets
 * through what belongs to no device, even if there is no such device. */
static bool is_subject_to_filter(const mt_process *process, const mt_event *event)
{
    if (event->type == MT_EVENT_PAGING)
        return event->paging.kind != MT_PAGING_CPU_FAULT || !process->filter.by_device;
    return event->type == MT_EVENT_CALL || event->type == MT_EVENT_OP ||
           event->type == MT_EVENT_TOTAL;
}

static void take_step(void *context, const mt_step *step)
{
    coverage *state = context;
    if (!state->works &&
        (mt_step_is_call(step, MT_CALL_COPY) || mt_step_is_call(step, MT_CALL_LAUNCH) ||
         mt_step_is_call(step, MT_CALL_GRAPH_LAUNCH))) {
        state->works = true;
        state->since_ns = step->event.start_ns;
    }
    if (step->event.type == MT_EVENT_COVERAGE)
        take_change(state, &step->event.coverage);
    else if (is_subject_to_filter(state->process, &step->event))
        *(step->selected ? &state->any_selected : &state->any_passed_over) = true;
    if (step->event.type == MT_EVENT_CALL && step->selected)
        state->failed_calls +=
            step->event.call.result != 0 && !(step->event.call.flags & MT_FLAG_POLL);
}

static bool needs_bulk(const void *context)
{
    const coverage *state = context;
    return !state->works || !state->any_selected;
}

static void take_transfer(void *context, const mt_transfer *transfer)
{
    coverage *state = context;
    bool was_due = !transfer->call || (transfer->call->event.call.flags & MT_FLAG_TIMED);
    state->any_host_times |= transfer->timing == MT_TIMED_ON_HOST;
    state->untimed_copies +=
        transfer->timing == MT_NOT_TIMED && was_due && transfer->direction != MT_DIR_H2H;
}

static bool is_running(const mt_trace *trace)
{
    const mt_file_header *header = &trace->header;
    const char *host = mt_trace_fact(trace, MT_PROCESS, MT_FACT_HOST);
    struct utsname here;
    /* From a login node, a job's process ids mean nothing. */
    bool elsewhere = host && uname(&here) == 0 && strcmp(host, here.nodename) != 0;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double alive_ns =
        (double)header->wall_ns + ((double)header->alive_ns - (double)header->start_ns);
    return (double)now.tv_sec * 1e9 - alive_ns < SILENCE_NS &&
           (elsewhere ||
            (header->pid > 0 && header->pid <= INT32_MAX && kill((pid_t)header->pid, 0) == 0));
}

static void add_sentences(json_t *found, json_t *own)
{
    const char *reason = NULL;
    json_t *alert = NULL;
    json_object_foreach(json_object_get(own, "reasons"), reason, alert)
    {
        if (keep_reason(found, reason, alert))
            mt_result_alert(found, mt_format("%s", json_string_value(alert)));
    }
    const json_t *notes = json_object_get(own, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        mt_result_note(found, mt_format("%s", json_string_value(json_array_get(notes, i))));
}

static void add_part(coverage *state, const coverage *part)
{
    state->found = state->found ? state->found : nothing_found();
    add_sentences(state->found, part->found);
    state->process_count++;
    state->missed_calls |= part->missed_calls;
    state->any_host_times |= part->any_host_times || !(part->ever_seen & MT_SEES_GPU);
    state->any_sampled |= part->samples;
    state->any_selected |= part->any_selected;
    state->any_passed_over |= part->any_passed_over;
    state->untimed_copies += part->untimed_copies;
    state->failed_calls += part->failed_calls;
    state->sampled_ns += part->sampled_ns;
    state->watched_ns += part->watched_ns;
}

static void merge(void *context, void *gathered, mt_process *process)
{
    coverage *state = context;
    coverage *part = gathered;
    const mt_trace *trace = process->trace;
    count_time(part, trace->last_ns);
    add_part(state, part);
    json_decref(part->found);
    state->lost_records += trace->header.lost_records;
    if (!trace->header.end_ns)
        *(is_running(trace) ? &state->still_running : &state->ended_early) += 1;
    if (trace->cut)
        mt_result_alert(state->found, mt_format("%s is cut short; this is the part that is whole. "
                                                "Copy it again for the rest.",
                                                trace->path));
    if (trace->damaged_chunks)
        mt_result_alert(state->found,
                        mt_format("%s has %s damaged chunk%s, whose records are left out.",
                                  trace->path, mt_count_text(trace->damaged_chunks).text,
                                  mt_plural(trace->damaged_chunks)));
    state->missed_calls |= trace->cut || trace->damaged_chunks;
    state->incomplete |=
        !trace->header.end_ns || trace->cut || trace->damaged_chunks || trace->header.lost_records;
}

static char *subject(const coverage *state, uint64_t count)
{
    return state->process_count == 1
               ? mt_format("The run")
               : mt_format("%s of the %s processes", mt_count_text(count).text,
                           mt_count_text(state->process_count).text);
}

static void tell_losses(const coverage *state, json_t *result)
{
    if (state->ended_early) {
        char *who = subject(state, state->ended_early);
        mt_result_alert(result,
                        mt_format("%s ended early, by a signal, a crash or _exit. The trace "
                                  "holds every call that had returned.",
                                  who));
        free(who);
    }
    if (state->any_passed_over && !state->any_selected)
        mt_result_alert(result,
                        mt_format("The filter selects nothing. `memtrace transfers --format csv` "
                                  "lists the times, devices and streams of this run."));
    if (state->still_running)
        mt_result_alert(result, mt_format("The program is still running; this is the run so far."));
    if (state->lost_records)
        mt_result_alert(result, mt_format("%s record%s lost, so counts and costs are too low.",
                                          mt_count_text(state->lost_records).text,
                                          state->lost_records == 1 ? " was" : "s were"));
    if (state->untimed_copies)
        mt_result_note(result, mt_format("%s cop%s no GPU time, and no gap.",
                                         mt_count_text(state->untimed_copies).text,
                                         state->untimed_copies == 1 ? "y has" : "ies have"));
    if (state->failed_calls)
        mt_result_note(result, mt_format("%s call%s failed, and moved nothing.",
                                         mt_count_text(state->failed_calls).text,
                                         mt_plural(state->failed_calls)));
}

static void tell_method(const coverage *state, json_t *result)
{
    if (state->any_sampled && !state->any_host_times)
        mt_result_note(result, mt_format("Light mode: GPU times were sampled for %.1f%% of the "
                                         "time since the first copy or kernel. "
                                         "Costs and savings are scaled from the samples, and gaps "
                                         "cover only them.",
                                         100 * state->sampled_ns / MT_MAX(state->watched_ns, 1)));
    if (state->any_host_times)
        mt_result_note(result, mt_format("Times are host-side: they show how long each call took, "
                                         "not when the GPU moved the data or ran a kernel."));
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)error;
    coverage *state = context;
    json_array_extend(json_object_get(result, "alerts"), json_object_get(state->found, "alerts"));
    json_array_extend(json_object_get(result, "notes"), json_object_get(state->found, "notes"));
    json_decref(state->found);
    tell_losses(state, result);
    tell_method(state, result);
    for (size_t i = 0; i < options->run->notes.count; i++)
        mt_result_note(result, mt_format("%s", options->run->notes.items[i]));

    json_object_update_new(result,
                           json_pack("{s:b, s:b, s:o, s:s}", "complete",
                                     !state->incomplete && options->run->unreadable_count == 0,
                                     "saw_every_call", !state->missed_calls && !state->lost_records,
                                     "lost_records", mt_json_count(state->lost_records), "timing",
                                     state->any_host_times ? "host"
                                     : state->any_sampled  ? "sampled"
                                                           : "gpu"));
    json_object_set_new(result, "runs", mt_json_count(options->run->run_count));
    json_t *filter = json_object_get(result, "filter");
    if (json_is_object(filter))
        json_object_set_new(filter, "selects_nothing", json_boolean(!state->any_selected));
    json_t *totals = json_object_get(result, "totals");
    json_object_set_new(totals, "untimed_copies", mt_json_count(state->untimed_copies));
    json_object_set_new(totals, "failed_calls", mt_json_count(state->failed_calls));
    return true;
}

const mt_section mt_section_coverage = {
    sizeof(coverage),
    {NULL, begin, take_step, take_transfer, NULL, 0, needs_bulk},
    finish,
    merge,
    sizeof(coverage)};
