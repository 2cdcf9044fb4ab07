#include "report/model/accounts.h"

#include "report/analysis/graphs.h"
#include "report/analysis/order.h"
#include "report/analysis/paging.h"

#include <stdlib.h>

typedef struct {
    /* What making it free takes off the replayed calls; and the part of that which a thread spent
     * while no kernel ran, and which is therefore the first to come off the run. */
    double removed_ns;
    double bare_ns;
    double scale; /* the whole run over what was seen, if its records were sampled; else 0 */
    double *by_variant_ns; /* taken off the replayed calls; then the same for the others */

    double replayed_cost_ns;
    double skipped_cost_ns;
} account;

typedef struct {
    const mt_place *place;
    double kept_weight;
    double removed_weight;
    account kinds[MT_COST_COUNT];
} place_accounts;

struct mt_accounts {
    const mt_process *process;
    size_t variant_count;
    size_t free_variant;
    MT_ARRAY(place_accounts) places;
    double loading_ns[MT_MAX_VARIANTS]; /* taken off calls that were not replayed */
};

mt_accounts *mt_accounts_new(const mt_process *process, size_t variant_count, size_t free_variant)
{
    mt_accounts *accounts = mt_allocate(sizeof *accounts);
    accounts->process = process;
    accounts->variant_count = variant_count;
    accounts->free_variant = free_variant;
    return accounts;
}

void mt_accounts_free(mt_accounts *accounts)
{
    for (size_t i = 0; i < accounts->places.count; i++) {
        for (int kind = 0; kind < MT_COST_COUNT; kind++)
            free(accounts->places.items[i].kinds[kind].by_variant_ns);
    }
    free(accounts->places.items);
    free(accounts);
}

static place_accounts *accounts_of(mt_accounts *accounts, const mt_place *place)
{
    place_accounts *found = MT_AT(&accounts->places, place->index);
    found->place = place;
    return found;
}

static double host_ns_of(const mt_timing *timing)
{
    return timing->blocks ? timing->latency_ns + timing->gpu_ns + timing->return_ns
                          : timing->own_ns;
}

/* What ending a call's wait takes off. Even a call that found the GPU idle keeps the thread from
 * running ahead, so it has some weight. */
static double wait_ns_of(const mt_accounts *accounts, const mt_step *call)
{
    return call->measured->drain_ns + accounts->process->machine.latency_ns;
}

void mt_accounts_enter_cost(mt_accounts *accounts, const mt_place *place, mt_cost_kind kind,
                            const mt_step *call, const mt_timing *from, const mt_timing *to)
{
    account *entry = &accounts_of(accounts, place)->kinds[kind];
    double pause_ns = from->before_ns - to->before_ns;
    double busy_ns = mt_timing_busy_ns(from) - mt_timing_busy_ns(to);
    entry->removed_ns += pause_ns + MT_MAX(busy_ns, 0);
    if (kind == MT_COST_WAIT)
        entry->removed_ns += wait_ns_of(accounts, call);
    else if (!call->measured->beside_kernel)
        entry->bare_ns += pause_ns + MT_MAX(MT_MIN(host_ns_of(from) - host_ns_of(to), busy_ns), 0);
}

/* Which account a part of a call's time belongs to. */
typedef struct {
    const mt_place *place;
    mt_cost_kind kind;
    double scale;
} heading;

static double *column_of(mt_accounts *accounts, heading where, bool is_replayed)
{
    account *entry = &accounts_of(accounts, where.place)->kinds[where.kind];
    if (!entry->by_variant_ns)
        entry->by_variant_ns = mt_allocate(2 * accounts->variant_count * sizeof(double));
    entry->scale = MT_MAX(entry->scale, where.scale);
    return entry->by_variant_ns + (is_replayed ? 0 : accounts->variant_count);
}

/* Work that is hidden in the pause before a call, or in a call that is no memory call itself,
 * belongs to whoever found it. */
