/* An error as a value: the failing function words it, and only the command prints it. */
#ifndef MEMTRACE_TRACE_ERROR_H
#define MEMTRACE_TRACE_ERROR_H

#include <stdbool.h>

typedef struct {
    char text[1024];
} mt_error;

/* Sets the message and returns false, so that `return mt_fail(...)` reads well. */
bool mt_fail(mt_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#ifdef __clang_analyzer__
/* The static analyser cannot see that mt_fail returns false. */
static inline bool mt_failed(bool result)
{
    (void)result;
    return false;
}
#define mt_fail(...) mt_failed(mt_fail(__VA_ARGS__))
#endif

#endif
