#include "cupti/clock_map.h"

#include "cupti/library.h"
#include "interpose/clock.h"
#include "interpose/record/recorder.h"

#include <pthread.h>

/* Between settings of the system's clock the offset is constant, so a reading that differs by less
 * than this is noise, which must not get into the gaps between records. */
#define NOISE_NS (2 * MT_US)
/* More than drift can add between two flushes. */
#define STEP_NS MT_MS
/* CUPTI fits the GPU's clock to the host's, and can be a little ahead. */
#define LEAD_NS (10 * MT_MS)

enum {
    READINGS = 3
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static mt_clock_map last;

mt_clock_map mt_clock_map_now(void)
{
    uint64_t offset_ns = 0;
    uint64_t doubt_ns = UINT64_MAX;
    uint64_t after_ns = 0;
    for (int i = 0; i < READINGS; i++) {
        uint64_t theirs = 0;
        uint64_t before_ns = mt_now_ns();
        mt_cupti.GetTimestamp(&theirs);
        after_ns = mt_now_ns();
        if (after_ns - before_ns < doubt_ns) {
            doubt_ns = after_ns - before_ns;
            offset_ns = theirs - (before_ns + doubt_ns / 2);
        }
    }
    pthread_mutex_lock(&lock);
    uint64_t change_ns = offset_ns - last.offset_ns;
    change_ns = change_ns > INT64_MAX ? 0 - change_ns : change_ns;
    if (!last.now_ns || change_ns > NOISE_NS + doubt_ns) {
        if (!last.now_ns || change_ns > STEP_NS)
            last.earlier_offset_ns = last.now_ns ? last.offset_ns : offset_ns;
        last.offset_ns = offset_ns;
    }
    last.first_ns = mt_recorder_start_ns();
    last.now_ns = after_ns;
    mt_clock_map clock_map = last;
    pthread_mutex_unlock(&lock);
    return clock_map;
}

static bool fits(const mt_clock_map *clock_map, uint64_t start_ns, uint64_t end_ns)
{
    return clock_map->first_ns <= start_ns && start_ns <= end_ns &&
           end_ns <= clock_map->now_ns + LEAD_NS;
}

bool mt_clock_map_convert(const mt_clock_map *clock_map, uint64_t start, uint64_t end,
                          uint64_t *start_ns, uint64_t *duration_ns)
{
    uint64_t offset_ns = clock_map->offset_ns;
    if (!fits(clock_map, start - offset_ns, end - offset_ns))
        offset_ns = clock_map->earlier_offset_ns;
    if (!start || !fits(clock_map, start - offset_ns, end - offset_ns))
        return false;
    *start_ns = start - offset_ns;
    *duration_ns = end - start;
    return true;
}
