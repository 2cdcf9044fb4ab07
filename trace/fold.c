#include "trace/fold.h"

#include "trace/codec.h"

#include <stdlib.h>
#include <sys/mman.h>

/* The GPU's clock may run some microseconds behind the host's, and a graph's copies must be added
 * after their launch. */
#define CLOCK_SKEW_NS UINT64_C(1000000)

/* A chunk that is being read, stopped at an event that must wait for its turn. */
typedef struct cursor {
    struct cursor *next;
    mt_chunk_header *chunk;
    const uint8_t *folded_end;
    mt_bytes in;
    uint64_t turn_ns;
    mt_event event;
    mt_codec codec;
} cursor;

typedef enum {
    WAITING,
    FINISHED,
    FAILED
} progress;

static progress advance(const mt_fold_job *job, cursor *reading, mt_summary *summary)
{
    mt_event *event = &reading->event;
    while (reading->in.at < reading->in.end) {
        bool seen = reading->in.at < reading->folded_end;
        if (mt_decode_event(&reading->codec, &reading->in, event) != MT_DECODED)
            return FAILED;
        if (event->start_ns >= job->to_ns || (seen && event->start_ns < job->folded_ns))
            continue;
        if (mt_summary_needs_order(event)) {
            reading->turn_ns = event->start_ns + (event->type == MT_EVENT_OP ? CLOCK_SKEW_NS : 0);
            return WAITING;
        }
        if (!mt_summary_add(summary, event))
            return FAILED;
    }
    return FINISHED;
}

static cursor *open_cursor(const mt_fold_job *job, uint32_t index)
{
    cursor *reading = calloc(1, sizeof *reading);
    if (!reading)
        return NULL;
    reading->chunk = mt_chunk_in_view(job->view, index);
    madvise(reading->chunk, MT_CHUNK_BYTES, MADV_WILLNEED);
    const uint8_t *records = (const uint8_t *)(reading->chunk + 1);
    reading->folded_end = records + job->slots[index].folded_bytes;
    reading->in = (mt_bytes){records, records + job->slots[index].used_bytes};
    return reading;
}

/* Mapped pages count as the program's memory. */
static void close_cursor(cursor **link)
{
    cursor *reading = *link;
    *link = reading->next;
    madvise(reading->chunk, MT_CHUNK_BYTES, MADV_DONTNEED);
    free(reading);
}

/* Of equal times the older chunk wins, which keeps a batch ahead of its parts. */
static cursor **earliest(cursor **open)
{
    cursor **best = open;
    for (cursor **link = open; *link; link = &(*link)->next) {
        if ((*link)->turn_ns <= (*best)->turn_ns)
            best = link;
    }
    return best;
}

bool mt_fold(const mt_fold_job *job, mt_summary *summary)
{
    cursor *open = NULL; /* the newest first */
    progress state = WAITING;
    for (size_t next = 0; state != FAILED && (open || next < job->chosen_count);) {
        cursor **link = earliest(&open);
        if (next < job->chosen_count &&
            (!open || job->slots[job->chosen[next]].first_ns < (*link)->turn_ns)) {
            bool cancelled = __atomic_load_n(job->cancelled, __ATOMIC_RELAXED);
            cursor *reading = cancelled ? NULL : open_cursor(job, job->chosen[next++]);
            if (reading) {
                reading->next = open;
                open = reading;
            }
            link = &open;
            state = reading ? advance(job, reading, summary) : FAILED;
        } else {
            state =
                mt_summary_add(summary, &(*link)->event) ? advance(job, *link, summary) : FAILED;
        }
        if (state == FINISHED)
            close_cursor(link);
    }
    while (open)
        close_cursor(&open);
    return state != FAILED;
}
