#include "report/model/requests.h"

#include <stdlib.h>

void mt_requests_add(mt_requests *requests, mt_change *change)
{
    *MT_PUSH(&requests->draft.changes) = change;
}

static int by_address(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t) * (mt_change *const *)left;
    uintptr_t b = (uintptr_t) * (mt_change *const *)right;
    return (a > b) - (a < b);
}

static void drop_repeats(mt_estimate *draft)
{
    mt_change **changes = draft->changes.items;
    if (draft->changes.count < 2)
        return;
    qsort(changes, draft->changes.count, sizeof(mt_change *), by_address);
    size_t count = 1;
    for (size_t i = 1; i < draft->changes.count; i++) {
        if (changes[i] != changes[count - 1])
            changes[count++] = changes[i];
    }
    draft->changes.count = count;
}

const mt_estimate *mt_requests_submit(mt_requests *requests)
{
    drop_repeats(&requests->draft);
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
