/* duplicate: a copy of the same bytes as the last one the same way, at the same device address.
 * Needs MEMTRACE_HASH=1. */
#include "report/rules/rule.h"

#include <stdlib.h>

/* Past this many addresses, all are forgotten and the search starts afresh. */
enum {
    MAX_ADDRESSES = 1 << 18
};

/* The last copy to or from a device address. */
typedef struct {
    uint64_t content;
    uint64_t launches;
} last_copy;

typedef struct {
    mt_map by_address;
} process_state;

typedef struct {
    mt_tally tally;
    uint64_t after_kernels;
} site_state;

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    process_state *state = check->state;
    /* A single word may well repeat by chance, as a flag does. */
    if (!step->hash || !mt_is_plain_copy(call) || call->bytes <= sizeof(uint64_t)) {
        if (state->by_address.count && call->direction != MT_DIR_D2H)
            free(mt_map_remove(&state->by_address, call->dst));
        return;
    }
    if (state->by_address.count == MAX_ADDRESSES)
        mt_map_clear(&state->by_address, free);
    last_copy *last = mt_map_obtain(&state->by_address, mt_device_address(call), sizeof *last);
    uint64_t content = mt_key(mt_key(step->hash, call->bytes), call->direction);
    if (last->content == content) {
        site_state *site = mt_check_site(check, step->place);
        mt_tally_add(&site->tally, step);
        mt_check_claim(check, step->ordinal);
        site->after_kernels += last->launches != step->launches || !mt_sees_launches(step);
    }
    *last = (last_copy){content, step->launches};
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    bool uploads = site->tally.directions & 1U << MT_DIR_H2D;
    mt_finding *finding = mt_check_report(check, &site->tally);
    finding->evidence =
        mt_format("%s moved the very bytes that the copy before had moved. %s",
                  mt_tally_phrase(&site->tally).text,
                  site->after_kernels ? "Kernels ran in between." : "No kernel ran in between.");
    finding->fix = "Copy the data once, and again only when it has changed.";
    if (uploads && site->after_kernels)
        finding->caution =
            "The trace cannot show whether those kernels wrote to the device's copy. "
            "If they do, restore it from a second copy on the device.";
}

static bool propose(mt_check *check, const mt_finding *finding, const mt_step *step,
                    mt_timing *timing)
{
    (void)check;
    (void)finding;
    mt_timing_drop(timing);
    /* Only a download gives the host a reason to wait. */
    timing->waits = timing->waits && step->event.call.direction == MT_DIR_D2H;
    return true;
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    mt_map_clear(&state->by_address, free);
}

const mt_rule mt_rule_duplicate = {
    .name = "duplicate",
    .observes = MT_CLASS(COPY) | MT_CLASS(MEMSET),
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
    .propose = propose,
    .release = release,
};
