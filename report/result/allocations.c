/* Live and peak bytes by kind and by site, lifetimes, and what was never freed. Counts and bytes
 * add up over a run's processes; a peak is the highest of any one process. */
#include "report/result/result.h"
#include "report/result/selected_heap.h"
#include "report/result/values.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const mt_site *site; /* NULL for a whole kind */
    uint64_t kind;
    const char *api; /* of the first; borrowed from its trace */
    uint64_t count;
    uint64_t bytes;
    uint64_t earlier_count; /* the part of those that was live when the window opened */
    uint64_t earlier_bytes;
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t fate_counts[MT_FATE_COUNT];
    uint64_t fate_bytes[MT_FATE_COUNT];
    uint64_t shortest_ns, longest_ns;
    double lifetimes_ns;
} group;

typedef struct {
    mt_process *process;
    mt_selected_heap *heap;
    group kinds[MT_KIND_COUNT];
    mt_map by_site;
    MT_ARRAY(group *) sites;
} allocations;

static group *group_at(allocations *state, const mt_site *site, uint64_t kind)
{
    group *found = mt_map_obtain(&state->by_site, mt_key(site->index, kind), sizeof *found);
    if (!found->site) {
        *found = (group){site, kind, .api = NULL};
        *MT_PUSH(&state->sites) = found;
    }
    return found;
}

static group *group_of(allocations *state, const mt_place *place, uint64_t kind, uint64_t api)
{
    group *found = group_at(state, place->site, kind);
    found->api = found->api ? found->api : mt_trace_string(state->process->trace, api);
    return found;
}

static void add_block(group *sum, const mt_block *block)
{
    const mt_allocation *call = &block->call;
    if (!block->selected) {
        sum->earlier_count++;
        sum->earlier_bytes += call->bytes;
    }
    /* A total from before the window is not selected, and so counts nothing. */
    if (!block->is_in_total || !block->selected) {
        sum->count++;
        sum->bytes += call->bytes;
    }
    sum->live_bytes += call->bytes;
    sum->peak_bytes = MT_MAX(sum->peak_bytes, sum->live_bytes);
}

static void opened(void *context, mt_block *block)
{
    allocations *state = context;
    block->user = group_of(state, block->place, block->call.dst_kind, block->call.api);
    add_block(block->user, block);
    add_block(&state->kinds[block->call.dst_kind], block);
}

static uint64_t ended_count(const group *sum)
{
    return sum->fate_counts[MT_FATE_FREED] + sum->fate_counts[MT_FATE_RESET];
}

static void end_block(group *sum, uint64_t bytes, mt_fate fate, uint64_t lifetime_ns)
{
    if (fate == MT_FATE_FREED || fate == MT_FATE_RESET) {
        sum->shortest_ns = ended_count(sum) ? MT_MIN(sum->shortest_ns, lifetime_ns) : lifetime_ns;
        sum->longest_ns = MT_MAX(sum->longest_ns, lifetime_ns);
        sum->lifetimes_ns += (double)lifetime_ns;
    }
    sum->live_bytes -= bytes;
    sum->fate_counts[fate]++;
    sum->fate_bytes[fate] += bytes;
}

static void closed(void *context, mt_block *block, mt_fate fate, uint64_t end_ns)
{
    allocations *state = context;
    const mt_allocation *call = &block->call;
    end_block(block->user, call->bytes, fate, end_ns - call->start_ns);
    end_block(&state->kinds[call->dst_kind], call->bytes, fate, end_ns - call->start_ns);
}

static void begin(void *context, mt_process *process)
{
    allocations *state = context;
    state->process = process;
    state->heap = mt_selected_heap_new(process, (mt_heap_listener){state, opened, closed});
    process->heap = mt_selected_heap_whole(state->heap);
}

static void take_step(void *context, const mt_step *step)
{
    allocations *state = context;
    const mt_total *total = &step->event.total;
    mt_selected_heap_step(state->heap, step);
    if (step->event.type != MT_EVENT_TOTAL || total->call_class != MT_CALL_ALLOC || !step->selected)
        return;
    const mt_place *place = mt_process_place(state->process, total->stack, total->api);
    group *sums[] = {group_of(state, place, total->dst_kind, total->api),
                     &state->kinds[total->dst_kind]};
    for (int i = 0; i < 2; i++) {
        sums[i]->count += total->count;
        sums[i]->bytes += total->bytes;
    }
}

