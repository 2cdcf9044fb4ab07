#include "interpose/calls/arrays.h"

#include "interpose/cache.h"
#include "interpose/driver.h"

typedef struct {
    struct cudaExtent extent;
    uint64_t element_bytes;
    uint64_t flags; /* the runtime's and the driver's agree */
} shape;

MT_STATIC_CACHE(element_sizes, 1024);

/* 0 for video and block-compressed formats, whose size is not one number an element. */
static uint64_t format_bytes(CUarray_format format, unsigned channels)
{
    if (format >= CU_AD_FORMAT_UNORM_INT8X1 && format <= CU_AD_FORMAT_SNORM_INT16X4) {
        /* Three formats of 8 bits, then three of 16; unsigned, then signed. */
        return (uint64_t)channels * ((format - CU_AD_FORMAT_UNORM_INT8X1) / 3 % 2 + 1);
    }
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return channels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return channels * sizeof(uint16_t);
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return channels * sizeof(uint32_t);
    default:
        return 0;
    }
}

static shape shape_of(const mt_args *args)
{
    const CUDA_ARRAY_DESCRIPTOR *flat = MT_POINTER(args, array_2d);
    if (flat)
        return (shape){
            {flat->Width, flat->Height, 0}, format_bytes(flat->Format, flat->NumChannels), 0};
    const CUDA_ARRAY3D_DESCRIPTOR *deep = MT_POINTER(args, array_3d);
    if (deep)
        return (shape){{deep->Width, deep->Height, deep->Depth},
                       format_bytes(deep->Format, deep->NumChannels),
                       deep->Flags};
    const struct cudaChannelFormatDesc *bits = MT_POINTER(args, format);
    const struct cudaExtent *extent = MT_POINTER(args, extent);
    shape result = {
        {MT_NUMBER(args, width), MT_NUMBER(args, height), 0}, 0, MT_NUMBER(args, flags)};
    if (extent)
        result.extent = *extent;
    if (bits)
        result.element_bytes = ((uint64_t)bits->x + bits->y + bits->z + bits->w) / 8;
    return result;
}

static uint64_t at_least_one(uint64_t size)
{
    return size ? size : 1;
}

uint64_t mt_array_bytes(const mt_args *args)
{
    shape array = shape_of(args);
    bool layered = array.flags & (cudaArrayLayered | cudaArrayCubemap);
    uint64_t levels = at_least_one(MT_NUMBER(args, levels));
    uint64_t elements = 0;
    for (unsigned level = 0; level < levels && level < 64; level++) {
        uint64_t width = array.extent.width >> level;
        uint64_t height = array.extent.height >> level;
        uint64_t depth = layered ? array.extent.depth : array.extent.depth >> level;
        if (!width && !height && (layered || !depth))
            break;
        elements += at_least_one(width) * at_least_one(height) * at_least_one(depth);
    }
    return elements * array.element_bytes;
}

void mt_array_created(const mt_args *args, uint64_t array)
{
    mt_cache_put(&element_sizes, array, shape_of(args).element_bytes);
}

uint64_t mt_array_element_bytes(const void *array)
{
    const mt_driver_functions *driver = mt_driver();
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    if (driver->array_descriptor &&
        driver->array_descriptor(&descriptor, (CUarray)array) == CUDA_SUCCESS)
        return format_bytes(descriptor.Format, descriptor.NumChannels);
    return mt_cache_get(&element_sizes, (uintptr_t)array);
}
