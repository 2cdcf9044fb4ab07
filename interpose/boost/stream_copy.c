#include "interpose/boost/stream_copy.h"

#include <stdint.h>
#include <string.h>

/* A sanitizer cannot see streaming stores, so the build gives it memcpy to watch. */
#if defined(__x86_64__) && !defined(BOOST_PLAIN_STORES)
#include <immintrin.h>

enum {
    LINE_BYTES = 64,
    PAGE_BYTES = 4096,
    /* The CPU's prefetcher stops at the end of a page, so several pages are read side by side. */
    GROUP_BYTES = 4 * PAGE_BYTES,
};

#define DEFINE_LINE_COPY(name, features, vector, load, store)                                      \
    __attribute__((target(features))) static inline void name##_line(char *dst, const char *src)   \
    {                                                                                              \
        for (size_t at = 0; at < LINE_BYTES; at += sizeof(vector))                                 \
            store((void *)(dst + at), load((const void *)(src + at)));                             \
    }                                                                                              \
    __attribute__((target(features))) static void name(char *dst, const char *src, size_t bytes)   \
    {                                                                                              \
        size_t done = 0;                                                                           \
        for (; INTERLEAVE && done + GROUP_BYTES <= bytes; done += GROUP_BYTES)                     \
            for (size_t line = done; line < done + PAGE_BYTES; line += LINE_BYTES)                 \
                for (size_t at = line; at < line + GROUP_BYTES; at += PAGE_BYTES)                  \
                    name##_line(dst + at, src + at);                                               \
        for (; done < bytes; done += LINE_BYTES)                                                   \
            name##_line(dst + done, src + done);                                                   \
    }
#ifndef INTERLEAVE
#define INTERLEAVE 0
#define WIDE 1
#endif

DEFINE_LINE_COPY(copy_avx512, "avx512f", __m512i, _mm512_loadu_si512, _mm512_stream_si512)
DEFINE_LINE_COPY(copy_avx2, "avx2", __m256i, _mm256_loadu_si256, _mm256_stream_si256)
DEFINE_LINE_COPY(copy_sse2, "sse2", __m128i, _mm_loadu_si128, _mm_stream_si128)

void boost_stream_copy(char *dst, const char *src, size_t bytes)
{
    size_t head = -(uintptr_t)dst % LINE_BYTES;
    if (head > bytes)
        head = bytes;
    size_t lines = (bytes - head) / LINE_BYTES * LINE_BYTES;
    memcpy(dst, src, head);
    /* CPUs with AVX-512 but without VBMI2 lower their clock when it is used. */
    if (WIDE && __builtin_cpu_supports("avx512vbmi2"))
        copy_avx512(dst + head, src + head, lines);
    else if (__builtin_cpu_supports("avx2"))
        copy_avx2(dst + head, src + head, lines);
    else
        copy_sse2(dst + head, src + head, lines);
    memcpy(dst + head + lines, src + head + lines, bytes - head - lines);
}

void boost_stream_fence(void)
{
    _mm_sfence();
}

#else

void boost_stream_copy(char *dst, const char *src, size_t bytes)
{
    memcpy(dst, src, bytes);
}

void boost_stream_fence(void)
{
}

#endif
