/* Follows the program's allocations: keeps interpose/calls/ranges.h current, finds __managed__
 * variables and warns of overcommit. Any thread may call. */
#ifndef MEMTRACE_INTERPOSE_OBSERVE_ALLOCATIONS_H
#define MEMTRACE_INTERPOSE_OBSERVE_ALLOCATIONS_H

#include "interpose/record/thread.h"

/* Before a free: another thread can get the address the moment that CUDA has it back. */
void mt_allocations_before_free(mt_open_call *open);

/* After any call, once its stack is known. */
void mt_allocations_after_call(mt_thread *thread);

/* After the driver has made or destroyed a context. True if one of several was destroyed: it took
 * only its own allocations with it, so that is no MT_CALL_RESET. */
bool mt_allocations_note_context(const mt_api *api);

/* After a successful look-up of a module's variable, nested in another call or not. True if it is a
 * __managed__ one that is new. */
bool mt_allocations_note_variable(mt_thread *thread, const mt_args *args, uint64_t time_ns);

#endif
