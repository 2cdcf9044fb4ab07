#include "interpose/boost/settings.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAME(identifier, name, description) name,
static const char *const remedy_names[] = {MT_BOOST_REMEDIES(NAME)};

static boost_settings settings;

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncmp(text, word, length) == 0;
}

static void add_remedy(const char *name, size_t length)
{
    for (unsigned i = 0; i < MT_BOOST_REMEDY_COUNT; i++) {
        if (is_word(name, length, remedy_names[i])) {
            settings.remedies |= 1U << i;
            return;
        }
    }
    if (!is_word(name, length, "none") && !settings.unknown[0])
        (void)snprintf(settings.unknown, sizeof settings.unknown, "%.*s", (int)length, name);
}

static void read_settings(void)
{
    const char *quiet = getenv("MEMTRACE_QUIET");
    settings.quiet = quiet && *quiet && strcmp(quiet, "0") != 0;

    const char *list = getenv(MT_BOOST_SETTING);
    if (!list || !*list)
        list = MT_BOOST_DEFAULT;
    while (*(list += strspn(list, ", "))) {
        size_t length = strcspn(list, ", ");
        add_remedy(list, length);
        list += length;
    }

    size_t used = 0;
    for (unsigned i = 0; i < MT_BOOST_REMEDY_COUNT; i++)
        if (settings.remedies & 1U << i)
            used += (size_t)snprintf(settings.names + used, sizeof settings.names - used, "%s%s",
                                     used ? "," : "", remedy_names[i]);
}

const boost_settings *boost_get_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}

const char *memtrace_boost_remedies(void)
{
    return boost_get_settings()->names;
}
