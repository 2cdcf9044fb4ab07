#include "report/analysis/stalls.h"

#include "report/policy.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* The records cover the driver's work on a GPU fault, but not the interrupt before it or the
     * replay after. A pause this short between two of them is those, and no progress. */
    BRIDGE_NS = 100000,
    /* To the GPU, back, and to the GPU again. */
    TURNS_OF_A_LOOP = 3,
    /* As many kernels as a GPU can run at once. */
    MAX_RUNNING = 128,
    /* 128 MiB of them. The rest are scaled from these. */
    MAX_STALLS = 1 << 22,
};

typedef struct {
    mt_managed *owner;
    mt_stall_kind kind;
    double weight;
    uint64_t moved_bytes;
    uint64_t span_bytes; /* what a prefetch would have to cover */
} touch;

/* A running operation, or the host between two calls, with the faults that it has met so far. */
typedef struct {
    mt_suspect suspect;
    bool has_call;
    uint64_t ordinal;
    uint64_t end_ns;
    uint64_t stalled_until_ns;
    double stall_ns;
    uint64_t first_ns; /* of its events */
    uint64_t faults;
    uint64_t moved_bytes;
    bool is_in_loop;     /* its pages have been back and forth before */
    double throttled_ns; /* how long the driver kept the host waiting on purpose */
    uint64_t throttled_until_ns;
    MT_ARRAY(touch) touches;
} episode;

struct mt_stalls {
    const mt_machine *machine;
    const mt_reference *reference;
    void *context;
    void (*settled)(void *context, const mt_stall *stall, mt_stall_fate fate);
    MT_ARRAY(episode) running;
    episode host;
    episode orphan; /* GPU faults while no operation seems to run */
    uint64_t round; /* counts the episodes that ended with a stall */
    uint64_t call_count;
    uint64_t last_call_end_ns;
    MT_ARRAY(mt_stall) list;
};

mt_stalls *mt_stalls_new(const mt_process *process, void *context,
                         void (*settled)(void *context, const mt_stall *stall, mt_stall_fate fate))
{
    mt_stalls *stalls = mt_allocate(sizeof *stalls);
    *stalls = (mt_stalls){&process->machine, process->reference, context, settled, .round = 1};
    return stalls;
}

void mt_stalls_free(mt_stalls *stalls)
{
    free(stalls->running.items);
    free(stalls->list.items);
    free(stalls);
}

/* The reference's kernels also read the data once it is there, which is no stall. */
static double reference_ns(const mt_reference *reference, mt_curve curve, uint64_t bytes,
                           bool on_gpu)
{
    if (!reference)
        return NAN;
    double reading_ns = on_gpu ? mt_reference_ns(reference, MT_CURVE_MANAGED_RESIDENT, bytes) : 0;
    return mt_reference_ns(reference, curve, bytes) - fmax(reading_ns, 0);
}

/* How much of a stall would remain with no tracer. */
static double untraced_share(const mt_reference *reference, uint64_t bytes, bool on_gpu)
{
    mt_curve curve = on_gpu ? MT_CURVE_MANAGED_DEMAND : MT_CURVE_MANAGED_HOST_DEMAND;
    double plain_ns = reference_ns(reference, curve, bytes, on_gpu);
    if (!(plain_ns > 0))
        return 1;
    double added_ns =
        mt_reference_traced_ns(reference, curve, bytes) - mt_reference_ns(reference, curve, bytes);
    return plain_ns / (plain_ns + fmax(added_ns, 0));
}

/* The driver serves faults in batches across allocations, and names only one address of each. So an
 * episode's stall is shared by how much each owner moved and faulted. */
static void settle(mt_stalls *stalls, episode *ended, bool on_gpu)
{
    double weight = 0;
    for (size_t i = 0; i < ended->touches.count; i++)
        weight += ended->touches.items[i].weight;
    double share = untraced_share(stalls->reference, ended->moved_bytes, on_gpu);
    mt_curve prefetch = on_gpu ? MT_CURVE_MANAGED_PREFETCH : MT_CURVE_MANAGED_HOST_PREFETCH;
    for (size_t i = 0; i < ended->touches.count; i++) {
        const touch *part = &ended->touches.items[i];
        double ns = ended->stall_ns * part->weight / weight;
        mt_stall stall = {
            ended->ordinal,
            part->owner,
            (float)(ns * share),
            (float)(ns * (1 - share)),
            (float)reference_ns(stalls->reference, prefetch, part->span_bytes, on_gpu),
            (uint8_t)part->kind,
            on_gpu};
        mt_stall_fate fate = !ended->has_call                   ? MT_STALL_UNPLACED
                             : stalls->list.count == MAX_STALLS ? MT_STALL_OVERFLOWED
                                                                : MT_STALL_LISTED;
        if (fate == MT_STALL_LISTED)
            *MT_PUSH(&stalls->list) = stall;
        stalls->settled(stalls->context, &stall, fate);
    }
    stalls->round++;
    free(ended->touches.items);
    *ended = (episode){0};
}

