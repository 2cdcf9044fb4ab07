#include "report/output/export/in_use.h"

static void count(mt_in_use *in_use, const mt_allocation *call, uint64_t change_bytes)
{
    const mt_filter *filter = &in_use->process->filter;
    if (filter->by_device && call->device != filter->device)
        return;
    in_use->bytes[call->dst_kind] += change_bytes;
    in_use->pending |= 1U << call->dst_kind;
}

static void opened(void *context, mt_block *block)
{
    count(context, &block->call, block->call.bytes);
}

static void closed(void *context, mt_block *block, mt_fate fate, uint64_t end_ns)
{
    (void)fate;
    (void)end_ns;
    count(context, &block->call, -block->call.bytes);
}

void mt_in_use_begin(mt_in_use *in_use, const mt_process *process)
{
    *in_use = (mt_in_use){.process = process,
                          .heap = mt_heap_new(process, (mt_heap_listener){in_use, opened, closed})};
}

bool mt_in_use_step(mt_in_use *in_use, const mt_step *step)
{
    mt_heap_step(in_use->heap, step);
    if (!in_use->pending)
        return false;
    const mt_filter *filter = &in_use->process->filter;
    int64_t at_ns = mt_process_time_ns(in_use->process, step->event.start_ns);
    if (at_ns < (int64_t)filter->from_ns || (filter->to_ns && at_ns >= (int64_t)filter->to_ns))
        return false;
    in_use->changed = in_use->pending;
    in_use->pending = 0;
    return true;
}

void mt_in_use_end(mt_in_use *in_use)
{
    mt_heap_close(in_use->heap);
}
