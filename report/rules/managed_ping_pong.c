/* managed-ping-pong: processors take the same pages from each other again and again. */
#include "report/rules/managed.h"

#include <stdlib.h>

/* The driver takes moves within 500 us of each other for thrashing, and then makes one side wait
 * as long again. Tracing faults can slow a loop just enough to escape that. */
#define THROTTLED_MOVE_NS 1e6

static mt_figure moved(const mt_managed *site, mt_way way)
{
    return mt_bytes_text(mt_managed_scaled(site, mt_managed_moved_bytes(site, way)));
}

/* One of the trips stays, since the result has to come back. */
static double gain_ns(const mt_stall *stall)
{
    return stall->untraced_ns * (1 - 1 / (double)stall->owner->most_turns);
}

static void report(mt_check *check, const mt_managed *site)
{
    mt_finding *finding = mt_managed_report(check, site, MT_STALLS(RETURN), gain_ns);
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
    double prefetch_ns = site->scale * site->stalls[MT_STALL_RETURN].prefetch_ns;
    if (prefetch_ns < finding->cost_ns)
        mt_append(&finding->evidence, " The stalls took about %s; prefetches would take %s.",
                  mt_duration_text(finding->cost_ns).text, mt_duration_text(prefetch_ns).text);
    if (mt_managed_stall_ns(site, MT_STALL_RETURN) < THROTTLED_MOVE_NS * (double)site->most_moves)
        mt_append(&finding->evidence, " The driver throttles pages that move this often, and more "
                                      "so untraced, so the fix may save more.");
    finding->fix = among_gpus
                       ? "Give each GPU its own allocation, and exchange only what the other needs."
                       : "Keep the data on the GPU: do the CPU's step in a kernel, or put what the "
                         "CPU touches in a buffer of its own. If both sides need all of it, "
                         "prefetch each way, which saves less.";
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
    .counts = "fault",
    .site_bytes = sizeof(mt_managed_case),
    .conclude = conclude,
    .concerns = mt_managed_concerns,
    .propose = mt_managed_propose,
};
