#include "interpose/calls/copies.h"

#include "interpose/attributes.h"
#include "interpose/calls/arrays.h"
#include "interpose/driver.h"

typedef enum {
    UNSTATED,
    STATED_HOST,
    STATED_DEVICE,
} statement;

typedef struct {
    uint64_t address;
    mt_kind kind;
    statement stated;     /* CUDA goes by the address, so this only settles what that leaves open */
    int device;           /* -1 if not known */
    uint64_t pitch_bytes; /* 0 if its rows follow one another */
    uint64_t slice_rows;  /* 0 if its slices do */
} side;

typedef struct {
    side dst;
    side src;
    uint64_t width_bytes;
    uint64_t height;
    uint64_t depth;
} copy;

/* cudaMemcpy3DBatchOp and CUDA_MEMCPY3D_BATCH_OP, which toolkits before 12.8 lack. */
enum {
    OPERAND_IS_ARRAY = 2
};
typedef struct {
    int type;
    const void *pointer; /* or the array */
    size_t row_elements;
    size_t slice_rows;
    uint64_t unused;
} batch_operand;
typedef struct {
    batch_operand src;
    batch_operand dst;
    struct cudaExtent extent;
    uint64_t unused;
} batch_copy;

/* CUgraphNodeParams as it is for a copy. Toolkits before 12.2 lack it. */
typedef struct {
    CUgraphNodeType type;
    int unused[7];
    CUDA_MEMCPY3D copy;
} copy_node;

bool mt_node_is_copy(const mt_args *args)
{
    const copy_node *node = MT_POINTER(args, graph_node);
    return node && node->type == CU_GRAPH_NODE_TYPE_MEMCPY;
}

static side linear(uint64_t address, uint64_t pitch_bytes, uint64_t slice_rows)
{
    return (side){address, MT_KIND_UNKNOWN, UNSTATED, -1, pitch_bytes, slice_rows};
}

static side of_kind(uint64_t address, mt_kind kind)
{
    return (side){address, kind, STATED_DEVICE, -1, 0, 0};
}

static side moved(side at, uint64_t x_bytes, uint64_t y, uint64_t z)
{
    at.address += (z * at.slice_rows + y) * at.pitch_bytes + x_bytes;
    return at;
}

static void state_direction(copy *c, uint64_t kind)
{
    if (kind >= cudaMemcpyDefault)
        return;
    bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
    bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
    c->src.stated = from_device ? STATED_DEVICE : STATED_HOST;
    c->dst.stated = to_device ? STATED_DEVICE : STATED_HOST;
}

static void state_devices(copy *c, int dst_device, int src_device)
{
    state_direction(c, cudaMemcpyDeviceToDevice);
    c->dst.device = dst_device;
    c->src.device = src_device;
}

/* A width is in elements where an array takes part, and in bytes otherwise. */
static uint64_t unit_bytes(const void *dst_array, const void *src_array)
{
    return dst_array || src_array ? mt_array_element_bytes(dst_array ? dst_array : src_array) : 1;
}

static side runtime_side(cudaArray_t array, struct cudaPos at, struct cudaPitchedPtr pointer)
{
    if (array)
        return of_kind((uintptr_t)array, MT_KIND_ARRAY);
    return moved(linear((uintptr_t)pointer.ptr, pointer.pitch, pointer.ysize), at.x, at.y, at.z);
}

#define RUNTIME_3D(p)                                                                              \
    (copy)                                                                                         \
    {                                                                                              \
        runtime_side((p)->dstArray, (p)->dstPos, (p)->dstPtr),                                     \
            runtime_side((p)->srcArray, (p)->srcPos, (p)->srcPtr),                                 \
            (p)->extent.width *unit_bytes((p)->dstArray, (p)->srcArray), (p)->extent.height,       \
            (p)->extent.depth                                                                      \
    }

static side driver_side(CUmemorytype type, const void *host, CUarray array, side at)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return of_kind((uintptr_t)array, MT_KIND_ARRAY);
    if (type == CU_MEMORYTYPE_HOST) {
        at.address += (uintptr_t)host;
        at.stated = STATED_HOST;
    }
    return at;
}

