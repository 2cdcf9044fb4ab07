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

double mt_pinned_allocation_ns(const mt_check *check, const mt_place *place, uint64_t bytes)
{
    /* The pinned pools of PyTorch and CuPy round each block up to a power of two. */
    mt_framework framework = place->site->framework;
    if ((framework == MT_VIA_TORCH || framework == MT_VIA_CUPY) && bytes > 1 && !(bytes >> 62))
        bytes = UINT64_C(2) << (63 - __builtin_clzll(bytes - 1));
    return mt_check_ns(check, MT_CURVE_MALLOC_HOST, bytes);
}

bool mt_pin_copy(const mt_check *check, const mt_step *copy, mt_timing *timing, bool may_run_on)
{
    mt_copy_time pinned = mt_pinned_time(check, &copy->event.call);
    if (!mt_copy_time_is_known(pinned))
        return false;
    bool is_async = copy->event.call.flags & MT_FLAG_ASYNC;
    bool waited = timing->waits;
    if (mt_timing_busy_ns(timing) > pinned.async_ns) {
        mt_timing_set_copy(timing, pinned, !is_async || (waited && !may_run_on));
        timing->locks = false;
    }
    return true;
}
