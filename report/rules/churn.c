#include "report/rules/churn.h"

#include <stdlib.h>
#include <string.h>

void mt_churn_count(mt_churn *churn, const mt_step *step)
{
    if (step->sort == MT_CALL_FREE) {
        churn->live -= churn->live > 0;
        churn->frees++;
        churn->waiting_frees += step->measured->wait_ns > 0;
        churn->frees_on_others += step->measured->waits_for_others;
        churn->tally.busy_ns += mt_busy_ns(step);
        return;
    }
    mt_tally_add(&churn->tally, step);
    churn->flags |= step->event.call.flags;
    churn->kinds |= UINT64_C(1) << step->event.call.dst_kind;
    churn->live++;
    churn->peak_live = MT_MAX(churn->peak_live, churn->live);
}

bool mt_churn_observe(mt_check *check, mt_churn *churn, const mt_step *step)
{
    mt_churn_count(churn, step);
    mt_check_claim(check, step->ordinal);
    if (step->sort == MT_CALL_FREE) {
        *MT_PUSH(&churn->last_frees) = step->ordinal;
        return false;
    }
    if (churn->last_frees.count == 0)
        return false;
    mt_check_mark(check, churn->last_frees.items[churn->next_free++]);
    mt_check_mark(check, step->ordinal);
    if (2 * churn->next_free >= churn->last_frees.count) {
        churn->last_frees.count -= churn->next_free;
        memmove(churn->last_frees.items, churn->last_frees.items + churn->next_free,
                churn->last_frees.count * sizeof(uint64_t));
        churn->next_free = 0;
    }
    return true;
}

bool mt_churns(const mt_churn *churn)
{
    return churn->tally.count >= churn->peak_live + MT_MIN_REPEATS;
}

mt_finding *mt_churn_report(mt_check *check, mt_churn *churn, const char *noun)
{
    mt_tally *tally = &churn->tally;
    mt_finding *finding = mt_check_report(check, tally);
    finding->evidence = mt_format("%s %s", mt_count_text(tally->count).text, noun);
    if (MT_CHECK_HAS(check, ALLOCATIONS))
        mt_append(&finding->evidence, " of %s", mt_bytes_text(tally->bytes / tally->count).text);
    mt_append(&finding->evidence, ", with at most %s live at once. Each costs %s with its release.",
              mt_count_text(churn->peak_live).text,
              mt_duration_text(tally->busy_ns / (double)tally->count).text);
    if (2 * churn->waiting_frees > churn->frees)
        mt_append(&finding->evidence, " The release also waits for the whole GPU%s.",
                  2 * churn->frees_on_others > churn->waiting_frees
                      ? ", mostly for other threads' work"
                      : "");
    return finding;
}

void mt_churn_release(mt_check *check)
{
    for (size_t i = 0; i < check->sites.count; i++) {
        if (check->sites.items[i])
            free(((mt_churn *)check->sites.items[i])->last_frees.items);
    }
}
