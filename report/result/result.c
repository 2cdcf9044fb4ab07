#include "report/result/result.h"

#include "report/result/filter.h"
#include "report/result/values.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    SCHEMA = 1
};

/* Costs are those of the untraced run, so from this share on the tracer's part is named. */
#define NOTABLE_TRACER_SHARE 0.33

json_t *mt_partial_result(const mt_walk_options *options, const mt_section *const *sections,
                          size_t section_count, mt_error *error)
{
    mt_visitor *visitors = mt_allocate(section_count * sizeof *visitors);
    for (size_t i = 0; i < section_count; i++) {
        visitors[i] = sections[i]->visitor;
        if (!visitors[i].context)
            visitors[i].context = mt_allocate(sections[i]->state_bytes);
    }
    bool ok = mt_walk(options, visitors, section_count, error);
    json_t *result = json_pack("{s:i, s:o, s:[], s:[], s:{}}", "schema", SCHEMA, "filter",
                               mt_json_filter(&options->filter), "alerts", "notes", "totals");
    for (size_t i = 0; i < section_count; i++) {
        if (sections[i]->finish &&
            !sections[i]->finish(visitors[i].context, options, result, error))
            ok = false;
        if (!sections[i]->visitor.context)
            free(visitors[i].context);
    }
    free(visitors);
    const char *warning = NULL;
    for (size_t i = 0; (warning = mt_sites_warning(options->sites, i)); i++)
        mt_result_note(result, mt_format("%s", warning));
    if (!ok)
        json_decref(result);
    return ok ? result : NULL;
}

static char *outlook(const json_t *result)
{
    const json_t *totals = json_object_get(result, "totals");
    double saving_ns = mt_json_number_at(totals, "saving_ns");
    double bound_ns = mt_json_number_at(totals, "bound_ns");
    size_t count = json_array_size(json_object_get(result, "findings"));
    if (count == 0 && isnan(saving_ns))
        return mt_format("Nothing stands out without a reference.");
    if (count == 0)
        return mt_format(json_is_true(json_object_get(result, "saw_every_call")) &&
                                 !isnan(mt_json_number_at(totals, "paging_cost_ns"))
                             ? "Nothing is worth fixing."
                             : "Nothing that was seen is worth fixing.");
    if (saving_ns > 0 && bound_ns > 0)
        return mt_format("Fixes below would save about %s, and perhaps up to %s more.",
                         mt_duration_text(saving_ns).text, mt_duration_text(bound_ns).text);
    if (saving_ns > 0)
        return mt_format("Fixes below would save about %s.", mt_duration_text(saving_ns).text);
    if (bound_ns > 0)
        return mt_format("Fixes below could save up to %s.", mt_duration_text(bound_ns).text);
    return mt_format("%zu finding%s, ranked by cost.", count, mt_plural(count));
}

static char *verdict(const json_t *result)
{
    const json_t *totals = json_object_get(result, "totals");
    const char *program = mt_json_text_at(result, "program");
    double wall_ns = mt_json_number_at(totals, "wall_ns");
    double cost_ns = mt_json_number_at(totals, "cost_ns");
    if (isnan(cost_ns))
        return mt_format("%s ran %s, but its CUDA calls could not be watched.", program,
                         mt_duration_text(wall_ns).text);
    char *text = mt_format("%s ran %s", program, mt_duration_text(wall_ns).text);
    double tracer_ns = mt_json_number_at(totals, "tracer_ns");
    if (tracer_ns > NOTABLE_TRACER_SHARE * wall_ns)
        mt_append(&text, " (about %s of it tracing)", mt_duration_text(tracer_ns).text);
    double recorded_ns = mt_json_number_at(totals, "recorded_ns");
    mt_append(&text, "; ");
    if (recorded_ns < wall_ns)
        mt_append(&text, "in the %s that were recorded, ", mt_duration_text(recorded_ns).text);
    double percent = 100 * cost_ns / MT_MAX(recorded_ns, 1);
    char *rest = outlook(result);
    mt_append(&text, "moving memory held it up for %s (%.*f%%). %s", mt_duration_text(cost_ns).text,
              percent < 9.95, percent, rest);
    free(rest);
    return text;
}

json_t *mt_report_result(const mt_walk_options *options, const mt_section *extra, mt_error *error)
{
    const mt_section *sections[] = {
        &mt_section_coverage,      &mt_section_reference, &mt_section_processes,
        &mt_section_traffic,       &mt_section_findings,  &mt_section_blocking,
        &mt_section_gaps,          &mt_section_managed,   &mt_section_allocations,
        &mt_section_out_of_memory, &mt_section_failures,  extra};
    size_t count = sizeof sections / sizeof(const mt_section *) - !extra;
    json_t *result = mt_partial_result(options, sections, count, error);
    if (result)
        json_object_set_new(result, "verdict", mt_json_take_text(verdict(result)));
    return result;
}
