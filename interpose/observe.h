/* Where both ways in meet. One call of the program can be sighted three times: by its wrapper, by
 * the runtime's callback and by the driver's. The outermost sighting on a thread is recorded, and
 * those within it add their correlation id and phases. Keeps errno. */
#ifndef MEMTRACE_INTERPOSE_OBSERVE_H
#define MEMTRACE_INTERPOSE_OBSERVE_H

#include "interpose/calls.h"

typedef struct {
    const mt_api *api;
    const void *frame; /* __builtin_frame_address of the wrapper or callback */
    /* From a wrapper: */
    const void *const *places; /* the address of each argument */
    uint64_t seen_ns;
    /* From a callback: */
    const void *params;
    uint64_t context; /* CUPTI's unique id; 0 if there is none */
    uint32_t correlation;
} mt_sighting;

/* A wrapper passes the same sighting to both. A callback may come without its partner. */
void mt_observe_enter(const mt_sighting *sighting);
void mt_observe_leave(const mt_sighting *sighting, int result);

#endif
