/* The result's "managed": a row for each site that allocated managed memory. It also runs the
 * paging study that the rules read. Counts add up over a run's processes, and times are those of
 * the worst. */
#include "report/analysis/paging.h"
#include "report/result/result.h"
#include "report/result/values.h"
#include "report/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LISTED_TOUCHERS = 8
};

typedef struct {
    const mt_site *site;
    mt_managed sum; /* scaled, without its lists */
    double gpu_ns, cpu_ns;
    json_t *lines, *kernels; /* of the worst process */
    char *reason;
} entry;

typedef struct {
    mt_paging_study *study;
} process_study;

typedef struct {
    mt_map by_site;
    MT_ARRAY(entry *) entries;
} managed;

static void begin(void *context, mt_process *process)
{
    process_study *part = context;
    part->study = process->paging = mt_paging_new(process);
}

static void take_step(void *context, const mt_step *step)
{
    process_study *part = context;
    mt_paging_step(part->study, step);
}

static bool needs_bulk(const void *context)
{
    const process_study *part = context;
    return mt_paging_is_active(part->study);
}

static json_t *json_touchers(const mt_managed *site, mt_toucher *const *touchers, size_t count)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < MT_MIN(count, LISTED_TOUCHERS); i++) {
        const mt_toucher *toucher = touchers[i];
        json_t *faults = mt_json_count(mt_managed_scaled(site, toucher->faults));
        json_array_append_new(
            rows, toucher->line
                      ? json_pack("{s:o, s:o}", "site", mt_json_site(mt_site_in_run(toucher->line)),
                                  "faults", faults)
                      : json_pack("{s:o, s:o, s:b}", "kernel", mt_json_text(toucher->name),
                                  "fault_groups", faults, "candidate",
                                  toucher->unsure == toucher->faults));
    }
    return rows;
}

static void add_counts(mt_managed *sum, const mt_managed *site)
{
    sum->allocations += site->allocations;
    sum->bytes += site->bytes;
    for (int kind = 0; kind < MT_PAGING_COUNT; kind++)
        sum->counts[kind] += mt_managed_scaled(site, site->counts[kind]);
    for (int way = 0; way < MT_WAY_COUNT; way++) {
        for (int cause = 0; cause < MT_MOVED_COUNT; cause++)
            sum->moved_bytes[way][cause] += mt_managed_scaled(site, site->moved_bytes[way][cause]);
    }
    sum->most_moves = MT_MAX(sum->most_moves, site->most_moves);
    sum->scale = MT_MAX(sum->scale, site->scale);
    sum->is_stray = site->is_stray;
    sum->is_variable = site->is_variable;
    sum->is_known |= site->is_known;
    sum->is_sampled |= site->is_sampled;
    sum->is_partial |= site->is_partial || !site->is_known;
    sum->is_ping_pong |= site->is_ping_pong;
}

static void add_site(managed *state, const mt_paging_study *study, const mt_managed *site)
{
    entry *merged = mt_map_obtain(&state->by_site, mt_key(site->place->site->index, site->is_stray),
                                  sizeof *merged);
    if (!merged->site)
        *MT_PUSH(&state->entries) = merged;
    merged->site = site->place->site;
    add_counts(&merged->sum, site);
    const char *reason = mt_paging_reason(study);
    if (!merged->reason && (site->is_partial || !site->is_known))
        merged->reason = mt_format("%s", *reason            ? reason
                                         : site->is_sampled ? "no sample fell into its life"
                                                            : "the tracer did not collect them");
    double gpu_ns = 0;
    double cpu_ns = 0;
    for (int kind = 0; kind < MT_STALL_KIND_COUNT; kind++) {
        gpu_ns += site->scale * site->stalls[kind].gpu_ns;
        cpu_ns += site->scale * site->stalls[kind].cpu_ns;
    }
    if (merged->lines && gpu_ns + cpu_ns <= merged->gpu_ns + merged->cpu_ns)
        return;
    json_decref(merged->lines);
    json_decref(merged->kernels);
    merged->gpu_ns = gpu_ns;
    merged->cpu_ns = cpu_ns;
    merged->lines = json_touchers(site, site->lines.items, site->lines.count);
    merged->kernels = json_touchers(site, site->kernels.items, site->kernels.count);
}

static void end(void *context, mt_process *process)
{
    (void)context;
    mt_paging_conclude(process->paging);
}

