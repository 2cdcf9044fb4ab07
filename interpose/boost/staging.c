#include "interpose/boost/staging.h"

#include "interpose/boost/capture.h"
#include "interpose/boost/clock.h"
#include "interpose/boost/pages.h"
#include "interpose/boost/pipeline.h"
#include "interpose/boost/process.h"
#include "interpose/boost/route.h"
#include "interpose/boost/tuning.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>

typedef struct {
    CUdeviceptr address;
    size_t pitch;
} operand;

typedef struct {
    boost_direction direction;
    operand dst;
    operand src;
    size_t width;
    size_t height;
    CUstream stream;
    bool blocking;
} request;

static atomic_bool has_host_functions;
static atomic_size_t eligible_bytes;

void boost_note_host_function(void)
{
    has_host_functions = true;
}

static size_t extent(const request *asked, operand side)
{
    return (asked->height - 1) * side.pitch + asked->width;
}

static bool is_pageable(CUdeviceptr address)
{
    boost_allocation found;
    return address && boost_find_allocation(address, &found) && !found.type && !found.managed;
}

static bool is_on_device(CUdeviceptr address, size_t bytes, const boost_context *context)
{
    boost_allocation found;
    return boost_find_allocation(address, &found) && found.type == CU_MEMORYTYPE_DEVICE &&
           !found.managed && found.device == context->device &&
           (!found.context || found.context == context->handle) &&
           address - found.start < found.bytes && bytes <= found.bytes - (address - found.start);
}

/* True for a copy between pageable memory and one allocation of the current context. */
static bool describe(const request *asked, boost_context *context, boost_copy *copy)
{
    bool upload = asked->direction == BOOST_EITHER_WAY ? is_pageable(asked->src.address)
                                                       : asked->direction == BOOST_UP;
    operand host = upload ? asked->src : asked->dst, device = upload ? asked->dst : asked->src;
    CUdeviceptr host_end = host.address + extent(asked, host);
    *copy = (boost_copy){.upload = upload,
                         .host = boost_pointer(host.address),
                         .host_pitch = host.pitch,
                         .device = device.address,
                         .device_pitch = device.pitch,
                         .width = asked->width,
                         .bytes = asked->width * asked->height};
    return host_end > host.address && is_pageable(host.address) && is_pageable(host_end - 1) &&
           boost_current_context(context) &&
           is_on_device(device.address, extent(asked, device), context);
}

static bool is_plain_stream(CUstream stream, const boost_context *context)
{
    CUcontext owner;
    return !boost_is_captured(stream) && DRIVER(cuStreamGetCtx)(stream, &owner) == CUDA_SUCCESS &&
           owner == context->handle;
}

/* A GPU that shares the host's memory or its page tables reads pageable memory directly. */
static bool pays(const boost_copy *copy, CUdevice device)
{
    size_t total_bytes = atomic_fetch_add(&eligible_bytes, copy->bytes) + copy->bytes;
    return total_bytes >= MT_BOOST_STAGING_STARTS_BYTES &&
           !boost_device_attribute(device, CU_DEVICE_ATTRIBUTE_INTEGRATED) &&
           !boost_device_attribute(
               device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES);
}

/* A copy that fails part of the way goes to the driver whole, which then gives its own error. */
static bool use_ring(const request *asked, const boost_copy *copy, const boost_context *context)
{
    boost_ring *ring = boost_ring_claim(context, asked->stream);
    if (!ring)
        return false;
    bool done =
        copy->upload ? boost_upload(ring, copy, asked->blocking) : boost_download(ring, copy);
    boost_ring_release(ring, done);
    if (done)
        boost_count(MT_BOOST_STAGING, copy->bytes);
    return done;
}

/* The driver's path for a download, called from here so that it can be timed. */
static bool use_driver(const request *asked, const boost_copy *copy)
{
    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = copy->device,
                          .srcPitch = copy->device_pitch,
                          .dstMemoryType = CU_MEMORYTYPE_HOST,
                          .dstHost = copy->host,
                          .dstPitch = copy->host_pitch,
                          .WidthInBytes = copy->width,
                          .Height = asked->height};
    CUresult result = asked->height == 1 ? DRIVER(cuMemcpyDtoHAsync_v2)(copy->host, copy->device,
                                                                        copy->bytes, asked->stream)
                                         : DRIVER(cuMemcpy2DAsync_v2)(&rows, asked->stream);
    return result == CUDA_SUCCESS && DRIVER(cuStreamSynchronize)(asked->stream) == CUDA_SUCCESS;
}

