/* Keeps fork from happening while memtrace holds the loader's lock or libunwind's. The child would
 * inherit it locked, and hang in its first dlopen, as a DataLoader worker soon makes. Any thread
 * may enter, and again while inside. Nobody waits for more than a second. */
#ifndef MEMTRACE_INTERPOSE_FORK_GATE_H
#define MEMTRACE_INTERPOSE_FORK_GATE_H

void mt_fork_gate_enter(void);
void mt_fork_gate_leave(void);

/* The three handlers of pthread_atfork. */
void mt_fork_gate_close(void);
void mt_fork_gate_open(void);
void mt_fork_gate_after_fork(void);

#endif
