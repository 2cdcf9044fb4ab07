#include "interpose/calls/describe.h"

#include "interpose/attributes.h"
#include "interpose/calls/arrays.h"
#include "interpose/calls/copies.h"
#include "interpose/driver.h"

#include <string.h>

static uint64_t stream_of(const mt_api *api, const mt_args *args)
{
    const cudaLaunchConfig_t *config = MT_POINTER(args, config);
    const CUlaunchConfig *driver_config = MT_POINTER(args, driver_config);
    uint64_t stream = config          ? (uintptr_t)config->stream
                      : driver_config ? (uintptr_t)driver_config->hStream
                                      : MT_NUMBER(args, stream);
    if (stream || api->traits & MT_FLAG_CAPTURED ||
        !(MT_HAS(args, stream) || mt_api_queues_work(api)))
        return stream;
    return api->traits & MT_TRAIT_PER_THREAD ? MT_STREAM_PER_THREAD : MT_STREAM_LEGACY;
}

/* `width_bytes` replaces the width asked for, unless it is 0. */
static uint64_t box_bytes(const mt_args *args, uint64_t width_bytes)
{
    const struct cudaExtent *extent = MT_POINTER(args, extent);
    if (extent)
        return (width_bytes ? width_bytes : extent->width) * extent->height * extent->depth;
    if (!MT_HAS(args, width))
        return MT_NUMBER(args, bytes);
    uint64_t unit_bytes = MT_HAS(args, fill_32) ? 4 : MT_HAS(args, fill_16) ? 2 : 1;
    return (width_bytes ? width_bytes : MT_NUMBER(args, width) * unit_bytes) *
           (MT_HAS(args, height) ? MT_NUMBER(args, height) : 1);
}

static mt_direction direction_to(mt_location location)
{
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? MT_DIR_H2D : MT_DIR_D2H;
}

static int describe_prefetch(const mt_args *args, mt_call *call)
{
    int ordinal = (int)MT_NUMBER(args, dst_ordinal);
    mt_location location = {ordinal >= 0 ? CU_MEM_LOCATION_TYPE_DEVICE : 0, ordinal};
    if (MT_HAS(args, location))
        memcpy(&location, &args->values[MT_ROLE_location], sizeof location);
    call->direction = direction_to(location);
    return call->direction == MT_DIR_H2D ? location.id : -1;
}

static int describe_allocation(const mt_api *api, const mt_args *args, mt_call *call)
{
    call->dst_kind = api->traits & MT_TRAIT_PINNED    ? MT_KIND_PINNED
                     : api->traits & MT_TRAIT_MANAGED ? MT_KIND_MANAGED
                     : api->traits & MT_TRAIT_ARRAY   ? MT_KIND_ARRAY
                                                      : MT_KIND_DEVICE;
    if (call->dst_kind == MT_KIND_ARRAY)
        call->bytes = mt_array_bytes(args);
    const CUmemAllocationProp *properties = MT_POINTER(args, properties);
    if (!properties)
        return -1;
    if (properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        return properties->location.id;
    call->dst_kind = MT_KIND_PINNED;
    return -1;
}

MT_APART static int describe_other(const mt_api *api, const mt_args *args, mt_call *call)
{
    const struct cudaPitchedPtr *pitched = MT_POINTER(args, pitched);
    call->dst = pitched ? (uintptr_t)pitched->ptr : MT_NUMBER(args, dst);
    call->src = MT_NUMBER(args, context);
    call->bytes = box_bytes(args, 0);
    call->handle = MT_NUMBER(args, handle);
    call->argument = MT_NUMBER(args, flags);
    switch (api->call_class) {
    case MT_CALL_MEMSET:
        call->dst_kind = mt_device_memory_kind(call->dst);
        return -1;
    case MT_CALL_PREFETCH:
        return describe_prefetch(args, call);
    case MT_CALL_ALLOC:
        return describe_allocation(api, args, call);
    default:
        return MT_HAS(args, ordinal) ? (int)MT_NUMBER(args, ordinal) : -1;
    }
}

int mt_describe_request(const mt_api *api, const mt_args *args, mt_kinds *kinds, mt_call *call)
{
    call->call_class = api->call_class;
    call->flags = api->traits & (MT_TRAIT_PER_THREAD - 1);
    call->stream = stream_of(api, args);
    if (api->call_class == MT_CALL_LAUNCH || api->traits & MT_FLAG_BATCH)
        return -1;
    if (api->call_class == MT_CALL_COPY)
        return mt_copy_describe(args, kinds, call);
    return describe_other(api, args, call);
}

void mt_describe_item(const mt_api *api, const mt_args *args, size_t index, mt_part *part)
{
    if (api->call_class == MT_CALL_COPY) {
        mt_copy_describe_item(args, index, part);
        return;
    }
    const uint64_t *addresses = MT_POINTER(args, dsts);
    const size_t *sizes = MT_POINTER(args, sizes);
    const mt_location *locations = MT_POINTER(args, locations);
    const size_t *starts = MT_POINTER(args, location_starts);
    if (!addresses || !sizes || !locations || !starts)
        return;
    /* Each location holds from its start to the next one's. */
    size_t low = 0;
    for (size_t high = MT_NUMBER(args, location_count); high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(starts[middle] <= index ? &low : &high) = middle;
    }
    part->dst = addresses[index];
    part->bytes = sizes[index];
    part->direction = direction_to(locations[low]);
}

static uint64_t shared(size_t index, uint64_t so_far, uint64_t value)
{
    return index == 0 || so_far == value ? value : 0;
}

/* The call has a direction or a kind only if all of its items agree on it. */
MT_RARE static void sum_batch(const mt_api *api, const mt_args *args, mt_call *call)
{
    call->argument = MT_NUMBER(args, count);
    for (size_t i = 0; i < call->argument; i++) {
        mt_part item = {0};
        mt_describe_item(api, args, i, &item);
        call->bytes += item.bytes;
        call->direction = shared(i, call->direction, item.direction);
        call->src_kind = shared(i, call->src_kind, item.src_kind);
        call->dst_kind = shared(i, call->dst_kind, item.dst_kind);
    }
}

MT_RARE static void describe_new_allocation(const mt_args *args, mt_call *call)
{
    const uint64_t *address = MT_POINTER(args, out);
    const size_t *pitch = MT_POINTER(args, out_pitch);
    const struct cudaPitchedPtr *pitched = MT_POINTER(args, out_pitched);
    if (address)
        call->dst = *address;
    if (pitch)
        call->bytes = box_bytes(args, *pitch);
    if (pitched) {
        call->dst = (uintptr_t)pitched->ptr;
        call->bytes = box_bytes(args, pitched->pitch);
    }
    if (call->dst_kind == MT_KIND_ARRAY)
        mt_array_created(args, call->dst);
    /* A pool of the program's own may hold host or managed memory. */
    mt_kind kind = call->handle ? mt_device_memory_kind(call->dst) : MT_KIND_UNKNOWN;
    if (kind == MT_KIND_PINNED || kind == MT_KIND_MANAGED)
        call->dst_kind = kind;
}

void mt_describe_outcome(const mt_api *api, const mt_args *args, mt_call *call)
{
    const uint64_t *out = MT_POINTER(args, out);
    if (api->traits & MT_FLAG_BATCH)
        sum_batch(api, args, call);
    else if (api->call_class == MT_CALL_ALLOC)
        describe_new_allocation(args, call);
    else if (api->call_class == MT_CALL_STREAM_CREATE && out)
        call->stream = *out;
}
