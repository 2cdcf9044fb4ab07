#include "report/rules/churn.h"

/* Fewer repeats are set-up rather than a loop. */
enum {
    MIN_REPEATS = 4
};

bool mt_churn_observe(mt_check *check, const mt_step *step)
{
    mt_churn *churn = mt_check_site(check, step->owner);
    if (step->event.call.call_class == MT_CALL_FREE) {
        churn->live -= churn->live > 0;
        churn->frees++;
        churn->waiting_frees += step->measured->wait_ns > 0;
        churn->tally.busy_ns += mt_timing_busy_ns(&step->measured->timing);
        mt_check_claim(check, step->ordinal);
        return false;
    }
    mt_tally_add(&churn->tally, step);
    churn->flags |= step->event.call.flags;
    bool repeats = ++churn->live <= churn->peak_live;
    churn->peak_live = MT_MAX(churn->peak_live, churn->live);
    if (repeats)
        mt_check_claim(check, step->ordinal);
    return repeats;
}

mt_finding *mt_churn_report(mt_check *check, mt_churn *churn, const char *noun)
{
    mt_tally *tally = &churn->tally;
    if (tally->count < churn->peak_live + MIN_REPEATS)
        return NULL;
    mt_finding *finding = mt_check_report(check, tally);
    finding->evidence = mt_format(
        "%s %s of %s, with at most %s live at once. Each costs %s with its release.%s",
        mt_count_text(tally->count).text, noun, mt_bytes_text(tally->bytes / tally->count).text,
        mt_count_text(churn->peak_live).text,
        mt_duration_text(tally->busy_ns / (double)tally->count).text,
        2 * churn->waiting_frees > churn->frees ? " The release also waits for the whole GPU."
                                                : "");
    if (churn->waiting_frees)
        finding->caution = "The release was also a synchronise; keep one where the host needs it.";
    return finding;
}

void mt_churn_propose(mt_churn *churn, const mt_step *step, mt_timing *timing)
{
    /* The last frees stay, one for each allocation that is kept. */
    if (step->event.call.call_class == MT_CALL_FREE &&
        ++churn->proposed_frees > churn->tally.count - churn->peak_live)
        return;
    mt_timing_drop(timing);
    timing->waits = false;
}
