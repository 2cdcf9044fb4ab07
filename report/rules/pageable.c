/* pageable: copies that the driver has to stage through a pinned buffer of its own. */
#include "report/rules/buffers.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* Without a reference, only what is certain to matter is reported. */
    MIN_BYTES_UNCALIBRATED = 1 << 20,
    /* A framework keeps pinned blocks in a pool, so a stream of batches needs only this many. */
    POOL_BLOCKS = 4,
};

/* The driver's one-time work in the first copy of a kind has been seen to take up to this long. */
#define MAX_SETUP_NS 1e6
/* A line that bears less of the price of its buffers says that it shares them. */
#define MIN_OWN_SHARE 0.75

typedef struct {
    mt_tally tally;
    uint64_t first_ordinal;
    mt_buffer_plan plan;
    double pinned_ns;
    uint64_t blocked_async;
    uint64_t launches_at_last;
    uint64_t between_kernels;
    uint64_t largest_bytes;
} site_state;

typedef struct {
    mt_buffers buffers;
    site_state *just_blocked; /* in an async copy that was the last copy or synchronise */
} process_state;

static mt_copy_time pinned_time(const mt_reference *reference, const mt_call *call)
{
    mt_copy_time time = mt_copy_time_of(reference, call->direction, MT_KIND_PINNED, call->bytes);
    if (call->row_bytes) {
        double rows_ns = mt_rows_ns(reference, call, MT_KIND_PINNED);
        time.blocking_ns = fmax(time.blocking_ns, rows_ns);
        time.async_ns = fmax(time.async_ns, rows_ns);
    }
    return time;
}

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
    return is_cold ? excess_ns : MT_MIN(excess_ns, MAX_SETUP_NS);
}

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    process_state *state = check->state;
    /* A framework makes its blocking copies from an async one and a synchronise. */
    if (call->call_class == MT_CALL_SYNC_STREAM && state->just_blocked &&
        state->just_blocked->tally.place == step->place &&
        state->just_blocked->launches_at_last == step->launches)
        state->just_blocked->blocked_async--;
    state->just_blocked = NULL;
    if (!mt_is_plain_copy(call) || mt_host_kind(call) != MT_KIND_PAGEABLE ||
        call->bytes < (check->reference ? MT_MIN_STAGED_BYTES : MIN_BYTES_UNCALIBRATED))
        return;
    bool async = call->flags & MT_FLAG_ASYNC;
    mt_copy_time pinned = pinned_time(check->reference, call);
    double pinned_ns = async ? pinned.async_ns : pinned.blocking_ns;
    bool is_first = !*MT_AT(&check->sites, step->place->index);
    double gain_ns = mt_timing_busy_ns(&step->measured->timing) -
                     one_time_ns(check, step, &step->measured->timing, is_first) - pinned_ns;
    /* An async copy that blocks also costs whatever the thread could have done meanwhile. */
    if (async && step->measured->timing.blocks)
        gain_ns += MT_MIN(pinned_ns + step->measured->wait_ns,
                          MT_MAX(step->measured->timing.before_ns, 0));
    if (gain_ns <= 0)
        return;

    site_state *site = mt_check_site(check, step->place);
    site->first_ordinal = is_first ? step->ordinal : site->first_ordinal;
    mt_tally_add(&site->tally, step);
    mt_check_claim(check, step->ordinal);
    mt_copy_time usual =
        mt_copy_time_of(check->reference, call->direction, MT_KIND_PAGEABLE, call->bytes);
    mt_buffers_add(&state->buffers, &site->plan, call, gain_ns, usual.blocking_ns - pinned_ns);
    site->pinned_ns += pinned_ns;
    if (async && (step->measured->timing.blocks || !step->timed)) {
        site->blocked_async++;
        state->just_blocked = site;
    }
    site->between_kernels += step->launches != site->launches_at_last || !mt_sees_launches(step);
    site->launches_at_last = step->launches;
    site->largest_bytes = MT_MAX(site->largest_bytes, call->bytes);
}

static void conclude(mt_check *check)
{
    process_state *state = check->state;
    mt_buffers_plan(&state->buffers, check->reference);
}

/* A training loop's batches come in ever new buffers, which the framework would recycle. */
static bool would_use_a_pool(const site_state *site)
{
    mt_framework framework = site->tally.place->site->framework;
    return (framework == MT_VIA_TORCH || framework == MT_VIA_CUPY) &&
           site->tally.count > POOL_BLOCKS && site->plan.buffers > POOL_BLOCKS &&
           2 * site->between_kernels >= site->tally.count;
}

