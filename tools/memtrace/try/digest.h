/* A 64-bit digest that tells accidental changes of content apart (FNV-1a). Any thread. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_TRY_DIGEST_H
#define MEMTRACE_TOOLS_MEMTRACE_TRY_DIGEST_H

#include <stdint.h>

#define MT_EMPTY_DIGEST UINT64_C(0xcbf29ce484222325)

static inline uint64_t mt_digest_add(uint64_t digest, unsigned char byte)
{
    return (digest ^ byte) * UINT64_C(0x100000001b3);
}

#endif
