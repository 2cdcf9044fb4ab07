#include "report/result/result.h"

#include "report/result/filter.h"
#include "report/result/values.h"
#include "report/result/verdict.h"

#include <stdlib.h>

enum {
    SCHEMA = 1
};

typedef struct {
    const mt_section *const *sections;
    size_t count;
    void **states;
} section_list;

/* Returns the process's visitors. */
static void *gather(void *context, mt_process *process, bool *ok, mt_error *error)
{
    const section_list *list = context;
    mt_visitor *visitors = mt_allocate(list->count * sizeof *visitors);
    for (size_t i = 0; i < list->count; i++) {
        const mt_section *section = list->sections[i];
        visitors[i] = section->visitor;
        visitors[i].context = section->merge ? mt_allocate(section->part_bytes) : list->states[i];
    }
    *ok = mt_walk_process(process, visitors, list->count, error);
    return visitors;
}

static void merge(void *context, mt_process *process, void *gathered)
{
    const section_list *list = context;
    mt_visitor *visitors = gathered;
    for (size_t i = 0; i < list->count; i++) {
        if (!list->sections[i]->merge)
            continue;
        if (process->was_walked)
            list->sections[i]->merge(list->states[i], visitors[i].context, process);
        free(visitors[i].context);
    }
    free(visitors);
}

json_t *mt_partial_result(const mt_walk_options *options, const mt_section *const *sections,
                          size_t section_count, mt_error *error)
{
    section_list list = {sections, section_count, mt_allocate(section_count * sizeof(void *))};
    mt_walk_job job = {&list, gather, merge, .is_parallel = true};
    for (size_t i = 0; i < section_count; i++) {
        void *own = sections[i]->visitor.context;
        list.states[i] = own ? own : mt_allocate(sections[i]->state_bytes);
        job.is_parallel &= sections[i]->merge != NULL;
    }
    bool ok = mt_walk(options, &job, error);
    json_t *result = json_pack("{s:i, s:o, s:[], s:[], s:{}}", "schema", SCHEMA, "filter",
                               mt_json_filter(&options->filter), "alerts", "notes", "totals");
    for (size_t i = 0; i < section_count; i++) {
        if (sections[i]->finish && !sections[i]->finish(list.states[i], options, result, error))
            ok = false;
        if (!sections[i]->visitor.context)
            free(list.states[i]);
    }
    free(list.states);
    const char *warning = NULL;
    for (size_t i = 0; (warning = mt_sites_warning(options->sites, i)); i++)
        mt_result_note(result, mt_format("%s", warning));
    if (!ok)
        json_decref(result);
    return ok ? result : NULL;
}

json_t *mt_extended_result(const mt_walk_options *options, const mt_section *const *extras,
                           size_t extra_count, mt_error *error)
{
    static const mt_section *const own[] = {
        &mt_section_coverage,  &mt_section_imported,    &mt_section_reference,
        &mt_section_processes, &mt_section_traffic,     &mt_section_findings,
        &mt_section_blocking,  &mt_section_lacks,       &mt_section_gaps,
        &mt_section_managed,   &mt_section_allocations, &mt_section_out_of_memory,
        &mt_section_failures};
    size_t own_count = sizeof own / sizeof(const mt_section *);
    MT_ARRAY(const mt_section *) sections = {0};
    for (size_t i = 0; i < own_count + extra_count; i++)
        *MT_PUSH(&sections) = i < own_count ? own[i] : extras[i - own_count];
    json_t *result = mt_partial_result(options, sections.items, sections.count, error);
    free(sections.items);
    if (result)
        json_object_set_new(result, "verdict", mt_json_take_text(mt_verdict(result)));
    return result;
}

json_t *mt_report_result(const mt_walk_options *options, const mt_section *extra, mt_error *error)
{
    return mt_extended_result(options, &extra, extra != NULL, error);
}
