/* Lists of name patterns, as the tables of this folder write them. Any thread. */
#ifndef MEMTRACE_REPORT_SYMBOLS_PATTERNS_H
#define MEMTRACE_REPORT_SYMBOLS_PATTERNS_H

#include <stdbool.h>

/* `patterns` holds fnmatch patterns with a space between them. */
bool mt_matches_any(const char *patterns, const char *text);

#endif
