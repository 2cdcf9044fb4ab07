/* Finds the Python line behind an upload that JAX hands to a worker thread, by which time the
 * script has moved on. On the script's thread JAX first asks the driver whether the array is
 * pinned; the worker then copies from a staging buffer that begins with the same bytes.
 *
 * Any thread, while it holds no lock.
 *
 * The main thread's line stands in for uploads of under 32 bytes, when two lines upload arrays
 * that begin alike at the same time, and when JAX is imported after CUDA has started. */
#ifndef MEMTRACE_INTERPOSE_PYTHON_HANDOFF_H
#define MEMTRACE_INTERPOSE_PYTHON_HANDOFF_H

#include "interpose/python/python.h"

/* Python frames that have been described. */
typedef struct {
    uint64_t key;
    size_t count;
    uint64_t numbers[3 * MT_PYTHON_MAX_FRAMES];
} mt_python_lines;

/* A Python thread, at these lines, has asked about the address. */
void mt_handoff_offer(uintptr_t address, const mt_python_lines *lines, uint64_t now_ns);

/* The lines that asked about the bytes now being uploaded from `source`. False if there are none,
 * or if several lines asked about equal bytes. */
bool mt_handoff_claim(uintptr_t source, uint64_t size_bytes, uint64_t now_ns,
                      mt_python_lines *lines);

#endif