/* Faults are what a download into untouched pages costs, and threads always help with those. */
static bool download(const request *asked, boost_copy *copy, const boost_context *context)
{
    copy->untouched = !boost_is_resident(copy->host + extent(asked, asked->dst) / 2);
    if (copy->untouched)
        return use_ring(asked, copy, context);
    boost_route route = boost_choose_route(copy->bytes);
    copy->route = route;
    uint64_t start_ns = boost_now_ns();
    bool done = route == BOOST_BY_DRIVER ? use_driver(asked, copy) : use_ring(asked, copy, context);
    if (done)
        boost_note_route(route, copy->bytes, boost_now_ns() - start_ns);
    return done;
}

/* A blocking copy and any download wait for the stream first, as the driver's do. An asynchronous
 * upload reads its source at once, unless a host function might still be due to write it. */
static bool run(const request *asked, boost_copy *copy, const boost_context *context,
                CUresult *result)
{
    *result = CUDA_SUCCESS;
    if (asked->blocking || !copy->upload)
        *result = DRIVER(cuStreamSynchronize)(asked->stream);
    else if (has_host_functions && DRIVER(cuStreamQuery)(asked->stream) != CUDA_SUCCESS)
        return false;
    return *result != CUDA_SUCCESS ||
           (copy->upload ? use_ring(asked, copy, context) : download(asked, copy, context));
}

/* One thread copies no faster than the driver's does. */
static bool stage(const request *asked, CUresult *result)
{
    boost_context context;
    boost_copy copy;
    if (!boost_is_on(MT_BOOST_BIT(STAGING)) || boost_thread_count() < 2 || boost_any_capture() ||
        !describe(asked, &context, &copy) || !is_plain_stream(asked->stream, &context))
        return false;
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    CUstreamCaptureMode mode = boost_relax_capture();
    bool answered = pays(&copy, context.device) && run(asked, &copy, &context, result);
    boost_restore_capture(mode);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return answered;
}

bool boost_stage(boost_direction direction, CUdeviceptr dst, CUdeviceptr src, size_t bytes,
                 CUstream stream, bool blocking, CUresult *result)
{
    return bytes >= MT_BOOST_MIN_STAGED_BYTES &&
           stage(&(request){direction, {dst, bytes}, {src, bytes}, bytes, 1, stream, blocking},
                 result);
}

/* False for an array, and for a pitch that the driver may refuse. The bounds also keep every
 * product within 64 bits. */
static bool locate(CUmemorytype type, const void *host, CUdeviceptr device, size_t pitch, size_t x,
                   size_t y, size_t width, operand *side)
{
    CUdeviceptr base = type == CU_MEMORYTYPE_HOST ? (CUdeviceptr)host : device;
    *side = (operand){base + y * pitch + x, pitch};
    return (type == CU_MEMORYTYPE_HOST || type == CU_MEMORYTYPE_DEVICE ||
            type == CU_MEMORYTYPE_UNIFIED) &&
           base && pitch < INT_MAX && y < INT_MAX && width <= pitch && x <= pitch - width;
}

#define LOCATE(copy, side, found)                                                                  \
    locate((copy)->side##MemoryType, (copy)->side##Host, (copy)->side##Device,                     \
           (copy)->side##Pitch, (copy)->side##XInBytes, (copy)->side##Y, (copy)->WidthInBytes,     \
           found)

bool boost_stage_2d(const CUDA_MEMCPY2D *copy, CUstream stream, bool blocking, CUresult *result)
{
    if (!copy || copy->WidthInBytes < BOOST_MIN_ROW_BYTES || copy->Height >= INT_MAX ||
        copy->WidthInBytes * copy->Height < MT_BOOST_MIN_STAGED_BYTES)
        return false;
    request asked = {.width = copy->WidthInBytes,
                     .height = copy->Height,
                     .stream = stream,
                     .blocking = blocking};
    CUmemorytype from = copy->srcMemoryType, to = copy->dstMemoryType;
    if (from == CU_MEMORYTYPE_UNIFIED && to == CU_MEMORYTYPE_UNIFIED)
        asked.direction = BOOST_EITHER_WAY;
    else if (from != CU_MEMORYTYPE_DEVICE && to != CU_MEMORYTYPE_HOST)
        asked.direction = BOOST_UP;
    else if (from != CU_MEMORYTYPE_HOST && to != CU_MEMORYTYPE_DEVICE)
        asked.direction = BOOST_DOWN;
    else
        return false;
    return LOCATE(copy, dst, &asked.dst) && LOCATE(copy, src, &asked.src) && stage(&asked, result);
}
