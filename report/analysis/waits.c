#include "report/analysis/waits.h"

#include <stdlib.h>

typedef struct {
    uint64_t kernels_until_ns;
    const mt_place *drained_by; /* the first place that has waited since the last launch */
} device_state;

struct mt_waits {
    MT_ARRAY(mt_place_waits) places;
    device_state devices[MT_MAX_DEVICES];
};

mt_waits *mt_waits_new(void)
{
    return mt_allocate(sizeof(mt_waits));
}

void mt_waits_free(mt_waits *waits)
{
    free(waits->places.items);
    free(waits);
}

static mt_place_waits *row_of(mt_waits *waits, const mt_place *place)
{
    mt_place_waits *row = MT_AT(&waits->places, place->index);
    row->place = place;
    return row;
}

static void take_launch(mt_waits *waits, device_state *device, const mt_step *launch)
{
    if (device->drained_by && launch->timed && device->kernels_until_ns) {
        double idle_ns = mt_ns(launch->gpu_start_ns) - mt_ns(device->kernels_until_ns) -
                         launch->measured->timing.load_ns;
        row_of(waits, device->drained_by)->idle_ns += MT_MAX(idle_ns, 0);
    }
    device->drained_by = NULL;
    device->kernels_until_ns = MT_MAX(device->kernels_until_ns, launch->gpu_end_ns);
}

static void take_wait(mt_waits *waits, device_state *device, const mt_step *call)
{
    const mt_measured *measured = call->measured;
    const mt_place *place = measured->completes_copy ? call->owner : call->place;
    mt_place_waits *row = row_of(waits, place);
    bool is_hidden = measured->completes_copy || !(MT_SYNC_CLASSES >> call->sort & 1);
    row->count++;
    row->hidden_ns += is_hidden ? measured->drain_ns : 0;
    row->timed_count += mt_sees_launches(call) && !call->host_timed;
    row->wait_ns += measured->drain_ns;
    row->on_others_ns += measured->waits_for_others ? measured->drain_ns : 0;
    if (measured->drain_ns > row->longest_ns) {
        row->longest_ns = measured->drain_ns;
        row->kernel = measured->wait_kernel;
        row->api = call->event.call.api;
        row->is_hidden = is_hidden;
    }
    if (!device->drained_by && mt_sees_launches(call))
        device->drained_by = place;
}

static void take_victim(mt_waits *waits, const mt_step *call)
{
    double blocked_ns = call->measured->blocked_ns;
    mt_place_waits *culprit = row_of(waits, call->measured->blocked_by);
    culprit->blocked_count++;
    culprit->blocked_ns += blocked_ns;
    if (call->event.call.stack && blocked_ns > culprit->victim_ns) {
        culprit->victim = call->place;
        culprit->victim_ns = blocked_ns;
    }
}

static void take_queued_copy(mt_waits *waits, const mt_step *call)
{
    double queued_ns = call->measured->blocked_ns;
    mt_place_waits *culprit = row_of(waits, call->measured->blocked_by);
    culprit->queued_count++;
    culprit->queued_ns += queued_ns;
    if (queued_ns > culprit->queue_victim_ns) {
        culprit->queue_victim = call->place;
        culprit->queue_victim_ns = queued_ns;
    }
}

void mt_waits_call(mt_waits *waits, const mt_step *call)
{
    device_state *device = &waits->devices[call->event.call.device];
    if (MT_LAUNCH_CLASSES >> call->sort & 1)
        take_launch(waits, device, call);
    else if (!mt_sees_launches(call))
        *device = (device_state){0};
    if (call->selected && call->measured->drain_ns > 0)
        take_wait(waits, device, call);
    if (!call->selected || !call->measured->blocked_by)
        return;
    if (call->measured->waits_for_lock)
        take_victim(waits, call);
    else if (call->measured->blocked_by != call->place)
        take_queued_copy(waits, call);
}

const mt_place_waits *mt_waits_at(const mt_waits *waits, size_t index)
{
    return index < waits->places.count ? &waits->places.items[index] : NULL;
}

const mt_place_waits *mt_waits_of(const mt_waits *waits, const mt_place *place)
{
    static const mt_place_waits none;
    const mt_place_waits *row = mt_waits_at(waits, place->index);
    return row ? row : &none;
}
