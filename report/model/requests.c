#include "report/model/requests.h"

#include <stdlib.h>

void mt_requests_add(mt_requests *requests, mt_change *change)
{
    *MT_PUSH(&requests->draft.changes) = change;
}

const mt_estimate *mt_requests_submit(mt_requests *requests)
{
    /* A sum, since the order of the changes is of no account. */
    uint64_t key = 0;
    for (size_t i = 0; i < requests->draft.changes.count; i++)
        key += mt_key((uintptr_t)requests->draft.changes.items[i], 0);
    mt_estimate *estimate = mt_map_obtain(&requests->estimates, key, sizeof *estimate);
    if (estimate->changes.count == 0 && requests->draft.changes.count > 0) {
        *estimate = requests->draft;
        *MT_PUSH(&requests->pending) = estimate;
        requests->draft = (mt_estimate){0};
    }
    requests->draft.changes.count = 0;
    return estimate;
}

void mt_requests_settle(mt_requests *requests)
{
    if (!requests->has_failed)
        requests->has_failed = !mt_model_estimate(
            requests->process, &requests->source, requests->pending.items, requests->pending.count,
            requests->has_costs ? NULL : &requests->costs, requests->error);
    requests->has_costs = true;
    requests->pending.count = 0;
}

static void free_estimate(void *estimate)
{
    free(((mt_estimate *)estimate)->changes.items);
    free(estimate);
}

void mt_requests_release(mt_requests *requests)
{
    mt_map_clear(&requests->estimates, free_estimate);
    free(requests->draft.changes.items);
    free(requests->pending.items);
    free(requests->costs.places.items);
    free(requests->costs.one_time.items);
}
