/* staged-peer: a copy between two GPUs that goes down to the host and up again. */
#include "report/rules/rule.h"

#include <math.h>

/* The driver reports a staged copy as a download and an upload. Where it reports one operation, the
 * copy was staged if its time is nearer to the staged curve than to a clearly faster direct one. */
static bool was_staged(const mt_check *check, const mt_step *step)
{
    for (const mt_step *op = step->ops; op; op = op->next) {
        if (mt_crosses_link(op->event.op.direction))
            return true;
    }
    double direct_ns = mt_check_ns(check, MT_CURVE_PEER_DIRECT, step->event.call.bytes);
    double staged_ns = mt_check_ns(check, MT_CURVE_PEER_STAGED, step->event.call.bytes);
    return step->timed && staged_ns > 2 * direct_ns &&
           2 * step->measured->timing.gpu_ns > direct_ns + staged_ns;
}

static void observe(mt_check *check, const mt_step *step)
{
    if (was_staged(check, step)) {
        mt_tally_add(mt_check_site(check, step->place), step);
        mt_check_claim(check, step->ordinal);
    }
}

static bool edit_direct(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const mt_check *check = finding->check;
    double direct_ns = mt_check_ns(check, MT_CURVE_PEER_DIRECT, step->event.call.bytes);
    timing->gpu_ns = fmin(timing->gpu_ns, direct_ns);
    return !isnan(direct_ns);
}

static void judge(mt_check *check, void *site_state)
{
    mt_tally *tally = site_state;
    uint64_t mean_bytes = tally->bytes / tally->count;
    double direct_ns = mt_check_ns(check, MT_CURVE_PEER_DIRECT, mean_bytes);
    mt_figure rate = mt_rate_text((double)tally->bytes, mt_tally_ns(tally));
    if (isnan(direct_ns) && !isnan(mt_check_ns(check, MT_CURVE_PEER_STAGED, mean_bytes))) {
        mt_check_dismiss(check, tally,
                         mt_format("%s through the host at %s: these GPUs have no direct path.",
                                   mt_tally_phrase(tally).text, rate.text));
        return;
    }
    mt_finding *finding = mt_check_report(check, tally);
    finding->evidence =
        isnan(direct_ns)
            ? mt_format("%s through the host at %s.", mt_tally_phrase(tally).text, rate.text)
            : mt_format("%s through the host at %s; a direct copy reaches %s on this machine.",
                        mt_tally_phrase(tally).text, rate.text,
                        mt_rate_text((double)mean_bytes, direct_ns).text);
    mt_finding_offer(finding, (mt_offer){"peer-access", .edit = edit_direct});
}

const mt_rule mt_rule_staged_peer = {
    .name = "staged-peer",
    .observes = MT_CLASS(COPY),
    .copy_traits = MT_COPY_TO_PEER,
    .site_bytes = sizeof(mt_tally),
    .observe = observe,
    .judge = judge,
};
