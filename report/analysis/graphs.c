#include "report/analysis/graphs.h"

#include <stdlib.h>

typedef struct {
    const mt_place *place;
    bool is_ambiguous;
} node;

struct mt_graphs {
    mt_map nodes;
};

mt_graphs *mt_graphs_new(void)
{
    return mt_allocate(sizeof(mt_graphs));
}

void mt_graphs_free(mt_graphs *graphs)
{
    mt_map_clear(&graphs->nodes, free);
    free(graphs);
}

static uint64_t key_of(uint64_t direction, uint64_t bytes, uint64_t src_kind, uint64_t dst_kind)
{
    return mt_key(bytes,
                  2 * direction + (src_kind == MT_KIND_PAGEABLE || dst_kind == MT_KIND_PAGEABLE));
}

void mt_graphs_note(mt_graphs *graphs, const mt_step *call)
{
    const mt_call *copy = &call->event.call;
    if (copy->call_class != MT_CALL_COPY || !(copy->flags & MT_FLAG_CAPTURED) || copy->result)
        return;
    uint64_t key = key_of(copy->direction, copy->bytes, copy->src_kind, copy->dst_kind);
    node *added = mt_map_obtain(&graphs->nodes, key, sizeof *added);
    added->is_ambiguous |= added->place && added->place != call->place;
    added->place = call->place;
}

const mt_place *mt_graphs_place(const mt_graphs *graphs, const mt_step *launch, const mt_op *copy)
{
    const node *added = mt_map_get(
        &graphs->nodes, key_of(copy->direction, copy->bytes, copy->src_kind, copy->dst_kind));
    return added && !added->is_ambiguous ? added->place : launch->place;
}

bool mt_op_is_staged(const mt_op *op)
{
    return op->kind == MT_OP_COPY && mt_crosses_link(op->direction) &&
           (op->src_kind == MT_KIND_PAGEABLE || op->dst_kind == MT_KIND_PAGEABLE);
}

bool mt_graph_is_staged(const mt_step *launch)
{
    for (const mt_step *op = launch->ops; op; op = op->next) {
        if (mt_op_is_staged(&op->event.op))
            return true;
    }
    return false;
}

/* How long at least one of some operations ran. They must come in order of start. */
typedef struct {
    uint64_t until_ns;
    double busy_ns;
} coverage;

static void cover(coverage *covered, const mt_op *op)
{
    uint64_t from_ns = MT_MAX(op->start_ns, covered->until_ns);
    covered->until_ns = MT_MAX(MT_END_NS(op), from_ns);
    covered->busy_ns += mt_ns(covered->until_ns - from_ns);
}

static double take(double *left_ns, double available_ns)
{
    double ns = MT_MIN(*left_ns, MT_MAX(available_ns, 0));
    *left_ns -= ns;
    return ns;
}

MT_RARE mt_graph_copying mt_graph_copying_of(const mt_process *process, const mt_step *launch)
{
    coverage all = {0};
    coverage others = {0};
    const mt_op *chief = NULL;
    /* Staging gets no more of the launch's idle time than such copies take outside a graph. */
    double up_ns = 0;
    double down_ns = 0;
    for (const mt_step *step = launch->ops; step; step = step->next) {
        const mt_op *op = &step->event.op;
        if (!mt_step_is_timed_op(step))
            continue;
        cover(&all, op);
        if (op->kind != MT_OP_COPY) {
            cover(&others, op);
            continue;
        }
        bool is_staged = mt_op_is_staged(op);
        bool is_download = op->direction == MT_DIR_D2H;
        if (is_staged)
            *(is_download ? &down_ns : &up_ns) +=
                mt_machine_ns(&process->machine, mt_blocking_curve(is_download, false), op->bytes);
        if (!chief || is_staged > mt_op_is_staged(chief) ||
            (is_staged == mt_op_is_staged(chief) && op->bytes > chief->bytes))
            chief = op;
    }
    if (!chief)
        return (mt_graph_copying){.place = launch->place};

    const mt_timing *timing = &launch->measured->timing;
    mt_graph_copying copying = {.place = mt_graphs_place(process->graphs, launch, chief),
                                .transfers.gpu_ns = all.busy_ns - others.busy_ns};
    copying.staging.return_ns = take(&down_ns, timing->return_ns);
    copying.staging.latency_ns = take(&up_ns, timing->latency_ns - process->machine.sync_ns);
    double left_ns = up_ns + down_ns;
    copying.staging.gpu_ns = take(&left_ns, timing->gpu_ns - all.busy_ns);
    return copying;
}

void mt_graph_shorten(mt_timing *timing, mt_graph_part part)
{
    timing->latency_ns -= take(&part.latency_ns, timing->latency_ns);
    timing->gpu_ns -= take(&part.gpu_ns, timing->gpu_ns);
    timing->return_ns -= take(&part.return_ns, timing->return_ns);
}
