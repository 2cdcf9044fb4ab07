/* Keeps, for each place and kind of cost, what the variants take off its calls. That serves to
 * share a cost out among the places, and to extend the replay to stretches that it cannot cover:
 * those between light mode's windows, and those whose detail the size limit removed.
 *
 * The replayed stretches show a place's exposure: how much of the time taken off its calls comes
 * off the run. Elsewhere, every variant gains what it takes off at that same exposure. So a variant
 * that takes off more gains more there too. One thread at a time. */
#ifndef MEMTRACE_REPORT_MODEL_ACCOUNTS_H
#define MEMTRACE_REPORT_MODEL_ACCOUNTS_H

#include "report/model/estimate.h"

typedef struct mt_accounts mt_accounts;

/* `free_variant` is the one in which all memory work is free. */
mt_accounts *mt_accounts_new(const mt_process *process, size_t variant_count, size_t free_variant);
void mt_accounts_free(mt_accounts *accounts);

/* Making one kind of work free has changed a replayed call's timing. */
void mt_accounts_enter_cost(mt_accounts *accounts, const mt_place *place, mt_cost_kind kind,
                            const mt_step *call, const mt_timing *from, const mt_timing *to);

/* A call's timings, as in mt_replay_call. `kind` is that of the whole call, or MT_COST_COUNT. */
void mt_accounts_enter_variants(mt_accounts *accounts, const mt_step *call, bool is_replayed,
                                mt_cost_kind kind, const mt_subject_list *subjects,
                                const mt_timing *timings, const uint32_t *choices);

/* Calls of a place that the trace has, or that the size limit removed; see mt_weight_of. */
void mt_accounts_weigh(mt_accounts *accounts, const mt_place *place, double weight, bool is_kept);

/* Shares the replayed stretches' cost of each kind out among the places. Then adds to `gains_ns`,
 * by variant, what the other stretches gain, which together last `skipped_ns`. */
void mt_accounts_settle(mt_accounts *accounts, const double cost_ns[MT_COST_COUNT],
                        double skipped_ns, double *gains_ns);

/* Once settled: shares out the whole run's costs->cost_ns, into costs->places. */
void mt_accounts_list_places(const mt_accounts *accounts, mt_costs *costs);

#endif