static void merge(void *context, void *gathered, mt_process *process)
{
    process_study *part = gathered;
    const mt_managed *site = NULL;
    for (size_t i = 0; (site = mt_paging_site(part->study, i)); i++)
        add_site(context, part->study, site);
    mt_paging_free(part->study);
    process->paging = NULL;
}

static const char *home_of(const mt_managed *sum)
{
    if (mt_managed_moved_bytes(sum, MT_TO_HOST))
        return "both";
    if (sum->counts[MT_PAGING_GPU_FAULT] || mt_managed_moved_bytes(sum, MT_TO_GPU))
        return "gpu";
    return sum->counts[MT_PAGING_CPU_FAULT] ? "host" : NULL;
}

static const char *story_of(const mt_managed *sum)
{
    uint64_t up_bytes = mt_managed_moved_bytes(sum, MT_TO_GPU);
    uint64_t down_bytes = mt_managed_moved_bytes(sum, MT_TO_HOST);
    uint64_t prefetched_bytes =
        sum->moved_bytes[MT_TO_GPU][MT_MOVED_USER] + sum->moved_bytes[MT_TO_HOST][MT_MOVED_USER];
    if (sum->moved_bytes[MT_TO_HOST][MT_MOVED_EVICTION])
        return "was evicted from a full card";
    if (sum->is_ping_pong)
        return "goes back and forth";
    if (sum->counts[MT_PAGING_H2D] + sum->counts[MT_PAGING_D2H] + sum->counts[MT_PAGING_D2D] == 0)
        return sum->counts[MT_PAGING_GPU_FAULT]   ? "was first touched on the GPU and stayed there"
               : sum->counts[MT_PAGING_CPU_FAULT] ? "stayed on the host"
                                                  : "had no fault or migration";
    if (prefetched_bytes == up_bytes + down_bytes && prefetched_bytes)
        return "moved only when prefetched";
    if (sum->most_moves == 1 && !down_bytes)
        return "moved to the GPU once and stayed there";
    if (sum->most_moves <= 2)
        return "moved at most once each way";
    return "moved on demand";
}

static json_t *json_causes(const mt_managed *sum, mt_way way)
{
    json_t *causes = json_object();
    for (int cause = 0; cause < MT_MOVED_COUNT; cause++)
        json_object_set_new(causes, mt_migration_cause_name(cause),
                            mt_json_count(sum->moved_bytes[way][cause]));
    return causes;
}

static json_t *json_events(entry *merged)
{
    const mt_managed *sum = &merged->sum;
    uint64_t moved_bytes[MT_WAY_COUNT];
    double all_bytes = 0;
    for (int way = 0; way < MT_WAY_COUNT; way++) {
        moved_bytes[way] = mt_managed_moved_bytes(sum, way);
        all_bytes += (double)moved_bytes[way];
    }
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"cpu_faults", mt_json_count(sum->counts[MT_PAGING_CPU_FAULT])},
        {"gpu_fault_groups", mt_json_count(sum->counts[MT_PAGING_GPU_FAULT])},
        {"h2d_bytes", mt_json_count(moved_bytes[MT_TO_GPU])},
        {"d2h_bytes", mt_json_count(moved_bytes[MT_TO_HOST])},
        {"d2d_bytes", mt_json_count(moved_bytes[MT_BETWEEN_GPUS])},
        {"h2d_by_cause", json_causes(sum, MT_TO_GPU)},
        {"d2h_by_cause", json_causes(sum, MT_TO_HOST)},
        {"thrashing", mt_json_count(sum->counts[MT_PAGING_THRASHING])},
        {"throttling", mt_json_count(sum->counts[MT_PAGING_THROTTLING])},
        {"remote_maps", mt_json_count(sum->counts[MT_PAGING_REMOTE_MAP])},
        {"lived", mt_json_text(home_of(sum))},
        {"most_moves", mt_json_count(sum->most_moves)},
        {"mean_moves",
         mt_json_real(sum->bytes ? all_bytes / (double)MT_MAX(sum->bytes, MT_PAGE_BYTES) : NAN)},
        {"stall_ns", mt_json_whole(merged->gpu_ns + merged->cpu_ns)},
        {"gpu_stall_ns", mt_json_whole(merged->gpu_ns)},
        {"cpu_stall_estimate_ns", mt_json_whole(merged->cpu_ns)},
        {"lines", merged->lines},
        {"kernels", merged->kernels},
        {"scale", mt_json_real(sum->scale)},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < MT_COUNT_OF(fields); i++) {
        json_object_set(object, fields[i].key, sum->is_known ? fields[i].value : json_null());
        json_decref(fields[i].value);
    }
    return object;
}

