/* Where references are kept, and which one goes with a trace. Nothing here touches a GPU. The
 * caller frees what is returned. Any thread, as long as none changes the environment. */
#ifndef MEMTRACE_REPORT_REFERENCE_STORE_H
#define MEMTRACE_REPORT_REFERENCE_STORE_H

#include "report/reference/reference.h"
#include "trace/reader.h"

#include <stdio.h>

/* The first of: the file `override_path` (may be NULL), the reference packed in the trace, this
 * machine's cached one for the trace's configuration, and a bundled one for the same GPU model.
 * A bundled reference yields to the cache even if it was packed. `*origin` is a constant phrase
 * that completes "Reference: ...".
 *
 * NULL with an empty error->text if there is none. A damaged cache file counts as none, since the
 * next calibration replaces it; a damaged override or packed reference is an error. */
mt_reference *mt_reference_for_trace(const mt_trace *trace, const char *override_path,
                                     const char **origin, mt_error *error);

/* Fills in the configuration (gpu, cpu, driver_version) of the first device that the trace
 * describes and returns that device, or -1 if there is none. The texts are the trace's. */
int mt_reference_machine_of(const mt_trace *trace, mt_reference_machine *machine);

/* The cache's folder, and the file in it for a configuration; neither need exist. NULL if the
 * environment names no cache: neither XDG_CACHE_HOME nor HOME is an absolute path. */
char *mt_reference_cache_folder(void);
char *mt_reference_cache_path(const mt_reference_machine *machine);

/* NULL if the cache has no usable reference for the configuration. */
mt_reference *mt_reference_cached(const mt_reference_machine *machine);

/* The caller checks the stream for errors. */
void mt_reference_write(FILE *out, const mt_reference *reference);

/* Replaces `path` in one step, so that a reader never sees half a file. */
bool mt_reference_save(const mt_reference *reference, const char *path, mt_error *error);

#endif
