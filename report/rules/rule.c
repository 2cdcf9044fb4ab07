#include "report/rules/rule.h"

#include "report/analysis/waits.h"

#include <math.h>
#include <stdlib.h>

void mt_check_begin(mt_check *check, const mt_rule *rule, mt_process *process)
{
    *check = (mt_check){.rule = rule,
                        .process = process,
                        .reference = process->reference,
                        .state = mt_allocate(rule->state_bytes)};
}

unsigned mt_copy_traits(const mt_process *process, const mt_step *copy)
{
    const mt_call *call = &copy->event.call;
    return (call->bytes > MT_SMALL_COPY_BYTES ? MT_COPY_LARGE : 0) |
           (copy->hash ? MT_COPY_HASHED : 0) | (call->faults ? MT_COPY_FAULTED : 0) |
           (call->row_bytes ? MT_COPY_IN_ROWS : 0) |
           (call->direction == MT_DIR_P2P ? MT_COPY_TO_PEER : 0) |
           (copy->launches || !mt_sees_launches(copy) ? MT_COPY_AFTER_LAUNCH : 0) |
           (process->outline.has_hashes ? MT_COPY_AFTER_HASH : 0) |
           (mt_is_staged(call) ? MT_COPY_STAGED : 0) |
           (copy->phase_ns[MT_PHASE_MODULE_LOAD] ? MT_COPY_LOADING : 0) |
           (copy->measured->blocked_by ? MT_COPY_HELD_UP : 0);
}

void *mt_check_site(mt_check *check, const mt_place *place)
{
    mt_tally **tally = MT_AT(&check->sites, place->index);
    if (!*tally) {
        *tally = mt_allocate(check->rule->site_bytes);
        (*tally)->place = place;
    }
    return *tally;
}

void mt_check_claim(mt_check *check, uint64_t ordinal)
{
    *MT_AT(&check->claims, ordinal / 64) |= UINT64_C(1) << (ordinal % 64);
}

void mt_check_mark(mt_check *check, uint64_t ordinal)
{
    *MT_AT(&check->marks, ordinal / 64) |= UINT64_C(1) << (ordinal % 64);
}

double mt_check_ns(const mt_check *check, mt_curve curve, uint64_t bytes)
{
    return check->reference ? mt_reference_ns(check->reference, curve, bytes) : NAN;
}

static mt_finding *finding_of(const mt_tally *tally)
{
    return !tally ? NULL : tally->leader ? tally->leader->finding : tally->finding;
}

void mt_check_find_subjects(const mt_check *check, const mt_step *call, mt_subject_list *subjects)
{
    if (!mt_check_claimed(check, call->ordinal) &&
        !(call->measured->completes_copy && mt_check_claimed(check, call->measured->copy_ordinal)))
        return;
    if (check->rule->concerns) {
        for (size_t i = 0; i < check->findings.count; i++) {
            if (check->rule->concerns(check->findings.items[i], call))
                *MT_PUSH(subjects) = &check->findings.items[i]->subject;
        }
        return;
    }
    size_t index = call->owner->index;
    mt_finding *finding = finding_of(index < check->sites.count ? check->sites.items[index] : NULL);
    finding = finding ? finding : check->everywhere;
    if (finding)
        *MT_PUSH(subjects) = &finding->subject;
}

mt_finding *mt_check_report(mt_check *check, mt_tally *tally)
{
    mt_finding *finding = mt_allocate(sizeof *finding);
    finding->check = check;
    finding->tally = tally;
    finding->count = tally->count;
    finding->busy_ns = mt_tally_ns(tally);
    finding->subject.place = tally->place;
    finding->subject.hidden_kind = MT_COST_COUNT;
    *MT_PUSH(&check->findings) = finding;
    return tally->finding = finding;
}

void mt_check_dismiss(mt_check *check, const mt_tally *tally, char *text)
{
    mt_dismissal *dismissal = MT_PUSH(&check->dismissals);
    *dismissal = (mt_dismissal){check->rule, tally->place, mt_tally_ns(tally), NULL};
    dismissal->text = text;
}

/* Adds what a place has waited, and whom it has held up inside the driver. */
static void add_waits(const mt_check *check, mt_finding *finding, const mt_place *place)
{
    const mt_place_waits *waits = mt_waits_of(check->process->waits, place);
    finding->waited_ns += waits->wait_ns + waits->blocked_ns;
    if (!waits->victim || finding->victim || waits->blocked_ns < MT_MIN_LISTED_WAIT_NS)
        return;
    finding->victim = waits->victim;
    mt_append(&finding->evidence,
              " Meanwhile the driver held up %s call%s of other threads for %s, longest at %s.",
              mt_count_text(waits->blocked_count).text, mt_plural(waits->blocked_count),
              mt_duration_text(waits->blocked_ns).text,
              mt_place_label(check->process, waits->victim));
}

void mt_check_conclude(mt_check *check)
{
    if (check->rule->conclude)
        check->rule->conclude(check);
    for (size_t i = 0; check->rule->judge && i < check->sites.count; i++) {
        if (check->sites.items[i] && !check->sites.items[i]->leader)
            check->rule->judge(check, check->sites.items[i]);
    }
    for (size_t i = 0; i < check->sites.count; i++) {
        const mt_tally *tally = check->sites.items[i];
        mt_finding *finding = finding_of(tally);
        if (!finding)
            continue;
        add_waits(check, finding, tally->place);
        if (finding->tally != tally)
            *MT_PUSH(&finding->other_places) = tally->place;
    }
}

void mt_check_end(mt_check *check)
{
    if (check->rule->release)
        check->rule->release(check);
    for (size_t i = 0; i < check->sites.count; i++)
        free(check->sites.items[i]);
    for (size_t i = 0; i < check->findings.count; i++) {
        free(check->findings.items[i]->evidence);
        free(check->findings.items[i]->other_places.items);
        free(check->findings.items[i]);
    }
    for (size_t i = 0; i < check->dismissals.count; i++)
        free(check->dismissals.items[i].text);
    free(check->sites.items);
    free(check->claims.items);
    free(check->marks.items);
    free(check->cached.items);
    free(check->findings.items);
    free(check->dismissals.items);
    free(check->state);
}

bool mt_is_cold_copy(const mt_step *step)
{
    enum {
        HUGE_PAGE_BYTES = 2 << 20 /* one fault may cover this much */
    };
    const mt_call *call = &step->event.call;
    /* Those are the shared batches of DataLoader workers, whose faults pin_memory=True moves to
     * another thread. */
    bool is_batch =
        (call->flags & MT_FLAG_FILE_BACKED) && step->place->site->framework == MT_VIA_TORCH;
    return call->faults >= 2 && call->faults >= call->bytes / HUGE_PAGE_BYTES / 2 && !is_batch &&
           mt_is_plain_copy(call) && mt_host_kind(call) == MT_KIND_PAGEABLE;
}
