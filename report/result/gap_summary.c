/* The gaps between transfers: their totals by cause, their distribution and the largest. */
#include "report/result/result.h"
#include "report/result/values.h"

#include <string.h>

enum {
    LARGEST_COUNT = 50,
    /* None; under 1 us; each power of ten up to 1 s; longer. */
    BUCKET_COUNT = 9,
};

typedef struct {
    mt_gap gap;
    const mt_site *after;
    const mt_site *before;
    uint64_t pid;
    uint64_t device;
    int64_t start_ns;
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
} gap_summary;

static const uint64_t bucket_floors_ns[BUCKET_COUNT] = {
    0, 1, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000};

static void begin(void *context, mt_process *process)
{
    gap_summary *state = context;
    state->process = process;
}

static void keep_if_large(gap_summary *state, const mt_transfer *transfer)
{
    const mt_gap *gap = transfer->gap;
    size_t at = state->largest_count;
    while (at > 0 && state->largest[at - 1].gap.total_ns < gap->total_ns)
        at--;
    if (at == LARGEST_COUNT)
        return;
    memmove(&state->largest[at + 1], &state->largest[at],
            (state->largest_count - at) * sizeof(large_gap));
    state->largest[at] =
        (large_gap){*gap,
                    gap->after ? gap->after->site : NULL,
                    transfer->place->site,
                    state->process->trace->header.pid,
                    transfer->device,
                    mt_process_time_ns(state->process, transfer->start_ns - gap->total_ns)};
    state->largest_count += state->largest_count < LARGEST_COUNT;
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
    if (gap->total_ns > 0)
        keep_if_large(state, transfer);
}

static json_t *json_causes(const uint64_t *shares_ns)
{
    json_t *causes = json_object();
    for (int cause = 0; cause < MT_CAUSE_COUNT; cause++)
        json_object_set_new(causes, mt_gap_cause_names[cause], mt_json_count(shares_ns[cause]));
    return causes;
}

static json_t *json_large_gap(const large_gap *large)
{
    return json_pack("{s:o, s:o, s:I, s:o, s:s, s:o, s:o, s:o}", "pid", mt_json_count(large->pid),
                     "device", mt_json_count(large->device), "start_ns",
                     (json_int_t)large->start_ns, "gap_ns", mt_json_count(large->gap.total_ns),
                     "cause", mt_gap_cause_names[mt_gap_main_cause(&large->gap)], "by_cause",
                     json_causes(large->gap.shares_ns), "previous_site", mt_json_site(large->after),
                     "next_site", mt_json_site(large->before));
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)options;
    (void)error;
    const gap_summary *state = context;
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
        json_array_append_new(largest, json_large_gap(&state->largest[i]));
    json_object_set_new(result, "gaps",
                        json_pack("{s:o, s:o, s:o, s:o, s:o}", "count", mt_json_count(state->count),
                                  "total_ns", mt_json_count(state->total_ns), "by_cause",
                                  json_causes(state->by_cause_ns), "distribution", distribution,
                                  "largest", largest));
    return true;
}

const mt_section mt_section_gaps = {
    sizeof(gap_summary), {NULL, begin, NULL, take_transfer, NULL, 0, NULL}, finish};
