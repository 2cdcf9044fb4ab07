/* The gaps between transfers: their totals by cause, their distribution and the largest. */
#include "report/result/result.h"
#include "report/result/values.h"

#include <string.h>

enum {
    LARGEST_COUNT = 50,
    HOST_LINE_COUNT = 50,
    /* None; under 1 us; each power of ten up to 1 s; longer. */
    BUCKET_COUNT = 9,
};

typedef struct {
    mt_gap gap;
    const mt_site *after;
    const mt_site *before;
    size_t after_origin; /* only if there is an `after` */
    size_t before_origin;
    size_t process;
    uint64_t pid;
    uint64_t device;
    int64_t start_ns;
    mt_line_time host_line; /* the gap's longest; `ns` is 0 if it has none */
} large_gap;

typedef struct {
    const mt_process *process;
    uint64_t count;
    uint64_t total_ns;
    uint64_t by_cause_ns[MT_CAUSE_COUNT];
    uint64_t bucket_counts[BUCKET_COUNT];
    uint64_t bucket_ns[BUCKET_COUNT];
    large_gap largest[LARGEST_COUNT + 1]; /* largest first; the last is spare */
    size_t largest_count;
    mt_line_times host_lines;
    bool is_unsampled_python; /* of a single process */
    bool any_sampled;
    bool lacks_samples; /* a Python process without samples has a long `host` gap */
} gap_summary;

static const uint64_t bucket_floors_ns[BUCKET_COUNT] = {
    0, 1, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000};

/* Samples are about this far apart, so they would have told nothing of a shorter `host` share. */
#define MIN_SAMPLED_NS 1000000

static bool runs_python(const mt_trace *trace)
{
    const mt_definition_list *stacks = &trace->definitions[MT_DEFINE_STACK];
    for (size_t i = 0; i < stacks->count; i++) {
        if (mt_trace_stack(trace, stacks->items[i].numbers[0]).python_count)
            return true;
    }
    return false;
}

static void begin(void *context, mt_process *process)
{
    gap_summary *state = context;
    state->process = process;
    bool is_sampled = mt_trace_fact(process->trace, MT_PROCESS, MT_FACT_SAMPLES) != NULL;
    state->any_sampled = is_sampled;
    state->is_unsampled_python = !is_sampled && !process->lacks && runs_python(process->trace);
}

/* Room for a gap among the largest, after those of its length; NULL if it is not one of them. */
static large_gap *make_room(gap_summary *state, uint64_t total_ns)
{
    size_t at = state->largest_count;
    while (at > 0 && state->largest[at - 1].gap.total_ns < total_ns)
        at--;
    if (at == LARGEST_COUNT)
        return NULL;
    memmove(&state->largest[at + 1], &state->largest[at],
            (state->largest_count - at) * sizeof(large_gap));
    state->largest_count += state->largest_count < LARGEST_COUNT;
    return &state->largest[at];
}

static void keep_if_large(gap_summary *state, const mt_transfer *transfer)
{
    const mt_gap *gap = transfer->gap;
    large_gap *large = make_room(state, gap->total_ns);
    if (large)
        *large = (large_gap){*gap,
                             gap->after ? gap->after->site : NULL,
                             transfer->place->site,
                             gap->after ? gap->after->origin : 0,
                             transfer->place->origin,
                             state->process->index,
                             state->process->trace->header.pid,
                             transfer->device,
                             mt_process_time_ns(state->process, transfer->start_ns - gap->total_ns),
                             gap->host_line_count ? gap->host_lines[0] : (mt_line_time){0}};
}

static void take_transfer(void *context, const mt_transfer *transfer)
{
    gap_summary *state = context;
    const mt_gap *gap = transfer->gap;
    if (!gap->exists)
        return;
    int bucket = 0;
    while (bucket + 1 < BUCKET_COUNT && gap->total_ns >= bucket_floors_ns[bucket + 1])
        bucket++;
    state->count++;
    state->total_ns += gap->total_ns;
    state->bucket_counts[bucket]++;
    state->bucket_ns[bucket] += gap->total_ns;
    for (int cause = 0; cause < MT_CAUSE_COUNT; cause++)
        state->by_cause_ns[cause] += gap->shares_ns[cause];
    for (size_t i = 0; i < gap->host_line_count; i++)
        mt_line_times_add(&state->host_lines, gap->host_lines[i].origin, gap->host_lines[i].ns);
    state->lacks_samples |=
        state->is_unsampled_python && gap->shares_ns[MT_CAUSE_HOST] >= MIN_SAMPLED_NS;
    if (gap->total_ns > 0)
        keep_if_large(state, transfer);
}

static void merge_largest(gap_summary *state, const gap_summary *part, const mt_process *process)
{
    for (size_t i = 0; i < part->largest_count; i++) {
        large_gap *large = make_room(state, part->largest[i].gap.total_ns);
        if (!large)
            return;
        *large = part->largest[i];
        large->after = mt_site_in_run(large->after);
        large->before = mt_site_in_run(large->before);
        if (large->after)
            large->after_origin = mt_process_run_origin(process, large->after_origin);
        large->before_origin = mt_process_run_origin(process, large->before_origin);
        if (large->host_line.ns)
            large->host_line.origin = mt_process_run_origin(process, large->host_line.origin);
    }
}

