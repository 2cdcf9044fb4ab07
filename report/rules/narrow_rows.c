/* narrow-rows: 2D and 3D copies whose rows are so short that the cost per row outweighs the data.
 * The fix is a contiguous layout. Packing the rows before each copy is no sure substitute: a CPU
 * can take longer over a row than the copy engine does. */
#include "report/rules/rule.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    mt_tally tally;
    uint64_t rows;
    double contiguous_ns;
    /* Of the copies that have times: as traced, in one piece, and what the reference takes for as
     * many rows. */
    struct {
        double busy_ns, contiguous_ns, rows_ns;
    } measured;
    double pack_ns;
    double padded_ns; /* to copy the rows and what lies between them, in one piece */
} site_state;

static mt_copy_time contiguous_time(const mt_check *check, const mt_call *call, uint64_t bytes)
{
    return mt_copy_time_of(check->reference, call->direction, mt_host_kind(call), bytes);
}

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    if (call->row_bytes > MT_MAX_ROW_BYTES || !mt_is_plain_copy(call))
        return;
    uint64_t rows = call->bytes / call->row_bytes;
    double contiguous_ns = contiguous_time(check, call, call->bytes).blocking_ns;
    bool unmeasured = isnan(contiguous_ns) || (!step->timed && (call->flags & MT_FLAG_ASYNC));
    double rows_ns = mt_rows_ns(check->reference, call, mt_host_kind(call));
    /* A copy can be slow for many reasons, and the reference may show that its rows are not one. */
    if (rows < MT_MIN_ROWS || rows_ns < (MT_MIN_ROWS_SLOWDOWN - 1) * contiguous_ns ||
        (unmeasured && call->row_bytes > MT_MAX_UNMEASURED_ROW_BYTES))
        return;
    site_state *site = mt_check_site(check, step->place);
    if (!unmeasured) {
        site->measured.busy_ns += mt_busy_ns(step);
        site->measured.contiguous_ns += contiguous_ns;
        site->measured.rows_ns += rows_ns;
    }
    mt_tally_add(&site->tally, step);
    mt_check_claim(check, step->ordinal);
    site->rows += rows;
    site->contiguous_ns += contiguous_ns;
    site->padded_ns += call->pitch_bytes > call->row_bytes
                           ? contiguous_time(check, call, rows * call->pitch_bytes).blocking_ns
                           : NAN;
    site->pack_ns +=
        check->reference
            ? (double)rows * mt_reference_ns(check->reference, MT_CURVE_ROWS_HOST, call->row_bytes)
            : NAN;
}

static void add_alternative(char **evidence, const char *what, double instead_ns, double now_ns)
{
    if (instead_ns < now_ns)
        mt_append(evidence, " %s would take %s instead of %s.", what,
                  mt_duration_text(instead_ns).text, mt_duration_text(now_ns).text);
}

/* For the line as a whole. Judged one by one, copies near the limit would count only by chance. */
static bool is_slow(const site_state *site)
{
    bool is_explained =
        site->measured.rows_ns >= MT_MIN_ROWS_SLOWDOWN * site->measured.contiguous_ns;
    return site->measured.busy_ns >=
           (is_explained ? MT_MIN_EXPLAINED_ROWS_SLOWDOWN : MT_MIN_ROWS_SLOWDOWN) *
               site->measured.contiguous_ns;
}

static bool edit_contiguous(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const mt_check *check = finding->check;
    const mt_call *call = &step->event.call;
    mt_copy_time time = contiguous_time(check, call, call->bytes);
    if (isnan(time.blocking_ns + time.async_ns + time.issue_ns))
        return false;
    if (mt_timing_busy_ns(timing) > time.blocking_ns)
        mt_timing_set_copy(timing, time, timing->blocks || !step->timed);
    return true;
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    mt_tally *tally = &site->tally;
    if (!is_slow(site))
        return;
    mt_finding *finding = mt_check_report(check, tally);
    double packed_ns = site->pack_ns + site->contiguous_ns;
    finding->evidence = mt_format("%s in rows of %s, at %s.", mt_tally_phrase(tally).text,
                                  mt_bytes_text(tally->bytes / site->rows).text,
                                  mt_rate_text((double)tally->bytes, finding->busy_ns).text);
    if (!isnan(site->contiguous_ns))
        mt_append(&finding->evidence, " In one piece they reach %s on this machine.",
                  mt_rate_text((double)tally->bytes, site->contiguous_ns).text);
    add_alternative(&finding->evidence, "Packing the rows before each copy", packed_ns,
                    finding->busy_ns);
    add_alternative(&finding->evidence, "Copying the padding along with them", site->padded_ns,
                    finding->busy_ns);
    if (packed_ns >= finding->busy_ns)
        mt_append(&finding->evidence, " Packing the rows before each copy is slower still.");
    mt_finding_offer(finding, (mt_offer){"contiguous-rows", .edit = edit_contiguous});
}

const mt_rule mt_rule_narrow_rows = {
    .name = "narrow-rows",
    .needs = MT_NEEDS(ROWS),
    .observes = MT_CLASS(COPY),
    .copy_traits = MT_COPY_IN_ROWS,
    .is_about_the_link = true,
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
};
