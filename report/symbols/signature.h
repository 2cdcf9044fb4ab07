/* What a kernel's mangled name says about its parameters. Any thread. */
#ifndef MEMTRACE_REPORT_SYMBOLS_SIGNATURE_H
#define MEMTRACE_REPORT_SYMBOLS_SIGNATURE_H

#include <stdint.h>

/* A bit for each of the first 64 parameters that is a pointer to const. 0 for a C name. */
uint64_t mt_signature_inputs(const char *mangled);

#endif
