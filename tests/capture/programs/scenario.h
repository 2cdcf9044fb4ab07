/* Small CUDA programs, linked into one: `scenarios NAME [ARGUMENT...]` runs one of them. It exits
 * with SCENARIO_FAILED and a message if CUDA does not behave as it would untraced. */
#ifndef MEMTRACE_TESTS_CAPTURE_PROGRAMS_SCENARIO_H
#define MEMTRACE_TESTS_CAPTURE_PROGRAMS_SCENARIO_H

#include "tests/capture/expectation.h"
#include "tests/standin/lookup.h"
#include "tests/standin/standin.h"

#include <cuda_runtime_api.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    SCENARIO_FAILED = 99,
    BUFFER_BYTES = 65536,
};

void add_scenario(const char *name, void (*run)(void));

#define SCENARIO(name)                                                                             \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        add_scenario(#name, name);                                                                 \
    }                                                                                              \
    static void name(void)

/* Arguments count from 0, after the scenario's name. A missing one is "", or 0. */
const char *argument(int index);
size_t number_argument(int index);

void require(bool holds, const char *text, const char *file, int line);
#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)
#define CHECK(call) REQUIRE((int)(call) == 0)

void expect(const char *api, int line, int result, mt_call call);

/* Makes a call, and notes the record that it should leave. The fields may use its outputs. */
#define EXPECT_FROM(function, api, arguments, ...)                                                 \
    __extension__({                                                                                \
        int result_ = (int)function arguments;                                                     \
        expect(api, __LINE__, result_, (mt_call){__VA_ARGS__});                                    \
    })
#define EXPECT(name, arguments, ...) EXPECT_FROM(name, #name, arguments, __VA_ARGS__)

#define AT(pointer) ((uint64_t)(pointer))
#define CLASS(name) .call_class = MT_CALL_##name
#define COPY(way, from, to, size)                                                                  \
    CLASS(COPY), .direction = MT_DIR_##way, .src_kind = MT_KIND_##from, .dst_kind = MT_KIND_##to,  \
                 .bytes = (size)
#define ALLOC(kind, size) CLASS(ALLOC), .dst_kind = MT_KIND_##kind, .bytes = (size)
#define FREE(pointer) CLASS(FREE), .dst = AT(pointer), .dst_kind = ANY, .bytes = ANY
#define ASYNC_ON(queue) .flags = MT_FLAG_ASYNC, .stream = AT(queue)

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define DEFAULT_STREAM MT_STREAM_PER_THREAD
#else
#define DEFAULT_STREAM MT_STREAM_LEGACY
#endif

#define CONTROLS (DRIVER(standin_get_controls)())

/* Each of BUFFER_BYTES. Making them is expected like any other call. */
typedef struct {
    char *pageable;
    char *pinned;
    char *device;
    cudaStream_t stream;
} buffers;

buffers make_buffers(void);

/* Blocking uploads of `bytes` each, which are not noted as expected. */
void upload(const buffers *memory, size_t count, size_t bytes);

cudaError_t launch(const standin_kernel *kernel, void **values, cudaStream_t stream);

/* Prints "ready", and waits for a line on standard input. */
void wait_for_test(void);

#endif
