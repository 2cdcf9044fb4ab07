/* small-copies: so many copies, each so small, that their fixed cost is all their cost. Copies in a
 * run, with no kernel between them, can become one. Lone ones between kernels can only leave the
 * loop if the program allows, so their saving is a bound.
 *
 * Lines that each copy one piece, one after another and the same way, count together at the
 * first. Packing only two or three reads is a bound, since one may decide the next. */
#include "report/rules/pinning.h"

#include <math.h>
#include <stdlib.h>

/* What every GPU takes as a kernel's arguments. */
enum {
    MAX_ARGUMENT_BYTES = 4096
};

/* The one copy that takes the place of several. */
typedef struct {
    uint64_t direction; /* MT_DIR_UNKNOWN until it is worked out */
    uint64_t host_kind;
    double bytes;
    mt_copy_time time;
    double pack_ns;
} merged_copy;

typedef struct {
    mt_tally tally;
    uint64_t seen;    /* copies around which launches were recorded */
    uint64_t runs;    /* of those */
    uint64_t repeats; /* of those: at the device address of the one before, in the same run */
    uint64_t contiguous;
    uint64_t adjacent; /* to the copy just before, of any line, on both sides */
    bool has_own_runs;
    bool is_pageable;
    merged_copy merged; /* for the call last proposed for; the next is nearly always alike */
} site_state;

/* The last copy of one thread at one place. */
typedef struct {
    site_state *site;
    uint64_t launches;
    uint64_t direction;
    uint64_t host;
    uint64_t device;
    uint64_t bytes;
} last_copy;

typedef struct {
    MT_ARRAY(last_copy *) threads; /* the last copy of each, at any place */
    mt_map last_copies;
} process_state;

/* A framework's own copies on the device are not its user's to merge. */
static bool is_on_device(const mt_step *step)
{
    const mt_call *call = &step->event.call;
    return call->direction == MT_DIR_D2D && call->bytes > 0 && !(call->flags & MT_FLAG_BATCH) &&
           call->src_kind == MT_KIND_DEVICE && call->dst_kind == MT_KIND_DEVICE &&
           step->place->site->framework == MT_VIA_CUDA;
}

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    process_state *state = check->state;
    if (!(mt_is_plain_copy(call) || is_on_device(step)) || call->bytes > MT_SMALL_COPY_BYTES)
        return;
    site_state *site = mt_check_site(check, step->place);
    last_copy *before = *MT_AT(&state->threads, step->thread);
    last_copy *last = before && before->site == site
                          ? before
                          : mt_map_obtain(&state->last_copies,
                                          mt_key(step->thread, step->place->index), sizeof *last);
    bool in_run = last->site && last->launches == step->thread_launches;
    if (mt_sees_launches(step)) {
        bool follows = before && before->launches == step->thread_launches &&
                       before->direction == call->direction;
        mt_tally_follow(&site->tally, follows ? &before->site->tally : NULL);
        if (!follows)
            mt_check_mark(check, step->ordinal);
        site->adjacent += follows && mt_host_address(call) == before->host + before->bytes &&
                          mt_device_address(call) == before->device + before->bytes;
        site->seen++;
        site->runs += !in_run;
        site->repeats +=
            in_run && MT_CHECK_HAS(check, ADDRESSES) && mt_device_address(call) == last->device;
    }
    site->contiguous += mt_host_address(call) == last->host + last->bytes &&
                        mt_device_address(call) == last->device + last->bytes;
    *last = (last_copy){site,
                        step->thread_launches,
                        call->direction,
                        mt_host_address(call),
                        mt_device_address(call),
                        call->bytes};
    state->threads.items[step->thread] = last;
    /* What such a copy loses is no fixed cost, and copy-queue names the cause. */
    const mt_measured *measured = step->measured;
    if (!measured->waits_for_lock && measured->blocked_ns > MT_SHORT_WAIT_NS &&
        measured->blocker > MT_MAX_SYNC_COPY_BYTES)
        return;
    site->is_pageable = call->dst_kind == MT_KIND_PAGEABLE;
    mt_tally_add(&site->tally, step);
    mt_check_claim(check, step->ordinal);
}

static uint64_t copies_per_run(const site_state *site)
{
    return site->seen / MT_MAX(site->runs, 1);
}

