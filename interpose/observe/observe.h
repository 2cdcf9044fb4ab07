/* Where both ways in meet. One call of the program can be intercepted three times: by its wrapper,
 * by the runtime's callback and by the driver's. The outermost interception on a thread is
 * recorded, and those within it add their correlation id and phases. Keeps errno. */
#ifndef MEMTRACE_INTERPOSE_OBSERVE_OBSERVE_H
#define MEMTRACE_INTERPOSE_OBSERVE_OBSERVE_H

#include "interpose/calls/calls.h"

typedef struct {
    const mt_api *api;
    const void *frame; /* __builtin_frame_address of the wrapper or callback */
    /* From a wrapper: */
    const void *const *places; /* the address of each argument */
    uint64_t seen_ns;          /* when it began to look for the real function; 0 if it knew it */
    /* From a callback: */
    const void *params;
    uint64_t context; /* CUPTI's unique id; 0 if there is none */
    uint32_t correlation;
} mt_interception;

/* True for the interceptions that can be passed over before anything is gathered about them: the
 * driver's half of a copy that the runtime has already named, and frequent calls that are not being
 * recorded. That is half of all interceptions, and in light mode nearly all that are not copies. */
bool mt_observe_can_skip(const mt_api *api, uint32_t correlation);

/* A wrapper passes the same interception to both. A callback may come without its partner. */
void mt_observe_enter(const mt_interception *interception);
void mt_observe_leave(const mt_interception *interception, int result);

#endif
