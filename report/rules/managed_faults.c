/* managed-faults: pages move on demand, a few at a time, where one prefetch would move them all. */
#include "report/rules/managed.h"

#include <math.h>
#include <stdlib.h>

static void tell_side(char **text, const mt_managed *site, unsigned kinds, bool on_gpu)
{
    double ns = 0;
    for (int kind = 0; kind < MT_STALL_KIND_COUNT; kind++) {
        if (kinds >> kind & 1)
            ns += site->scale * (on_gpu ? site->stalls[kind].gpu_ns : site->stalls[kind].cpu_ns);
    }
    if (ns <= 0)
        return;
    char *who =
        on_gpu
            ? mt_toucher_phrase(site->kernels.items, site->kernels.count, false, "unknown kernel")
            : mt_toucher_phrase(site->lines.items, site->lines.count, true, "unknown line");
    mt_append(text,
              on_gpu ? " The GPU (%s) stalled for %s faulting pages in."
                     : " The CPU (%s) stalled for an estimated %s faulting them back.",
              who, mt_duration_text(ns).text);
    free(who);
}

static char *describe(const mt_managed *site)
{
    if (site->is_stray)
        return mt_format("Managed memory whose allocation was not seen.");
    mt_figure size = mt_bytes_text(site->bytes / site->allocations);
    if (site->allocations > 1)
        return mt_format("%s x %s of managed memory.", mt_count_text(site->allocations).text,
                         size.text);
    return mt_format(site->is_variable ? "A __managed__ variable of %s, first used here."
                                       : "%s of managed memory.",
                     size.text);
}

static void report(mt_check *check, const mt_managed *site, unsigned kinds)
{
    mt_finding *finding = mt_managed_report(check, site, kinds);
    double prefetch_ns =
        site->stalls[MT_STALL_ARRIVAL].prefetch_ns +
        (kinds & MT_STALLS(RETURN) ? site->stalls[MT_STALL_RETURN].prefetch_ns : 0);
    finding->evidence = describe(site);
    tell_side(&finding->evidence, site, kinds, true);
    tell_side(&finding->evidence, site, kinds, false);
    if (!isnan(prefetch_ns))
        mt_append(&finding->evidence, " Prefetching would take %s on this machine.",
                  mt_duration_text(site->scale * prefetch_ns).text);
    mt_finding_offer(finding, (mt_offer){"prefetch", .edit = mt_edit_prefetched});
    if (finding->fix_count == 0)
        mt_finding_offer(finding,
                         (mt_offer){"unmanaged-memory", mt_edit_prefetched, .is_bound = true});
    mt_managed_offer_boost(finding);
}

static void conclude(mt_check *check)
{
    const mt_managed *site = NULL;
    for (size_t i = 0; (site = mt_paging_site(check->process->paging, i)); i++) {
        double arrival_ns = mt_managed_stall_ns(site, MT_STALL_ARRIVAL);
        double return_ns = mt_managed_stall_ns(site, MT_STALL_RETURN);
        /* Where pages go back and forth, that is the finding, unless most of them only arrive. */
        if (!site->is_ping_pong && arrival_ns + return_ns > 0)
            report(check, site, MT_STALLS(ARRIVAL) | MT_STALLS(RETURN));
        else if (arrival_ns > return_ns)
            report(check, site, MT_STALLS(ARRIVAL));
    }
    mt_managed_claim(check);
}

const mt_rule mt_rule_managed_faults = {
    .name = "managed-faults",
    .needs = MT_NEEDS(PAGING),
    .counts = "fault",
    .min_share = MT_HARMLESS_FAULTS_SHARE,
    .site_bytes = sizeof(mt_managed_case),
    .conclude = conclude,
    .concerns = mt_managed_concerns,
};