static bool comes_in_runs(const site_state *site)
{
    return copies_per_run(site) >= MT_MIN_RUN_COPIES;
}

/* As when a flag is polled. There are no pieces to pack. */
static bool stays_in_place(const site_state *site)
{
    return 2 * site->repeats > site->seen;
}

/* Lines that each copy one piece make a run together. */
static void conclude(mt_check *check)
{
    for (size_t i = 0; i < check->sites.count; i++) {
        site_state *site = (site_state *)check->sites.items[i];
        if (!site)
            continue;
        const site_state *previous = (site_state *)site->tally.previous;
        site->has_own_runs = comes_in_runs(site);
        if (!previous || site->has_own_runs || previous->has_own_runs)
            continue;
        site_state *leader = (site_state *)mt_tally_join(&site->tally);
        if (leader) {
            leader->seen += site->seen;
            leader->adjacent += site->adjacent;
        }
    }
}

static bool is_contiguous(const site_state *site)
{
    return comes_in_runs(site) &&
           4 * site->contiguous >=
               3 * (site->tally.count - site->tally.count / copies_per_run(site));
}

/* How many of the copies become one. A contiguous range ends where the addresses jump. */
static uint64_t merged_copies(const site_state *site)
{
    uint64_t count = site->tally.count;
    if (!comes_in_runs(site))
        return count;
    uint64_t run_copies = copies_per_run(site);
    return is_contiguous(site) ? MT_MIN(run_copies, count / MT_MAX(count - site->contiguous, 1))
                               : run_copies;
}

static merged_copy merge(const mt_reference *reference, const site_state *site, const mt_call *call)
{
    uint64_t bytes = site->tally.bytes / site->tally.count * merged_copies(site);
    merged_copy whole = {call->direction, mt_host_kind(call), (double)bytes,
                         mt_copy_time_of(reference, call->direction, mt_host_kind(call), bytes), 0};
    if (call->direction == MT_DIR_D2D)
        whole.time.blocking_ns = whole.time.async_ns =
            mt_reference_ns(reference, MT_CURVE_D2D, bytes);
    else if (comes_in_runs(site) && !is_contiguous(site))
        whole.pack_ns = mt_reference_ns(reference, MT_CURVE_HOST_COPY, bytes);
    return whole;
}

static const merged_copy *merged_for(const mt_finding *finding, const mt_call *call)
{
    site_state *site = (site_state *)finding->tally;
    merged_copy *whole = &site->merged;
    if (whole->direction != call->direction || whole->host_kind != mt_host_kind(call))
        *whole = merge(finding->check->reference, site, call);
    return isnan(whole->time.blocking_ns + whole->time.async_ns + whole->pack_ns) ? NULL : whole;
}

static bool edit_sync(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    timing->waits &= step->measured->drain_ns > MT_SHORT_WAIT_NS;
    return mt_edit_drop(finding, step, timing);
}

/* Each piece carries its share of the one copy. */
static bool edit_merged(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const mt_call *call = &step->event.call;
    const merged_copy *whole = merged_for(finding, call);
    if (!whole)
        return false;
    double share = (double)call->bytes / whole->bytes;
    bool stays_async = call->direction == MT_DIR_D2D ||
                       ((call->flags & MT_FLAG_ASYNC) && mt_host_kind(call) == MT_KIND_PINNED);
    edit_sync(finding, step, timing);
    timing->has_op = stays_async && step->timed;
    timing->gpu_ns = share * whole->time.async_ns;
    timing->own_ns += share * (whole->pack_ns + (timing->has_op ? 0 : whole->time.blocking_ns));
    return true;
}

/* In a short run the first copy stays as it is, and takes the others' few bytes along. */
static bool edit_first_only(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const site_state *site = (const site_state *)finding->tally;
    bool is_first =
        mt_sees_launches(step) ? mt_is_marked(finding, step) : step->owner == site->tally.place;
    return is_first || mt_edit_drop_with_wait(finding, step, timing);
}

static bool edit_pinned(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const mt_call *call = &step->event.call;
    const mt_reference *reference = finding->check->reference;
    double gain_ns =
        mt_copy_time_of(reference, MT_DIR_D2H, MT_KIND_PAGEABLE, call->bytes).blocking_ns -
        mt_copy_time_of(reference, MT_DIR_D2H, MT_KIND_PINNED, call->bytes).blocking_ns;
    if (gain_ns > 0 && timing->return_ns > 0)
        timing->return_ns -= MT_MIN(gain_ns, timing->return_ns);
    return !isnan(gain_ns);
}

