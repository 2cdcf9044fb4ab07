/* Hashes the host side of copies, at a moment when its bytes are the ones that crossed the bus.
 * Where that cannot be known there is no hash. Any thread may call; this takes a lock. */
#ifndef MEMTRACE_INTERPOSE_RECORD_CONTENT_H
#define MEMTRACE_INTERPOSE_RECORD_CONTENT_H

#include "interpose/record/thread.h"

/* Before a call that frees memory which may be waiting for its hash. */
void mt_content_before_free(const mt_call *call);

/* After the thread's open call has succeeded and has been recorded. */
void mt_content_after_call(mt_thread *thread);

#endif
