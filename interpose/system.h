/* Small facts from /proc and /sys, and threads. Stateless; no descriptor outlives a call. */
#ifndef MEMTRACE_INTERPOSE_SYSTEM_H
#define MEMTRACE_INTERPOSE_SYSTEM_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The start of a file, without a last newline. Returns its length; 0 if it cannot be read. */
size_t mt_read_text(char *text, size_t capacity, const char *path_format, ...)
    __attribute__((format(printf, 3, 4)));

uint64_t mt_ram_bytes(void);
uint64_t mt_swap_bytes(void);

/* The tightest memory limit of the process's control group and its parents; 0 if there is none. */
uint64_t mt_cgroup_limit_bytes(void);

/* Page faults of the calling thread so far. */
uint64_t mt_thread_faults(void);

bool mt_page_is_file_backed(uint64_t address);

/* The path of the file that is mapped at the address, for the caller to free; or NULL. */
char *mt_mapped_file(const void *address);

/* -1 if it is not known. */
int mt_page_numa_node(uint64_t address);

/* pthread_create, for a thread that never takes a signal meant for the program. */
int mt_start_thread(pthread_t *thread, void *(*run)(void *));

#endif
