/* cold-pages: the host side of a copy is not in memory yet, so the copy takes a page fault for each
 * page: a buffer fresh from malloc, or a mapped file. */
#include "report/rules/pinning.h"
#include "report/rules/staging.h"

#include <math.h>
#include <stdlib.h>

enum {
    RECENT_BUFFERS = 8,
    /* Smaller blocks hold no whole huge page for certain, and NumPy asks for none. */
    MIN_HUGE_BYTES = 4 << 20,
};

typedef struct {
    mt_tally tally;
    uint64_t faults;
    uint64_t file_backed;
    uint64_t stageable;
    uint64_t recycled; /* in the place of a recent buffer, which therefore had been freed */
    uint64_t largest_bytes;
    double warm_ns;
    struct {
        uint64_t address, bytes;
    } recent[RECENT_BUFFERS];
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
    mt_check_claim(check, step->ordinal);
    if (site->tally.count == 0)
        mt_check_mark(check, step->ordinal);
    bool is_recycled = false;
    for (size_t i = 0; i < RECENT_BUFFERS; i++)
        is_recycled |= mt_ranges_overlap(site->recent[i].address, site->recent[i].bytes,
                                         mt_host_address(call), call->bytes);
    site->recent[site->tally.count % RECENT_BUFFERS].address = mt_host_address(call);
    site->recent[site->tally.count % RECENT_BUFFERS].bytes = call->bytes;
    site->recycled += is_recycled;
    mt_tally_add(&site->tally, step);
    site->stageable += mt_staging_applies(call);
    site->faults += call->faults;
    site->file_backed += !!(call->flags & MT_FLAG_FILE_BACKED);
    site->largest_bytes = MT_MAX(site->largest_bytes, call->bytes);
    site->warm_ns += warm_time(check, call).blocking_ns;
}

static bool edit_warm(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    mt_copy_time warm = warm_time(finding->check, &step->event.call);
    if (isnan(warm.blocking_ns + warm.async_ns))
        return false;
    if (mt_timing_busy_ns(timing) > warm.blocking_ns)
        mt_timing_set_copy(timing, warm, true);
    return true;
}

/* A buffer that is kept need not be unmapped. */
static bool edit_release(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    if (!mt_is_marked(finding, step))
        mt_timing_add_host(timing, -mt_machine_ns(&finding->check->process->machine,
                                                  MT_CURVE_HOST_RELEASE, step->event.call.bytes));
    return true;
}

/* The first copy still has to touch the buffer. */
static bool edit_reused(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    return mt_is_marked(finding, step) ||
           (edit_release(finding, step, timing) && edit_warm(finding, step, timing));
}

static bool pin(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const mt_call *copy = &step->event.call;
    return mt_pin_copy(finding->check, step, timing, false,
                       mt_in_use_ns(finding->check, copy->direction, copy->bytes));
}

static bool edit_pinned(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    return edit_release(finding, step, timing) && pin(finding, step, timing);
}

/* The host's copy out follows the download, and so counts as a part of that call. */
static bool edit_copied_out(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    double copy_ns = mt_check_ns(finding->check, MT_CURVE_HOST_COPY_HUGE, step->event.call.bytes);
    if (isnan(copy_ns) || !pin(finding, step, timing))
        return false;
    *(timing->blocks ? &timing->return_ns : &timing->own_ns) += copy_ns;
    return true;
}

static bool edit_huge(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    double huge_ns = mt_check_ns(finding->check, MT_CURVE_D2H_HUGE, step->event.call.bytes);
    if (mt_timing_busy_ns(timing) > huge_ns)
        mt_timing_scale(timing, huge_ns / mt_timing_busy_ns(timing));
    return !isnan(huge_ns);
}

static void offer_fixes(mt_finding *finding, const site_state *site, bool is_renewed)
{
    const mt_tally *tally = &site->tally;
    bool downloads = mt_tally_goes(tally, MT_DIR_D2H);
    bool is_torch = tally->place->site->framework == MT_VIA_TORCH;
    bool suits_huge_pages = downloads && tally->bytes / tally->count >= MIN_HUGE_BYTES &&
                            mt_faults_cover(site->faults, tally->bytes);
    double pin_ns = mt_pinned_allocation_ns(finding->check, tally->place, site->largest_bytes);
    const char *pinned =
        downloads && mt_is_python(tally->place) ? "download-to-pinned" : "one-pinned-buffer";
    /* A loop inside a library is not its user's to change. */
    bool is_own = !mt_library_line(finding->check, tally->place);
    if (is_own && is_renewed) {
        mt_finding_hide(finding, MT_COST_HOST, edit_release);
        if (downloads || !mt_is_python(tally->place))
            mt_finding_offer(finding, (mt_offer){"reuse-buffer", .edit = edit_reused});
        mt_finding_offer(finding, (mt_offer){pinned, edit_pinned, .once_ns = pin_ns});
        mt_finding_offer(finding, (mt_offer){"keep-heap", .edit = edit_reused});
    } else if (is_own && suits_huge_pages && is_torch && !finding->is_one_time) {
        mt_finding_offer(finding, (mt_offer){"copy-out", edit_copied_out, .once_ns = pin_ns});
    }
    if (suits_huge_pages) {
        mt_finding_offer(finding, (mt_offer){"ask-for-huge-pages", .edit = edit_huge});
        mt_finding_offer(finding, (mt_offer){"huge-heap", .edit = edit_huge});
    }
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    mt_tally *tally = &site->tally;
    bool is_file = mt_tally_mostly(tally, site->file_backed);
    bool is_one_time = tally->count < MT_MIN_COLD_COPIES;
    bool is_renewed = !is_one_time && 3 * site->recycled >= tally->count;
    if (mt_tally_ns(tally) < MT_MIN_COLD_SLOWDOWN * site->warm_ns ||
        (is_one_time && !is_file && !check->reference))
        return;
    mt_finding *finding = mt_check_report(check, tally);
    finding->is_one_time = is_one_time;
    finding->evidence =
        mt_format("%s at %s, with %s page faults on %s", mt_tally_phrase(tally).text,
                  mt_rate_text((double)tally->bytes, finding->busy_ns).text,
                  mt_count_text(site->faults).text, is_file ? "a mapped file" : "fresh memory");
    if (check->reference)
        mt_append(&finding->evidence, "; pages already touched reach %s on this machine",
                  mt_rate_text((double)tally->bytes, site->warm_ns).text);
    mt_append(&finding->evidence,
              is_file || is_one_time || is_renewed
                  ? "."
                  : ". Each buffer is at a new address, so the program seems to keep them all.");
    /* The trace does not show whether it is the same file each time. MAP_POPULATE is not offered,
     * since it takes as long as the faults do. */
    if (is_file && is_renewed) {
        mt_finding_hide(finding, MT_COST_HOST, edit_release);
        mt_finding_offer(finding, (mt_offer){"keep-file", edit_reused, .is_bound = true});
    } else if (!is_file) {
        offer_fixes(finding, site, is_renewed);
        if (site->stageable)
            mt_staging_offer(finding);
    }
}

const mt_rule mt_rule_cold_pages = {
    .name = "cold-pages",
    .needs = MT_NEEDS(FAULTS),
    .observes = MT_CLASS(COPY),
    .copy_traits = MT_COPY_FAULTED,
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
};
