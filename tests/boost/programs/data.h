/* Seeded bytes and their checksums, for the test programs of the boost library. */
#ifndef MEMTRACE_TESTS_BOOST_PROGRAMS_DATA_H
#define MEMTRACE_TESTS_BOOST_PROGRAMS_DATA_H

#include <stdint.h>
#include <string.h>

static inline uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state ^ *state >> 32;
}

/* ThreadSanitizer would spend most of a test in these two loops. It still sees the memcpy and the
 * memset around them. */
__attribute__((no_sanitize("thread"))) static inline void fill(char *data, size_t bytes,
                                                               uint64_t seed)
{
    typedef uint64_t word __attribute__((aligned(1), may_alias));
    size_t at = 0;
    for (; at + sizeof(word) <= bytes; at += sizeof(word))
        *(word *)(data + at) = seed = seed * 6364136223846793005U + 1442695040888963407U;
    memset(data + at, (char)(seed >> 56), bytes - at);
}

__attribute__((no_sanitize("thread"))) static inline uint64_t
checksum(uint64_t sum, const char *data, size_t bytes)
{
    typedef uint64_t word __attribute__((aligned(1), may_alias));
    size_t at = 0;
    for (; at + sizeof(word) <= bytes; at += sizeof(word))
        sum = ((sum << 29 | sum >> 35) ^ *(const word *)(data + at)) * 0x9e3779b97f4a7c15U;
    for (; at < bytes; at++)
        sum = (sum ^ (unsigned char)data[at]) * 0x100000001b3U;
    return sum;
}

#endif
