/* Chooses the trace's name and creates the file. One thread at a time. */
#ifndef MEMTRACE_INTERPOSE_RECORD_OUTPUT_H
#define MEMTRACE_INTERPOSE_RECORD_OUTPUT_H

#include "trace/writer.h"

#include <limits.h>

/* Before main: a relative name means the folder that the user started the program in. */
void mt_output_start(void);

/* Replaces the trace of an earlier run, and steps around any other file of that name. `name` is
 * what to tell the user. */
mt_writer *mt_output_create(const mt_writer_options *options, char name[PATH_MAX], mt_error *error);

/* Removes the trace of that name, if it is still the one that was created with these options. */
void mt_output_remove(const mt_writer_options *options, const char *name);

#endif
