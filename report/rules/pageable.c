/* pageable: copies that the driver has to stage through a pinned buffer of its own. How to pin
 * depends on the life of the host buffer.
 *
 * A pinned copy can be truly asynchronous, so the host must not refill its buffer too soon.
 * Unless the program already waits between two uses of a buffer, the pinned copy is priced as
 * blocking. Lines that share a buffer, or follow each other in a loop, are one finding. */
#include "report/rules/buffers.h"
#include "report/rules/cpu_cache.h"
#include "report/rules/pinning.h"
#include "report/rules/staging.h"

#include <math.h>
#include <stdlib.h>

typedef enum {
    KEPT,         /* one buffer or a few, used again and again */
    SEVERAL_KEPT, /* more than an allocator would recycle */
    WEIGHTS,
    RENEWED,      /* made anew for each copy */
    FROM_WORKERS, /* a DataLoader's batches, in memory shared with its workers */
    NOT_KNOWN     /* the trace has no addresses */
} life;

typedef struct {
    mt_tally tally;
    mt_buffer_plan plan;
    mt_cache_effects cache;
    life life;
    uint64_t first_ordinal;
    uint64_t largest_bytes;
    double pinned_ns;
    double fresh_ns; /* what the host spent on getting fresh pages and giving them back */
    uint64_t cold, fresh, file_backed, blocked_async, sent_back, stageable;
} site_state;

typedef struct {
    mt_buffers buffers;
    mt_cpu_cache cache;
    site_state *last; /* that made the last pageable copy */
    uint64_t last_launches;
    site_state *just_blocked; /* in an async copy that was the last copy or synchronise */
    uint64_t blocked_ordinal;
    /* The downloads since the last launch, for a hint at round trips. */
    struct {
        uint64_t address, bytes, launches;
    } downloads[MT_MAX_RECYCLED_BUFFERS];
    size_t download_count;
} process_state;

/* What pinning would not save of a copy: fresh pages have to be faulted in to be pinned too, and a
 * line's first copy may hold the driver's set-up. */
static double one_time_ns(const mt_check *check, const mt_step *step, const mt_timing *timing,
                          bool is_first)
{
    const mt_call *call = &step->event.call;
    bool is_cold = mt_is_cold_copy(step);
    if (!is_cold && !is_first)
        return 0;
    mt_copy_time warm =
        mt_copy_time_of(check->reference, call->direction, MT_KIND_PAGEABLE, call->bytes);
    double excess_ns = fmax(mt_timing_busy_ns(timing) - warm.blocking_ns, 0);
    return is_cold ? excess_ns : MT_MIN(excess_ns, MT_MAX_SETUP_NS);
}

/* The thread has just faulted the buffer in. It will unmap it too, and a kept one needs neither. */
static double fresh_ns_of(const mt_check *check, const mt_call *call)
{
    if (call->direction != MT_DIR_H2D || call->faults_before <= 1 ||
        !mt_faults_cover(call->faults_before - 1, call->bytes))
        return 0;
    const mt_machine *machine = &check->process->machine;
    return mt_machine_ns(machine, MT_CURVE_HOST_TOUCH, call->bytes) +
           mt_machine_ns(machine, MT_CURVE_HOST_RELEASE, call->bytes);
}

static bool is_sent_back(process_state *state, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    if (call->direction == MT_DIR_D2H) {
        size_t slot = state->download_count++ % MT_COUNT_OF(state->downloads);
        state->downloads[slot].address = call->dst;
        state->downloads[slot].bytes = call->bytes;
        state->downloads[slot].launches = step->launches;
        return false;
    }
    for (size_t i = 0; i < MT_COUNT_OF(state->downloads); i++) {
        if (state->downloads[i].address == call->src && state->downloads[i].bytes == call->bytes &&
            state->downloads[i].launches == step->launches)
            return !step->hash;
    }
    return false;
}

