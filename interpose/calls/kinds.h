/* The kind of memory at an address. Asking the driver about both ends would be a fifth of the cost
 * of recording a copy, so each thread remembers its latest answers. */
#ifndef MEMTRACE_INTERPOSE_CALLS_KINDS_H
#define MEMTRACE_INTERPOSE_CALLS_KINDS_H

#include "interpose/driver.h"

enum {
    MT_REMEMBERED_KINDS = 8
};

/* A thread's own, all zero at first. */
typedef struct {
    uint64_t changes;
    uint64_t expiry_ns;
    size_t count;
    mt_stretch answers[MT_REMEMBERED_KINDS];
} mt_kinds;

/* Any thread: before and after a call that can change what is at an address. */
void mt_kinds_note_change(void);

/* Before each call's questions. */
void mt_kinds_refresh(mt_kinds *kinds, uint64_t now_ns);

/* From the driver, else from the allocations seen, else MT_KIND_UNKNOWN. Sets `device` if it knows
 * it. `kinds` may be NULL. */
mt_kind mt_kind_at(mt_kinds *kinds, uint64_t address, int *device);

#endif
