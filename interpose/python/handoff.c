#include "interpose/python/handoff.h"

#include "interpose/clock.h"
#include "interpose/trace_state.h"

#include <pthread.h>

enum {
    /* Smaller uploads claim nothing: JAX does not ask about scalars, and they match too much. */
    SAMPLE_BYTES = 32,
    MAX_OFFERS = 64,
};

/* Long enough to stage gigabytes. An offer that nothing claimed must not meet a later upload. */
#define OFFER_LIFE_NS (1 * MT_SECONDS)

typedef struct {
    uint64_t expires_ns; /* 0 once claimed */
    uint8_t sample[SAMPLE_BYTES];
    mt_python_lines lines; /* no frames if it could not be told from another offer */
} offer;

static mt_handoff_part *const self = &mt_this_trace.handoff;
static offer offers[MAX_OFFERS];

void mt_handoff_offer(uintptr_t address, const mt_python_lines *lines, uint64_t now_ns)
{
    uint8_t sample[SAMPLE_BYTES];
    if (!mt_peek(MT_PEEK_GUARDED, address, sizeof sample, sample))
        return;
    pthread_mutex_lock(&self->lock);
    offer *made = &offers[__atomic_fetch_add(&self->offer_count, 1, __ATOMIC_RELAXED) % MAX_OFFERS];
    made->expires_ns = now_ns + OFFER_LIFE_NS;
    memcpy(made->sample, sample, sizeof sample);
    made->lines = *lines;
    pthread_mutex_unlock(&self->lock);
}

/* Workers overtake each other, so order cannot settle between equal samples. */
static bool claim_locked(const uint8_t *sample, uint64_t now_ns, mt_python_lines *lines)
{
    offer *matches[MAX_OFFERS];
    size_t match_count = 0;
    bool certain = true;
    for (size_t i = 0; i < MAX_OFFERS; i++) {
        size_t index = (self->offer_count + i) % MAX_OFFERS;
        offer *candidate = &offers[index];
        /* A place that this trace has not filled may hold an offer from before a fork. */
        if (index >= self->offer_count || candidate->expires_ns <= now_ns ||
            memcmp(candidate->sample, sample, SAMPLE_BYTES) != 0)
            continue;
        matches[match_count++] = candidate;
        certain =
            certain && candidate->lines.count && candidate->lines.key == matches[0]->lines.key;
    }
    if (match_count == 0)
        return false;
    if (certain)
        *lines = matches[0]->lines;
    matches[0]->expires_ns = 0;
    for (size_t i = 1; !certain && i < match_count; i++)
        matches[i]->lines.count = 0;
    return certain;
}

bool mt_handoff_claim(uintptr_t source, uint64_t size_bytes, uint64_t now_ns,
                      mt_python_lines *lines)
{
    uint8_t sample[SAMPLE_BYTES];
    if (!__atomic_load_n(&self->offer_count, __ATOMIC_RELAXED) || size_bytes < sizeof sample ||
        !mt_peek(MT_PEEK_GUARDED, source, sizeof sample, sample))
        return false;
    pthread_mutex_lock(&self->lock);
    bool found = claim_locked(sample, now_ns, lines);
    pthread_mutex_unlock(&self->lock);
    return found;
}