static void observe_copy(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    const mt_timing *timing = &step->measured->timing;
    process_state *state = check->state;
    bool async = call->flags & MT_FLAG_ASYNC;
    bool is_first = !*MT_AT(&check->sites, step->place->index);
    site_state *site = mt_check_site(check, step->place);
    /* The trace cannot show the CPU at work on a buffer, only whether there was time for that. */
    double work_ns = mt_check_ns(check, MT_CURVE_HOST_COPY, call->bytes);
    bool is_in_use = mt_buffers_had_time(&state->buffers, &site->plan, call, work_ns);
    mt_copy_time pinned = mt_pinned_time(check, call);
    mt_cache_copy copy = {step, mt_buffers_outside_ns(&state->buffers, call), work_ns,
                          pinned.async_ns, is_in_use};
    double in_use_ns = mt_cpu_cache_add(&state->cache, &site->cache, check, copy);
    double pinned_ns = (async ? pinned.async_ns : pinned.blocking_ns) + in_use_ns;
    double gain_ns = mt_busy_ns(step) - one_time_ns(check, step, timing, is_first) - pinned_ns;
    /* An async copy that blocks also costs whatever the thread could have done meanwhile. */
    if (async && timing->blocks)
        gain_ns += MT_MIN(pinned_ns + step->measured->wait_ns, MT_MAX(timing->before_ns, 0));

    site->plan.untouched += !is_in_use;
    site->plan.tally = &site->tally;
    site->first_ordinal = is_first ? step->ordinal : site->first_ordinal;
    mt_tally_add(&site->tally, step);
    mt_check_claim(check, step->ordinal);
    if (mt_sees_launches(step))
        mt_tally_follow(&site->tally, state->last && state->last_launches == step->launches
                                          ? &state->last->tally
                                          : NULL);
    state->last = site;
    state->last_launches = step->launches;
    mt_copy_time usual =
        mt_copy_time_of(check->reference, call->direction, MT_KIND_PAGEABLE, call->bytes);
    mt_buffers_add(&state->buffers, &site->plan, call, gain_ns, usual.blocking_ns - pinned_ns);
    site->pinned_ns += pinned_ns;
    if (async && (timing->blocks || !step->timed)) {
        site->blocked_async++;
        state->just_blocked = site;
        state->blocked_ordinal = step->ordinal;
    }
    double fresh_ns = is_first ? 0 : fresh_ns_of(check, call);
    site->fresh += fresh_ns > 0;
    site->fresh_ns += MT_MIN(fresh_ns, MT_MAX(timing->before_ns, 0));
    if (mt_staging_applies(call)) {
        site->stageable++;
        mt_staging_count(check->process, step);
    }
    site->cold += mt_is_cold_copy(step);
    site->file_backed += !!(call->flags & MT_FLAG_FILE_BACKED);
    site->sent_back += MT_CHECK_HAS(check, ADDRESSES) && is_sent_back(state, step);
    site->largest_bytes = MT_MAX(site->largest_bytes, call->bytes);
}

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    process_state *state = check->state;
    if (state->just_blocked && step->measured->copy_ordinal == state->blocked_ordinal)
        state->just_blocked->blocked_async--;
    state->just_blocked = NULL;
    state->buffers.syncs += step->sort != MT_CALL_COPY;
    if (call->bytes >= (check->reference ? MT_MIN_STAGED_BYTES : MT_MIN_UNCALIBRATED_BYTES) &&
        mt_is_plain_copy(call) && mt_host_kind(call) == MT_KIND_PAGEABLE)
        observe_copy(check, step);
    state->buffers.in_calls_ns += call->duration_ns;
}

/* PyTorch and CuPy pin by copying into a new block; the others can register memory in place. */
static bool pins_by_copying(const mt_place *place)
{
    return place->site->framework == MT_VIA_TORCH || place->site->framework == MT_VIA_CUPY;
}

static double pin_price_ns(const mt_check *check, const mt_buffer_plan *plan, uint64_t bytes)
{
    const mt_place *place = plan->tally->place;
    if (!pins_by_copying(place))
        return mt_check_ns(check, MT_CURVE_REGISTER, bytes);
    bool has_content = plan->tally->directions & 1U << MT_DIR_H2D;
    return mt_pinned_allocation_ns(check, place, bytes) +
           (has_content ? mt_check_ns(check, MT_CURVE_HOST_COPY, bytes) : 0);
}