static void find_headings(const mt_accounts *accounts, const mt_step *call,
                          const mt_subject_list *subjects, heading *pause, heading *busy)
{
    bool is_memory_call = busy->kind != MT_COST_COUNT;
    if (call->sort == MT_CALL_GRAPH_LAUNCH)
        *busy = (heading){mt_graph_copying_of(accounts->process, call).place, MT_COST_COPY, 0};
    for (size_t i = 0; i < subjects->count; i++) {
        const mt_subject *subject = subjects->items[i];
        if (subject->hidden.edit && subject->hidden_kind != MT_COST_COUNT &&
            (subject->hidden_kind == MT_COST_HOST || !is_memory_call))
            *(subject->hidden_kind == MT_COST_HOST ? pause : busy) =
                (heading){subject->place, subject->hidden_kind, subject->scale};
    }
    size_t count = 0;
    const mt_stall *stalls = mt_paging_stalls(accounts->process->paging, call, &count);
    for (size_t i = 0; i < count; i++) {
        const mt_managed *owner = stalls[i].owner;
        if (!stalls[i].on_gpu || !is_memory_call)
            *(stalls[i].on_gpu ? busy : pause) =
                (heading){owner->place, MT_COST_PAGING, owner->replay_scale};
    }
    if (busy->kind == MT_COST_COUNT)
        busy->kind = MT_COST_WAIT;
}

void mt_accounts_enter_variants(mt_accounts *accounts, const mt_step *call, bool is_replayed,
                                mt_cost_kind kind, const mt_subject_list *subjects,
                                const mt_timing *timings, const uint32_t *choices)
{
    heading pause = {call->owner, MT_COST_HOST, 0};
    heading busy = {call->owner, kind, 0};
    find_headings(accounts, call, subjects, &pause, &busy);
    double *pause_ns = column_of(accounts, pause, is_replayed);
    double *busy_ns = column_of(accounts, busy, is_replayed);
    double *wait_ns = column_of(accounts, (heading){call->owner, MT_COST_WAIT, 0}, is_replayed);
    const mt_timing *base = timings;
    double base_busy_ns = mt_timing_busy_ns(base);
    for (size_t i = 1; i < accounts->variant_count; i++) {
        const mt_timing *timing = &timings[choices[i]];
        if (timing == base)
            continue;
        pause_ns[i] += base->before_ns - timing->before_ns;
        busy_ns[i] += base_busy_ns - mt_timing_busy_ns(timing);
        wait_ns[i] += base->waits && !timing->waits ? wait_ns_of(accounts, call) : 0;
        accounts->loading_ns[i] += is_replayed ? 0 : base->load_ns - timing->load_ns;
    }
}

void mt_accounts_weigh(mt_accounts *accounts, const mt_place *place, double weight, bool is_kept)
{
    place_accounts *found = accounts_of(accounts, place);
    *(is_kept ? &found->kept_weight : &found->removed_weight) += weight;
}

/* A gain goes first to time in which a thread did the work with no kernel running, and what is left
 * of it to the rest. */
static void share_out(mt_accounts *accounts, mt_cost_kind kind, double cost_ns)
{
    double all_ns = 0;
    double bare_ns = 0;
    for (size_t i = 0; i < accounts->places.count; i++) {
        all_ns += accounts->places.items[i].kinds[kind].removed_ns;
        bare_ns += accounts->places.items[i].kinds[kind].bare_ns;
    }
    bool exceeds_all = cost_ns >= all_ns;
    for (size_t i = 0; all_ns > 0 && i < accounts->places.count; i++) {
        account *entry = &accounts->places.items[i].kinds[kind];
        entry->replayed_cost_ns = exceeds_all ? cost_ns * entry->removed_ns / all_ns
                                  : cost_ns < bare_ns
                                      ? cost_ns * entry->bare_ns / bare_ns
                                      : entry->bare_ns + (cost_ns - bare_ns) *
                                                             (entry->removed_ns - entry->bare_ns) /
                                                             (all_ns - bare_ns);
    }
}

