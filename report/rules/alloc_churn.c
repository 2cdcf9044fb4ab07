/* alloc-churn: device or managed memory that is allocated and freed in a loop: directly, through a
 * pool that gives its memory back to the driver each time, or because the program empties a
 * framework's cache. */
#include "report/rules/block_cache.h"
#include "report/rules/churn.h"

#include <math.h>
#include <string.h>

typedef struct {
    const mt_place *freed_to_pool; /* since the last synchronise */
    uint64_t trims;
} process_state;

typedef struct site_state site_state;
struct site_state {
    mt_churn churn;
    mt_block_cache cache;
    uint64_t pool_misses;
    site_state *emptied_by; /* the line whose emptying of the cache freed its memory */
    uint64_t emptyings;     /* by this line */
    uint64_t launches_at_emptying;
};

static void note_emptying(mt_check *check, site_state *owner, const mt_step *release)
{
    const mt_call *call = &release->event.call;
    const mt_process *process = check->process;
    if (!mt_is_python(release->place) ||
        !(mt_sites_clues(process->sites, process->trace, call->stack, call->api) &
          MT_CLUE_EMPTY_CACHE))
        return;
    site_state *emptier = owner->emptied_by = mt_check_site(check, release->place);
    emptier->emptyings += !emptier->emptyings ||
                          emptier->launches_at_emptying != release->launches ||
                          !mt_sees_launches(release);
    emptier->launches_at_emptying = release->launches;
    emptier->churn.tally.stack.value = call->stack;
    emptier->churn.tally.api = call->api;
}

static void observe(mt_check *check, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    const mt_machine *machine = &check->process->machine;
    process_state *state = check->state;
    state->trims += step->sort == MT_CALL_POOL_TRIM;
    bool went_to_driver = step->measured->timing.own_ns > machine->pool_miss_ns;
    if (step->sort == MT_CALL_ALLOC || step->sort == MT_CALL_FREE) {
        if (call->dst_kind == MT_KIND_PINNED || call->dst_kind == MT_KIND_UNKNOWN)
            return;
        site_state *site = mt_check_site(check, step->owner);
        site->pool_misses += mt_churn_observe(check, &site->churn, step) && went_to_driver;
        mt_block_cache_observe(check, &site->cache, step);
        if (step->sort == MT_CALL_FREE && (call->flags & MT_FLAG_ASYNC))
            state->freed_to_pool = step->owner;
        if (step->sort == MT_CALL_FREE)
            note_emptying(check, site, step);
    } else if (state->freed_to_pool && went_to_driver) {
        /* A pool releases its memory inside the next synchronise, or a trim. */
        site_state *site = mt_check_site(check, state->freed_to_pool);
        site->churn.tally.busy_ns += step->measured->timing.own_ns - machine->sync_ns;
        mt_check_claim(check, step->ordinal);
        state->freed_to_pool = NULL;
    }
}

/* After the cache is emptied, every line allocates again. The cause is the one call. */
static void conclude(mt_check *check)
{
    for (size_t i = 0; i < check->sites.count; i++) {
        site_state *site = (site_state *)check->sites.items[i];
        if (site && site->emptied_by && !site->emptyings &&
            site->emptied_by->emptyings >= MT_MIN_REPEATS) {
            mt_tally_absorb(&site->emptied_by->churn.tally, &site->churn.tally);
            mt_block_cache_absorb(&site->emptied_by->cache, &site->cache);
        }
    }
}

static bool is_allocation_or_free(const mt_step *step)
{
    return step->sort == MT_CALL_ALLOC || step->sort == MT_CALL_FREE;
}

/* Where the host may rely on a free's wait, a synchronise takes its place. */
static void drop(const mt_step *step, mt_timing *timing)
{
    mt_timing_drop(timing);
    timing->waits &= step->measured->guards_host;
}

static bool edit_kept(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    if (is_allocation_or_free(step) && mt_is_marked(finding, step))
        drop(step, timing);
    return true;
}

/* The pool still has to get its first blocks from the driver. */
static bool edit_stream_ordered(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    double pair_ns = mt_check_ns(finding->check, MT_CURVE_MALLOC_POOLED, step->event.call.bytes);
    if (!isnan(pair_ns) && (step->sort == MT_CALL_FREE ||
                            (step->sort == MT_CALL_ALLOC && mt_is_marked(finding, step)))) {
        drop(step, timing);
        timing->own_ns += pair_ns / 2;
    }
    return !isnan(pair_ns);
}

static bool edit_hidden_release(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    if (!is_allocation_or_free(step))
        timing->own_ns = MT_MIN(timing->own_ns, finding->check->process->machine.sync_ns);
    return true;
}

static bool edit_full_pool(const mt_finding *finding, const mt_step *step, mt_timing *timing)
{
    const mt_call *call = &step->event.call;
    if (is_allocation_or_free(step) && (call->flags & MT_FLAG_ASYNC) && mt_is_marked(finding, step))
        timing->own_ns = fmin(timing->own_ns,
                              mt_check_ns(finding->check, MT_CURVE_MALLOC_POOLED, call->bytes) / 2);
    return edit_hidden_release(finding, step, timing);
}