static void word_fix(mt_finding *finding, const site_state *site)
{
    static const char *const uploads[MT_VIA_COUNT] = {
        [MT_VIA_CUDA] = "Pin the buffer once with cudaHostRegister, or allocate it once with "
                        "cudaMallocHost, and reuse it.",
        [MT_VIA_THRUST] = "Give the host vector a pinned allocator, or pin its data() once with "
                          "cudaHostRegister.",
        [MT_VIA_TORCH] = "Give the DataLoader pin_memory=True, or call .pin_memory() once on a "
                         "tensor that you reuse; then move it with non_blocking=True.",
        [MT_VIA_CUPY] = "Fill an array from cupyx.empty_pinned, and upload it with ndarray.set.",
        [MT_VIA_JAX] =
            "Keep the data on the device, or place it once in memory_kind=\"pinned_host\" "
            "and device_put it from there.",
        [MT_VIA_NUMBA] = "Make the array once with cuda.pinned_array, or wrap the loop in "
                         "`with cuda.pinned(array)`."};
    static const char *const downloads[MT_VIA_COUNT] = {
        [MT_VIA_TORCH] = "Make one torch.empty(..., pin_memory=True) and copy_ into it, instead of "
                         "calling .cpu().",
        [MT_VIA_CUPY] = "Make one array with cupyx.empty_pinned, and pass it to get(out=...)."};
    const char *download_fix = downloads[finding->site->framework];
    finding->fix = site->tally.directions == 1U << MT_DIR_D2H && download_fix
                       ? download_fix
                       : mt_wording(finding->site, uploads);
    if (site->blocked_async)
        finding->caution = "A copy that is really asynchronous needs a synchronise before the host "
                           "touches its buffer again.";
}

static char *reuse_text(const site_state *site, bool pooled, double pin_ns)
{
    if (pooled)
        return mt_format("A pool of %d pinned blocks would cost %s once.", POOL_BLOCKS,
                         mt_duration_text(pin_ns).text);
    const mt_buffer_plan *plan = &site->plan;
    if (pin_ns < MIN_OWN_SHARE * plan->pinned_whole_cost_ns)
        return mt_format(
            "Other lines copy the same memory; this one's share of pinning it is %s, once.",
            mt_duration_text(pin_ns).text);
    if (plan->pinned_buffers == 1)
        return mt_format("One buffer, used %s time%s: pinning it costs %s once.",
                         mt_count_text(plan->pinned_uses).text, mt_plural(plan->pinned_uses),
                         mt_duration_text(pin_ns).text);
    return mt_format("%s buffers, used %s times in all: pinning them costs %s once.",
                     mt_count_text(plan->pinned_buffers).text,
                     mt_count_text(plan->pinned_uses).text, mt_duration_text(pin_ns).text);
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    mt_tally *tally = &site->tally;
    mt_figure rate = mt_rate_text((double)tally->bytes, mt_tally_ns(tally));
    bool pooled = would_use_a_pool(site);
    if (!check->reference) {
        if (pooled || tally->count > site->plan.buffers) {
            mt_finding *finding = mt_check_report(check, tally);
            finding->evidence = mt_format("%s at %s, from pageable memory.",
                                          mt_tally_phrase(tally).text, rate.text);
            word_fix(finding, site);
        }
        return;
    }
    if (!pooled && site->plan.pinned_buffers == 0) {
        mt_check_dismiss(
            check, tally,
            mt_format("%s from pageable memory at %s: pinning would gain %s but cost %s%s.",
                      mt_tally_phrase(tally).text, rate.text,
                      mt_duration_text(site->plan.all_gain_ns).text,
                      mt_duration_text(site->plan.all_cost_ns).text,
                      site->plan.all_gain_ns > site->plan.all_cost_ns
                          ? ", and one copy is too little to go by"
                          : ""));
        return;
    }

    mt_finding *finding = mt_check_report(check, tally);
    site->plan.pins_all = pooled;
    finding->fix_cost_ns =
        pooled ? POOL_BLOCKS *
                     mt_reference_ns(check->reference, MT_CURVE_MALLOC_HOST, site->largest_bytes)
               : site->plan.pinned_cost_ns;
    char *reuse = reuse_text(site, pooled, finding->fix_cost_ns);
    finding->evidence = mt_format(
        "%s at %s; pinned memory reaches %s on this machine. %s%s", mt_tally_phrase(tally).text,
        rate.text, mt_rate_text((double)tally->bytes, site->pinned_ns).text, reuse,
        site->blocked_async ? " The call is an \"async\" one, but pageable memory made it block."
                            : "");
    free(reuse);
    word_fix(finding, site);
}

static bool propose(mt_check *check, const mt_finding *finding, const mt_step *step,
                    mt_timing *timing)
{
    const mt_call *call = &step->event.call;
    const process_state *state = check->state;
    const site_state *site = finding->site_state;
    mt_copy_time pinned = pinned_time(check->reference, call);
    bool async = call->flags & MT_FLAG_ASYNC;
    if (isnan(pinned.blocking_ns + pinned.async_ns + pinned.issue_ns))
        return false;
    /* An earlier fix may have left less than a pinned copy would take. */
    if (mt_buffers_pinned(&state->buffers, &site->plan, call) &&
        mt_timing_busy_ns(timing) > pinned.async_ns) {
        mt_timing_add_host(timing,
                           one_time_ns(check, step, timing, step->ordinal == site->first_ordinal));
        mt_timing_set_copy(timing, pinned, !async);
    }
    return true;
}

static void release(mt_check *check)
{
    process_state *state = check->state;
    mt_buffers_release(&state->buffers);
}

const mt_rule mt_rule_pageable = {
    .name = "pageable",
    .observes = MT_CLASS(COPY) | MT_CLASS(SYNC_STREAM),
    .is_about_the_link = true,
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .conclude = conclude,
    .judge = judge,
    .propose = propose,
    .release = release,
};
