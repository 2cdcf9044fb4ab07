#include "report/result/selected_heap.h"

#include <stdlib.h>

struct mt_selected_heap {
    const mt_process *process;
    mt_heap_listener listener;
    mt_heap *heap;
    bool window_has_opened;
    /* The live blocks from before the window that the rest of the filter lets through, by serial
     * number until the window opens, and by address afterwards. */
    mt_map earlier;
    uint64_t last_serial;
};

static void show(const mt_selected_heap *view, mt_block *block)
{
    if (view->listener.opened)
        view->listener.opened(view->listener.context, block);
}

static void opened(void *context, mt_block *block)
{
    mt_selected_heap *view = context;
    const mt_filter *filter = &view->process->filter;
    /* An allocation is no work on a stream, so a stream's filter selects none. */
    bool passes =
        !filter->by_stream && (!filter->by_device || block->call.device == filter->device);
    if (block->selected) {
        show(view, block);
    } else if (!view->window_has_opened && passes) {
        block->user = (void *)(uintptr_t)++view->last_serial;
        mt_map_put(&view->earlier, view->last_serial, block);
    }
}

static void closed(void *context, mt_block *block, mt_fate fate, uint64_t end_ns)
{
    mt_selected_heap *view = context;
    if (!view->window_has_opened)
        mt_map_remove(&view->earlier, (uintptr_t)block->user);
    else if ((block->selected || mt_map_remove(&view->earlier, (uintptr_t)block)) &&
             view->listener.closed)
        view->listener.closed(view->listener.context, block, fate, end_ns);
}

static void advance_to(mt_selected_heap *view, uint64_t trace_ns)
{
    const mt_process *process = view->process;
    if (view->window_has_opened ||
        mt_process_time_ns(process, trace_ns) < (int64_t)process->filter.from_ns)
        return;
    view->window_has_opened = true;
    /* Serial numbers give the same order in every run, which addresses would not. */
    mt_map by_serial = view->earlier;
    view->earlier = (mt_map){0};
    size_t cursor = 0;
    for (mt_block *block = NULL; (block = mt_map_next(&by_serial, &cursor));) {
        block->user = NULL;
        mt_map_put(&view->earlier, (uintptr_t)block, block);
        show(view, block);
    }
    mt_map_clear(&by_serial, NULL);
}

mt_selected_heap *mt_selected_heap_new(const mt_process *process, mt_heap_listener listener)
{
    mt_selected_heap *view = mt_allocate(sizeof *view);
    *view = (mt_selected_heap){process, listener,
                               mt_heap_new(process, (mt_heap_listener){view, opened, closed}),
                               .window_has_opened = process->filter.from_ns == 0};
    return view;
}

mt_heap *mt_selected_heap_whole(const mt_selected_heap *view)
{
    return view->heap;
}

void mt_selected_heap_step(mt_selected_heap *view, const mt_step *step)
{
    advance_to(view, step->event.start_ns);
    mt_heap_step(view->heap, step);
}

void mt_selected_heap_close(mt_selected_heap *view)
{
    advance_to(view, view->process->trace->last_ns);
    mt_heap_close(view->heap);
    mt_map_clear(&view->earlier, NULL);
    free(view);
}
