/* What a stack says of why a framework made a CUDA call, by the names of its frames. Any thread. */
#ifndef MEMTRACE_REPORT_SYMBOLS_CLUES_H
#define MEMTRACE_REPORT_SYMBOLS_CLUES_H

#include "report/symbols/sites.h"

/* What one frame shows. Both are sets of mt_clue. */
typedef struct {
    unsigned alone;
    unsigned if_nested; /* these hold only where two frames of one stack show them */
} mt_frame_clues;

mt_frame_clues mt_clues_of_frame(const mt_frame *frame);

#endif
