#include "interpose/boost/stream_copy.h"

#include <stdint.h>
#include <string.h>

/* A sanitizer cannot see streaming stores, so the build gives it memcpy to watch. */
#if defined(__x86_64__) && !defined(BOOST_PLAIN_STORES)
#include <cpuid.h>
#include <immintrin.h>
#include <stdatomic.h>

#define LINE_BYTES 64

#define DEFINE_LINE_COPY(name, features, vector, load, store)                                      \
    __attribute__((target(features))) static void name(char *dst, const char *src, size_t bytes)   \
    {                                                                                              \
        for (size_t at = 0; at < bytes; at += sizeof(vector))                                      \
            store((void *)(dst + at), load((const void *)(src + at)));                             \
    }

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
    if (__builtin_cpu_supports("avx512vbmi2"))
        copy_avx512(dst + head, src + head, lines);
    else if (__builtin_cpu_supports("avx2"))
        copy_avx2(dst + head, src + head, lines);
    else
        copy_sse2(dst + head, src + head, lines);
    memcpy(dst + head + lines, src + head + lines, bytes - head - lines);
}

/* cpuid is slow in a virtual machine, so its answer is remembered. */
static int has_clflushopt(void)
{
    static atomic_int answer = -1;
    unsigned a, b, c, d;
    if (answer < 0)
        answer = __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_CLFLUSHOPT;
    return answer;
}

__attribute__((target("clflushopt"))) void boost_flush(char *area, size_t bytes)
{
    if (has_clflushopt())
        for (size_t at = 0; at < bytes; at += LINE_BYTES)
            _mm_clflushopt(area + at);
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

void boost_flush(char *area, size_t bytes) /* NOLINT(readability-non-const-parameter) */
{
    (void)area, (void)bytes;
}

void boost_stream_fence(void)
{
}

#endif