static void extend(episode *stalled, uint64_t from_ns, uint64_t to_ns, double share)
{
    if (from_ns <= stalled->stalled_until_ns + BRIDGE_NS)
        from_ns = stalled->stalled_until_ns;
    if (to_ns < from_ns)
        return;
    stalled->stall_ns += share * (double)(to_ns - from_ns);
    stalled->stalled_until_ns = to_ns;
}

static void end_operations(mt_stalls *stalls, uint64_t now_ns)
{
    for (size_t i = stalls->running.count; i-- > 0;) {
        episode *op = &stalls->running.items[i];
        if (op->end_ns >= now_ns)
            continue;
        if (op->touches.count)
            settle(stalls, op, true);
        *op = stalls->running.items[--stalls->running.count];
    }
    if (stalls->orphan.touches.count && stalls->orphan.stalled_until_ns + BRIDGE_NS < now_ns)
        settle(stalls, &stalls->orphan, true);
}

static void begin_operation(mt_stalls *stalls, const mt_step *step)
{
    const mt_op *op = &step->event.op;
    if (stalls->running.count == MAX_RUNNING)
        return;
    episode *begun = MT_PUSH(&stalls->running);
    begun->stalled_until_ns = op->start_ns;
    /* The clocks differ a little, so a kernel's first fault can seem to come before it. */
    if (stalls->orphan.touches.count && stalls->orphan.suspect.device == op->device) {
        *begun = stalls->orphan;
        stalls->orphan = (episode){0};
    }
    begun->suspect = (mt_suspect){op->kind == MT_OP_KERNEL ? op->name : 0, op->device};
    begun->has_call = step->call != NULL;
    begun->ordinal = step->call ? step->call->ordinal : 0;
    begun->end_ns = MT_END_NS(op);
}

static double usual_host_ns(const mt_machine *machine, const episode *host)
{
    /* Scattered faults move less each than those of the reference's sweep. */
    return fmax(mt_machine_ns(machine, MT_CURVE_MANAGED_HOST_DEMAND, host->moved_bytes),
                (double)host->faults * mt_machine_ns(machine, MT_CURVE_MANAGED_HOST_DEMAND, 0));
}

/* A CPU fault has no recorded end, and most of it is spent mapping the pages after they have moved.
 * So it gets the time that such faults take on this machine, as far as the trace has room. */
static void end_host_episode(mt_stalls *stalls, uint64_t ordinal, uint64_t end_ns)
{
    episode *host = &stalls->host;
    double share = untraced_share(stalls->reference, host->moved_bytes, false);
    double reading_ns = usual_host_ns(stalls->machine, host) / share;
    double usual_ns =
        (host->is_in_loop ? MT_WRITE_FAULT_FACTOR : 1) * reading_ns + host->throttled_ns;
    double most_ns =
        (host->is_in_loop ? MT_MAX_WRITE_FAULT_FACTOR : 1) * (reading_ns + host->throttled_ns);
    double room_ns = (double)(MT_MAX(end_ns, host->first_ns) - host->first_ns);
    host->stall_ns = room_ns <= most_ns ? room_ns : usual_ns;
    host->ordinal = ordinal;
    settle(stalls, host, false);
}

void mt_stalls_step(mt_stalls *stalls, const mt_step *step)
{
    end_operations(stalls, step->event.start_ns);
    if (mt_step_is_timed_op(step)) {
        begin_operation(stalls, step);
    } else if (step->event.type == MT_EVENT_CALL) {
        /* A fault names no thread. It goes to the first that was in its own code at the time. */
        double paused_ns = (double)step->event.start_ns - step->measured->timing.before_ns;
        stalls->call_count = step->ordinal + 1;
        stalls->last_call_end_ns = MT_END_NS(&step->event);
        stalls->host.has_call = paused_ns <= (double)stalls->host.stalled_until_ns;
        if (stalls->host.touches.count && stalls->host.has_call)
            end_host_episode(stalls, step->ordinal, step->event.start_ns);
    }
}

const mt_suspect *mt_stalls_running(const mt_stalls *stalls, size_t index)
{
    return index < stalls->running.count ? &stalls->running.items[index].suspect : NULL;
}

/* How much the stretch of the region that moved in this round grows by. */
static uint64_t widen_span(const mt_stalls *stalls, mt_region *region, uint64_t address,
                           uint64_t bytes)
{
    if (bytes == 0)
        return 0;
    if (region->round != stalls->round) {
        region->round = stalls->round;
        region->low = region->high = address;
    }
    uint64_t before_bytes = region->high - region->low;
    region->low = MT_MIN(region->low, address);
    region->high = MT_MAX(region->high, address + bytes);
    return region->high - region->low - before_bytes;
}

