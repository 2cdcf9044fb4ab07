/* small-copies: so many copies, each so small, that their fixed cost is all their cost. Copies in a
 * run, with no kernel between them, can become one. Lone ones between kernels can only leave the
 * loop if the program allows, so their saving is a bound. */
#include "report/rules/rule.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* Fewer cannot add up to a millisecond. */
    MIN_COPIES = 32,
    /* Shorter runs are a few parameters for each kernel rather than a loop of copies. */
    MIN_RUN_COPIES = 4,
};

/* A longer wait is the kernel's cost, which the program may need to see finished anyway. */
#define SHORT_WAIT_NS 20000.0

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
    bool has_own_runs;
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
        site->seen++;
        site->runs += !in_run;
        site->repeats += in_run && mt_device_address(call) == last->device;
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
    mt_tally_add(&site->tally, step);
    mt_check_claim(check, step->ordinal);
}

static uint64_t copies_per_run(const site_state *site)
{
    return site->seen / MT_MAX(site->runs, 1);
}

static bool comes_in_runs(const site_state *site)
{
    return copies_per_run(site) >= MIN_RUN_COPIES;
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
        if (leader)
            leader->seen += site->seen;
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

static const char *fix_for(const site_state *site)
{
    static const char *const runs[MT_VIA_COUNT] = {
        [MT_VIA_CUDA] = "Pack the pieces into one buffer, and copy that once.",
        [MT_VIA_THRUST] = "Do not touch a device_vector element by element; copy the whole vector.",
        [MT_VIA_TORCH] = "Join the tensors with torch.stack or torch.cat and move them once; call "
                         ".tolist() once instead of .item() for each element.",
        [MT_VIA_CUPY] = "Join the arrays with stack or concatenate, and move them once.",
        [MT_VIA_JAX] = "Join the arrays with stack or concatenate, and move them once.",
        [MT_VIA_NUMBA] = "Copy the whole array once, instead of indexing a device array."};
    static const char *const reads[MT_VIA_COUNT] = {
        [MT_VIA_CUDA] = "Collect the results on the device, and read them once after the loop.",
        [MT_VIA_TORCH] = ("Do not call .item() in the loop: add up on the device "
                          "(total += loss.detach()), and read the result once after it."),
        [MT_VIA_CUPY] = "Keep the values as CuPy arrays in the loop; float() and get() copy.",
        [MT_VIA_JAX] = "Keep the values as JAX arrays in the loop; float() and print() copy."};
    static const char *const writes[MT_VIA_COUNT] = {
        [MT_VIA_CUDA] = "Pass the values as kernel arguments, or upload them all before the loop.",
        [MT_VIA_TORCH] = "Create the tensors on the device, or move them all before the loop."};
    const mt_site *where = site->tally.place->site;
    if (site->tally.directions == 1U << MT_DIR_D2D && !is_contiguous(site))
        return "Move all the pieces with one kernel.";
    if (stays_in_place(site) && where->framework == MT_VIA_CUDA)
        return "Collect the values in one buffer, and copy that once. To wait for the GPU, use an "
               "event instead of reading a flag again and again.";
    if (is_contiguous(site) && where->framework == MT_VIA_CUDA)
        return "Copy the whole range in one call.";
    return mt_wording(where, comes_in_runs(site)                         ? runs
                             : site->tally.directions & 1U << MT_DIR_D2H ? reads
                                                                         : writes);
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    mt_tally *tally = &site->tally;
    /* A lone copy on the device costs no more than the kernel that would replace it. */
    if (tally->count < MIN_COPIES ||
        (tally->directions == 1U << MT_DIR_D2D && !comes_in_runs(site)))
        return;
    mt_finding *finding = mt_check_report(check, tally);
    finding->is_bound = !comes_in_runs(site) || stays_in_place(site);
    finding->evidence =
        mt_format("%s at %s each, nearly all of it fixed cost. %s", mt_tally_phrase(tally).text,
                  mt_duration_text(finding->cost_ns / (double)tally->count).text,
                  is_contiguous(site)    ? "They are contiguous on both sides."
                  : stays_in_place(site) ? "They repeat one device address, with no kernel between."
                  : comes_in_runs(site)  ? "No kernel runs between them."
                  : site->seen           ? "Kernels run between them."
                                         : "No sample shows what runs between them.");
    finding->fix = fix_for(site);
    if (finding->is_bound)
        finding->caution = "This works only where the loop does not decide by these values.";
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

static bool propose(mt_check *check, const mt_finding *finding, const mt_step *step,
                    mt_timing *timing)
{
    const mt_call *call = &step->event.call;
    site_state *site = finding->site_state;
    merged_copy *whole = &site->merged;
    if (whole->direction != call->direction || whole->host_kind != mt_host_kind(call))
        *whole = merge(check->reference, site, call);
    if (isnan(whole->time.blocking_ns + whole->time.async_ns + whole->pack_ns))
        return false;

    /* Each piece carries its share of the one copy. */
    double share = (double)call->bytes / whole->bytes;
    bool stays_async = call->direction == MT_DIR_D2D ||
                       ((call->flags & MT_FLAG_ASYNC) && mt_host_kind(call) == MT_KIND_PINNED);
    mt_timing_drop(timing);
    timing->waits = timing->waits && step->measured->wait_ns > SHORT_WAIT_NS;
    timing->has_op = stays_async && step->timed;
    timing->gpu_ns = share * whole->time.async_ns;
    timing->own_ns = share * (whole->pack_ns + (timing->has_op ? 0 : whole->time.blocking_ns));
    return true;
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
    .propose = propose,
    .release = release,
};
