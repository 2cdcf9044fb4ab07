/* The remedies of libmemtrace-boost.so, for the library, the command and the report. This header
 * needs no CUDA. */
#ifndef MEMTRACE_INTERPOSE_BOOST_REMEDIES_H
#define MEMTRACE_INTERPOSE_BOOST_REMEDIES_H

#include <stddef.h>

/* X(identifier, name in MEMTRACE_BOOST, description) */
#define MT_BOOST_REMEDIES(X)                                                                       \
    X(STAGING, "staging", "Large pageable copies go through a pinned ring, on several threads.")   \
    X(DEVICE_CACHE, "device-cache", "Freed device memory is kept for the next allocation.")        \
    X(PINNED_CACHE, "pinned-cache", "Freed pinned memory is kept for the next allocation.")        \
    X(POOL_KEEP, "pool-keep", "The default pool keeps its memory over a synchronise.")             \
    X(PREFETCH, "prefetch", "Managed memory is prefetched for the kernel that is handed it.")

typedef enum {
#define MT_BOOST_ENUMERATOR(identifier, name, description) MT_BOOST_##identifier,
    MT_BOOST_REMEDIES(MT_BOOST_ENUMERATOR)
#undef MT_BOOST_ENUMERATOR
    MT_BOOST_REMEDY_COUNT
} mt_boost_remedy;

#define MT_BOOST_LIBRARY "libmemtrace-boost.so"
#define MT_BOOST_SETTING "MEMTRACE_BOOST"
#define MT_BOOST_DEFAULT "staging"

/* The library exports `const char *memtrace_boost_remedies(void)`: the active remedies' names,
 * with commas between them. */
#define MT_BOOST_REMEDIES_SYMBOL "memtrace_boost_remedies"

/* Smaller copies go to the driver unchanged. */
#define MT_BOOST_MIN_STAGED_BYTES ((size_t)1 << 20)

/* Making a ring takes milliseconds, so staging starts with the copy that brings the total of large
 * pageable copies to this much. */
#define MT_BOOST_STAGING_STARTS_BYTES ((size_t)32 << 20)

#endif