/* A place that no window saw is taken to be fully exposed, but for its waits. A graph's launch has
 * one account for both of its kinds of cost. */
static double exposure_of(const place_accounts *place, mt_cost_kind kind)
{
    double removed_ns = place->kinds[kind].removed_ns;
    double cost_ns = place->kinds[kind].replayed_cost_ns;
    if (kind == MT_COST_COPY) {
        removed_ns += place->kinds[MT_COST_GRAPH].removed_ns;
        cost_ns += place->kinds[MT_COST_GRAPH].replayed_cost_ns;
    }
    return removed_ns > 0 ? cost_ns / removed_ns : kind != MT_COST_WAIT;
}

static double removed_share_of(const place_accounts *place)
{
    return place->kept_weight > 0 ? place->removed_weight / place->kept_weight : 0;
}

static void extend_account(const mt_accounts *accounts, place_accounts *place, mt_cost_kind kind,
                           double *gains_ns)
{
    account *entry = &place->kinds[kind];
    const double *replayed_ns = entry->by_variant_ns;
    const double *other_ns = replayed_ns + accounts->variant_count;
    double unrecorded = entry->scale > 0 ? MT_MAX(entry->scale - 1, 0) : removed_share_of(place);
    double exposure = exposure_of(place, kind);
    for (size_t i = 1; i < accounts->variant_count; i++) {
        double gain_ns = exposure * (other_ns[i] + unrecorded * (replayed_ns[i] + other_ns[i]));
        gains_ns[i] += gain_ns;
        if (i == accounts->free_variant)
            entry->skipped_cost_ns = gain_ns;
    }
}

void mt_accounts_settle(mt_accounts *accounts, const double cost_ns[MT_COST_COUNT],
                        double skipped_ns, double *gains_ns)
{
    for (mt_cost_kind kind = 0; kind < MT_COST_COUNT; kind++)
        share_out(accounts, kind, cost_ns[kind]);
    double extended_ns[MT_MAX_VARIANTS] = {0};
    for (size_t i = 0; i < accounts->places.count; i++) {
        for (mt_cost_kind kind = 0; kind < MT_COST_COUNT; kind++) {
            if (accounts->places.items[i].kinds[kind].by_variant_ns)
                extend_account(accounts, &accounts->places.items[i], kind, extended_ns);
        }
    }
    /* Calls that take longer in sum than their stretches last ran side by side, more so than in the
     * windows. Every exposure is then lower by that factor. */
    double parallelism = MT_MAX(extended_ns[accounts->free_variant] / MT_MAX(skipped_ns, 1), 1);
    for (size_t i = 1; i < accounts->variant_count; i++)
        gains_ns[i] += extended_ns[i] / parallelism + accounts->loading_ns[i];
    for (size_t i = 0; i < accounts->places.count; i++) {
        for (int kind = 0; kind < MT_COST_COUNT; kind++)
            accounts->places.items[i].kinds[kind].skipped_cost_ns /= parallelism;
    }
}

void mt_accounts_list_places(const mt_accounts *accounts, mt_costs *costs)
{
    for (int kind = 0; kind < MT_COST_COUNT; kind++) {
        double sum_ns = 0;
        for (size_t i = 0; i < accounts->places.count; i++) {
            const account *entry = &accounts->places.items[i].kinds[kind];
            sum_ns += entry->replayed_cost_ns + entry->skipped_cost_ns;
        }
        for (size_t i = 0; i < accounts->places.count; i++) {
            const account *entry = &accounts->places.items[i].kinds[kind];
            double own_ns = entry->replayed_cost_ns + entry->skipped_cost_ns;
            if (entry->removed_ns <= 0 && own_ns <= 0)
                continue;
            mt_place_cost *listed = MT_AT(&costs->places, i);
            listed->place = accounts->places.items[i].place;
            listed->removed_share = removed_share_of(&accounts->places.items[i]);
            listed->cost_ns[kind] = sum_ns > 0 ? costs->cost_ns[kind] * own_ns / sum_ns : 0;
        }
    }
}
