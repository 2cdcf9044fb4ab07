#include "report/analysis/heap.h"

#include <stdlib.h>

const char *const mt_fate_names[MT_FATE_COUNT] = {"freed", "reset", "never-freed", "cached",
                                                  "live"};

typedef struct {
    mt_block *block; /* NULL if the trace lacks its creation */
    uint64_t bytes;
} mapping;

struct mt_heap {
    const mt_process *process;
    MT_ARRAY(mt_heap_listener) listeners;
    mt_map addresses;
    mt_map handles;
    mt_map mappings;
    mt_block *oldest, *newest;
    uint64_t sees;
    bool in_removed_span;
    bool missed_frees;
};

mt_heap *mt_heap_new(const mt_process *process, mt_heap_listener listener)
{
    mt_heap *heap = mt_allocate(sizeof *heap);
    heap->process = process;
    mt_heap_share(heap, listener);
    return heap;
}

void mt_heap_share(mt_heap *heap, mt_heap_listener listener)
{
    *MT_PUSH(&heap->listeners) = listener;
}

mt_allocation mt_allocation_of(const mt_call *call)
{
    return (mt_allocation){call->start_ns,
                           call->duration_ns,
                           call->dst,
                           call->bytes,
                           call->api,
                           (uint32_t)call->flags,
                           (uint16_t)call->device,
                           (uint16_t)call->dst_kind};
}

static mt_map *names_of(mt_heap *heap, const mt_call *call)
{
    return call->flags & MT_FLAG_PHYSICAL ? &heap->handles : &heap->addresses;
}

static void close_block(mt_heap *heap, mt_block *block, mt_fate fate, uint64_t end_ns)
{
    *(block->older ? &block->older->newer : &heap->oldest) = block->newer;
    *(block->newer ? &block->newer->older : &heap->newest) = block->older;
    for (size_t i = 0; i < heap->listeners.count; i++) {
        const mt_heap_listener *listener = &heap->listeners.items[i];
        if (listener->closed)
            listener->closed(listener->context, block, fate, MT_MAX(end_ns, block->call.start_ns));
    }
    free(block);
}

static void let_go(mt_heap *heap, mt_block *block, uint64_t end_ns)
{
    if (block && --block->holders == 0)
        close_block(heap, block, MT_FATE_FREED, end_ns);
}

static void allocate(mt_heap *heap, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    mt_map *names = names_of(heap, call);
    const mt_block *known = mt_map_get(names, call->dst);
    /* A variable is declared anew each time that it is looked up. */
    if (call->dst == 0 || (known && (known->call.flags & call->flags & MT_FLAG_SYMBOL)))
        return;
    /* Its free is missing, or is another thread's and began a moment after this call. */
    let_go(heap, mt_map_remove(names, call->dst), call->start_ns);

    mt_block *block = mt_allocate(sizeof *block);
    *block = (mt_block){step->place, mt_allocation_of(call), .selected = step->selected,
                        .older = heap->newest, .holders = 1};
    block->is_in_total = (call->flags & MT_FLAG_CARRIED) && heap->in_removed_span;
    *(heap->newest ? &heap->newest->newer : &heap->oldest) = block;
    heap->newest = block;
    mt_map_put(names, call->dst, block);
    for (size_t i = 0; i < heap->listeners.count; i++) {
        if (heap->listeners.items[i].opened)
            heap->listeners.items[i].opened(heap->listeners.items[i].context, block);
    }
}

static void release(mt_heap *heap, const mt_call *call)
{
    mt_map *names = names_of(heap, call);
    const mt_block *block = mt_map_get(names, call->dst);
    /* A free that began before the allocation returned was for the address's last owner. */
    if (block && call->start_ns >= MT_END_NS(&block->call))
        let_go(heap, mt_map_remove(names, call->dst), MT_END_NS(call));
}

/* One call may unmap several adjacent mappings. */
static void unmap(mt_heap *heap, const mt_call *call)
{
    mapping *range = NULL;
    for (uint64_t done_bytes = 0; done_bytes < call->bytes &&
                                  (range = mt_map_remove(&heap->mappings, call->dst + done_bytes));
         free(range)) {
        done_bytes += range->bytes;
        let_go(heap, range->block, MT_END_NS(call));
    }
}

static void map(mt_heap *heap, const mt_call *call)
{
    mt_block *block = mt_map_get(&heap->handles, call->handle);
    mapping *range = mt_map_obtain(&heap->mappings, call->dst, sizeof *range);
    if (block)
        block->holders++;
    let_go(heap, range->block, call->start_ns);
    *range = (mapping){block, call->bytes};
}

/* Memory of the virtual memory API and of pools belongs to no context, and outlives a reset. */
static void reset(mt_heap *heap, const mt_call *call)
{
    for (mt_block *block = heap->oldest, *next = NULL; block; block = next) {
        next = block->newer;
        if (block->call.device != call->device ||
            (block->call.flags & (MT_FLAG_PHYSICAL | MT_FLAG_ASYNC)))
            continue;
        mt_map_remove(&heap->addresses, block->call.dst);
        close_block(heap, block, MT_FATE_RESET, MT_END_NS(call));
    }
}

static void follow_coverage(mt_heap *heap, const mt_coverage *change)
{
    heap->in_removed_span = change->cause == MT_COVERAGE_REMOVED;
    /* The size limit and the user's window both keep the frees that matter. */
    if (change->cause == MT_COVERAGE_REMOVED || change->cause == MT_COVERAGE_USER)
        return;
    heap->missed_frees |=
        heap->oldest && (heap->sees & ~change->sees & (MT_SEES_WRAPPERS | MT_SEES_CALLBACKS));
    heap->sees = change->sees;
}

void mt_heap_step(mt_heap *heap, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    if (step->event.type == MT_EVENT_COVERAGE)
        follow_coverage(heap, &step->event.coverage);
    if (step->event.type != MT_EVENT_CALL || call->result != 0 || (call->flags & MT_FLAG_CAPTURED))
        return;
    if (call->call_class == MT_CALL_ALLOC)
        allocate(heap, step);
    else if (call->call_class == MT_CALL_FREE)
        release(heap, call);
    else if (call->call_class == MT_CALL_MAP)
        map(heap, call);
    else if (call->call_class == MT_CALL_UNMAP)
        unmap(heap, call);
    else if (call->call_class == MT_CALL_RESET)
        reset(heap, call);
}

static mt_fate fate_at_end(const mt_heap *heap, const mt_block *block)
{
    const mt_file_header *header = &heap->process->trace->header;
    mt_framework framework = block->place->site->framework;
    if ((block->call.flags & MT_FLAG_SYMBOL) ||
        (framework != MT_VIA_CUDA && framework != MT_VIA_THRUST))
        return MT_FATE_CACHED;
    /* Another tool's profile does not say whether the process ended within it. */
    bool saw_all = header->end_ns && !header->lost_records && !heap->missed_frees &&
                   !heap->process->lacks && !heap->process->trace->cut &&
                   !heap->process->trace->damaged_chunks;
    return saw_all ? MT_FATE_NEVER_FREED : MT_FATE_LIVE;
}

void mt_heap_close(mt_heap *heap)
{
    for (mt_block *block = heap->oldest, *next = NULL; block; block = next) {
        next = block->newer;
        close_block(heap, block, fate_at_end(heap, block), heap->process->trace->last_ns);
    }
    mt_map_clear(&heap->addresses, NULL);
    mt_map_clear(&heap->handles, NULL);
    mt_map_clear(&heap->mappings, free);
    free(heap->listeners.items);
    free(heap);
}
