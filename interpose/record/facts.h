/* Writes the facts of the process and of the devices that it uses. Any thread may call. */
#ifndef MEMTRACE_INTERPOSE_RECORD_FACTS_H
#define MEMTRACE_INTERPOSE_RECORD_FACTS_H

#include "trace/writer.h"

void mt_facts_of_process(mt_writer *writer);

/* Cheap after the first time for a device. */
void mt_facts_of_device(mt_writer *writer, uint64_t device);

void mt_fact_number(mt_writer *writer, int device, const char *key, int64_t number);

#endif
