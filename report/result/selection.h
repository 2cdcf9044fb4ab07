/* Decides which of a process's findings the report gives, and which of them stand as one. Every
 * figure comes from the model: it asks what each fix gains alone, and what several gain together.
 * One thread at a time. */
#ifndef MEMTRACE_REPORT_RESULT_SELECTION_H
#define MEMTRACE_REPORT_RESULT_SELECTION_H

#include "report/result/group.h"

/* The caller sets the first three, and zeroes the rest. The checks must be concluded. */
typedef struct {
    const mt_check *checks;
    size_t check_count;
    double active_ns; /* how long the process used CUDA, which decides what is worth showing */

    MT_ARRAY(mt_group) groups;
    mt_requests requests; /* has the costs */
    double saving_ns;     /* of the firm fixes together */
    double with_bounds_ns;
    MT_ARRAY(mt_priced_fix) remedies;     /* each boost fix, for all of the process */
    mt_group only_boost;                  /* the lines with no other fix, until they are shown */
    MT_ARRAY(const mt_check *) reporting; /* the checks that have findings */
} mt_selection;

bool mt_select(mt_selection *selection, mt_process *process, mt_error *error);
void mt_selection_release(mt_selection *selection);

#endif
