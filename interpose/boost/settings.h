/* MEMTRACE_BOOST and MEMTRACE_QUIET, read once, when first asked for. Any thread. */
#ifndef MEMTRACE_INTERPOSE_BOOST_SETTINGS_H
#define MEMTRACE_INTERPOSE_BOOST_SETTINGS_H

#include "interpose/boost/remedies.h"

#include <stdbool.h>

#define MT_BOOST_BIT(remedy) (1U << MT_BOOST_##remedy)

typedef struct {
    unsigned remedies; /* of MT_BOOST_BIT */
    bool quiet;
    char names[128];  /* of the active remedies, with commas between them */
    char unknown[64]; /* the first name that is no remedy's, or empty */
} boost_settings;

const boost_settings *boost_get_settings(void);

__attribute__((visibility("default"))) const char *memtrace_boost_remedies(void);

#endif