static void end(void *context, mt_process *process)
{
    allocations *state = context;
    mt_selected_heap_close(state->heap);
    process->heap = NULL;
}

static void add_group(group *sum, const group *own)
{
    sum->api = sum->api ? sum->api : own->api;
    sum->count += own->count;
    sum->bytes += own->bytes;
    sum->earlier_count += own->earlier_count;
    sum->earlier_bytes += own->earlier_bytes;
    sum->peak_bytes = MT_MAX(sum->peak_bytes, own->peak_bytes);
    if (ended_count(own) && (!ended_count(sum) || own->shortest_ns < sum->shortest_ns))
        sum->shortest_ns = own->shortest_ns;
    sum->longest_ns = MT_MAX(sum->longest_ns, own->longest_ns);
    sum->lifetimes_ns += own->lifetimes_ns;
    for (int fate = 0; fate < MT_FATE_COUNT; fate++) {
        sum->fate_counts[fate] += own->fate_counts[fate];
        sum->fate_bytes[fate] += own->fate_bytes[fate];
    }
}

static void free_groups(allocations *state)
{
    mt_map_clear(&state->by_site, free);
    free(state->sites.items);
}

static void merge(void *context, void *gathered, mt_process *process)
{
    (void)process;
    allocations *state = context;
    allocations *part = gathered;
    for (int kind = 0; kind < MT_KIND_COUNT; kind++)
        add_group(&state->kinds[kind], &part->kinds[kind]);
    for (size_t i = 0; i < part->sites.count; i++) {
        const group *own = part->sites.items[i];
        add_group(group_at(state, mt_site_in_run(own->site), own->kind), own);
    }
    free_groups(part);
}

static json_t *json_group(const group *sum, uint64_t kind)
{
    const uint64_t *fate_bytes = sum->fate_bytes;
    double ended = (double)ended_count(sum);
    json_t *row = sum->site ? json_pack("{s:o, s:o}", "site", mt_json_site(sum->site), "api",
                                        mt_json_text(sum->api))
                            : json_object();
    json_object_update_new(
        row, json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "kind",
                       mt_kind_name(kind), "count", mt_json_count(sum->count), "bytes",
                       mt_json_count(sum->bytes), "peak_bytes", mt_json_count(sum->peak_bytes),
                       "live_bytes",
                       mt_json_count(fate_bytes[MT_FATE_NEVER_FREED] + fate_bytes[MT_FATE_CACHED] +
                                     fate_bytes[MT_FATE_LIVE]),
                       "never_freed", mt_json_count(sum->fate_counts[MT_FATE_NEVER_FREED]),
                       "never_freed_bytes", mt_json_count(fate_bytes[MT_FATE_NEVER_FREED]),
                       "cached_bytes", mt_json_count(fate_bytes[MT_FATE_CACHED]),
                       "shortest_life_ns", mt_json_whole(ended ? (double)sum->shortest_ns : NAN),
                       "mean_life_ns", mt_json_whole(ended ? sum->lifetimes_ns / ended : NAN),
                       "longest_life_ns", mt_json_whole(ended ? (double)sum->longest_ns : NAN)));
    json_object_set_new(row, "earlier_count", mt_json_count(sum->earlier_count));
    json_object_set_new(row, "earlier_bytes", mt_json_count(sum->earlier_bytes));
    return row;
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)options;
    (void)error;
    allocations *state = context;
    json_t *kinds = json_array();
    json_t *sites = json_array();
    for (uint64_t kind = 0; kind < MT_KIND_COUNT; kind++) {
        if (state->kinds[kind].count)
            json_array_append_new(kinds, json_group(&state->kinds[kind], kind));
    }
    for (size_t i = 0; i < state->sites.count; i++)
        json_array_append_new(sites,
                              json_group(state->sites.items[i], state->sites.items[i]->kind));
    mt_json_sort(kinds, "peak_bytes", "bytes");
    mt_json_sort(sites, "peak_bytes", "bytes");
    json_object_set_new(result, "allocations",
                        json_pack("{s:o, s:o}", "kinds", kinds, "sites", sites));
    free_groups(state);
    return true;
}

const mt_section mt_section_allocations = {sizeof(allocations),
                                           {NULL, begin, take_step, NULL, end, MT_BULK, NULL},
                                           finish,
                                           merge,
                                           sizeof(allocations)};
