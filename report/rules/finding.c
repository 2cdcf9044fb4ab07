#include "report/rules/rule.h"

static bool edit_for_fix(const mt_change *change, const mt_step *call, mt_timing *timing)
{
    const mt_fix *fix = change->context;
    if (!call->measured->completes_copy || mt_check_claimed(fix->finding->check, call->ordinal))
        return fix->offer.edit(fix->finding, call, timing);
    return !fix->offer.edit_sync || fix->offer.edit_sync(fix->finding, call, timing);
}

void mt_finding_offer(mt_finding *finding, mt_offer offer)
{
    const mt_advice *advice = mt_advice_for(offer.advice, finding->tally->place->site->framework);
    if (!advice)
        return;
    bool is_boost = mt_advice_is_boost(advice);
    /* The last change is kept for the boost fix. */
    bool has_room = is_boost ? !finding->boost.advice : finding->fix_count < MT_MAX_CHANGES - 1;
    if (!has_room ||
        (is_boost && mt_process_has_remedy(finding->check->process, mt_advice_remedy(advice))))
        return;
    /* The profiler slowed the calls that the fix changes, by how much is not known. */
    offer.is_bound |= !MT_CHECK_HAS(finding->check, TRACER_COST);
    mt_fix *fix = is_boost ? &finding->boost : &finding->fixes[finding->fix_count++];
    *fix = (mt_fix){finding, advice, offer, NULL};
    if (offer.edit) {
        fix->change = &finding->subject.changes[finding->subject.change_count++];
        *fix->change = (mt_change){.edit = edit_for_fix,
                                   .context = fix,
                                   .once_ns = offer.once_ns,
                                   .setup_ns = offer.setup_ns};
    }
}

static bool edit_hidden_work(const mt_change *change, const mt_step *call, mt_timing *timing)
{
    const mt_finding *finding = change->context;
    return !mt_check_claimed(finding->check, call->ordinal) ||
           finding->hidden_edit(finding, call, timing);
}

void mt_finding_hide(mt_finding *finding, mt_cost_kind kind, mt_fix_edit *edit)
{
    finding->hidden_edit = edit;
    finding->subject.hidden_kind = kind;
    finding->subject.hidden = (mt_change){.edit = edit_hidden_work, .context = finding};
}

bool mt_edit_drop(const mt_finding *finding, const mt_step *call, mt_timing *timing)
{
    (void)finding;
    (void)call;
    mt_timing_drop(timing);
    return true;
}

bool mt_edit_drop_with_wait(const mt_finding *finding, const mt_step *call, mt_timing *timing)
{
    timing->waits = false;
    return mt_edit_drop(finding, call, timing);
}