static life life_of(const mt_check *check, const site_state *site)
{
    const mt_tally *tally = &site->tally;
    if (!MT_CHECK_HAS(check, ADDRESSES))
        return NOT_KNOWN;
    if (mt_tally_clues(tally, check->process) & MT_CLUE_WEIGHTS)
        return WEIGHTS;
    if (tally->count >= MT_MIN_REPEATS) {
        if (tally->place->site->framework == MT_VIA_TORCH &&
            mt_tally_mostly(tally, site->file_backed))
            return FROM_WORKERS;
        /* An allocator hands the same address out for blocks of many sizes. */
        if (mt_tally_mostly(tally, site->fresh) || mt_tally_mostly(tally, site->plan.resized))
            return RENEWED;
    }
    return site->plan.pinned_buffers > MT_MAX_RECYCLED_BUFFERS ? SEVERAL_KEPT : KEPT;
}

static bool is_kept(const site_state *site)
{
    return site->life != RENEWED && site->life != FROM_WORKERS && site->life != NOT_KNOWN;
}

/* Those are the concern of cold-pages and host-staging. */
static bool has_another_cause(const mt_check *check, const site_state *site)
{
    const mt_tally *tally = &site->tally;
    return (tally->count >= MT_MIN_COLD_COPIES && mt_tally_mostly(tally, site->cold)) ||
           (mt_tally_goes(tally, MT_DIR_H2D) &&
            (mt_tally_clues(tally, check->process) & MT_CLUE_TEMPORARY));
}

static void absorb(site_state *leader, site_state *site)
{
    mt_tally_absorb(&leader->tally, &site->tally);
    leader->pinned_ns += site->pinned_ns;
    leader->stageable += site->stageable;
    leader->sent_back += site->sent_back;
    leader->blocked_async += site->blocked_async;
    leader->plan.pinned_buffers += site->plan.pinned_buffers;
    leader->plan.pinned_uses += site->plan.pinned_uses;
    leader->plan.pinned_bytes += site->plan.pinned_bytes;
    leader->plan.pinned_cost_ns += site->plan.pinned_cost_ns;
}

static bool can_merge(const mt_check *check, const site_state *site)
{
    return is_kept(site) && !has_another_cause(check, site) &&
           (site->plan.pinned_uses || !check->reference);
}

/* Pinning a kept buffer speeds up every line that copies it, so those lines are one finding. So are
 * lines that follow each other in a loop, if they take the same advice. */
static void conclude(mt_check *check)
{
    process_state *state = check->state;
    for (size_t i = 0; i < check->sites.count; i++) {
        site_state *site = (site_state *)check->sites.items[i];
        if (site)
            site->plan.touching_are_apart = life_of(check, site) == WEIGHTS;
    }
    mt_buffers_plan(&state->buffers, check, pin_price_ns);
    for (size_t i = 0; i < check->sites.count; i++) {
        site_state *site = (site_state *)check->sites.items[i];
        if (!site)
            continue;
        site->life = life_of(check, site);
        mt_tally *first = site->plan.sharer ? site->plan.sharer->tally : NULL;
        mt_tally *previous = mt_tally_followed(&site->tally);
        if (!first && previous && site->tally.count >= MT_MIN_REPEATS &&
            ((site_state *)previous)->life == site->life &&
            (!mt_is_python(site->tally.place) || previous->directions == site->tally.directions))
            first = previous;
        site_state *leader = (site_state *)(first && first->leader ? first->leader : first);
        if (leader && can_merge(check, leader) && can_merge(check, site))
            absorb(leader, site);
    }
}

static bool edit_fresh_pages(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    mt_timing_add_host(timing, -fresh_ns_of(finding->check, &step->event.call));
    return true;
}

/* Only of weights is it known that the CPU does not pass them through its cache itself.
 *
 * The refill is spread over the calls that follow a copy, which are not this rule's. Ending the
 * wait for the copy that much sooner gains the same, and is hidden likewise by a busy GPU. */
static bool edit_refill(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const site_state *site = (const site_state *)finding->check->sites.items[step->owner->index];
    if (site->life == WEIGHTS)
        *(timing->blocks ? &timing->return_ns : &timing->own_ns) -=
            mt_cache_refill_ns(&site->cache);
    return true;
}

