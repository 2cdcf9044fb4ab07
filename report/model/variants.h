/* Gives a call its timing in each variant of the run. Variant 0 is the untraced run. The next ones
 * make the kinds of memory work free, each on top of the one before, and the rest are the sets of
 * changes that are being estimated. One thread at a time. */
#ifndef MEMTRACE_REPORT_MODEL_VARIANTS_H
#define MEMTRACE_REPORT_MODEL_VARIANTS_H

#include "report/analysis/order.h"
#include "report/model/accounts.h"

typedef struct {
    const mt_process *process;
    const mt_subject_source *source;
    mt_accounts *accounts;
    mt_cost_kind kinds[MT_COST_COUNT]; /* those that the process can have; of variants 1 and up */
    size_t kind_count;
    size_t count;
    uint64_t launches_left;
    bool has_drained; /* a call has waited since the last launch */

    /* Of the current call. Variants that treat it alike share a timing. */
    mt_subject_list subjects;
    MT_ARRAY(mt_timing) timings;
    uint32_t choices[MT_MAX_VARIANTS];
} mt_variants;

/* Sets all but `count` and `accounts`, which are the caller's to set before the first call. */
void mt_variants_begin(mt_variants *variants, const mt_process *process,
                       const mt_subject_source *source);
void mt_variants_end(mt_variants *variants);

/* Fills `timings` and `choices`, and enters what each variant takes off in the accounts. */
void mt_variants_of_call(mt_variants *variants, const mt_step *call, bool is_replayed);

#endif
