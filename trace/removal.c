#include "trace/removal.h"

#include "trace/format.h"

#include <stdlib.h>

/* No GPU lags this many calls behind the host. */
#define SEAM_LENGTH_IDS (UINT32_C(1) << 30)

static bool add_note(mt_note_list *list, const uint64_t *numbers)
{
    if (list->count == list->capacity) {
        size_t capacity = list->capacity * 2 + 64;
        mt_note *items = realloc(list->items, capacity * sizeof *items);
        if (!items)
            return false;
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = (mt_note){numbers[0], {numbers[1], numbers[2]}};
    return true;
}

static bool keep_note(mt_removal *removal, uint64_t type, const uint64_t *numbers)
{
    switch (type) {
    case MT_NOTE_SPAN:
        if (numbers[0] > numbers[1] || numbers[1] > MT_MAX_NS)
            return false;
        removal->from_ns = numbers[0];
        removal->to_ns = numbers[1];
        removal->last_correlation = numbers[2];
        return true;
    case MT_NOTE_FOLDED:
        return add_note(&removal->folded, numbers);
    case MT_NOTE_LAUNCH:
        return add_note(&removal->launches, numbers);
    default:
        return true;
    }
}

bool mt_removal_load(mt_removal *removal, mt_bytes in)
{
    uint64_t numbers[MT_MAX_NUMBERS];
    while (in.at < in.end) {
        mt_definition note;
        numbers[0] = numbers[1] = numbers[2] = 0;
        mt_decode_result result = mt_decode_definition(&in, numbers, &note);
        if (result == MT_MALFORMED ||
            (result == MT_DECODED && !keep_note(removal, note.type, numbers)))
            return false;
    }
    return true;
}

static int compare_notes(const void *left, const void *right)
{
    uint64_t a = ((const mt_note *)left)->key;
    uint64_t b = ((const mt_note *)right)->key;
    return (a > b) - (a < b);
}

static void sort_notes(mt_note_list *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_notes);
}

static const mt_note *find_note(const mt_note_list *list, uint64_t key)
{
    mt_note wanted = {.key = key};
    return list->count ? bsearch(&wanted, list->items, list->count, sizeof wanted, compare_notes)
                       : NULL;
}

void mt_removal_sort(mt_removal *removal)
{
    sort_notes(&removal->folded);
    sort_notes(&removal->launches);
}

void mt_removal_free(mt_removal *removal)
{
    free(removal->folded.items);
    free(removal->launches.items);
    *removal = (mt_removal){0};
}

uint64_t mt_removal_folded_bytes(const mt_removal *removal, uint64_t sequence)
{
    const mt_note *note = find_note(&removal->folded, sequence);
    return note ? note->values[0] : 0;
}

mt_total mt_total_of_graph_copy(const mt_op *op, const mt_note *launch)
{
    return (mt_total){.start_ns = op->start_ns,
                      .stack = launch ? launch->values[0] : 0,
                      .api = launch ? launch->values[1] : 0,
                      .call_class = MT_CALL_COPY,
                      .direction = op->direction,
                      .src_kind = op->src_kind,
                      .dst_kind = op->dst_kind,
                      .device = op->device,
                      .count = op->copies ? op->copies : 1,
                      .bytes = op->bytes};
}

static bool is_from_before(const mt_seam *seam, const mt_removal *removal, uint64_t correlation)
{
    return !seam->passed && correlation && removal->last_correlation &&
           !mt_correlation_follows(correlation, removal->last_correlation);
}

static void note_call(mt_seam *seam, const mt_removal *removal, uint64_t correlation)
{
    if (is_from_before(seam, removal, correlation))
        seam->kept[seam->kept_count++ % MT_SEAM_CALLS] = (uint32_t)correlation;
    else if (correlation && (uint32_t)(correlation - removal->last_correlation) > SEAM_LENGTH_IDS)
        seam->passed = true;
}

static bool was_kept(const mt_seam *seam, uint64_t correlation)
{
    for (size_t i = 0; i < seam->kept_count && i < MT_SEAM_CALLS; i++) {
        if (seam->kept[i] == correlation)
            return true;
    }
    return false;
}

const mt_event *mt_seam_filter(mt_seam *seam, const mt_removal *removal, const mt_event *event)
{
    if (event->start_ns < removal->from_ns)
        return event;
    if (event->type == MT_EVENT_CALL)
        note_call(seam, removal, event->call.correlation);
    bool inside = event->start_ns < removal->to_ns;
    if (event->type != MT_EVENT_OP)
        return !inside || event->type == MT_EVENT_CALL || event->type == MT_EVENT_PART ? event
                                                                                       : NULL;
    uint64_t correlation = event->op.correlation;
    if (!inside && (!is_from_before(seam, removal, correlation) || was_kept(seam, correlation)))
        return event;
    if (!mt_is_graph_copy(event))
        return NULL;
    seam->total.type = MT_EVENT_TOTAL;
    seam->total.total =
        mt_total_of_graph_copy(&event->op, find_note(&removal->launches, correlation));
    return &seam->total;
}
