#include "report/load/process.h"

#include <stdlib.h>

static MT_RARE const mt_place *add_stack(mt_process *process, uint64_t stack, uint64_t api)
{
    const mt_site *site = mt_sites_of_call(process->sites, process->trace, stack, api);
    size_t next_index = process->places_by_site.count;
    mt_place *place = mt_map_obtain(&process->places_by_site, site->index, sizeof *place);
    if (!place->site)
        *place = (mt_place){site, next_index};
    mt_map_put(&process->places_by_stack, stack, place);
    return place;
}

const mt_place *mt_process_place(mt_process *process, uint64_t stack, uint64_t api)
{
    const mt_place *place = mt_map_get(&process->places_by_stack, stack);
    return place ? place : add_stack(process, stack, api);
}

void mt_process_release(mt_process *process)
{
    mt_map_clear(&process->places_by_stack, NULL);
    mt_map_clear(&process->places_by_site, free);
}
