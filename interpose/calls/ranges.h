/* The program's live pinned and managed allocations; its device allocations too, where there is no
 * driver to ask. Any thread may call. Changes take a lock, and lookups do not. */
#ifndef MEMTRACE_INTERPOSE_CALLS_RANGES_H
#define MEMTRACE_INTERPOSE_CALLS_RANGES_H

#include "trace/records.h"

#include <stdbool.h>

typedef struct {
    uint64_t address;
    uint64_t bytes;
    uint64_t kind; /* mt_kind */
    uint64_t device;
} mt_range;

void mt_ranges_add(mt_range range);
void mt_ranges_remove(uint64_t address);
void mt_ranges_remove_device(uint64_t device);

/* Finds the range that holds the address. */
bool mt_ranges_find(uint64_t address, mt_range *range);

uint64_t mt_ranges_live_bytes(mt_kind kind);

#endif
