/* narrow-rows: 2D and 3D copies whose rows are so short that the cost per row outweighs the data.
 */
#include "report/rules/rule.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* Without a reference, only rows this short are sure to be slow. */
    MAX_ROW_BYTES_UNCALIBRATED = 64,
    /* Fewer rows cannot outweigh the call itself. */
    MIN_ROWS = 256,
};

/* Packing has to win clearly to be worth its code. */
#define MIN_SLOWDOWN 1.25

typedef struct {
    mt_tally tally;
    uint64_t rows;
    double packed_ns;
} site_state;

static double pack_ns_of(const mt_reference *reference, const mt_call *call)
{
    return reference ? mt_reference_ns(reference, MT_CURVE_ROWS_HOST, call->row_bytes) *
                           (double)call->bytes / (double)call->row_bytes
                     : NAN;
}

static mt_copy_time contiguous_time(const mt_reference *reference, const mt_call *call)
{
    return mt_copy_time_of(reference, call->direction, mt_host_kind(call), call->bytes);
}

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    if (!call->row_bytes || !mt_is_plain_copy(call) || call->bytes / call->row_bytes < MIN_ROWS)
        return;
    double packed_ns =
        pack_ns_of(check->reference, call) + contiguous_time(check->reference, call).blocking_ns;
    bool unmeasured = !step->timed && (call->flags & MT_FLAG_ASYNC);
    if (isnan(packed_ns) || unmeasured
            ? call->row_bytes > MAX_ROW_BYTES_UNCALIBRATED
            : mt_timing_busy_ns(&step->timing) < MIN_SLOWDOWN * packed_ns)
        return;
    site_state *site = mt_check_site(check, step->place);
    mt_tally_add(&site->tally, step);
    mt_check_claim(check, step->ordinal);
    site->rows += call->bytes / call->row_bytes;
    site->packed_ns += packed_ns;
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    mt_tally *tally = &site->tally;
    mt_finding *finding = mt_check_report(check, tally);
    char *packed = isnan(site->packed_ns)
                       ? mt_format("%s", "")
                       : mt_format("; packed first, they would reach %s on this machine",
                                   mt_rate_text((double)tally->bytes, site->packed_ns).text);
    finding->evidence =
        mt_format("%s in rows of %s, at %s%s.", mt_tally_phrase(tally).text,
                  mt_bytes_text(tally->bytes / site->rows).text,
                  mt_rate_text((double)tally->bytes, finding->cost_ns).text, packed);
    free(packed);
    finding->fix = "Pack the rows into one contiguous host buffer, and copy that in one piece.";
    finding->caution = "If the device side is strided too, spread the rows there with a kernel.";
}

static bool propose(mt_check *check, const mt_finding *finding, const mt_step *step,
                    mt_timing *timing)
{
    (void)finding;
    const mt_call *call = &step->event.call;
    mt_copy_time time = contiguous_time(check->reference, call);
    double pack_ns = pack_ns_of(check->reference, call);
    if (isnan(pack_ns + time.blocking_ns + time.async_ns + time.issue_ns))
        return false;
    if (mt_timing_busy_ns(timing) > time.blocking_ns + pack_ns) {
        mt_timing_set_copy(timing, time, timing->blocks || !step->timed);
        mt_timing_add_host(timing, pack_ns);
    }
    return true;
}

const mt_rule mt_rule_narrow_rows = {
    .name = "narrow-rows",
    .observes = MT_CLASS(COPY),
    .is_about_the_link = true,
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
    .propose = propose,
};