static bool has_finding(const json_t *result, const json_t *site)
{
    const json_t *findings = json_object_get(result, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (strncmp(mt_json_text_at(finding, "rule"), "managed-", strlen("managed-")) == 0 &&
            json_equal(json_object_get(finding, "site"), site))
            return true;
    }
    return false;
}

static char *summary_of(const entry *merged, bool is_harmless)
{
    const mt_managed *sum = &merged->sum;
    if (!sum->is_known)
        return mt_format("Faults and migrations are unavailable: %s.", merged->reason);
    char *text = mt_format("%s%s %s", is_harmless ? "Harmless: " : "",
                           sum->is_sampled ? "as sampled, it" : "it", story_of(sum));
    text[0] = (char)toupper(text[0]);
    if (is_harmless && merged->gpu_ns + merged->cpu_ns > 0)
        mt_append(&text, "; a fix would gain too little");
    if (sum->counts[MT_PAGING_THRASHING])
        mt_append(&text, "; the driver saw thrashing %s time%s",
                  mt_count_text(sum->counts[MT_PAGING_THRASHING]).text,
                  mt_plural(sum->counts[MT_PAGING_THRASHING]));
    if (sum->is_partial)
        mt_append(&text, ". Part of its life is unavailable: %s", merged->reason);
    mt_append(&text, ".");
    return text;
}

static json_t *json_row(entry *merged, const json_t *result)
{
    const mt_managed *sum = &merged->sum;
    json_t *site = mt_json_site(merged->site);
    bool is_found = has_finding(result, site);
    bool is_harmless = !is_found && !sum->is_partial;
    if (sum->is_stray)
        json_object_set_new(site, "label", json_string("(allocation not seen)"));
    json_t *row = json_pack("{s:o, s:o, s:o, s:b}", "site", site, "bytes",
                            sum->is_stray ? json_null() : mt_json_count(sum->bytes), "allocations",
                            sum->is_stray ? json_null() : mt_json_count(sum->allocations),
                            "variable", sum->is_variable);
    json_object_update_new(row, json_events(merged));
    json_object_update_new(
        row, json_pack("{s:o, s:o, s:o}", "unavailable", mt_json_text(merged->reason), "harmless",
                       is_found || is_harmless ? json_boolean(is_harmless) : json_null(), "summary",
                       mt_json_take_text(summary_of(merged, is_harmless))));
    return row;
}

/* A hazard has no saving to rank it by, yet it may be why the run ended. */
static void warn_of_overcommit(json_t *result)
{
    const json_t *findings = json_object_get(result, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (strcmp(mt_json_text_at(finding, "rule"), "managed-overcommit") != 0)
            continue;
        mt_result_alert(result,
                        mt_format("Managed memory is overcommitted at %s%s.",
                                  mt_json_text_at(json_object_get(finding, "site"), "label"),
                                  json_is_true(json_object_get(result, "complete"))
                                      ? ": it is more than the host can hold"
                                      : "; if the process was killed, that is the likely cause"));
        return;
    }
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)options;
    (void)error;
    managed *state = context;
    json_t *rows = json_array();
    bool any_known = state->entries.count == 0;
    for (size_t i = 0; i < state->entries.count; i++) {
        entry *merged = state->entries.items[i];
        any_known |= merged->sum.is_known;
        json_array_append_new(rows, json_row(merged, result));
        free(merged->reason);
    }
    mt_json_sort(rows, "stall_ns", "bytes");
    json_object_set_new(result, "managed", rows);
    /* Prefetches are seen even where faults are not, and the parts have to sum. */
    json_t *totals = json_object_get(result, "totals");
    if (!any_known && mt_json_count_at(totals, "paging_cost_ns") == 0)
        json_object_set_new(totals, "paging_cost_ns", json_null());
    warn_of_overcommit(result);
    mt_map_clear(&state->by_site, free);
    free(state->entries.items);
    return true;
}

const mt_section mt_section_managed = {sizeof(managed),
                                       {NULL, begin, take_step, NULL, end, 0, needs_bulk},
                                       finish,
                                       merge,
                                       sizeof(process_study)};
