#include "report/output/export/activity.h"

#include <inttypes.h>

bool mt_is_shown_call(const mt_step *step)
{
    return step->selected && step->event.type == MT_EVENT_CALL &&
           !(step->event.call.flags & MT_FLAG_CARRIED);
}

bool mt_is_shown_work(const mt_step *step)
{
    /* The driver does some copies with a kernel, which is then the transfer itself. */
    return step->selected && mt_step_is_timed_op(step) && step->event.op.kind != MT_OP_COPY &&
           !(step->call && mt_step_is_call(step->call, MT_CALL_COPY));
}

const char *mt_work_name(const mt_process *process, const mt_op *op)
{
    if (op->kind == MT_OP_MEMSET)
        return "memset";
    const char *name = mt_sites_name(process->sites, process->trace, op->name);
    return *name ? name : "kernel";
}

const mt_site *mt_site_of_step(const mt_step *step)
{
    const mt_step *call = step->event.type == MT_EVENT_CALL ? step : step->call;
    return call ? call->place->site : NULL;
}

const char *mt_phase_name(uint64_t kind)
{
    static const char *const names[MT_PHASE_COUNT] = {"profiler", "module-load", "context-init",
                                                      "queue-full"};
    return names[kind];
}

const char *mt_paging_name(uint64_t kind)
{
    static const char *const names[MT_PAGING_COUNT] = {
        "cpu-fault", "gpu-fault", "h2d", "d2h", "d2d", "thrashing", "throttling", "remote-map"};
    return names[kind];
}

const char *mt_blind_spot_name(const mt_coverage *change)
{
    if (change->cause == MT_COVERAGE_REMOVED)
        return "removed by the size limit";
    if (change->cause == MT_COVERAGE_NORMAL || (change->sees & MT_SEES_GPU))
        return NULL;
    return change->sees & (MT_SEES_WRAPPERS | MT_SEES_CALLBACKS) ? "no GPU times" : "not recorded";
}

char *mt_process_title(const mt_process *process)
{
    const mt_trace *trace = process->trace;
    const char *program = mt_trace_fact(trace, MT_PROCESS, MT_FACT_PROGRAM);
    int64_t rank = mt_trace_fact_number(trace, MT_PROCESS, MT_FACT_RANK, -1);
    return mt_format("%s, %s %" PRIu64, program ? program : "program", rank >= 0 ? "rank" : "pid",
                     rank >= 0 ? (uint64_t)rank : trace->header.pid);
}
