#include "interpose/boost/process.h"

#include "interpose/boost/driver.h"
#include "interpose/boost/message.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

static atomic_bool started;
static atomic_bool used;
static atomic_bool forked;
static struct {
    _Atomic uint64_t count;
    _Atomic uint64_t bytes;
} tallies[MT_BOOST_REMEDY_COUNT];

static void stop_in_child(void)
{
    forked = used;
}

void boost_start(void)
{
    if (atomic_exchange(&started, true))
        return;
    pthread_atfork(NULL, NULL, stop_in_child);
    const boost_settings *settings = boost_get_settings();
    if (settings->unknown[0])
        boost_say("ignoring \"%s\" in " MT_BOOST_SETTING "; the remedies are:%s", settings->unknown,
#define LISTED(identifier, name, description) " " name
                  MT_BOOST_REMEDIES(LISTED));
    if (!boost_driver_is_complete() && !settings->quiet)
        boost_say("nothing is changed, because the driver is older than CUDA 12");
}

void boost_note_use(void)
{
    if (!used)
        used = true;
}

bool boost_is_on(unsigned remedies)
{
    return !forked && boost_get_settings()->remedies & remedies;
}

void boost_count(mt_boost_remedy remedy, uint64_t bytes)
{
    tallies[remedy].count++;
    tallies[remedy].bytes += bytes;
}

__attribute__((destructor)) static void say_what_was_done(void)
{
    static const char *const deeds[MT_BOOST_REMEDY_COUNT] = {
        [MT_BOOST_STAGING] = "copies staged",
        [MT_BOOST_DEVICE_CACHE] = "device blocks reused",
        [MT_BOOST_PINNED_CACHE] = "pinned blocks reused",
        [MT_BOOST_POOL_KEEP] = "pools kept",
        [MT_BOOST_PREFETCH] = "prefetches",
    };
    if (!used || forked || boost_get_settings()->quiet)
        return;
    char line[MT_BOOST_REMEDY_COUNT * 80] = "";
    size_t length = 0;
    for (unsigned i = 0; i < MT_BOOST_REMEDY_COUNT; i++) {
        if (!boost_is_on(1U << i))
            continue;
        length += (size_t)snprintf(line + length, sizeof line - length, "%s%s: %" PRIu64,
                                   length ? ", " : "", deeds[i], tallies[i].count);
        if (tallies[i].bytes)
            length += (size_t)snprintf(line + length, sizeof line - length, " (%.1f MiB)",
                                       (double)tallies[i].bytes / (1 << 20));
    }
    boost_say("%s", line);
}
