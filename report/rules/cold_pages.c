/* cold-pages: the host side of a copy is not in memory yet, so the copy takes a page fault for each
 * page: a buffer fresh from malloc, or a mapped file. */
#include "report/rules/rule.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* Memory has to be touched once. Only doing so again and again is a fault. */
    MIN_COPIES = 3,
};

/* A few faults do no harm unless a line's copies are this much slower than warm ones. */
#define MIN_SLOWDOWN 1.3

typedef struct {
    mt_tally tally;
    uint64_t faults;
    uint64_t file_backed;
    double warm_ns;
} site_state;

static mt_copy_time warm_time(const mt_check *check, const mt_call *call)
{
    return mt_copy_time_of(check->reference, call->direction, MT_KIND_PAGEABLE, call->bytes);
}

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    if (!mt_is_cold_copy(step))
        return;
    site_state *site = mt_check_site(check, step->place);
    if (site->tally.count > 0 || (call->flags & MT_FLAG_FILE_BACKED))
        mt_check_claim(check, step->ordinal);
    mt_tally_add(&site->tally, step);
    site->faults += call->faults;
    site->file_backed += !!(call->flags & MT_FLAG_FILE_BACKED);
    site->warm_ns += warm_time(check, call).blocking_ns;
}

static bool is_file_backed(const site_state *site)
{
    return 2 * site->file_backed > site->tally.count;
}

static void judge(mt_check *check, void *site_state_pointer)
{
    static const char *const fixes[MT_VIA_COUNT] = {
        [MT_VIA_CUDA] = "Allocate the host buffer once, outside the loop, and reuse it.",
        [MT_VIA_TORCH] = "Make one CPU tensor outside the loop and copy_ into it; .cpu() makes a "
                         "new one each time.",
        [MT_VIA_CUPY] = "Make one NumPy array outside the loop, and pass it to get(out=...).",
        [MT_VIA_NUMBA] = "Make one NumPy array outside the loop, and pass it to copy_to_host."};
    site_state *site = site_state_pointer;
    mt_tally *tally = &site->tally;
    if (tally->count < (is_file_backed(site) ? 1 : MIN_COPIES) ||
        mt_tally_ns(tally) < MIN_SLOWDOWN * site->warm_ns)
        return;
    mt_finding *finding = mt_check_report(check, tally);
    char *warm = check->reference
                     ? mt_format("; pages already touched reach %s on this machine",
                                 mt_rate_text((double)tally->bytes, site->warm_ns).text)
                     : mt_format("%s", "");
    finding->evidence = mt_format(
        "%s at %s, with %s page faults on %s%s.", mt_tally_phrase(tally).text,
        mt_rate_text((double)tally->bytes, finding->cost_ns).text, mt_count_text(site->faults).text,
        is_file_backed(site) ? "a mapped file" : "fresh memory", warm);
    free(warm);
    /* The file still has to be read, which the trace cannot put a price on. */
    finding->is_bound = is_file_backed(site);
    finding->fix =
        is_file_backed(site)
            ? "Map the file with MAP_POPULATE, or read() it into a buffer that you reuse."
            : mt_wording(finding->site, fixes);
}

static bool propose(mt_check *check, const mt_finding *finding, const mt_step *step,
                    mt_timing *timing)
{
    const mt_call *call = &step->event.call;
    mt_copy_time warm = warm_time(check, call);
    if (isnan(warm.blocking_ns + warm.async_ns))
        return false;
    if (mt_timing_busy_ns(timing) > warm.blocking_ns)
        mt_timing_set_copy(timing, warm, true);
    /* A buffer that is kept need not be unmapped either. */
    double release_ns = mt_reference_ns(check->reference, MT_CURVE_HOST_RELEASE, call->bytes);
    if (!finding->is_bound && !isnan(release_ns))
        mt_timing_add_host(timing, -release_ns);
    return true;
}

const mt_rule mt_rule_cold_pages = {
    .name = "cold-pages",
    .observes = MT_CLASS(COPY),
    .copy_traits = MT_COPY_FAULTED,
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
    .propose = propose,
};