#define DRIVER_SIDE(p, end, slice_rows, z)                                                         \
    driver_side((p)->end##MemoryType, (p)->end##Host, (p)->end##Array,                             \
                moved(linear((p)->end##MemoryType == CU_MEMORYTYPE_HOST ? 0 : (p)->end##Device,    \
                             (p)->end##Pitch, slice_rows),                                         \
                      (p)->end##XInBytes, (p)->end##Y, z))

/* The roles of one end of a copy. */
typedef struct {
    mt_role plain, host, array, symbol, pitch;
} end_roles;
#define END_ROLES(end)                                                                             \
    (end_roles)                                                                                    \
    {                                                                                              \
        MT_ROLE_##end, MT_ROLE_##end##_host, MT_ROLE_##end##_array, MT_ROLE_##end##_symbol,        \
            MT_ROLE_##end##_pitch                                                                  \
    }

static inline side plain_side(const mt_args *args, end_roles roles)
{
    if (args->present >> roles.array & 1)
        return of_kind(args->values[roles.array].number, MT_KIND_ARRAY);
    if (args->present >> roles.symbol & 1)
        return of_kind(args->values[roles.symbol].number + MT_NUMBER(args, offset), MT_KIND_DEVICE);
    side at = linear(0, args->present >> roles.pitch & 1 ? args->values[roles.pitch].number : 0, 0);
    if (args->present >> roles.host & 1) {
        at.address = args->values[roles.host].number;
        at.stated = STATED_HOST;
    } else if (args->present >> roles.plain & 1) {
        at.address = args->values[roles.plain].number;
    }
    return at;
}

static copy plain_copy(const mt_args *args)
{
    copy c = {plain_side(args, END_ROLES(dst)), plain_side(args, END_ROLES(src)),
              MT_NUMBER(args, bytes), 1, 1};
    if (MT_HAS(args, height)) {
        c.width_bytes = MT_NUMBER(args, width);
        c.height = MT_NUMBER(args, height);
    }
    if (MT_HAS(args, kind))
        state_direction(&c, MT_NUMBER(args, kind));
    if (MT_HAS(args, dst_ordinal))
        state_devices(&c, (int)MT_NUMBER(args, dst_ordinal), (int)MT_NUMBER(args, src_ordinal));
    return c;
}

static const void *array_of(const batch_operand *operand)
{
    return operand->type == OPERAND_IS_ARRAY ? operand->pointer : NULL;
}

static side batch_side(const batch_operand *operand, uint64_t element_bytes)
{
    uint64_t address = (uintptr_t)operand->pointer;
    return array_of(operand)
               ? of_kind(address, MT_KIND_ARRAY)
               : linear(address, operand->row_elements * element_bytes, operand->slice_rows);
}

static copy read_box(const batch_copy *box)
{
    uint64_t element_bytes = unit_bytes(array_of(&box->dst), array_of(&box->src));
    return (copy){batch_side(&box->dst, element_bytes), batch_side(&box->src, element_bytes),
                  box->extent.width * element_bytes, box->extent.height, box->extent.depth};
}

static copy read_copy(const mt_args *args)
{
    const struct cudaMemcpy3DParms *box = MT_POINTER(args, copy_3d);
    if (box) {
        copy c = RUNTIME_3D(box);
        state_direction(&c, box->kind);
        return c;
    }
    const struct cudaMemcpy3DPeerParms *peer = MT_POINTER(args, peer_3d);
    if (peer) {
        copy c = RUNTIME_3D(peer);
        state_devices(&c, peer->dstDevice, peer->srcDevice);
        return c;
    }
    const CUDA_MEMCPY2D *flat = MT_POINTER(args, driver_2d);
    if (flat)
        return (copy){DRIVER_SIDE(flat, dst, 0, 0), DRIVER_SIDE(flat, src, 0, 0),
                      flat->WidthInBytes, flat->Height, 1};
    const copy_node *node = MT_POINTER(args, graph_node);
    const CUDA_MEMCPY3D *deep = node ? &node->copy : MT_POINTER(args, driver_3d);
    if (deep)
        return (copy){DRIVER_SIDE(deep, dst, deep->dstHeight, deep->dstZ),
                      DRIVER_SIDE(deep, src, deep->srcHeight, deep->srcZ), deep->WidthInBytes,
                      deep->Height, deep->Depth};
    const batch_copy *single = MT_POINTER(args, copies_3d);
    return single ? read_box(single) : plain_copy(args);
}

static void find_kind(mt_kinds *kinds, side *at)
{
    if (at->kind == MT_KIND_UNKNOWN)
        at->kind = mt_kind_at(kinds, at->address, &at->device);
    if (at->kind == MT_KIND_UNKNOWN)
        at->kind = at->stated == STATED_DEVICE ? MT_KIND_DEVICE : MT_KIND_PAGEABLE;
}

static bool on_host(const side *at)
{
    return at->kind == MT_KIND_PAGEABLE || at->kind == MT_KIND_PINNED ||
           (at->kind == MT_KIND_MANAGED && at->stated == STATED_HOST);
}

static mt_direction find_direction(mt_kinds *kinds, copy *c)
{
    find_kind(kinds, &c->dst);
    find_kind(kinds, &c->src);
    if (on_host(&c->src))
        return on_host(&c->dst) ? MT_DIR_H2H : MT_DIR_H2D;
    if (on_host(&c->dst))
        return MT_DIR_D2H;
    bool known = c->src.device >= 0 && c->dst.device >= 0;
    return known && c->src.device != c->dst.device ? MT_DIR_P2P : MT_DIR_D2D;
}

static bool rows_apart(const copy *c, const side *at)
{
    return c->height * c->depth > 1 && at->pitch_bytes && at->pitch_bytes != c->width_bytes;
}

static bool slices_apart(const copy *c, const side *at)
{
    return c->depth > 1 && at->slice_rows && at->slice_rows != c->height;
}

static void describe_rows(const copy *c, mt_call *call)
{
    const side *host = on_host(&c->dst) && !on_host(&c->src) ? &c->dst : &c->src;
    if (rows_apart(c, &c->src) || rows_apart(c, &c->dst)) {
        call->row_bytes = c->width_bytes;
        call->pitch_bytes = host->pitch_bytes ? host->pitch_bytes : c->width_bytes;
    } else if (slices_apart(c, &c->src) || slices_apart(c, &c->dst)) {
        /* Each slice is one run of bytes, so it counts as a row. */
        call->row_bytes = c->width_bytes * c->height;
        call->pitch_bytes = c->width_bytes * (host->slice_rows ? host->slice_rows : c->height);
    }
}

static int describe(copy c, mt_kinds *kinds, mt_call *call)
{
    call->direction = find_direction(kinds, &c);
    call->dst = c.dst.address;
    call->src = c.src.address;
    call->dst_kind = c.dst.kind;
    call->src_kind = c.src.kind;
    call->bytes = c.width_bytes * c.height * c.depth;
    describe_rows(&c, call);
    return c.src.device >= 0 ? c.src.device : c.dst.device;
}

MT_APART static int describe_any(const mt_args *args, mt_kinds *kinds, mt_call *call)
{
    return describe(read_copy(args), kinds, call);
}

#define ROLE_BIT(role) (UINT64_C(1) << MT_ROLE_##role)

int mt_copy_describe(const mt_args *args, mt_kinds *kinds, mt_call *call)
{
    if ((args->present & ~(ROLE_BIT(kind) | ROLE_BIT(stream))) !=
        (ROLE_BIT(dst) | ROLE_BIT(src) | ROLE_BIT(bytes)))
        return describe_any(args, kinds, call);
    /* cudaMemcpy and cudaMemcpyAsync, for which the compiler can drop most of the steps. */
    copy c = {linear(MT_NUMBER(args, dst), 0, 0), linear(MT_NUMBER(args, src), 0, 0),
              MT_NUMBER(args, bytes), 1, 1};
    if (MT_HAS(args, kind))
        state_direction(&c, MT_NUMBER(args, kind));
    return describe(c, kinds, call);
}

static copy read_item(const mt_args *args, size_t index)
{
    const batch_copy *boxes = MT_POINTER(args, copies_3d);
    if (boxes)
        return read_box(&boxes[index]);
    const uint64_t *dsts = MT_POINTER(args, dsts);
    const uint64_t *srcs = MT_POINTER(args, srcs);
    const size_t *sizes = MT_POINTER(args, sizes);
    if (!dsts || !srcs || !sizes)
        return (copy){0};
    return (copy){linear(dsts[index], 0, 0), linear(srcs[index], 0, 0), sizes[index], 1, 1};
}

void mt_copy_describe_item(const mt_args *args, size_t index, mt_part *part)
{
    copy c = read_item(args, index);
    part->direction = find_direction(NULL, &c);
    part->dst = c.dst.address;
    part->src = c.src.address;
    part->dst_kind = c.dst.kind;
    part->src_kind = c.src.kind;
    part->bytes = c.width_bytes * c.height * c.depth;
}

mt_kind mt_device_memory_kind(uint64_t address)
{
    side at = of_kind(address, MT_KIND_UNKNOWN);
    find_kind(NULL, &at);
    return at.kind;
}
