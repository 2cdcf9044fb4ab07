#include "interpose/calls/zero_copy.h"

#include "interpose/cache.h"
#include "interpose/calls/ranges.h"
#include "interpose/driver.h"

#include <string.h>

enum {
    /* A smaller allocation is a flag or a counter, which is what mapped memory is for. cuDNN gives
     * one to each batch normalisation, and a stack for each of those costs 1% of a training step.
     */
    MIN_MAPPED_BYTES = 256
};

/* The size of each parameter of each kernel, plus 1. A size of 0 ends the list. */
MT_STATIC_CACHE(parameter_sizes, 32768);

/* The runtime launches CUkernel handles, and each query refuses the other's kind. */
static mt_parameter_query choose_query(const void *kernel)
{
    const mt_driver_functions *driver = mt_driver();
    size_t offset_bytes = 0;
    size_t size_bytes = 0;
    if (driver->function_parameter &&
        driver->function_parameter(kernel, 0, &offset_bytes, &size_bytes) == CUDA_SUCCESS)
        return driver->function_parameter;
    return driver->kernel_parameter;
}

static size_t parameter_bytes(const void *kernel, size_t index)
{
    uint64_t key = mt_cache_key((uintptr_t)kernel, index);
    uint64_t known = mt_cache_get(&parameter_sizes, key);
    if (known)
        return known - 1;
    mt_parameter_query query = choose_query(kernel);
    size_t offset_bytes = 0;
    size_t size_bytes = 0;
    if (!query || query(kernel, index, &offset_bytes, &size_bytes) != CUDA_SUCCESS)
        size_bytes = 0;
    mt_cache_put(&parameter_sizes, key, size_bytes + 1);
    return size_bytes;
}

/* The types are not known, so any aligned word may be a pointer. Padding is read too. */
static void scan(const char *value, size_t size_bytes, size_t parameter, mt_mapped_arguments *found)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size_bytes; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, value + at, sizeof word);
        mt_range range;
        if (word && found->count < MT_MAX_MAPPED_ARGUMENTS && mt_ranges_find(word, &range) &&
            range.kind == MT_KIND_PINNED && range.bytes >= MIN_MAPPED_BYTES) {
            found->items[found->count].address = word;
            found->items[found->count].parameter = size_bytes == sizeof word ? parameter : 0;
            found->items[found->count++].bytes = range.address + range.bytes - word;
        }
    }
}

/* The other way to pass arguments: pairs of a tag and a value that describe one buffer. */
static void scan_extra(const void *const *extra, mt_mapped_arguments *found)
{
    const char *buffer = NULL;
    const size_t *size_bytes = NULL;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size_bytes = extra[1];
    }
    if (buffer && size_bytes)
        scan(buffer, *size_bytes, 0, found);
}

bool mt_zero_copy_is_possible(void)
{
    return mt_ranges_live_bytes(MT_KIND_PINNED) >= MIN_MAPPED_BYTES;
}

void mt_zero_copy_scan(const mt_args *args, mt_mapped_arguments *found)
{
    const void *kernel = MT_POINTER(args, function);
    const char *const *values = MT_POINTER(args, kernel_args);
    const void *const *extra = MT_POINTER(args, kernel_extra);
    size_t size_bytes = 0;
    for (size_t i = 0; values && (size_bytes = parameter_bytes(kernel, i)) != 0; i++)
        scan(values[i], size_bytes, i + 1, found);
    if (!values && extra)
        scan_extra(extra, found);
}

void mt_zero_copy_forget_kernels(void)
{
    mt_cache_clear(&parameter_sizes);
}
