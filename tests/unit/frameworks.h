/* Makes a line of a built program reach CUDA through a framework, with the frames by which the
 * report tells what the framework was doing. */
#ifndef MEMTRACE_TESTS_UNIT_FRAMEWORKS_H
#define MEMTRACE_TESTS_UNIT_FRAMEWORKS_H

#include "report/symbols/resolver.h"
#include "tests/unit/builder.h"

#define PACKAGES "/venv/lib/python3.12/site-packages/"

typedef struct {
    const char *file; /* of the Python frame that the line calls */
    const char *function;
    const char *native[2]; /* functions of PyTorch's library below that frame; may be NULL */
} framework_path;

static const framework_path VIA_TORCH = {PACKAGES "torch/_tensor.py", "to", {0}};
static const framework_path VIA_TORCH_TEMPORARY = {
    PACKAGES "torch/_tensor.py", "to", {"at::native::copy_", "at::native::copy_"}};
static const framework_path VIA_TORCH_WEIGHTS = {
    PACKAGES "torch/nn/modules/module.py", "_apply", {0}};
static const framework_path VIA_TORCH_MASK = {
    PACKAGES "torch/_tensor.py", "__getitem__", {"at::_ops::nonzero::call"}};
static const framework_path VIA_TORCH_EMPTY_CACHE = {
    PACKAGES "torch/cuda/memory.py", "empty_cache", {0}};
static const framework_path VIA_CUPY = {PACKAGES "cupy/_core/core.py", "set", {0}};
static const framework_path VIA_CUPY_ASARRAY = {
    PACKAGES "cupy/_creation/from_data.py", "asarray", {0}};
static const framework_path VIA_JAX = {PACKAGES "jax/_src/api.py", "device_put", {0}};
static const framework_path VIA_NUMBA = {PACKAGES "numba/cuda/api.py", "to_device", {0}};

/* Writes a frame of a binary that no longer exists, as `memtrace pack` would have left it. */
static inline void add_native_frame(const builder *b, const char *module, const char *function,
                                    uint64_t frame[2])
{
    frame[0] = mt_writer_module(b->writer, module, "1d");
    frame[1] = 0x100 * frame[0];
    uint64_t packed[] = {MT_PACKED_SCOPE, frame[0], frame[1] - 1, 0, 0, 0x10, 0};
    mt_writer_define(
        b->writer,
        &(mt_definition){MT_DEFINE_SOURCE, MT_COUNT_OF(packed), packed, 2, {"", function}});
}

/* Call it before the line's first use. */
static inline void route_line(builder *b, int line, framework_path path)
{
    uint64_t native[2 * MT_COUNT_OF(path.native)];
    size_t count = 0;
    for (; count < MT_COUNT_OF(path.native) && path.native[count]; count++)
        add_native_frame(b, PACKAGES "torch/lib/libtorch_cpu.so", path.native[count],
                         native + 2 * count);
    uint64_t python[] = {mt_writer_string(b->writer, path.file),
                         mt_writer_string(b->writer, path.function),
                         1,
                         mt_writer_string(b->writer, "app.py"),
                         mt_writer_string(b->writer, "main"),
                         (uint64_t)line};
    b->stacks[line] = mt_writer_stack(b->writer, native, count, python, 2);
}

#endif
