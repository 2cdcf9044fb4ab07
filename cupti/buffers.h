/* The buffers that CUPTI fills with activity records. CUPTI asks for them on the program's threads
 * and returns them on any thread. Flush from one thread at a time.
 *
 * CUPTI also keeps records on the GPU. It starts with 3 MB there, enough for 100,000 operations,
 * and takes more as it needs it. On a GPU with no memory free it cannot; that case has not been
 * run. */
#ifndef MEMTRACE_CUPTI_BUFFERS_H
#define MEMTRACE_CUPTI_BUFFERS_H

#include "cupti/library.h"

CUptiResult mt_buffers_register(void);

/* Undoes what mt_buffers_register told CUPTI about the buffers, for the next client. */
void mt_buffers_release(void);

/* Records the buffers whose work has all finished. */
void mt_buffers_flush(void);

/* Waits a bounded time for the rest, then takes them as they are. False if no GPU operation has
 * ever been recorded. */
bool mt_buffers_drain(void);

/* After a sticky error the work in flight will never end, so a drain does not wait for it. */
void mt_buffers_note_gpu_failure(bool has_failed);

#endif
