/* C++ names for people. Any thread. */
#ifndef MEMTRACE_REPORT_SYMBOLS_DEMANGLE_H
#define MEMTRACE_REPORT_SYMBOLS_DEMANGLE_H

/* The qualified name without parameters, as valid UTF-8; any other name as it is. The caller frees
 * it. */
char *mt_demangle(const char *name);

/* The same with its parameters. */
char *mt_demangle_signature(const char *name);

#endif