static void offer_cache(mt_finding *finding, const site_state *site)
{
    mt_block_cache_offer(finding, &site->cache, "boost-device-cache", site->churn.peak_live);
}

/* The remedy raises the default pool's threshold, which neither another pool nor a trim heeds. */
static bool only_default_pool_shrinks(const mt_check *check, const mt_tally *tally)
{
    const process_state *state = check->state;
    return state->trims < MT_MIN_REPEATS &&
           !strstr(mt_trace_string(check->process->trace, tally->api), "FromPool");
}

/* Neither a pool nor the boost library's cache hands out pitched memory. */
static bool is_pitched(const mt_check *check, const mt_tally *tally)
{
    const char *api = mt_trace_string(check->process->trace, tally->api);
    return strstr(api, "Pitch") || strstr(api, "Malloc3D");
}

/* cudaMallocAsync gives only plain device memory: not managed, pitched, physical or an array. */
static bool suits_pool(const mt_check *check, const mt_churn *churn)
{
    return churn->kinds == 1U << MT_KIND_DEVICE && !(churn->flags & MT_FLAG_PHYSICAL) &&
           !is_pitched(check, &churn->tally);
}

static void report_emptying(mt_check *check, site_state *site)
{
    mt_tally *tally = &site->churn.tally;
    mt_finding *finding = mt_check_report(check, tally);
    finding->evidence = mt_format(
        "The cache of device memory was emptied %s times, so %s line%s made %s allocations",
        mt_count_text(site->emptyings).text, mt_count_text(tally->joined_lines).text,
        mt_plural(tally->joined_lines), mt_count_text(tally->count).text);
    if (MT_CHECK_HAS(check, ALLOCATIONS))
        mt_append(&finding->evidence, " (%s)", mt_bytes_text(tally->bytes).text);
    mt_append(&finding->evidence, " from the driver.");
    mt_finding_offer(finding, (mt_offer){"keep-cache", .edit = edit_kept});
    offer_cache(finding, site);
}

static void report_pool(mt_check *check, site_state *site)
{
    if (4 * site->pool_misses < site->churn.tally.count - site->churn.peak_live)
        return;
    mt_finding *finding = mt_churn_report(check, &site->churn, "allocations from a trimmed pool");
    mt_finding_hide(finding, MT_COST_ALLOCATION, edit_hidden_release);
    mt_finding_offer(finding, (mt_offer){"keep-pool", .edit = edit_full_pool});
    if (only_default_pool_shrinks(check, &site->churn.tally))
        mt_finding_offer(finding, (mt_offer){"boost-pool-keep", .edit = edit_full_pool});
    check->everywhere = check->everywhere ? check->everywhere : finding;
}

static void judge(mt_check *check, void *site_state_pointer)
{
    site_state *site = site_state_pointer;
    mt_churn *churn = &site->churn;
    if (site->emptyings >= MT_MIN_REPEATS && churn->tally.count) {
        report_emptying(check, site);
    } else if (mt_churns(churn) && (churn->flags & MT_FLAG_ASYNC)) {
        report_pool(check, site);
    } else if (mt_churns(churn)) {
        mt_finding *finding = mt_churn_report(check, churn, "allocations");
        const mt_offer ordered = {"stream-ordered", .edit = edit_stream_ordered};
        mt_framework framework = churn->tally.place->site->framework;
        /* Threads cannot share one buffer, and Thrust's scratch memory is not its user's to keep.
         */
        bool orders_first = 2 * churn->frees_on_others > churn->frees || framework == MT_VIA_THRUST;
        if (orders_first && suits_pool(check, churn))
            mt_finding_offer(finding, ordered);
        /* PyTorch frees only when the card is full, which a setting may not change. Managed pages
         * that are kept stay on the GPU, and the CPU may then have to fault them back. */
        bool is_bound = framework == MT_VIA_TORCH || framework == MT_VIA_THRUST ||
                        (churn->kinds >> MT_KIND_MANAGED & 1);
        mt_finding_offer(finding, (mt_offer){"allocate-once", edit_kept, .is_bound = is_bound});
        if (!orders_first && suits_pool(check, churn))
            mt_finding_offer(finding, ordered);
        /* On a full card the cache has to give its blocks back too. */
        if (framework != MT_VIA_TORCH && !is_pitched(check, &churn->tally))
            offer_cache(finding, site);
    }
}

const mt_rule mt_rule_alloc_churn = {
    .name = "alloc-churn",
    .observes = MT_CLASS(ALLOC) | MT_CLASS(FREE) | MT_CLASS(POOL_TRIM) | MT_SYNC_CLASSES,
    .state_bytes = sizeof(process_state),
    .site_bytes = sizeof(site_state),
    .observe = observe,
    .conclude = conclude,
    .judge = judge,
    .release = mt_churn_release,
};
