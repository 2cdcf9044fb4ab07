/* A process's heap as the user's filter shows it: the blocks that selected calls allocated, and
 * those that were already live when the window opened. One thread at a time. */
#ifndef MEMTRACE_REPORT_RESULT_SELECTED_HEAP_H
#define MEMTRACE_REPORT_RESULT_SELECTED_HEAP_H

#include "report/analysis/heap.h"

typedef struct mt_selected_heap mt_selected_heap;

/* The listener hears only of those blocks. The earlier ones are opened as the window opens, and
 * their `selected` is false. */
mt_selected_heap *mt_selected_heap_new(const mt_process *process, mt_heap_listener listener);

/* The heap behind it, with all blocks. */
mt_heap *mt_selected_heap_whole(const mt_selected_heap *view);

/* Takes every step, selected or not. */
void mt_selected_heap_step(mt_selected_heap *view, const mt_step *step);

/* Closes what is still live, and frees the heap. */
void mt_selected_heap_close(mt_selected_heap *view);

#endif
