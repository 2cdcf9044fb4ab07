/* A loop of pageable uploads, whose saving is known: the subject of tests that are not about rules.
 */
#ifndef MEMTRACE_TESTS_UNIT_UPLOADS_H
#define MEMTRACE_TESTS_UNIT_UPLOADS_H

#include "tests/unit/builder.h"

#define TRACE "t.mtrace"

enum {
    ROUNDS = 100,
    BYTES = 8 * MIB
};

static inline void upload_loop(builder *b, int line, int rounds)
{
    for (int i = 0; i < rounds; i++)
        COPY(b, line, BYTES, .host_offset = (uint64_t)line * 16 * MIB);
}

static inline double upload_saving_ns(int rounds)
{
    uint64_t gain_ns =
        STAGING_NS - LATENCY_NS + link_ns(MT_KIND_PAGEABLE, BYTES) - link_ns(MT_KIND_PINNED, BYTES);
    return (double)(rounds * gain_ns - register_ns(BYTES) - FIRST_PINNING_NS);
}

static inline json_t *finish(builder *b)
{
    end_program(b);
    return analyse(TRACE);
}

#endif
