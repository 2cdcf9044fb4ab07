/* Reads numbers and times as users write them, for the settings and for the command's options
 * alike. It has no source file, so that the command can use it without the tracer. */
#ifndef MEMTRACE_INTERPOSE_QUANTITY_H
#define MEMTRACE_INTERPOSE_QUANTITY_H

#include "trace/format.h"

#include <locale.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* A number of 0 or more, whatever the program's locale. Returns what follows it, or NULL. */
static inline const char *mt_parse_real(const char *text, double *value)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    char *end = NULL;
    *value = strtod_l(text, &end, plain);
    freelocale(plain);
    return end != text && isfinite(*value) && *value >= 0 ? end : NULL;
}

/* A bare number is seconds. */
static inline bool mt_parse_time(const char *text, uint64_t *time_ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"", 1e9},  {"ns", 1},   {"us", 1e3},   {"ms", 1e6},
                 {"s", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
    double value = 0;
    const char *unit = mt_parse_real(text, &value);
    for (size_t i = 0; unit && i < sizeof units / sizeof *units; i++) {
        if (strcmp(unit, units[i].name) == 0 && value * units[i].ns <= (double)MT_MAX_NS) {
            *time_ns = (uint64_t)(value * units[i].ns + 0.5); /* NOLINT: it is not negative */
            return true;
        }
    }
    return false;
}

#endif
