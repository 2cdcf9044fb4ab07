#include "interpose/process/windows.h"

#include "interpose/clock.h"

/* The first window is long enough to time all of a short program, counted from its first GPU work.
 * It may stay open for longer where the count of calls bounds its cost. */
#define OPENING_NS (2 * MT_SECONDS)
#define COUNTED_OPENING_NS (60 * MT_SECONDS)
/* Later windows take 2% of the time. */
#define WINDOW_NS (10 * MT_MS)
#define GAP_PER_WINDOW 49
#define REST_CHECK_NS MT_SECONDS

/* CUPTI gives its whole cost back only the first time that timing is switched off. After a second
 * window, every launch stays about 0.7 us slower. So a program that mostly launches keeps its first
 * window until it has been steady for STEADY_CALLS, and then gets no more while it stays the same.
 * Only cuptiFinalize would undo a second window, and it is not safe while other threads use CUDA.
 * Launch callbacks stay on between windows: switching them off during a launch freezes that
 * thread's correlation ids, which a later window needs. */
enum {
    STEADY_CALLS = 5 * MT_CALLS_PER_WINDOW,
    MAX_OPENING_CALLS = 50 * MT_CALLS_PER_WINDOW,
};
/* It has changed when its other calls take this much more of its time than in that window. */
#define CHANGE_FACTOR 1.5
#define CHANGE_MARGIN 0.05

static void mark(mt_windows *windows, const mt_activity *activity, uint64_t now_ns)
{
    windows->mark = *activity;
    windows->mark_ns = now_ns;
}

static double share_since(const mt_activity *start, uint64_t start_ns, const mt_activity *activity,
                          uint64_t now_ns)
{
    return (double)(activity->other_calls_ns - start->other_calls_ns) /
           (double)(now_ns - start_ns + 1);
}

static void close_window(mt_windows *windows, uint64_t now_ns)
{
    /* Gaps of one length could meet the same step of a loop every time. The clock's last digits are
     * random enough. */
    uint64_t thousandths = 500 + now_ns % 1000;
    uint64_t length_ns = windows->length_ns ? windows->length_ns : WINDOW_NS;
    windows->stage = MT_WINDOWS_CLOSED;
    windows->due_ns = now_ns + length_ns * GAP_PER_WINDOW / 1000 * thousandths;
}

static void open_window(mt_windows *windows, const mt_activity *activity, uint64_t now_ns)
{
    mark(windows, activity, now_ns);
    windows->stage = MT_WINDOWS_OPEN;
    windows->length_ns = WINDOW_NS;
    windows->due_ns = now_ns + WINDOW_NS;
}

/* Judges the first window's latest stretch of calls. */
static void judge_stretch(mt_windows *windows, const mt_activity *activity, uint64_t now_ns)
{
    uint64_t calls = activity->timed_calls - windows->mark.timed_calls;
    bool mostly_launches = 2 * (activity->launches - windows->mark.launches) > calls;
    if (!mostly_launches || activity->has_uncounted_work ||
        activity->timed_calls >= MAX_OPENING_CALLS) {
        close_window(windows, now_ns);
    } else if (activity->new_kernels != windows->mark.new_kernels) {
        windows->steady = *activity;
        windows->steady_ns = now_ns;
    } else if (activity->timed_calls - windows->steady.timed_calls >= STEADY_CALLS) {
        windows->steady_share = share_since(&windows->steady, windows->steady_ns, activity, now_ns);
        windows->stage = MT_WINDOWS_RESTING;
        windows->due_ns = now_ns + REST_CHECK_NS;
    }
    mark(windows, activity, now_ns);
}

static void keep_opening(mt_windows *windows, const mt_activity *activity, uint64_t now_ns)
{
    if (!windows->first_work_ns && activity->timed_calls)
        windows->first_work_ns = windows->steady_ns = now_ns;
    windows->due_ns = !windows->first_work_ns        ? UINT64_MAX
                      : activity->has_uncounted_work ? windows->first_work_ns + OPENING_NS
                                                     : windows->first_work_ns + COUNTED_OPENING_NS;
    if (now_ns >= windows->due_ns)
        close_window(windows, now_ns);
    else if (activity->timed_calls - windows->mark.timed_calls >= MT_CALLS_PER_WINDOW)
        judge_stretch(windows, activity, now_ns);
}

static void keep_resting(mt_windows *windows, const mt_activity *activity, uint64_t now_ns)
{
    bool is_due = now_ns >= windows->due_ns;
    if (activity->has_uncounted_work ||
        (is_due && share_since(&windows->mark, windows->mark_ns, activity, now_ns) >
                       CHANGE_FACTOR * windows->steady_share + CHANGE_MARGIN)) {
        open_window(windows, activity, now_ns);
    } else if (is_due) {
        mark(windows, activity, now_ns);
        windows->due_ns = now_ns + REST_CHECK_NS;
    }
}

void mt_windows_advance(mt_windows *windows, const mt_activity *activity, uint64_t now_ns)
{
    switch (windows->stage) {
    case MT_WINDOWS_OPENING:
        keep_opening(windows, activity, now_ns);
        break;
    case MT_WINDOWS_RESTING:
        keep_resting(windows, activity, now_ns);
        break;
    case MT_WINDOWS_CLOSED:
        if (now_ns >= windows->due_ns)
            open_window(windows, activity, now_ns);
        break;
    case MT_WINDOWS_OPEN:
        if (now_ns >= windows->due_ns ||
            activity->timed_calls - windows->mark.timed_calls >= MT_CALLS_PER_WINDOW)
            close_window(windows, now_ns);
        break;
    }
}

void mt_windows_note_opening(mt_windows *windows, uint64_t opening_ns)
{
    if (opening_ns > windows->length_ns) {
        windows->length_ns = opening_ns;
        windows->due_ns = windows->mark_ns + opening_ns;
    }
}
