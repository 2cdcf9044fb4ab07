/* Writes one process of a profile as a trace, in a temporary file. */
#ifndef MEMTRACE_REPORT_IMPORT_CONVERT_H
#define MEMTRACE_REPORT_IMPORT_CONVERT_H

#include "report/import/load_bias.h"

/* Take a profile's processes in their order. NULL if the profile fails. */
mt_trace *mt_convert(mt_profile *profile, mt_binaries *binaries, const mt_profiled *process);

#endif
