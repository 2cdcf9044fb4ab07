/* Writes a profile's names and frames into one trace, each once. One thread at a time. */
#ifndef MEMTRACE_REPORT_IMPORT_DEFINITIONS_H
#define MEMTRACE_REPORT_IMPORT_DEFINITIONS_H

#include "report/import/load_bias.h"

/* Zeroed at first, but for the first three. */
typedef struct {
    mt_profile *profile;
    mt_writer *writer;
    mt_binaries *binaries;
    mt_map strings, modules, frames, backtraces;
    size_t stack_bytes;
} mt_definitions;

void mt_definitions_release(mt_definitions *definitions);

/* Each gives the id in the trace. */
uint64_t mt_define_string(mt_definitions *definitions, const char *text);
uint64_t mt_define_backtrace(mt_definitions *definitions, uint32_t backtrace);
uint64_t mt_define_stack(mt_definitions *definitions, const uint64_t *native, size_t native_count,
                         const uint64_t *python, size_t python_count);

/* Fills in a native frame that is a name and nothing more. */
void mt_define_named_frame(mt_definitions *definitions, const char *module, const char *function,
                           uint64_t frame[2]);

#endif
