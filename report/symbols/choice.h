/* The site rule: which frame of a stack is the user's own call. Any thread. */
#ifndef MEMTRACE_REPORT_SYMBOLS_CHOICE_H
#define MEMTRACE_REPORT_SYMBOLS_CHOICE_H

#include "report/symbols/clues.h"
#include "report/symbols/resolver.h"

typedef struct {
    mt_frame frame;
    mt_owner owner;
    const mt_location *location; /* NULL for a Python frame */
    mt_frame_clues clues;
    bool plumbing;
} mt_owned_frame;

/* Native frames, innermost first; then Python frames, likewise. */
typedef MT_ARRAY(mt_owned_frame) mt_frame_list;

typedef struct {
    size_t index;
    const mt_frame *library; /* in `frames`: the library line below the site; NULL if none */
    mt_framework framework;
    uint64_t stubs_key; /* of the frames passed over on a guess; it keeps their sites apart */
} mt_choice;

/* `frames` is not empty; frames that turn out to be CUDA's get that owner. `api` may be "". */
mt_choice mt_choose_site(mt_frame_list *frames, const char *api);

#endif
