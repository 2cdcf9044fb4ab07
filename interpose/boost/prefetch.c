#include "interpose/boost/prefetch.h"

#include "interpose/boost/capture.h"
#include "interpose/boost/clock.h"
#include "interpose/boost/context.h"
#include "interpose/boost/pages.h"
#include "interpose/boost/process.h"

#include <pthread.h>
#include <string.h>

enum {
    /* A smaller allocation comes over in a few faults, which cost no more than a prefetch. */
    MIN_BYTES = 256 << 10,
    MAX_RANGES = 256,
    MAX_PER_LAUNCH = 16,
    /* Of this many pages across an allocation, all but one must be on the host. */
    SAMPLES = 4,
    /* The CPU cannot fault an allocation back in less, so a run of launches looks only once. */
    LOOK_INTERVAL_NS = 100000,
};

typedef struct {
    CUdeviceptr address;
    size_t bytes;
    uint64_t next_look_ns;
    bool blind; /* mincore says nothing true of it, so only its first launch prefetches */
} range;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static range ranges[MAX_RANGES];
static atomic_size_t range_count;
static atomic_size_t total_bytes;

/* The driver maps a managed page into the process only while the CPU has it. */
static bool is_on_host(CUdeviceptr address)
{
    return boost_is_resident(boost_pointer(address));
}

static bool is_mostly_on_host(const range *managed)
{
    size_t step = managed->bytes / SAMPLES;
    int absent = 0;
    for (size_t i = 0; i < SAMPLES && absent < 2; i++)
        absent += !is_on_host(managed->address + i * step + step / 2);
    return absent < 2;
}

/* Needs the lock. */
static range *find_range(CUdeviceptr address)
{
    for (range *each = ranges, *end = ranges + range_count; each < end; each++)
        if (address - each->address < each->bytes)
            return each;
    return NULL;
}

void boost_prefetch_follow(CUdeviceptr address, size_t bytes, unsigned flags)
{
    boost_context context;
    if (!boost_is_on(MT_BOOST_BIT(PREFETCH)) || !DRIVER(cuMemPrefetchAsync_v2) ||
        !DRIVER(cuKernelGetParamInfo) || !DRIVER(cuFuncGetParamInfo))
        return;
    boost_prefetch_forget(address); /* a reset frees memory without a call that we see */
    if (bytes < MIN_BYTES || flags != CU_MEM_ATTACH_GLOBAL || !boost_current_context(&context) ||
        !boost_device_attribute(context.device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS))
        return;
    range fresh = {address, bytes, .blind = is_on_host(address + bytes / 2)};
    pthread_mutex_lock(&lock);
    if (range_count < MAX_RANGES) {
        ranges[range_count++] = fresh;
        total_bytes += bytes;
    }
    pthread_mutex_unlock(&lock);
}

void boost_prefetch_forget(CUdeviceptr address)
{
    if (!range_count || !boost_is_on(MT_BOOST_BIT(PREFETCH)))
        return;
    pthread_mutex_lock(&lock);
    range *found = find_range(address);
    if (found) {
        total_bytes -= found->bytes;
        *found = ranges[--range_count];
    }
    pthread_mutex_unlock(&lock);
}

/* Adds the ranges that an argument points into and that are due for a look. The argument may be a
 * struct, so every aligned word of it is tried. */
static size_t add_due(const char *value, size_t bytes, uint64_t now_ns, range *due, size_t count)
{
    pthread_mutex_lock(&lock);
    for (size_t at = 0; at + sizeof(CUdeviceptr) <= bytes && count < MAX_PER_LAUNCH;
         at += sizeof(CUdeviceptr)) {
        CUdeviceptr word;
        memcpy(&word, value + at, sizeof word);
        range *found = find_range(word);
        if (found && now_ns >= found->next_look_ns) {
            found->next_look_ns = found->blind ? UINT64_MAX : now_ns + LOOK_INTERVAL_NS;
            due[count++] = *found;
        }
    }
    pthread_mutex_unlock(&lock);
    return count;
}

/* A launch takes a CUkernel or a CUfunction, and each has its own query. */
static bool get_argument_bytes(CUfunction kernel, bool is_function, size_t index, size_t *bytes)
{
    size_t offset;
    return (is_function ? DRIVER(cuFuncGetParamInfo)(kernel, index, &offset, bytes)
                        : DRIVER(cuKernelGetParamInfo)((CUkernel)kernel, index, &offset, bytes)) ==
           CUDA_SUCCESS;
}

/* Devices that share an allocation would take it from each other, and memory that crowds the card
 * would evict what the kernel needs. */
static void prefetch(const range *managed, CUstream stream)
{
    boost_context context;
    if (!boost_current_context(&context) || !boost_has_one_context() || boost_is_captured(stream) ||
        total_bytes > boost_device_bytes(context.device) / 2)
        return;
    CUmemLocation device = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = context.device};
    if (DRIVER(cuMemPrefetchAsync_v2)(managed->address, managed->bytes, device, 0, stream) ==
        CUDA_SUCCESS)
        boost_count(MT_BOOST_PREFETCH, managed->bytes);
}

void boost_prefetch_for(CUfunction kernel, void **values, CUstream stream)
{
    if (!range_count || !kernel || !values || !boost_is_on(MT_BOOST_BIT(PREFETCH)) ||
        boost_any_capture())
        return;
    range due[MAX_PER_LAUNCH];
    size_t count = 0, bytes;
    uint64_t now_ns = boost_now_ns();
    bool is_function = !get_argument_bytes(kernel, false, 0, &bytes);
    for (size_t i = 0; get_argument_bytes(kernel, is_function, i, &bytes); i++)
        if (values[i] && bytes >= sizeof(CUdeviceptr))
            count = add_due(values[i], bytes, now_ns, due, count);
    for (size_t i = 0; i < count; i++)
        if (due[i].blind || is_mostly_on_host(&due[i]))
            prefetch(&due[i], stream);
}
