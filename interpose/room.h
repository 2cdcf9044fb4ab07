/* Room on the stack. Taking a call stack or starting the trace needs tens of KiB, which a small
 * thread or a coroutine does not have. Such work then runs on a spare stack. Any thread may call.
 */
#ifndef MEMTRACE_INTERPOSE_ROOM_H
#define MEMTRACE_INTERPOSE_ROOM_H

#include <stdbool.h>
#include <stddef.h>

/* Calls `work`, on a spare stack if this one may be short. An unwinder sees through the change. If
 * memory has run out, `work` runs where it is. */
void mt_with_room(void (*work)(void *), void *argument);

/* Whether this stack is known to have room for any of memtrace's work. */
bool mt_has_room(void);

/* From `address` to the end of the thread's own stack; 0 on any other, such as a coroutine's. */
size_t mt_stack_bytes_above(const void *address);

#endif