static bool edit_pinned(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const mt_check *check = finding->check;
    const process_state *state = check->state;
    const site_state *site = (const site_state *)check->sites.items[step->owner->index];
    if (is_kept(site) && !mt_buffers_pinned(&state->buffers, &site->plan, &step->event.call))
        return true;
    if (finding->hidden_edit)
        edit_fresh_pages(finding, step, timing);
    mt_timing_add_host(timing,
                       one_time_ns(check, step, timing, step->ordinal == site->first_ordinal));
    bool is_in_use = site->life != WEIGHTS && 2 * site->plan.untouched <= site->plan.repeats;
    double in_use_ns = is_in_use ? mt_cache_in_use_ns(&site->cache, check, &step->event.call) : 0;
    return mt_pin_copy(check, step, timing, site->plan.unguarded == 0, in_use_ns) &&
           (!timing->blocks || edit_refill(finding, step, timing));
}

static const char *advice_for(const site_state *site)
{
    bool downloads = mt_tally_goes(&site->tally, MT_DIR_D2H) && mt_is_python(site->tally.place);
    switch (site->life) {
    case WEIGHTS:
        return downloads ? "download-to-pinned" : "pin-weights";
    case FROM_WORKERS:
        return "pin-in-loader";
    case NOT_KNOWN:
        return downloads ? "download-to-pinned" : "pin-if-repeated";
    case RENEWED:
        return downloads ? "download-to-pinned" : "one-pinned-buffer";
    default:
        break;
    }
    /* One line's few buffers may be one tensor that the allocator moves about. */
    bool has_several = site->life == SEVERAL_KEPT ||
                       (site->plan.pinned_buffers > 1 && !mt_is_python(site->tally.place));
    return downloads ? "download-to-pinned" : has_several ? "pin-each-buffer" : "pin-kept-buffer";
}

static void describe_life(char **text, const site_state *site, double once_ns)
{
    const mt_buffer_plan *plan = &site->plan;
    mt_figure once = mt_duration_text(once_ns);
    if (site->life == FROM_WORKERS)
        mt_append(text, " The batches come in shared memory, as from a DataLoader's workers.");
    else if (site->life == NOT_KNOWN)
        mt_append(text,
                  " The profile does not show whether a buffer is used again. One pinned "
                  "buffer of %s costs %s once.",
                  mt_bytes_text(site->largest_bytes).text, once.text);
    else if (site->life == RENEWED && site->fresh)
        mt_append(text,
                  " The buffer is new each time, and its fresh pages cost the host about %s more. "
                  "One pinned buffer costs %s once.",
                  mt_duration_text(site->fresh_ns).text, once.text);
    else if (site->life == RENEWED)
        mt_append(text,
                  " Its size changes, as when it is allocated anew each time. One pinned buffer of "
                  "%s costs %s once.",
                  mt_bytes_text(site->largest_bytes).text, once.text);
    else if (plan->pinned_buffers <= 1)
        mt_append(text, " One buffer, used %s time%s: pinning it costs %s once.",
                  mt_count_text(plan->pinned_uses).text, mt_plural(plan->pinned_uses), once.text);
    else
        mt_append(text, " %s buffers (%s), used %s times in all: pinning them costs %s once.",
                  mt_count_text(plan->pinned_buffers).text, mt_bytes_text(plan->pinned_bytes).text,
                  mt_count_text(plan->pinned_uses).text, once.text);
}

/* The reference registers memory again and again. The first time, the driver also has the set-up
 * that makes up nearly all of a small cudaMallocHost. */
static double first_pinning_ns(const mt_check *check, const mt_place *place)
{
    return pins_by_copying(place)
               ? 0
               : mt_machine_ns(&check->process->machine, MT_CURVE_MALLOC_HOST, 0);
}

