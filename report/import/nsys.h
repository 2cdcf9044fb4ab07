/* Reads the SQLite export of an Nsight Systems report, which may hold several processes. */
#ifndef MEMTRACE_REPORT_IMPORT_NSYS_H
#define MEMTRACE_REPORT_IMPORT_NSYS_H

#include "report/import/profile.h"

void mt_nsys_read(mt_profile *profile);

#endif