static bool is_side_by_side(const site_state *site)
{
    return 4 * site->adjacent >= 3 * (site->seen - site->runs);
}

static void offer_for_runs(mt_finding *finding, const site_state *site)
{
    bool is_plain = site->tally.place->site->framework == MT_VIA_CUDA;
    const char *advice = is_plain && is_contiguous(site)           ? "copy-whole-range"
                         : mt_tally_goes(&site->tally, MT_DIR_D2D) ? "move-by-kernel"
                         : is_plain && stays_in_place(site)        ? "collect-values"
                                                                   : "pack-pieces";
    mt_append(&finding->evidence, is_contiguous(site) ? "They are contiguous on both sides."
                                  : stays_in_place(site)
                                      ? "They repeat one device address, with no kernel between."
                                      : "No kernel runs between them.");
    mt_finding_offer(finding,
                     (mt_offer){advice, edit_merged, edit_sync,
                                .is_bound = stays_in_place(site) ||
                                            mt_library_line(finding->check, site->tally.place)});
}

static void offer_for_lone(mt_finding *finding, const site_state *site)
{
    const mt_tally *tally = &site->tally;
    mt_offer offer = {NULL, edit_merged, edit_sync, .is_bound = true};
    mt_append(&finding->evidence,
              site->seen ? "Kernels run between them." : "No sample shows what runs between them.");
    if (mt_tally_goes(tally, MT_DIR_H2D) && tally->bytes / tally->count <= MAX_ARGUMENT_BYTES) {
        offer.advice = "pass-as-arguments";
        mt_finding_offer(finding, offer);
    }
    offer.advice = mt_tally_goes(tally, MT_DIR_H2D) ? "upload-before" : "collect-on-device";
    mt_finding_offer(finding, offer);
    if (mt_tally_goes(tally, MT_DIR_D2H) && site->is_pageable)
        mt_finding_offer(
            finding, (mt_offer){"pin-value", edit_pinned,
                                .once_ns = mt_pinned_allocation_ns(finding->check, tally->place,
                                                                   tally->bytes / tally->count)});
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    mt_tally *tally = &site->tally;
    /* A lone copy on the device costs no more than the kernel that would replace it, and from the
     * size at which staging shows, a copy is no longer all fixed cost. */
    bool is_tiny = !mt_tally_goes(tally, MT_DIR_D2D) &&
                   tally->bytes / MT_MAX(tally->count, 1) < MT_MIN_STAGED_BYTES;
    if (tally->count < MT_MIN_SMALL_COPIES || (!is_tiny && !comes_in_runs(site)))
        return;
    mt_finding *finding = mt_check_report(check, tally);
    finding->evidence =
        mt_format("%s at %s each, nearly all of it fixed cost. ", mt_tally_phrase(tally).text,
                  mt_duration_text(finding->busy_ns / (double)tally->count).text);
    if (comes_in_runs(site)) {
        offer_for_runs(finding, site);
    } else if (copies_per_run(site) > 1 && !stays_in_place(site) &&
               (is_side_by_side(site) || mt_tally_goes(tally, MT_DIR_D2H))) {
        /* Unless they are adjacent, one read may tell the host what to read next. */
        mt_append(&finding->evidence, "They come %s at a time%s.",
                  mt_count_text(copies_per_run(site)).text,
                  is_side_by_side(site) ? ", and are adjacent on both sides" : "");
        mt_finding_offer(
            finding,
            (mt_offer){is_side_by_side(site) && !mt_is_python(tally->place) ? "copy-whole-range"
                                                                            : "pack-pieces",
                       edit_first_only, edit_first_only,
                       .is_bound = !is_side_by_side(site) || mt_library_line(check, tally->place)});
    } else {
        offer_for_lone(finding, site);
    }
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    free(state->threads.items);
    mt_map_clear(&state->last_copies, free);
}

const mt_rule mt_rule_small_copies = {
    .name = "small-copies",
    .observes = MT_CLASS(COPY),
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .conclude = conclude,
    .judge = judge,
    .release = release,
};
