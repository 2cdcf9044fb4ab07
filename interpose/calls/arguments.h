/* The arguments of a CUDA call, by what each means. A wrapper and a CUPTI callback hold them
 * differently; both end up here, so one piece of code describes the call. Stateless. */
#ifndef MEMTRACE_INTERPOSE_CALLS_ARGUMENTS_H
#define MEMTRACE_INTERPOSE_CALLS_ARGUMENTS_H

#include "interpose/calls/calls.h"

#include <driver_types.h>

typedef void *mt_address;

/* cudaMemLocation and CUmemLocation, which are passed in one register. */
typedef struct {
    int type;
    int id;
} mt_location;

/* A role and a type that is passed like the real one. The first three are never read. */
#define MT_ROLES(X)                                                                                \
    X(word, size_t)                                                                                \
    X(number, int)                                                                                 \
    X(dims, dim3)                                                                                  \
    X(dst, mt_address)                                                                             \
    X(src, mt_address)                                                                             \
    X(dst_host, mt_address) /* the call's name says that it is on the host */                      \
    X(src_host, mt_address)                                                                        \
    X(dst_array, mt_address)                                                                       \
    X(src_array, mt_address)                                                                       \
    X(dst_symbol, mt_address)                                                                      \
    X(src_symbol, mt_address)                                                                      \
    X(dst_ordinal, int)                                                                            \
    X(src_ordinal, int)                                                                            \
    X(ordinal, int) /* the device that the call is about */                                        \
    X(dst_pitch, size_t)                                                                           \
    X(src_pitch, size_t)                                                                           \
    X(bytes, size_t)                                                                               \
    X(offset, size_t)                                                                              \
    X(width, size_t)                                                                               \
    X(height, size_t)                                                                              \
    X(kind, int) /* cudaMemcpyKind */                                                              \
    X(stream, mt_address)                                                                          \
    X(handle, mt_address)                                                                          \
    X(context, mt_address)                                                                         \
    X(name, mt_address)                                                                            \
    X(flags, unsigned)                                                                             \
    X(levels, unsigned)                                                                            \
    X(fill_8, uint8_t) /* a memset's value, whose size is the unit of `width` */                   \
    X(fill_16, uint16_t)                                                                           \
    X(fill_32, uint32_t)                                                                           \
    X(extent, struct cudaExtent)                                                                   \
    X(pitched, struct cudaPitchedPtr)                                                              \
    X(location, mt_location)                                                                       \
    X(out, mt_address) /* where the call leaves an address or a handle */                          \
    X(out_bytes, mt_address)                                                                       \
    X(out_pitch, mt_address)                                                                       \
    X(out_pitched, mt_address)                                                                     \
    X(format, mt_address)     /* cudaChannelFormatDesc */                                          \
    X(array_2d, mt_address)   /* CUDA_ARRAY_DESCRIPTOR */                                          \
    X(array_3d, mt_address)   /* CUDA_ARRAY3D_DESCRIPTOR */                                        \
    X(properties, mt_address) /* CUmemAllocationProp */                                            \
    X(copy_3d, mt_address)    /* cudaMemcpy3DParms */                                              \
    X(peer_3d, mt_address)    /* cudaMemcpy3DPeerParms */                                          \
    X(driver_2d, mt_address)  /* CUDA_MEMCPY2D */                                                  \
    X(driver_3d, mt_address)  /* CUDA_MEMCPY3D, or CUDA_MEMCPY3D_PEER, which is laid out alike */  \
    X(graph_node, mt_address) /* CUgraphNodeParams */                                              \
    X(count, size_t)          /* of a batch, whose lists follow */                                 \
    X(dsts, mt_address)                                                                            \
    X(srcs, mt_address)                                                                            \
    X(sizes, mt_address)                                                                           \
    X(copies_3d, mt_address)                                                                       \
    X(locations, mt_address)                                                                       \
    X(location_starts, mt_address)                                                                 \
    X(location_count, size_t)                                                                      \
    X(function, mt_address)                                                                        \
    X(config, mt_address)        /* cudaLaunchConfig_t */                                          \
    X(driver_config, mt_address) /* CUlaunchConfig */                                              \
    X(kernel_args, mt_address)                                                                     \
    X(kernel_extra, mt_address)

#define MT_DECLARE_ROLE(role, type) MT_ROLE_##role,
typedef enum {
    MT_ROLES(MT_DECLARE_ROLE) MT_ROLE_COUNT
} mt_role;

/* Structures passed by value are held by address, so this lasts only as long as the call. */
typedef struct {
    uint64_t present;
    union {
        uint64_t number;
        const void *pointer;
    } values[MT_ROLE_COUNT];
} mt_args;

/* A role that the call lacks reads as 0 or NULL. */
#define MT_HAS(args, role) (((args)->present >> MT_ROLE_##role & 1) != 0)
#define MT_NUMBER(args, role) (MT_HAS(args, role) ? (args)->values[MT_ROLE_##role].number : 0)
#define MT_POINTER(args, role) (MT_HAS(args, role) ? (args)->values[MT_ROLE_##role].pointer : NULL)

/* From the address of each argument. */
void mt_args_gather(mt_args *args, const mt_api *api, const void *const *places);

/* From CUPTI's structure, which has a member for each argument. */
void mt_args_unpack(mt_args *args, const mt_api *api, const void *params);

/* MT_EACH(F, a, b) is F(2, a), F(1, b). */
#define MT_COUNT(...) MT_TENTH(__VA_ARGS__, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define MT_TENTH(a, b, c, d, e, f, g, h, i, tenth, ...) tenth
#define MT_PASTE(a, b) a##b
#define MT_EACH_OF(count) MT_PASTE(MT_EACH_, count)
#define MT_EACH(F, ...) MT_EACH_OF(MT_COUNT(__VA_ARGS__))(F, __VA_ARGS__)
#define MT_EACH_1(F, a) F(1, a)
#define MT_EACH_2(F, a, ...) F(2, a), MT_EACH_1(F, __VA_ARGS__)
#define MT_EACH_3(F, a, ...) F(3, a), MT_EACH_2(F, __VA_ARGS__)
#define MT_EACH_4(F, a, ...) F(4, a), MT_EACH_3(F, __VA_ARGS__)
#define MT_EACH_5(F, a, ...) F(5, a), MT_EACH_4(F, __VA_ARGS__)
#define MT_EACH_6(F, a, ...) F(6, a), MT_EACH_5(F, __VA_ARGS__)
#define MT_EACH_7(F, a, ...) F(7, a), MT_EACH_6(F, __VA_ARGS__)
#define MT_EACH_8(F, a, ...) F(8, a), MT_EACH_7(F, __VA_ARGS__)
#define MT_EACH_9(F, a, ...) F(9, a), MT_EACH_8(F, __VA_ARGS__)

#endif
