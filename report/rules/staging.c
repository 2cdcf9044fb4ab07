#include "report/rules/staging.h"

#include "interpose/boost/remedies.h"
#include "report/rules/pinning.h"

#include <math.h>

/* Where staging is not this much faster than the driver in the reference, as on one core, the
 * difference between the two curves is noise. */
#define MIN_SPEED_UP 1.1

static const char advice_id[] = "boost-staging";

/* The reference does not say what staging makes of a copy with rows. */
bool mt_staging_applies(const mt_call *copy)
{
    return copy->bytes >= MT_BOOST_MIN_STAGED_BYTES && !copy->row_bytes;
}

static bool would_start(const mt_process *process)
{
    return process->outline.stageable_bytes >= MT_BOOST_STAGING_STARTS_BYTES;
}

void mt_staging_count(mt_process *process, const mt_step *copy)
{
    if (would_start(process))
        return;
    process->outline.stageable_bytes += copy->event.call.bytes;
    process->outline.first_staged_ordinal = copy->ordinal;
}

static bool is_measured(const mt_check *check)
{
    static const mt_curve curves[] = {MT_CURVE_BOOST_SETUP, MT_CURVE_BOOST_H2D, MT_CURVE_BOOST_D2H,
                                      MT_CURVE_BOOST_D2H_COLD, MT_CURVE_BOOST_D2H_HUGE};
    for (size_t i = 0; i < MT_COUNT_OF(curves); i++) {
        if (isnan(mt_check_ns(check, curves[i], 0)))
            return false;
    }
    return true;
}

bool mt_staging_can_gain(const mt_check *check)
{
    return would_start(check->process) && is_measured(check) &&
           !mt_process_has_remedy(check->process,
                                  mt_advice_remedy(mt_advice_for(advice_id, MT_VIA_CUDA)));
}

/* A destination may be fresh only in part. Few faults for its size may also mean huge pages, and
 * the trace cannot tell which, so the slower of the two counts. */
static double cold_download_ns(const mt_check *check, const mt_call *call, double warm_ns)
{
    double fresh_share = fmin((double)call->faults * MT_PAGE_BYTES / (double)call->bytes, 1);
    double cold_ns = mt_check_ns(check, MT_CURVE_BOOST_D2H_COLD, call->bytes);
    double ns = warm_ns + fresh_share * fmax(cold_ns - warm_ns, 0);
    return mt_faults_cover(call->faults, call->bytes)
               ? ns
               : fmax(ns, mt_check_ns(check, MT_CURVE_BOOST_D2H_HUGE, call->bytes));
}

/* A staged copy waits and blocks as the driver's does, so only its length changes. */
static bool edit_staged(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const mt_check *check = finding->check;
    const mt_call *call = &step->event.call;
    if (!mt_staging_applies(call) || step->ordinal < check->process->outline.first_staged_ordinal)
        return true;
    bool downloads = call->direction == MT_DIR_D2H;
    double driver_ns = mt_check_ns(check, mt_blocking_curve(downloads, false), call->bytes);
    double staged_ns =
        mt_check_ns(check, downloads ? MT_CURVE_BOOST_D2H : MT_CURVE_BOOST_H2D, call->bytes);
    if (isnan(driver_ns))
        return false;
    if (driver_ns < MIN_SPEED_UP * staged_ns)
        return true;
    /* Faults on a source or a file may wait for a disk, so their time stays. */
    if (downloads && !(call->flags & MT_FLAG_FILE_BACKED) && mt_is_cold_copy(step))
        staged_ns = cold_download_ns(check, call, staged_ns);
    else if (mt_is_cold_copy(step) || (call->flags & MT_FLAG_FILE_BACKED))
        staged_ns += fmax(mt_busy_ns(step) - driver_ns, 0);
    if (mt_timing_busy_ns(timing) > staged_ns)
        mt_timing_scale(timing, staged_ns / mt_timing_busy_ns(timing));
    return true;
}

void mt_staging_offer(mt_finding *finding)
{
    const mt_check *check = finding->check;
    if (!would_start(check->process))
        return;
    mt_finding_offer(finding, (mt_offer){advice_id, is_measured(check) ? edit_staged : NULL,
                                         .setup_ns = mt_check_ns(check, MT_CURVE_BOOST_SETUP, 0)});
}