static void add_touch(episode *stalled, const mt_paging *event, const touch *added, double share)
{
    touch *part = NULL;
    stalled->first_ns = stalled->touches.count ? stalled->first_ns : event->start_ns;
    stalled->faults += event->kind == MT_PAGING_CPU_FAULT;
    stalled->moved_bytes += added->moved_bytes;
    for (size_t i = stalled->touches.count; !part && i-- > 0;) {
        touch *known = &stalled->touches.items[i];
        part = known->owner == added->owner && known->kind == added->kind ? known : NULL;
    }
    if (!part) {
        part = MT_PUSH(&stalled->touches);
        *part = (touch){.owner = added->owner, .kind = added->kind};
    }
    part->weight += added->weight;
    part->span_bytes += (uint64_t)(share * (double)added->span_bytes);
    uint64_t end_ns = MT_END_NS(event);
    extend(stalled, event->start_ns, stalled->end_ns ? MT_MIN(end_ns, stalled->end_ns) : end_ns,
           share);
}

void mt_stalls_add(mt_stalls *stalls, const mt_paging *event, mt_region *region, mt_stall_kind kind,
                   uint64_t address, uint64_t bytes)
{
    touch added = {region->owner, kind, bytes ? (double)bytes : MT_FAULT_WEIGHT_BYTES, bytes,
                   widen_span(stalls, region, address, bytes)};
    if (event->kind == MT_PAGING_CPU_FAULT || event->kind == MT_PAGING_D2H) {
        stalls->host.is_in_loop |= mt_region_page(region, address)->turns >= TURNS_OF_A_LOOP;
        add_touch(&stalls->host, event, &added, 1);
        return;
    }
    size_t count = 0;
    for (size_t i = 0; i < stalls->running.count; i++)
        count += stalls->running.items[i].suspect.device == event->device;
    if (count == 0) {
        stalls->orphan.suspect.device = event->device;
        add_touch(&stalls->orphan, event, &added, 1);
    }
    /* Any of them may be the one that faulted, so each takes an equal part. */
    for (size_t i = 0; count && i < stalls->running.count; i++) {
        if (stalls->running.items[i].suspect.device == event->device)
            add_touch(&stalls->running.items[i], event, &added, 1 / (double)count);
    }
}

/* The record does not say who waited. It is a kernel that is faulting, if there is one. */
void mt_stalls_throttle(mt_stalls *stalls, const mt_paging *event)
{
    uint64_t end_ns = MT_END_NS(event);
    for (size_t i = 0; i < stalls->running.count; i++) {
        episode *op = &stalls->running.items[i];
        if (op->touches.count) {
            extend(op, event->start_ns, MT_MIN(end_ns, op->end_ns), 1);
            return;
        }
    }
    episode *host = &stalls->host;
    uint64_t from_ns = MT_MAX(event->start_ns, host->throttled_until_ns);
    if (host->touches.count && from_ns < end_ns) {
        host->throttled_ns += (double)(end_ns - from_ns);
        host->throttled_until_ns = end_ns;
    }
}

static int compare_ordinals(const void *left, const void *right)
{
    uint64_t a = ((const mt_stall *)left)->ordinal;
    uint64_t b = ((const mt_stall *)right)->ordinal;
    return (a > b) - (a < b);
}

void mt_stalls_conclude(mt_stalls *stalls, uint64_t last_ns)
{
    end_operations(stalls, UINT64_MAX);
    /* Faults that no call took, and that precede the last, were a thread's that makes none. */
    stalls->host.has_call = stalls->last_call_end_ns <= stalls->host.stalled_until_ns;
    if (stalls->host.touches.count)
        end_host_episode(stalls, stalls->call_count, last_ns);
    if (stalls->list.count)
        qsort(stalls->list.items, stalls->list.count, sizeof(mt_stall), compare_ordinals);
}

const mt_stall *mt_stalls_all(const mt_stalls *stalls, size_t *count)
{
    *count = stalls->list.count;
    return stalls->list.items;
}

const mt_stall *mt_stalls_of(const mt_stalls *stalls, uint64_t ordinal, size_t *count)
{
    const mt_stall *all = stalls->list.items;
    mt_stall key = {.ordinal = ordinal};
    const mt_stall *first =
        all ? bsearch(&key, all, stalls->list.count, sizeof key, compare_ordinals) : NULL;
    while (first && first > all && first[-1].ordinal == ordinal)
        first--;
    *count = 0;
    while (first && first + *count < all + stalls->list.count && first[*count].ordinal == ordinal)
        ++*count;
    return first;
}

void mt_stall_shorten(const mt_stall *stall, mt_timing *timing, double ns)
{
    if (stall->on_gpu)
        timing->gpu_ns -= MT_MAX(MT_MIN(ns, timing->gpu_ns), 0);
    else
        mt_timing_add_host(timing, -MT_MAX(ns, 0));
}
