/* The section of the result that only the page needs: timelines and the reference's curves.
 */
#include "report/output/export/activity.h"
#include "report/output/html/html.h"
#include "report/output/html/lanes.h"
#include "report/result/values.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A mark takes 20 to 50 bytes of the page, which has to stay under 10 MB. */
    DETAIL_MARKS = 90000,
    FINDING_MARKS = 20000,
    OVERVIEW_MARKS = 40000,
    ALL_TEXTS_BYTES = 600000,
    MAX_TEXT_BYTES = 200,
    /* For the lanes of all sites, of which those with findings are kept. */
    SITE_MARKS = 200000,
    /* The others get one lane each, since a share of the detail would show nothing. */
    MAX_DETAILED_PROCESSES = 8,
    MAX_OVERVIEWS = 2048,
};

/* Numbers of texts that the page does not have. */
enum {
    TEXT_NONE,
    TEXT_MIXED
};

typedef struct {
    size_t sharers; /* of the detail */
    mt_lane_budgets budgets;
    mt_lanes *current;
    MT_ARRAY(mt_lanes *) processes;
    MT_ARRAY(mt_lanes *) detailed;
    json_t *titles;
    json_t *curves;
    const mt_sites *sites;
    json_t *texts;
    size_t texts_bytes;
    mt_map text_numbers;
} charts;

static json_t *json_curves(const mt_reference *reference)
{
    json_t *curves = json_object();
    for (int curve = 0; curve <= MT_CURVE_PEER_STAGED; curve++) {
        size_t count = 0;
        const mt_reference_point *points = mt_reference_points(reference, curve, &count);
        json_t *list = json_array();
        for (size_t i = 0; i < count; i++)
            json_array_append_new(list, json_pack("[o, o]", mt_json_count(points[i].bytes),
                                                  mt_json_real(points[i].ns)));
        json_object_set_new(curves, mt_curve_name(curve), list);
    }
    return curves;
}

static void begin(void *context, mt_process *process)
{
    charts *state = context;
    state->current = *MT_PUSH(&state->processes) = mt_lanes_new(process, state->budgets);
    json_array_append_new(state->titles, mt_json_take_text(mt_process_title(process)));
    if (!state->curves && process->reference)
        state->curves = json_curves(process->reference);
}

static void take_step(void *context, const mt_step *step)
{
    mt_lanes_step(((charts *)context)->current, step);
}

static void take_transfer(void *context, const mt_transfer *transfer)
{
    mt_lanes_transfer(((charts *)context)->current, transfer);
}

static void end(void *context, mt_process *process)
{
    (void)process;
    charts *state = context;
    mt_lanes_end(state->current);
    *MT_PUSH(&state->detailed) = state->current;
    if (state->detailed.count <= MAX_DETAILED_PROCESSES)
        return;
    mt_lanes **kept = state->detailed.items;
    size_t least = --state->detailed.count;
    for (size_t i = 0; i < state->detailed.count; i++)
        least = kept[i]->memory_call_ns < kept[least]->memory_call_ns ? i : least;
    mt_lanes_drop_detail(kept[least]);
    kept[least] = state->current;
}

static json_t *text_number(charts *state, const char *text)
{
    if (!text || text == mt_mixed)
        return json_integer(text ? TEXT_MIXED : TEXT_NONE);
    uintptr_t number = (uintptr_t)mt_map_get(&state->text_numbers, (uintptr_t)text);
    if (!number && state->texts_bytes < ALL_TEXTS_BYTES) {
        number = json_array_size(state->texts);
        mt_map_put(&state->text_numbers, (uintptr_t)text, (void *)number);
        json_t *value = mt_json_take_text(
            mt_format("%.*s%s", MAX_TEXT_BYTES, text, strlen(text) > MAX_TEXT_BYTES ? "..." : ""));
        state->texts_bytes += mt_page_bytes(value);
        json_array_append_new(state->texts, value);
    }
    return json_integer((json_int_t)number);
}

static json_t *json_marks(charts *state, const mt_series *series)
{
    json_t *numbers = json_array();
    uint64_t last_ns = 0;
    for (size_t i = 0; i < series->marks.count; i++) {
        const mt_mark *mark = &series->marks.items[i];
        uint64_t span_ns = mark->end_ns - mark->start_ns;
        const uint64_t fields[] = {mark->start_ns - last_ns, span_ns, span_ns - mark->busy_ns,
                                   mark->count, mark->amount};
        for (size_t field = 0; field < MT_COUNT_OF(fields); field++)
            json_array_append_new(numbers, json_integer((json_int_t)fields[field]));
        json_array_append_new(numbers, text_number(state, mark->site));
        json_array_append_new(numbers, text_number(state, mark->name));
        last_ns = mark->start_ns;
    }
    return numbers;
}

static bool names_line(const json_t *site, const json_t *library, const json_t *line)
{
    static const char *const keys[] = {"label", "file", "line", "module", "offset"};
    bool same = json_equal(library, json_object_get(line, "library"));
    for (size_t i = 0; same && i < MT_COUNT_OF(keys); i++)
        same = json_equal(json_object_get(site, keys[i]), json_object_get(line, keys[i]));
    return same;
}

