/* Reads the Chrome trace that torch.profiler exports through its library Kineto. A file holds one
 * process. */
#ifndef MEMTRACE_REPORT_IMPORT_TORCH_H
#define MEMTRACE_REPORT_IMPORT_TORCH_H

#include "report/import/profile.h"

void mt_torch_read(mt_profile *profile);

#endif
