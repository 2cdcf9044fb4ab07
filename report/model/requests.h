/* Collects sets of changes to be estimated, so that one reading of the trace serves many, and none
 * is estimated twice. It owns the estimates. One thread at a time. */
#ifndef MEMTRACE_REPORT_MODEL_REQUESTS_H
#define MEMTRACE_REPORT_MODEL_REQUESTS_H

#include "report/model/estimate.h"

/* Zeroed at first, but for the first three. */
typedef struct {
    mt_process *process;
    mt_subject_source source;
    mt_error *error;

    mt_costs costs; /* filled by the first mt_requests_settle */
    bool has_costs;
    bool has_failed;
    mt_estimate draft;
    mt_map estimates;
    MT_ARRAY(mt_estimate *) pending;
} mt_requests;

/* Adds a change to the set that is being drafted, unless it is there already. */
void mt_requests_add(mt_requests *requests, mt_change *change);

/* Ends that set. Its estimate is valid after the next mt_requests_settle, or at once if the set is
 * empty or has been settled before. */
const mt_estimate *mt_requests_submit(mt_requests *requests);

/* Reads the trace, unless nothing is pending. After a failure, estimates say 0. */
void mt_requests_settle(mt_requests *requests);

void mt_requests_release(mt_requests *requests);

#endif
