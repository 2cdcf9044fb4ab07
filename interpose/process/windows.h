/* When light mode times the GPU. This only decides: the monitor counts the calls, asks, and
 * switches CUPTI. Plain values, for one thread. */
#ifndef MEMTRACE_INTERPOSE_PROCESS_WINDOWS_H
#define MEMTRACE_INTERPOSE_PROCESS_WINDOWS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    /* Timing costs about 1.5 us a call, so a window that closes after this many costs 3 ms. */
    MT_CALLS_PER_WINDOW = 2000
};

/* What the program has done since it started. */
typedef struct {
    uint64_t timed_calls; /* that put work on the GPU inside a window */
    uint64_t launches;    /* those of them that launched a kernel */
    uint64_t new_kernels;
    uint64_t other_calls_ns; /* spent in calls that are recorded between windows too */
    bool has_uncounted_work; /* graphs or managed memory, whose timing costs more than its calls */
} mt_activity;

typedef enum {
    MT_WINDOWS_OPENING, /* the first window */
    MT_WINDOWS_RESTING, /* it has seen a steady loop of launches, and the loop goes on */
    MT_WINDOWS_CLOSED,
    MT_WINDOWS_OPEN,
} mt_windows_stage;

/* Zeroed at first. */
typedef struct {
    mt_windows_stage stage;
    uint64_t first_work_ns;
    uint64_t due_ns;    /* the end of the present window, or of the gap */
    uint64_t length_ns; /* of the last window */
    /* The start of the stretch that is judged next. */
    uint64_t mark_ns;
    mt_activity mark;
    /* The same for the stretches in a row that had mostly launches, and no new kernel. */
    uint64_t steady_ns;
    mt_activity steady;
    double steady_share; /* of their time, that other calls took */
} mt_windows;

/* Moves on to the stage for this moment. Call it again at `due_ns`, or MT_CALLS_PER_WINDOW timed
 * calls after `mark`, whichever comes first. */
void mt_windows_advance(mt_windows *windows, const mt_activity *activity, uint64_t now_ns);

static inline bool mt_windows_are_open(const mt_windows *windows)
{
    return windows->stage == MT_WINDOWS_OPENING || windows->stage == MT_WINDOWS_OPEN;
}

/* Opening a window took this long. It lasts at least as long, and the gap after it grows to match.
 */
void mt_windows_note_opening(mt_windows *windows, uint64_t opening_ns);

#endif
