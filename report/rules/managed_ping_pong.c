/* managed-ping-pong: processors take the same pages from each other again and again. */
#include "report/rules/managed.h"

#include <math.h>
#include <stdlib.h>

/* The driver takes moves within 500 us of each other for thrashing, and then makes one side wait
 * as long again. Tracing faults can slow a loop just enough to escape that. */
#define THROTTLED_MOVE_NS 1e6

static mt_figure moved(const mt_managed *site, mt_way way)
{
    return mt_bytes_text(mt_managed_scaled(site, mt_managed_moved_bytes(site, way)));
}

/* One of the trips stays, since the result has to come back. */
static double gain_ns(const mt_managed_case *state, const mt_stall *stall)
{
    return stall->untraced_ns * (1 - 1 / (double)state->managed->most_turns);
}

static bool edit_on_gpu(const mt_finding *finding, const mt_step *call, mt_timing *timing)
{
    return mt_managed_edit(finding, call, timing, gain_ns);
}

static uint64_t turn_bytes(const mt_managed *site)
{
    return 2 * mt_managed_moved_bytes(site, MT_TO_HOST) / MT_MAX(site->most_moves, 1);
}

/* A round takes longer than its two prefetches, since the CPU still faults when it first writes a
 * page that has come back. The reference's rounds say what share of the stalls is left. Where the
 * driver saw thrashing, it throttles the untraced loop as it does the reference's, and the gain is
 * the reference's, as far as the trace's stalls reach. */
static double prefetch_factor(const mt_check *check, const mt_managed *site)
{
    double stalls_ns = mt_managed_stall_ns(site, MT_STALL_RETURN);
    double prefetch_ns = fmax(site->stalls[MT_STALL_RETURN].prefetch_ns, 1);
    double round_ns = mt_check_ns(check, MT_CURVE_MANAGED_ROUND_DEMAND, turn_bytes(site));
    double fixed_round_ns = mt_check_ns(check, MT_CURVE_MANAGED_ROUND_PREFETCH, turn_bytes(site));
    if (site->counts[MT_PAGING_THRASHING] == 0 || isnan(round_ns + fixed_round_ns))
        return fmax(stalls_ns * fixed_round_ns / round_ns / prefetch_ns, 1);
    double gain_ns = (double)site->most_moves / 2 * (round_ns - fixed_round_ns);
    return fmax(stalls_ns - gain_ns, 0) / prefetch_ns;
}

/* For a page or two the driver's own remedy for thrashing is faster than two prefetches a step. */
static bool prefetching_pays(const mt_check *check, const mt_managed *site)
{
    const mt_machine *machine = &check->process->machine;
    return site->counts[MT_PAGING_REMOTE_MAP] == 0 &&
           mt_machine_ns(machine, MT_CURVE_MANAGED_ROUND_PREFETCH, turn_bytes(site)) <
               mt_machine_ns(machine, MT_CURVE_MANAGED_ROUND_DEMAND, turn_bytes(site));
}

static void report(mt_check *check, const mt_managed *site)
{
    mt_finding *finding = mt_managed_report(check, site, MT_STALLS(RETURN));
    bool among_gpus =
        mt_managed_moved_bytes(site, MT_BETWEEN_GPUS) > mt_managed_moved_bytes(site, MT_TO_HOST);
    char *lines = mt_toucher_phrase(site->lines.items, site->lines.count, true, "unknown line");
    char *kernels =
        mt_toucher_phrase(site->kernels.items, site->kernels.count, true, "unknown kernel");
    finding->evidence =
        among_gpus
            ? mt_format("The GPUs (%s) take the pages from each other: %s in all.", kernels,
                        moved(site, MT_BETWEEN_GPUS).text)
            : mt_format("The CPU (%s) and the GPU (%s) take the pages from each other: %s "
                        "to the GPU and %s back.",
                        lines, kernels, moved(site, MT_TO_GPU).text, moved(site, MT_TO_HOST).text);
    mt_append(&finding->evidence, " A page moved up to %s times%s.",
              mt_count_text(site->most_moves).text, site->is_sampled ? " in the samples" : "");
    ((mt_managed_case *)finding->tally)->prefetch_factor = prefetch_factor(check, site);
    bool prefetches = !among_gpus && prefetching_pays(check, site);
    mt_append(&finding->evidence, " The stalls took about %s.",
              mt_duration_text(finding->busy_ns).text);
    if (site->counts[MT_PAGING_REMOTE_MAP])
        mt_append(
            &finding->evidence,
            " The driver also mapped pages across the bus to stop that. This slows the "
            "kernels by an amount that the trace cannot show, so the fix may save much more.");
    else if (mt_managed_stall_ns(site, MT_STALL_RETURN) <
             THROTTLED_MOVE_NS * (double)site->most_moves)
        mt_append(&finding->evidence, " The driver throttles pages that move this often, and more "
                                      "so untraced, so the fix may save more.");
    if (prefetches)
        mt_finding_offer(finding, (mt_offer){"prefetch-each-way", .edit = mt_edit_prefetched});
    mt_finding_offer(finding, (mt_offer){among_gpus ? "allocate-per-gpu" : "keep-pages-on-gpu",
                                         edit_on_gpu, .is_bound = true});
    if (prefetches)
        mt_managed_offer_boost(finding);
    free(lines);
    free(kernels);
}

static void conclude(mt_check *check)
{
    const mt_managed *site = NULL;
    for (size_t i = 0; (site = mt_paging_site(check->process->paging, i)); i++) {
        if (site->is_ping_pong)
            report(check, site);
    }
    mt_managed_claim(check);
}

const mt_rule mt_rule_managed_ping_pong = {
    .name = "managed-ping-pong",
    .needs = MT_NEEDS(PAGING),
    .counts = "fault",
    .site_bytes = sizeof(mt_managed_case),
    .conclude = conclude,
    .concerns = mt_managed_concerns,
};
