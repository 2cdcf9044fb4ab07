#include "report/load/process.h"

#include "trace/exit.h"

#include <stdlib.h>
#include <string.h>

static MT_RARE const mt_place *add_stack(mt_process *process, uint64_t stack, uint64_t api)
{
    const mt_site *site = mt_sites_of_call(process->sites, process->trace, stack, api);
    size_t origin = mt_sites_origin(process->sites, process->trace, stack, api);
    size_t next_index = process->places_by_origin.count;
    mt_place *place = mt_map_obtain(&process->places_by_origin, origin, sizeof *place);
    if (!place->site)
        *place = (mt_place){site, origin, next_index};
    mt_map_put(&process->places_by_stack, stack, place);
    return place;
}

const mt_place *mt_process_place(mt_process *process, uint64_t stack, uint64_t api)
{
    const mt_place *place = mt_map_get(&process->places_by_stack, stack);
    return place ? place : add_stack(process, stack, api);
}

void mt_process_join_run(mt_process *process, mt_sites *run_sites)
{
    process->run_origins = mt_sites_adopt(run_sites, process->sites);
    process->sites = run_sites;
    mt_map own = process->places_by_origin;
    process->places_by_origin = (mt_map){0};
    size_t cursor = 0;
    for (mt_place *place = NULL; (place = mt_map_next(&own, &cursor));) {
        place->site = mt_site_in_run(place->site);
        place->origin = process->run_origins[place->origin];
        mt_map_put(&process->places_by_origin, place->origin, place);
    }
    mt_map_clear(&own, NULL);
}

void mt_process_release(mt_process *process)
{
    free(process->run_origins);
    process->run_origins = NULL;
    mt_map_clear(&process->places_by_stack, NULL);
    mt_map_clear(&process->places_by_origin, free);
}

const char *mt_place_label(const mt_process *process, const mt_place *place)
{
    return mt_sites_origin_label(process->sites, place->origin);
}

static int64_t time_of_fact(const mt_process *process, const char *key)
{
    int64_t trace_ns = mt_trace_fact_number(process->trace, MT_PROCESS, key, 0);
    return mt_process_time_ns(process, MT_MIN((uint64_t)MT_MAX(trace_ns, 0), MT_MAX_NS));
}

int64_t mt_process_exit_wait_ns(const mt_process *process, int64_t from_ns, int64_t to_ns)
{
    int64_t wait_from_ns = time_of_fact(process, MT_FACT_EXIT_WAIT_FROM);
    int64_t wait_to_ns = time_of_fact(process, MT_FACT_EXIT_WAIT_TO);
    int64_t shared_ns = MT_MIN(to_ns, wait_to_ns) - MT_MAX(from_ns, wait_from_ns);
    return MT_MAX(shared_ns, 0);
}

bool mt_process_has_remedy(const mt_process *process, const char *name)
{
    const char *list = mt_trace_fact(process->trace, MT_PROCESS, MT_FACT_BOOST);
    for (size_t length = 0; list && *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(name) && strncmp(list, name, length) == 0)
            return true;
    }
    return false;
}
