#include "report/reference/machine.h"

#include "report/reference/bundled.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

enum {
    SMALL_BYTES = 4096,
    /* The driver stages no more than about this much before it starts an upload. */
    FIRST_PIECE_BYTES = 4 << 20,
};

static mt_reference *stand_in;

static void load_stand_in(void)
{
    mt_error error;
    const char *text = mt_bundled_references[0];
    stand_in = mt_reference_parse(text, strlen(text), "the bundled reference", &error);
}

double mt_machine_ns(const mt_machine *machine, mt_curve curve, uint64_t bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    double ns = machine->reference ? mt_reference_ns(machine->reference, curve, bytes) : NAN;
    if (!isnan(ns))
        return ns;
    pthread_once(&once, load_stand_in);
    return mt_reference_ns(stand_in, curve, bytes);
}

mt_machine mt_machine_of(const mt_reference *reference)
{
    mt_machine machine = {.reference = reference};
    /* A blocking copy makes the trip to the GPU and back, which a queued one is spared. */
    double trip_ns = mt_machine_ns(&machine, MT_CURVE_H2D_PINNED_BLOCKING, SMALL_BYTES) -
                     mt_machine_ns(&machine, MT_CURVE_H2D_PINNED_ASYNC, SMALL_BYTES);
    machine.sync_ns = fmax(trip_ns, 0);
    machine.latency_ns = machine.sync_ns / 2;
    /* About half of the smallest queued copy is the pause before the next. */
    machine.turnaround_ns = mt_machine_ns(&machine, MT_CURVE_H2D_PINNED_ASYNC, 0) / 2;
    machine.staging_ns = mt_machine_ns(&machine, MT_CURVE_H2D_PAGEABLE_BLOCKING, FIRST_PIECE_BYTES);
    /* The curve is of an allocation with its free. This is half of either call. */
    machine.pool_miss_ns = mt_machine_ns(&machine, MT_CURVE_MALLOC, SMALL_BYTES) / 4;
    return machine;
}
