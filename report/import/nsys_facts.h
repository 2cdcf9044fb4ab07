/* What an Nsight Systems export says of its version, its machine and its processes. */
#ifndef MEMTRACE_REPORT_IMPORT_NSYS_FACTS_H
#define MEMTRACE_REPORT_IMPORT_NSYS_FACTS_H

#include "report/import/tables.h"

/* A global id has 8 bits each for the machine and its virtual machine, and then 24 each for the
 * process and the thread. */
enum {
    MT_NSYS_ID_BITS = 24,
    MT_NSYS_ID_MASK = (1 << MT_NSYS_ID_BITS) - 1,
};

/* False unless the file is an export that this version can read. */
bool mt_nsys_read_version(const mt_tables *tables);

/* Call it once the profile has all its processes. */
void mt_nsys_read_facts(const mt_tables *tables);

/* Whether one of the capture's settings, such as COLLECT_GPU_MEMORY_USAGE, was on. Exports from
 * before 2023 do not say. */
bool mt_nsys_setting_is_on(const mt_tables *tables, const char *name);

#endif
