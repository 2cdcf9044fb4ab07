/* Reads a demangled function name such as "scale<float>(float*, float const*)". Any thread. */
#ifndef MEMTRACE_REPORT_SYMBOLS_SIGNATURE_H
#define MEMTRACE_REPORT_SYMBOLS_SIGNATURE_H

#include <stddef.h>
#include <stdint.h>

/* The length of what comes before the parameters; the whole, for a C name. */
size_t mt_signature_name_length(const char *signature);

/* A bit for each of the first 64 parameters that is a pointer to const. */
uint64_t mt_signature_inputs(const char *signature);

#endif
