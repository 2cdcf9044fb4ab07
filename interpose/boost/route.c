#include "interpose/boost/route.h"

#include <pthread.h>
#include <sys/param.h>

enum {
    /* A round starts on the ring, tries each other route, and gives the rest to the fastest. */
    ROUND_COPIES = 512,
    OPENING_COPIES = 12,
    /* A route's first copy finds the caches as the last route left them, so only its latest count.
     */
    TRIAL_COPIES = 4,
    SAMPLES = 3,
    /* The driver copies on one thread, and has not been seen to reach this. */
    BEYOND_DRIVER_GB_PER_S = 20,
};

typedef struct {
    unsigned turn;
    unsigned noted[BOOST_ROUTE_COUNT];
    double gb_per_s[BOOST_ROUTE_COUNT][SAMPLES];
} size_class;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_class classes[64];

static size_class *class_of(size_t bytes)
{
    return &classes[__builtin_clzll(bytes | 1)];
}

/* The median, so that one disturbed copy changes nothing. */
static double speed_of(const size_class *sizes, boost_route route)
{
    const double *seen = sizes->gb_per_s[route];
    return MAX(MIN(seen[0], seen[1]), MIN(MAX(seen[0], seen[1]), seen[2]));
}

static boost_route faster(const size_class *sizes, boost_route one, boost_route other)
{
    return speed_of(sizes, other) > speed_of(sizes, one) ? other : one;
}

static boost_route route_at(const size_class *sizes, unsigned turn)
{
    if (turn < OPENING_COPIES)
        return BOOST_BY_RING;
    unsigned on_trial = BOOST_BY_RING + 1 + (turn - OPENING_COPIES) / TRIAL_COPIES;
    if (on_trial < BOOST_BY_DRIVER)
        return (boost_route)on_trial;
    boost_route staged =
        faster(sizes, faster(sizes, BOOST_BY_RING, BOOST_BY_CACHED_RING), BOOST_BY_FLUSHED_RING);
    if (speed_of(sizes, staged) >= BEYOND_DRIVER_GB_PER_S)
        return staged;
    if (on_trial == BOOST_BY_DRIVER)
        return BOOST_BY_DRIVER;
    return faster(sizes, staged, BOOST_BY_DRIVER);
}

boost_route boost_choose_route(size_t bytes)
{
    size_class *sizes = class_of(bytes);
    pthread_mutex_lock(&lock);
    boost_route route = route_at(sizes, sizes->turn++ % ROUND_COPIES);
    pthread_mutex_unlock(&lock);
    return route;
}

void boost_note_route(boost_route route, size_t bytes, uint64_t duration_ns)
{
    size_class *sizes = class_of(bytes);
    pthread_mutex_lock(&lock);
    sizes->gb_per_s[route][sizes->noted[route]++ % SAMPLES] =
        (double)bytes / (double)(duration_ns + 1);
    pthread_mutex_unlock(&lock);
}
