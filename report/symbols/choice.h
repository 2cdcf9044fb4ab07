/* The site rule: which frame of a stack is the user's own call. Any thread.
 *
 * In a stripped binary, the static runtime and the toolkit's templates are told from the user's
 * code by their place in the stack and the shape of their return. So an unoptimised wrapper that
 * only returns a CUDA call's result is passed over too, and Thrust is not. If no Python frame is
 * outside site-packages, the site is the innermost that is not a GPU framework's. A frame in the
 * user's own extension module wins over the Python line if it has line data. */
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
