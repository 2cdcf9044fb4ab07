/* managed-eviction: the card has no room, so the driver pushes out pages that kernels then need
 * again. Whether the work can be reordered to fit is not in the trace, so the saving is a bound. */
#include "report/rules/managed.h"

#include <stdlib.h>

static void judge_site(mt_check *check, const mt_managed *site)
{
    uint64_t evicted_bytes = site->moved_bytes[MT_TO_HOST][MT_MOVED_EVICTION];
    mt_figure evicted = mt_bytes_text(mt_managed_scaled(site, evicted_bytes));
    if (evicted_bytes == 0)
        return;
    if (site->refetched_bytes == 0) {
        mt_check_dismiss(check, mt_check_site(check, site->place),
                         mt_format("%s was evicted to make room on the card, and no kernel "
                                   "needed it again.",
                                   evicted.text));
        return;
    }
    mt_finding *finding = mt_managed_report(check, site, MT_STALLS(EVICTED));
    char *kernels = mt_toucher_phrase(site->kernels.items, site->kernels.count, true, "prefetches");
    /* A slightly larger problem can make every pass evict everything. */
    finding->is_a_hazard = true;
    finding->evidence = mt_format(
        "The card ran out of room: %s of this memory was evicted, and %s fetched back (by %s).",
        evicted.text, mt_bytes_text(mt_managed_scaled(site, site->refetched_bytes)).text, kernels);
    mt_finding_offer(finding,
                     (mt_offer){"work-in-pieces", mt_edit_without_stalls, .is_bound = true});
    free(kernels);
}

static void conclude(mt_check *check)
{
    const mt_managed *site = NULL;
    for (size_t i = 0; (site = mt_paging_site(check->process->paging, i)); i++)
        judge_site(check, site);
    mt_managed_claim(check);
}

const mt_rule mt_rule_managed_eviction = {
    .name = "managed-eviction",
    .needs = MT_NEEDS(PAGING),
    .counts = "fault",
    .site_bytes = sizeof(mt_managed_case),
    .conclude = conclude,
    .concerns = mt_managed_concerns,
};
