#include "report/analysis/timing.h"

#include <math.h>

mt_curve mt_blocking_curve(bool download, bool pinned)
{
    if (download)
        return pinned ? MT_CURVE_D2H_PINNED_BLOCKING : MT_CURVE_D2H_PAGEABLE_BLOCKING;
    return pinned ? MT_CURVE_H2D_PINNED_BLOCKING : MT_CURVE_H2D_PAGEABLE_BLOCKING;
}

mt_copy_time mt_copy_time_of(const mt_reference *reference, uint64_t direction, uint64_t host_kind,
                             uint64_t bytes)
{
    if (!reference || !mt_crosses_link(direction) ||
        (host_kind != MT_KIND_PINNED && host_kind != MT_KIND_PAGEABLE))
        return (mt_copy_time){NAN, NAN, NAN};
    mt_curve curve = mt_blocking_curve(direction == MT_DIR_D2H, host_kind == MT_KIND_PINNED);
    return (mt_copy_time){mt_reference_ns(reference, curve, bytes),
                          mt_reference_ns(reference, curve + 1, bytes),
                          mt_reference_ns(reference, curve + 2, bytes)};
}

double mt_rows_ns(const mt_reference *reference, const mt_call *copy, uint64_t host_kind)
{
    static const mt_curve curves[2][2] = {{MT_CURVE_ROWS_H2D_PAGEABLE, MT_CURVE_ROWS_H2D_PINNED},
                                          {MT_CURVE_ROWS_D2H_PAGEABLE, MT_CURVE_ROWS_D2H_PINNED}};
    if (!reference)
        return NAN;
    mt_curve curve = curves[copy->direction == MT_DIR_D2H][host_kind == MT_KIND_PINNED];
    double rows = (double)copy->bytes / (double)copy->row_bytes;
    return rows * mt_reference_ns(reference, curve, copy->row_bytes);
}

bool mt_copy_time_is_known(mt_copy_time time)
{
    return !isnan(time.blocking_ns + time.async_ns + time.issue_ns);
}

double mt_timing_busy_ns(const mt_timing *timing)
{
    if (!timing->has_op)
        return MT_MAX(timing->own_ns, 0);
    if (timing->blocks)
        return timing->latency_ns + timing->gpu_ns + MT_MAX(timing->return_ns, 0);
    return MT_MAX(timing->own_ns, timing->turnaround_ns + timing->gpu_ns);
}

void mt_timing_drop(mt_timing *timing)
{
    /* The two clocks differ a little, so a call can seem to return before its wait is over. */
    timing->own_ns = MT_MIN(timing->own_ns, 0);
    timing->latency_ns = timing->turnaround_ns = timing->gpu_ns = timing->return_ns = 0;
    timing->has_op = timing->blocks = timing->needs_engine = timing->locks = false;
}

void mt_timing_set_copy(mt_timing *timing, mt_copy_time time, bool blocks)
{
    /* The reference cannot tell the way there from the way back. */
    double trip_ns = MT_MAX(time.blocking_ns - time.async_ns, 0) / 2;
    timing->has_op = timing->needs_engine = true;
    timing->blocks = timing->waits = blocks;
    timing->own_ns = time.issue_ns;
    timing->latency_ns = timing->return_ns = trip_ns;
    timing->turnaround_ns = blocks ? trip_ns : 0;
    timing->gpu_ns = MT_MIN(time.async_ns, time.blocking_ns);
}

void mt_timing_add_host(mt_timing *timing, double host_ns)
{
    timing->before_ns =
        MT_MAX(timing->before_ns + host_ns, MT_MIN(timing->before_ns, timing->fixed_ns));
}

void mt_timing_scale(mt_timing *timing, double factor)
{
    timing->own_ns *= factor;
    timing->latency_ns *= factor;
    timing->turnaround_ns *= factor;
    timing->gpu_ns *= factor;
    timing->return_ns *= factor;
}