static void merge(void *context, void *gathered, mt_process *process)
{
    gap_summary *state = context;
    gap_summary *part = gathered;
    state->count += part->count;
    state->total_ns += part->total_ns;
    for (int cause = 0; cause < MT_CAUSE_COUNT; cause++)
        state->by_cause_ns[cause] += part->by_cause_ns[cause];
    for (int i = 0; i < BUCKET_COUNT; i++) {
        state->bucket_counts[i] += part->bucket_counts[i];
        state->bucket_ns[i] += part->bucket_ns[i];
    }
    merge_largest(state, part, process);
    for (size_t i = 0; i < part->host_lines.lines.count; i++) {
        mt_line_time line = part->host_lines.lines.items[i];
        mt_line_times_add(&state->host_lines, mt_process_run_origin(process, line.origin), line.ns);
    }
    state->any_sampled |= part->any_sampled;
    state->lacks_samples |= part->lacks_samples;
    mt_line_times_release(&part->host_lines);
}

static json_t *json_causes(const uint64_t *shares_ns)
{
    json_t *causes = json_object();
    for (int cause = 0; cause < MT_CAUSE_COUNT; cause++)
        json_object_set_new(causes, mt_gap_cause_names[cause], mt_json_count(shares_ns[cause]));
    return causes;
}

static json_t *json_host_line(const mt_sites *sites, mt_line_time line)
{
    if (line.ns == 0)
        return json_null();
    return json_pack("{s:o, s:o, s:o, s:o}", "label",
                     mt_json_text(mt_sites_origin_label(sites, line.origin)), "site",
                     mt_json_site(mt_sites_origin_site(sites, line.origin)), "library",
                     mt_json_frame(mt_sites_origin_library(sites, line.origin)), "host_ns",
                     mt_json_count(line.ns));
}

static json_t *json_host_lines(const mt_sites *sites, const gap_summary *state)
{
    if (!state->any_sampled)
        return json_null();
    json_t *lines = json_array();
    for (size_t i = 0; i < state->host_lines.lines.count; i++)
        json_array_append_new(lines, json_host_line(sites, state->host_lines.lines.items[i]));
    mt_json_sort(lines, "host_ns", "host_ns");
    while (json_array_size(lines) > HOST_LINE_COUNT)
        json_array_remove(lines, json_array_size(lines) - 1);
    return lines;
}

static json_t *json_large_gap(const mt_sites *sites, const large_gap *large)
{
    return json_pack(
        "{s:o, s:o, s:o, s:I, s:o, s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "process",
        mt_json_count(large->process), "pid", mt_json_count(large->pid), "device",
        mt_json_count(large->device), "start_ns", (json_int_t)large->start_ns, "gap_ns",
        mt_json_count(large->gap.total_ns), "cause",
        mt_gap_cause_names[mt_gap_main_cause(&large->gap)], "by_cause",
        json_causes(large->gap.shares_ns), "previous_site", mt_json_site(large->after), "next_site",
        mt_json_site(large->before), "previous_label",
        mt_json_text(large->after ? mt_sites_origin_label(sites, large->after_origin) : NULL),
        "next_label", mt_json_text(mt_sites_origin_label(sites, large->before_origin)), "host_line",
        json_host_line(sites, large->host_line));
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)error;
    gap_summary *state = context;
    json_t *distribution = json_array();
    for (int i = 0; i < BUCKET_COUNT; i++)
        json_array_append_new(
            distribution,
            json_pack("{s:o, s:o, s:o, s:o}", "from_ns", mt_json_count(bucket_floors_ns[i]),
                      "below_ns",
                      i + 1 < BUCKET_COUNT ? mt_json_count(bucket_floors_ns[i + 1]) : json_null(),
                      "count", mt_json_count(state->bucket_counts[i]), "total_ns",
                      mt_json_count(state->bucket_ns[i])));
    json_t *largest = json_array();
    for (size_t i = 0; i < state->largest_count; i++)
        json_array_append_new(largest, json_large_gap(options->sites, &state->largest[i]));
    json_object_set_new(
        result, "gaps",
        json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "count", mt_json_count(state->count),
                  "total_ns", mt_json_count(state->total_ns), "by_cause",
                  json_causes(state->by_cause_ns), "distribution", distribution, "largest", largest,
                  "host_lines", json_host_lines(options->sites, state)));
    if (state->lacks_samples && !json_is_true(json_object_get(result, "host_work_unseen")))
        mt_result_note(
            result,
            mt_format(
                "The trace has no samples of the Python line, so host time between calls is not "
                "charged to lines. Trace again, without MEMTRACE_SAMPLES=0."));
    mt_line_times_release(&state->host_lines);
    return true;
}

const mt_section mt_section_gaps = {sizeof(gap_summary),
                                    {NULL, begin, NULL, take_transfer, NULL, 0, NULL},
                                    finish,
                                    merge,
                                    sizeof(gap_summary)};