/* The positions in the result of the findings that cover a lane's line. */
static json_t *findings_at(const charts *state, const mt_timeline_lane *lane,
                           const json_t *findings)
{
    json_t *positions = json_array();
    json_t *line = mt_json_site(lane->place.site);
    json_object_set_new(line, "library",
                        mt_json_frame(mt_sites_origin_library(state->sites, lane->place.origin)));
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const json_t *others = json_object_get(finding, "other_sites");
        bool covers =
            names_line(json_object_get(finding, "site"), json_object_get(finding, "library"), line);
        for (size_t j = 0; !covers && j < json_array_size(others); j++) {
            const json_t *other = json_array_get(others, j);
            covers = names_line(other, json_object_get(other, "library"), line);
        }
        if (covers)
            json_array_append_new(positions, mt_json_count(i));
    }
    json_decref(line);
    return positions;
}

static void keep_sites_with_findings(const charts *state, mt_lanes *all, const json_t *findings)
{
    for (size_t i = 0; i < all->lanes[MT_LANE_SITE].count; i++) {
        mt_timeline_lane *lane = &all->lanes[MT_LANE_SITE].items[i];
        json_t *positions = lane->parts.count ? findings_at(state, lane, findings) : NULL;
        while (lane->parts.count && json_array_size(positions) == 0)
            mt_pool_empty(lane->pool, lane->parts.items[--lane->parts.count].series);
        json_decref(positions);
    }
    mt_pool_shrink(&all->sites, FINDING_MARKS / state->sharers);
}

static json_t *json_lane(charts *state, int kind, const mt_timeline_lane *lane,
                         const json_t *findings)
{
#define LANE_KIND_NAME(NAME, name) name,
    static const char *const kinds[] = {MT_LANE_KINDS(LANE_KIND_NAME)};
    json_t *object = json_pack("{s:s, s:s, s:[]}", "kind", kinds[kind], "title",
                               lane->title ? lane->title : "", "series");
    if (lane->place.site) {
        const char *label = mt_sites_origin_label(state->sites, lane->place.origin);
        json_object_set_new(object, "site", text_number(state, label));
        json_object_set_new(object, "findings", findings_at(state, lane, findings));
    }
    for (size_t i = 0; i < lane->parts.count; i++) {
        const mt_lane_part *part = &lane->parts.items[i];
        json_array_append_new(json_object_get(object, "series"),
                              json_pack("{s:s, s:o}", "category", part->category, "marks",
                                        json_marks(state, part->series)));
    }
    return object;
}

static json_t *json_process(charts *state, size_t index, const json_t *findings)
{
    mt_lanes *all = state->processes.items[index];
    keep_sites_with_findings(state, all, findings);
    json_t *lanes = json_array();
    for (int kind = 0; kind < MT_LANE_KIND_COUNT; kind++) {
        for (size_t i = 0; i < all->lanes[kind].count; i++) {
            if (all->lanes[kind].items[i].parts.count)
                json_array_append_new(lanes,
                                      json_lane(state, kind, &all->lanes[kind].items[i], findings));
        }
    }
    return json_pack("{s:o, s:O, s:b, s:o}", "index", mt_json_count(index), "title",
                     json_array_get(state->titles, index), "detailed", all->detail.budget > 0,
                     "lanes", lanes);
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)options;
    (void)error;
    charts *state = context;
    state->texts = json_pack("[s, s]", "", "");
    json_t *processes = json_array();
    uint64_t from_ns = UINT64_MAX;
    uint64_t to_ns = 0;
    for (size_t i = 0; i < state->processes.count; i++) {
        const json_t *row = json_array_get(json_object_get(result, "processes"), i);
        uint64_t start_ns = mt_json_count_at(row, "start_ns");
        from_ns = MT_MIN(from_ns, start_ns);
        to_ns = MT_MAX(to_ns, start_ns + mt_json_count_at(row, "wall_ns"));
        if (state->budgets.overview || state->processes.items[i]->detail.budget) {
            json_t *process = json_process(state, i, json_object_get(result, "findings"));
            json_object_set(process, "cost_ns", json_object_get(row, "cost_ns"));
            json_object_set(process, "rank", json_object_get(row, "rank"));
            json_object_set(process, "slow", json_object_get(row, "slow"));
            json_array_append_new(processes, process);
        }
        mt_lanes_free(state->processes.items[i]);
    }
    json_t *causes = json_object();
    for (int cause = 0; cause < MT_CAUSE_COUNT; cause++)
        json_object_set_new(causes, mt_gap_cause_names[cause],
                            json_string(mt_gap_cause_meanings[cause]));
    json_object_set_new(result, "charts",
                        json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "version",
                                  MEMTRACE_VERSION, "from_ns", mt_json_count(from_ns), "to_ns",
                                  mt_json_count(to_ns), "processes", processes, "texts",
                                  state->texts, "curves",
                                  state->curves ? state->curves : json_object(), "causes", causes));
    json_decref(state->titles);
    mt_map_clear(&state->text_numbers, NULL);
    free(state->processes.items);
    free(state->detailed.items);
    return true;
}

json_t *mt_charted_result(const mt_walk_options *options, mt_error *error)
{
    size_t count = options->filter.by_rank ? 1 : options->run->traces.count;
    size_t sharers = MT_MIN(count, MAX_DETAILED_PROCESSES);
    charts state = {
        .sharers = sharers,
        .budgets = {.overview = count > 1 && count <= MAX_OVERVIEWS ? OVERVIEW_MARKS / count : 0,
                    .sites = SITE_MARKS / sharers,
                    .detail = DETAIL_MARKS / sharers},
        .titles = json_array(),
        .sites = options->sites};
    mt_section section = {.visitor = {&state, begin, take_step, take_transfer, end, 0, NULL},
                          .finish = finish};
    const mt_section *extras[] = {&mt_section_waits, &section};
    return mt_extended_result(options, extras, 2, error);
}
