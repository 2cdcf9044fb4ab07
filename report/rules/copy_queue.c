/* copy-queue: a small copy waits behind another stream's large one, because a copy engine finishes
 * one copy before it starts the next. The finding is at the large copy, and names the small one. */
#include "report/rules/rule.h"

#include <math.h>
#include <stdlib.h>

/* The advice "send-in-pieces" names this size. */
enum {
    PIECE_BYTES = 2 << 20
};

/* Of a line whose copies were in the way. The tally is of the copies that they held up. */
typedef struct {
    mt_tally tally;
    const mt_place *victim; /* of the longest wait */
    double longest_ns;
    double blocked_ns;
    uint64_t largest_bytes;
    uint64_t pageable;
} site_state;

typedef struct {
    MT_ARRAY(const mt_tally *) culprits; /* by the place of the victim */
} process_state;

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    const mt_measured *measured = step->measured;
    if (measured->waits_for_lock || !mt_is_plain_copy(call) ||
        measured->blocker / MT_MIN_QUEUE_RATIO < call->bytes || measured->blocker <= PIECE_BYTES)
        return;
    site_state *site = mt_check_site(check, measured->blocked_by);
    mt_tally_add(&site->tally, step);
    *MT_AT(&((process_state *)check->state)->culprits, step->place->index) = &site->tally;
    site->tally.stack = (mt_vote){0}; /* that was the victim's */
    site->blocked_ns += measured->blocked_ns;
    site->largest_bytes = MT_MAX(site->largest_bytes, measured->blocker);
    site->pageable += mt_host_kind(call) == MT_KIND_PAGEABLE;
    if (measured->blocked_ns > site->longest_ns) {
        site->longest_ns = measured->blocked_ns;
        site->victim = step->place;
    }
}

/* A fix changes all of the victim's small copies, whether they were held up or not. */
static bool concerns(const mt_finding *finding, const mt_step *call)
{
    const process_state *state = finding->check->state;
    const site_state *site = (const site_state *)finding->tally;
    return call->sort == MT_CALL_COPY && call->place->index < state->culprits.count &&
           state->culprits.items[call->place->index] == finding->tally &&
           mt_is_plain_copy(&call->event.call) &&
           call->event.call.bytes <= site->largest_bytes / MT_MIN_QUEUE_RATIO;
}

static bool edit_by_kernel(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const mt_call *call = &step->event.call;
    mt_curve curve =
        call->direction == MT_DIR_H2D ? MT_CURVE_ZERO_COPY_READ : MT_CURVE_ZERO_COPY_WRITE;
    /* The curves include a launch and a synchronise, which a pass over nothing shows. */
    double pass_ns =
        mt_check_ns(finding->check, curve, call->bytes) - mt_check_ns(finding->check, curve, 0);
    if (isnan(pass_ns))
        return false;
    timing->needs_engine = false;
    timing->gpu_ns = MT_MAX(timing->gpu_ns, pass_ns);
    return true;
}

/* It then waits for half a piece, on average. */
static bool edit_pieces(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    double piece_ns = mt_copy_time_of(finding->check->reference, step->event.call.direction,
                                      MT_KIND_PINNED, PIECE_BYTES)
                          .async_ns;
    if (isnan(piece_ns))
        return false;
    timing->needs_engine = false;
    timing->gpu_ns += step->measured->blocked_by ? piece_ns / 2 : 0;
    return true;
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    if (site->tally.count < MT_MIN_REPEATS || !site->victim)
        return;
    mt_finding *finding = mt_check_report(check, &site->tally);
    check->claims_all = true;
    finding->victim = site->victim;
    finding->waited_ns = site->blocked_ns;
    finding->evidence = mt_format(
        "Copies of up to %s from here kept the copy engine busy, and %s waited %s behind them, "
        "longest at %s. Streams do not help: the engine takes one copy at a time.",
        mt_bytes_text(site->largest_bytes).text, mt_tally_phrase(&site->tally).text,
        mt_duration_text(site->blocked_ns).text, mt_place_label(check->process, site->victim));
    if (!site->pageable && !mt_is_python(site->victim))
        mt_finding_offer(finding, (mt_offer){"copy-by-kernel", .edit = edit_by_kernel});
    /* The pieces make the large copy slower, which matters if its thread has no time to spare. */
    mt_finding_offer(finding, (mt_offer){"send-in-pieces", edit_pieces, .is_bound = true});
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    free(state->culprits.items);
}

const mt_rule mt_rule_copy_queue = {
    .name = "copy-queue",
    .observes = MT_CLASS(COPY),
    .copy_traits = MT_COPY_HELD_UP,
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .judge = judge,
    .concerns = concerns,
    .release = release,
};
