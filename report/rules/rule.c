#include "report/rules/rule.h"

#include <math.h>
#include <stdlib.h>

void mt_check_begin(mt_check *check, const mt_rule *rule, mt_process *process)
{
    *check = (mt_check){.rule = rule,
                        .process = process,
                        .reference = process->reference,
                        .state = mt_allocate(rule->state_bytes)};
}

unsigned mt_copy_traits(const mt_step *copy)
{
    const mt_call *call = &copy->event.call;
    return (call->bytes > MT_SMALL_COPY_BYTES ? MT_COPY_LARGE : 0) |
           (copy->hash ? MT_COPY_HASHED : 0) | (call->faults ? MT_COPY_FAULTED : 0) |
           (call->row_bytes ? MT_COPY_IN_ROWS : 0) |
           (call->direction == MT_DIR_P2P ? MT_COPY_TO_PEER : 0);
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

bool mt_check_claimed(const mt_check *check, const mt_step *call)
{
    return call->ordinal / 64 < check->claims.count &&
           (check->claims.items[call->ordinal / 64] >> (call->ordinal % 64) & 1);
}

mt_finding *mt_check_claimant(const mt_check *check, const mt_step *call)
{
    if (!mt_check_claimed(check, call))
        return NULL;
    size_t index = call->owner->index;
    const mt_tally *tally = index < check->sites.count ? check->sites.items[index] : NULL;
    tally = tally && tally->leader ? tally->leader : tally;
    return tally && tally->finding ? tally->finding : check->everywhere;
}

mt_finding *mt_check_report(mt_check *check, mt_tally *tally)
{
    const mt_process *process = check->process;
    mt_finding *finding = mt_allocate(sizeof *finding);
    *finding = (mt_finding){.rule = check->rule,
                            .site = tally->place->site,
                            .range = mt_sites_name(process->sites, process->trace,
                                                   tally->range_votes ? tally->range : 0),
                            .count = tally->count,
                            .cost_ns = mt_tally_ns(tally),
                            .site_state = tally,
                            .saving_ns = NAN};
    *MT_PUSH(&check->findings) = finding;
    return tally->finding = finding;
}

void mt_check_dismiss(mt_check *check, const mt_tally *tally, char *text)
{
    mt_dismissal *dismissal = MT_PUSH(&check->dismissals);
    *dismissal = (mt_dismissal){check->rule, tally->place->site, mt_tally_ns(tally), NULL};
    dismissal->text = text;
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
        mt_finding *finding = !tally          ? NULL
                              : tally->leader ? tally->leader->finding
                                              : tally->finding;
        if (finding && finding->site != tally->place->site)
            *MT_PUSH(&finding->other_sites) = tally->place->site;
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
        free(check->findings.items[i]->other_sites.items);
        free(check->findings.items[i]);
    }
    for (size_t i = 0; i < check->dismissals.count; i++)
        free(check->dismissals.items[i].text);
    free(check->sites.items);
    free(check->claims.items);
    free(check->findings.items);
    free(check->dismissals.items);
    free(check->state);
}

void mt_tally_add(mt_tally *tally, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    double busy_ns = mt_timing_busy_ns(&step->measured->timing);
    tally->count++;
    tally->bytes += call->bytes;
    tally->directions |= UINT64_C(1) << call->direction;
    tally->busy_ns += busy_ns;
    if (step->timed) {
        tally->measured_bytes += call->bytes;
        tally->measured_ns += busy_ns;
    }
    if (tally->range_votes == 0)
        tally->range = call->range;
    tally->range_votes =
        tally->range == call->range ? tally->range_votes + 1 : tally->range_votes - 1;
}

void mt_tally_follow(mt_tally *tally, mt_tally *previous)
{
    tally->chances++;
    if (!previous || previous->place->index >= tally->place->index)
        return;
    tally->previous = tally->previous ? tally->previous : previous;
    tally->followed += tally->previous == previous;
}

mt_tally *mt_tally_join(mt_tally *tally)
{
    mt_tally *previous = tally->previous;
    if (!previous || 2 * tally->followed <= MT_MAX(tally->chances, previous->chances))
        return NULL;
    mt_tally *leader = tally->leader = previous->leader ? previous->leader : previous;
    leader->joined_lines++;
    leader->count += tally->count;
    leader->bytes += tally->bytes;
    leader->directions |= tally->directions;
    leader->busy_ns += tally->busy_ns;
    leader->measured_bytes += tally->measured_bytes;
    leader->measured_ns += tally->measured_ns;
    return leader;
}

double mt_tally_ns(const mt_tally *tally)
{
    return tally->measured_bytes
               ? tally->measured_ns * (double)tally->bytes / (double)tally->measured_bytes
               : tally->busy_ns;
}

mt_phrase mt_tally_phrase(const mt_tally *tally)
{
    const uint64_t up = 1U << MT_DIR_H2D;
    const uint64_t down = 1U << MT_DIR_D2H;
    const char *way = tally->directions == up                 ? " host to device"
                      : tally->directions == down             ? " device to host"
                      : tally->directions == (up | down)      ? " to and from the device"
                      : tally->directions == 1U << MT_DIR_D2D ? " on the device"
                      : tally->directions == 1U << MT_DIR_P2P ? " between GPUs"
                                                              : "";
    mt_phrase phrase;
    int length =
        snprintf(phrase.text, sizeof phrase.text, "%s x %s%s", mt_count_text(tally->count).text,
                 mt_bytes_text(tally->bytes / MT_MAX(tally->count, 1)).text, way);
    if (tally->joined_lines)
        snprintf(phrase.text + length, sizeof phrase.text - (size_t)length,
                 " (on %s lines from here)", mt_count_text(tally->joined_lines + 1).text);
    return phrase;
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

const char *mt_wording(const mt_site *site, const char *const wordings[MT_VIA_COUNT])
{
    return wordings[site->framework] ? wordings[site->framework] : wordings[MT_VIA_CUDA];
}