static void report(mt_check *check, site_state *site)
{
    mt_tally *tally = &site->tally;
    mt_finding *finding = mt_check_report(check, tally);
    double once_ns = is_kept(site)
                         ? site->plan.pinned_cost_ns
                         : mt_pinned_allocation_ns(check, tally->place, site->largest_bytes);
    double setup_ns = is_kept(site) ? first_pinning_ns(check, tally->place) : 0;
    finding->evidence = mt_format("%s at %s", mt_tally_phrase(tally).text,
                                  mt_rate_text((double)tally->bytes, finding->busy_ns).text);
    if (check->reference) {
        mt_append(&finding->evidence, "; pinned memory reaches %s on this machine.",
                  mt_rate_text((double)tally->bytes, site->pinned_ns).text);
        describe_life(&finding->evidence, site, once_ns + setup_ns);
    } else {
        mt_append(&finding->evidence, ", from pageable memory.");
    }
    if (site->blocked_async)
        mt_append(&finding->evidence,
                  " The call is an \"async\" one, but pageable memory made it block.");
    if (site->sent_back >= MT_MIN_REPEATS)
        mt_append(&finding->evidence, " Buffers go back up just after their download; run with "
                                      "--hash to see whether they are unchanged.");
    if (site->life == RENEWED && site->fresh)
        mt_finding_hide(finding, MT_COST_HOST, edit_fresh_pages);
    /* The loader's own thread pins, which is free only while that thread keeps up. */
    mt_finding_offer(finding,
                     (mt_offer){advice_for(site), edit_pinned, edit_refill, .once_ns = once_ns,
                                .is_bound = site->life == FROM_WORKERS, .setup_ns = setup_ns});
    if (finding->fix_count == 0)
        mt_finding_offer(finding, (mt_offer){"keep-on-device", mt_edit_drop, .is_bound = true});
    if (site->stageable)
        mt_staging_offer(finding);
}

/* Staging needs no buffer to be used twice. */
static void report_for_staging(mt_check *check, site_state *site)
{
    mt_tally *tally = &site->tally;
    mt_finding *finding = mt_check_report(check, tally);
    finding->is_only_for_boost = true;
    finding->is_one_time = tally->count == 1;
    finding->evidence = mt_format(
        "%s at %s, from pageable memory, which the driver stages on one thread.",
        mt_tally_phrase(tally).text, mt_rate_text((double)tally->bytes, finding->busy_ns).text);
    mt_staging_offer(finding);
}

/* Why a line is not told to pin although it would gain more than it pays. */
static const char *further_objection(const mt_buffer_plan *plan)
{
    if (!(plan->all_gain_ns > plan->all_cost_ns))
        return "";
    return plan->has_single_use ? ", and one copy is too little to go by"
                                : ", and other copies of that memory would lose the difference";
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    mt_tally *tally = &site->tally;
    const mt_buffer_plan *plan = &site->plan;
    /* Where addresses do not show that a buffer comes again, only a loop suggests it. A model's
     * weights are many copies from one line, too. */
    bool may_repeat =
        site->life != NOT_KNOWN || (tally->count >= MT_MIN_REPEATS &&
                                    !(mt_tally_clues(tally, check->process) & MT_CLUE_WEIGHTS));
    bool is_ours = may_repeat && !has_another_cause(check, site);
    if (is_ours && (!is_kept(site) ||
                    (check->reference ? plan->pinned_uses > 0 : tally->count > plan->buffers))) {
        report(check, site);
        return;
    }
    if (site->stageable && mt_staging_can_gain(check))
        report_for_staging(check, site);
    if (is_ours && plan->all_gain_ns > 0)
        mt_check_dismiss(
            check, tally,
            mt_format("%s from pageable memory at %s: pinning would gain %s but cost %s%s.",
                      mt_tally_phrase(tally).text,
                      mt_rate_text((double)tally->bytes, mt_tally_ns(tally)).text,
                      mt_duration_text(plan->all_gain_ns).text,
                      mt_duration_text(plan->all_cost_ns).text, further_objection(plan)));
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    mt_buffers_release(&state->buffers);
}

const mt_rule mt_rule_pageable = {
    .name = "pageable",
    .observes = MT_CLASS(COPY) | MT_SYNC_CLASSES,
    .copy_traits = MT_COPY_STAGED,
    .is_about_the_link = true,
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .conclude = conclude,
    .judge = judge,
    .release = release,
};
