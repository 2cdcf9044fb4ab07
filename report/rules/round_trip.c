/* round-trip: data is downloaded and then uploaded unchanged. Needs MEMTRACE_HASH=1. The download
 * can only go if the host does not read it, which the trace cannot show, so the saving is a bound.
 */
#include "report/rules/rule.h"

#include <stdlib.h>

/* Past this many downloads that never came back, all are forgotten. */
enum {
    MAX_DOWNLOADS = 1 << 18
};

typedef struct {
    uint64_t ordinal;
    const mt_place *place;
    uint64_t address;
    uint64_t launches;
    double busy_ns;
} download;

typedef struct {
    mt_map downloads; /* by content */
} process_state;

typedef struct {
    mt_tally tally;
    const mt_place *downloaded_at;
    double download_ns;
    uint64_t after_kernels;
    uint64_t elsewhere; /* went to another device address than they came from */
} site_state;

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    process_state *state = check->state;
    /* A single word may well match by chance. */
    if (!mt_is_plain_copy(call) || call->bytes <= sizeof(uint64_t))
        return;
    uint64_t content = mt_key(step->hash, call->bytes);
    if (call->direction == MT_DIR_D2H) {
        if (state->downloads.count == MAX_DOWNLOADS)
            mt_map_clear(&state->downloads, free);
        *(download *)mt_map_obtain(&state->downloads, content, sizeof(download)) =
            (download){step->ordinal, step->place, call->src, step->launches, mt_busy_ns(step)};
        return;
    }
    download *first = mt_map_remove(&state->downloads, content);
    if (!first)
        return;
    site_state *site = mt_check_site(check, step->place);
    mt_tally_add(&site->tally, step);
    mt_check_claim(check, step->ordinal);
    mt_check_claim(check, first->ordinal);
    site->downloaded_at = first->place;
    site->download_ns += first->busy_ns;
    site->after_kernels += first->launches != step->launches || !mt_sees_launches(step);
    site->elsewhere += first->address != call->dst;
    free(first);
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    if (site->tally.count == 0)
        return;
    mt_finding *finding = mt_check_report(check, &site->tally);
    mt_tally *source = mt_check_site(check, site->downloaded_at);
    if (!source->finding)
        source->finding = finding;
    finding->evidence = mt_format(
        "%s sent back, unchanged, what %s had downloaded. The uploads took %s, and the downloads, "
        "which can go too if the host does not read them, %s.",
        mt_tally_phrase(&site->tally).text, mt_place_label(check->process, site->downloaded_at),
        mt_duration_text(finding->busy_ns).text, mt_duration_text(site->download_ns).text);
    finding->busy_ns += site->download_ns;
    if (site->after_kernels)
        mt_append(&finding->evidence,
                  " Kernels ran in between, and may have written to the device's copy.");
    mt_finding_offer(finding,
                     (mt_offer){site->elsewhere ? "copy-on-device" : "keep-on-device",
                                mt_edit_drop_with_wait, mt_edit_drop_with_wait, .is_bound = true});
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    mt_map_clear(&state->downloads, free);
}

const mt_rule mt_rule_round_trip = {
    .name = "round-trip",
    .needs = MT_NEEDS(CONTENT),
    .observes = MT_CLASS(COPY),
    .copy_traits = MT_COPY_HASHED,
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
    .release = release,
};
