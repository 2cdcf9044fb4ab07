#include "trace/cursor.h"

#include "trace/codec.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A piece is made of stretches of records this long: some 40 events, and 7 KiB decoded. */
    STRETCH_BYTES = 256,
    MAX_STRETCHES = MT_CHUNK_CAPACITY_BYTES / STRETCH_BYTES + 1,
    CACHE_LINE_BYTES = 64,
};

typedef struct {
    size_t end_bytes; /* from the chunk's first record */
    size_t count;
    size_t decoded_bytes;
    uint64_t earliest_ns;
    uint64_t latest_ns;
} stretch;

/* Each piece's events start before all those of the next, so it can be sorted alone. */
typedef struct {
    size_t count;
    uint32_t ends_bytes[MAX_STRETCHES];
    size_t most_events;
    size_t most_decoded_bytes;
} pieces;

struct mt_cursor {
    /* The current piece. Its events lie packed in `decoded`, each as long as its type needs. */
    size_t next;
    size_t count;
    const mt_event **order;
    char *decoded;

    const mt_removal *removal;
    uint64_t folded_bytes;
    uint64_t first_ns;
    size_t size_bytes;
    bool whole;
    const uint8_t *records;
    size_t next_piece;
    pieces pieces;
    mt_codec codec;
};

static size_t survey(mt_bytes in, stretch stretches[MAX_STRETCHES])
{
    const uint8_t *records = in.at;
    uint64_t starts_ns[MT_EVENT_TYPE_COUNT] = {0};
    size_t count = 0;
    while (in.at < in.end) {
        stretch found = {.earliest_ns = UINT64_MAX};
        const uint8_t *until = in.end - in.at > STRETCH_BYTES ? in.at + STRETCH_BYTES : in.end;
        while (in.at < until) {
            mt_event_type type = 0;
            mt_decode_result result = mt_skim_event(starts_ns, &in, &type);
            if (result == MT_MALFORMED)
                in.at = in.end; /* decoding will stop here too */
            if (result != MT_DECODED)
                continue;
            uint64_t start_ns = starts_ns[type];
            found.count++;
            found.decoded_bytes += mt_event_bytes(type);
            found.earliest_ns = start_ns < found.earliest_ns ? start_ns : found.earliest_ns;
            found.latest_ns = start_ns > found.latest_ns ? start_ns : found.latest_ns;
        }
        found.end_bytes = (size_t)(in.at - records);
        stretches[count++] = found;
    }
    return count;
}

static void cut_into_pieces(mt_bytes in, pieces *cut)
{
    stretch stretches[MAX_STRETCHES];
    size_t count = survey(in, stretches);
    for (size_t i = count; i-- > 1;) {
        if (stretches[i].earliest_ns < stretches[i - 1].earliest_ns)
            stretches[i - 1].earliest_ns = stretches[i].earliest_ns;
    }
    stretch piece = {0};
    for (size_t i = 0; i < count; i++) {
        piece.count += stretches[i].count;
        piece.decoded_bytes += stretches[i].decoded_bytes;
        if (stretches[i].latest_ns > piece.latest_ns)
            piece.latest_ns = stretches[i].latest_ns;
        if (i + 1 < count && piece.latest_ns >= stretches[i + 1].earliest_ns)
            continue;
        cut->ends_bytes[cut->count++] = (uint32_t)stretches[i].end_bytes;
        if (piece.count > cut->most_events)
            cut->most_events = piece.count;
        if (piece.decoded_bytes > cut->most_decoded_bytes)
            cut->most_decoded_bytes = piece.decoded_bytes;
        piece = (stretch){0};
    }
}

mt_cursor *mt_cursor_new(const mt_trace *trace, const mt_chunk_header *chunk,
                         const uint8_t *records)
{
    pieces cut = {0};
    cut_into_pieces((mt_bytes){records, records + chunk->used_bytes}, &cut);
    /* The spare event at the end lets a caller copy any event whole. */
    size_t decoded_bytes = cut.most_decoded_bytes + sizeof(mt_event);
    size_t size_bytes = sizeof(mt_cursor) + cut.most_events * sizeof(mt_event *) + decoded_bytes +
                        chunk->used_bytes;
    mt_cursor *cursor = malloc(size_bytes);
    if (!cursor)
        return NULL;
    *cursor = (mt_cursor){.order = (const mt_event **)(cursor + 1),
                          .removal = &trace->removal,
                          .first_ns = chunk->first_ns,
                          .size_bytes = size_bytes,
                          .whole = true,
                          .pieces = cut};
    if (chunk->kind != MT_CHUNK_SUMMARY)
        cursor->folded_bytes = mt_removal_folded_bytes(&trace->removal, chunk->sequence);
    cursor->decoded = (char *)(cursor->order + cut.most_events);
    cursor->records = memcpy(cursor->decoded + decoded_bytes, records, chunk->used_bytes);
    return cursor;
}

static int compare_events(const void *left, const void *right)
{
    const mt_event *a = *(const mt_event *const *)left;
    const mt_event *b = *(const mt_event *const *)right;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    if (a->type != b->type)
        return a->type < b->type ? -1 : 1;
    return (a > b) - (a < b);
}

static bool has_sound_times(const mt_cursor *cursor, const mt_event *event)
{
    return event->start_ns >= cursor->first_ns && event->start_ns <= MT_MAX_NS &&
           event->duration_ns <= MT_MAX_NS - event->start_ns;
}

/* Keeps the events before a malformed record. */
static __attribute__((noinline)) void decode_piece(mt_cursor *cursor)
{
    const uint32_t *ends_bytes = cursor->pieces.ends_bytes;
    size_t piece = cursor->next_piece++;
    mt_bytes in = {cursor->records + (piece ? ends_bytes[piece - 1] : 0),
                   cursor->records + ends_bytes[piece]};
    const mt_event **place = cursor->order;
    char *at = cursor->decoded;
    bool sorted = true;
    while (in.at < in.end) {
        mt_event *event = (mt_event *)(void *)at;
        bool folded = (uint64_t)(in.at - cursor->records) < cursor->folded_bytes;
        mt_decode_result result = mt_decode_event(&cursor->codec, &in, event);
        if (result == MT_SKIPPED ||
            (result == MT_DECODED && folded && mt_removal_spans(cursor->removal, event->start_ns)))
            continue;
        if (result == MT_MALFORMED || !has_sound_times(cursor, event)) {
            cursor->whole = false;
            break;
        }
        *place = event;
        if (place > cursor->order && compare_events(place - 1, place) > 0)
            sorted = false;
        place++;
        at += mt_event_bytes(event->type);
    }
    cursor->next = 0;
    cursor->count = (size_t)(place - cursor->order);
    if (!sorted)
        qsort(cursor->order, cursor->count, sizeof(const mt_event *), compare_events);
}

const mt_event *mt_cursor_next(mt_cursor *cursor)
{
    while (cursor->next == cursor->count) {
        if (!cursor->whole || cursor->next_piece == cursor->pieces.count)
            return NULL;
        decode_piece(cursor);
    }
    /* The caller's work on a piece pushes the rest of it out of the nearest cache. */
    const mt_event *event = cursor->order[cursor->next++];
    for (size_t at = sizeof *event; at < 2 * sizeof *event; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)event + at);
    return event;
}

bool mt_cursor_was_whole(const mt_cursor *cursor)
{
    return cursor->whole;
}

size_t mt_cursor_bytes(const mt_cursor *cursor)
{
    return cursor->size_bytes;
}
