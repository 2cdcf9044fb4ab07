#include "report/rules/pinning.h"

#include <math.h>

mt_copy_time mt_pinned_time(const mt_check *check, const mt_call *copy)
{
    mt_copy_time time =
        mt_copy_time_of(check->reference, copy->direction, MT_KIND_PINNED, copy->bytes);
    if (copy->row_bytes) {
        double rows_ns = mt_rows_ns(check->reference, copy, MT_KIND_PINNED);
        time.blocking_ns = fmax(time.blocking_ns, rows_ns);
        time.async_ns = fmax(time.async_ns, rows_ns);
    }
    return time;
}

double mt_in_use_ns(const mt_check *check, uint64_t direction, uint64_t bytes)
{
    bool downloads = direction == MT_DIR_D2H;
    mt_curve curve = downloads ? MT_CURVE_D2H_PINNED_IN_USE : MT_CURVE_H2D_PINNED_IN_USE;
    size_t count = 0;
    const mt_reference_point *points =
        check->reference ? mt_reference_points(check->reference, curve, &count) : NULL;
    if (!count)
        return 0;
    /* The curve reaches past the cache's size, so a larger buffer has no more of itself there. */
    bytes = MT_MIN(bytes, points[count - 1].bytes);
    return fmax(mt_check_ns(check, curve, bytes) -
                    mt_check_ns(check, mt_blocking_curve(downloads, true), bytes),
                0);
}

double mt_pinned_allocation_ns(const mt_check *check, const mt_place *place, uint64_t bytes)
{
    /* The pinned pools of PyTorch and CuPy round each block up to a power of two. */
    mt_framework framework = place->site->framework;
    if ((framework == MT_VIA_TORCH || framework == MT_VIA_CUPY) && bytes > 1 && !(bytes >> 62))
        bytes = UINT64_C(2) << (63 - __builtin_clzll(bytes - 1));
    return mt_check_ns(check, MT_CURVE_MALLOC_HOST, bytes);
}

bool mt_pin_copy(const mt_check *check, const mt_step *copy, mt_timing *timing, bool may_run_on,
                 double in_use_ns)
{
    mt_copy_time pinned = mt_pinned_time(check, &copy->event.call);
    if (!mt_copy_time_is_known(pinned))
        return false;
    pinned.blocking_ns += in_use_ns;
    pinned.async_ns += in_use_ns;
    bool is_async = copy->event.call.flags & MT_FLAG_ASYNC;
    bool waited = timing->waits;
    if (mt_timing_busy_ns(timing) > pinned.async_ns) {
        mt_timing_set_copy(timing, pinned, !is_async || (waited && !may_run_on));
        timing->locks = false;
    }
    return true;
}
