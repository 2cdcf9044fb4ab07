/* The driver's entry points that are wrapped. entries.c includes this once for each use.
 *
 *   ENTRY(symbol, version, needs, parameters, arguments, instead, after)
 *   TWINS(symbol, suffix, ...) also wraps the twin that uses the per-thread default stream.
 *
 * version  A CUDA version for which cuGetProcAddress gives this symbol.
 * needs    The remedies that use the wrapper. With RETRY, a call that runs out of memory is made
 *          again after the remedies have given theirs back.
 * instead  Evaluated first. If true, it has set `result` and the driver is not called.
 * after    Evaluated after the driver has set `result`.
 *
 * Both may use `noted`, and ON(stream), which names the default stream that NULL stands for. */
/* clang-format off */
ENTRY(cuGetProcAddress, 11030, LOOKUP, (const char *name, void **function, int version, cuuint64_t flags),
      (name, function, version, flags), false, IF_OK(wrap_address(name, function)))
ENTRY(cuGetProcAddress_v2, 12000, LOOKUP,
      (const char *name, void **function, int version, cuuint64_t flags, void *status),
      (name, function, version, flags, status), false, IF_OK(wrap_address(name, function)))

/* Copies */
#define COPIES(symbol, async_symbol, direction)                                                    \
    TWINS(symbol, _ptds, 12000, STAGING, (CUdeviceptr dst, CUdeviceptr src, size_t bytes),         \
          (dst, src, bytes),                                                                       \
          boost_stage(direction, dst, src, bytes, ON(NULL), true, &result), NOTHING)               \
    TWINS(async_symbol, _ptsz, 12000, STAGING,                                                     \
          (CUdeviceptr dst, CUdeviceptr src, size_t bytes, CUstream stream),                       \
          (dst, src, bytes, stream),                                                               \
          boost_stage(direction, dst, src, bytes, ON(stream), false, &result), NOTHING)
COPIES(cuMemcpy, cuMemcpyAsync, BOOST_EITHER_WAY)
COPIES(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, BOOST_UP)
COPIES(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, BOOST_DOWN)
#undef COPIES
TWINS(cuMemcpy2D_v2, _ptds, 12000, STAGING, (const CUDA_MEMCPY2D *copy), (copy),
      boost_stage_2d(copy, ON(NULL), true, &result), NOTHING)
TWINS(cuMemcpy2DUnaligned_v2, _ptds, 12000, STAGING, (const CUDA_MEMCPY2D *copy), (copy),
      boost_stage_2d(copy, ON(NULL), true, &result), NOTHING)
TWINS(cuMemcpy2DAsync_v2, _ptsz, 12000, STAGING, (const CUDA_MEMCPY2D *copy, CUstream stream),
      (copy, stream), boost_stage_2d(copy, ON(stream), false, &result), NOTHING)
TWINS(cuLaunchHostFunc, _ptsz, 12000, STAGING, (CUstream stream, CUhostFn function, void *data),
      (stream, function, data), BEFORE(boost_note_host_function()), NOTHING)
TWINS(cuLaunchHostFunc_v2, _ptsz, 13010, STAGING,
      (CUstream stream, CUhostFn function, void *data, unsigned mode),
      (stream, function, data, mode), BEFORE(boost_note_host_function()), NOTHING)
TWINS(cuStreamAddCallback, _ptsz, 12000, STAGING,
      (CUstream stream, CUstreamCallback function, void *data, unsigned flags),
      (stream, function, data, flags), BEFORE(boost_note_host_function()), NOTHING)
ENTRY(cuGraphAddHostNode, 12000, STAGING,
      (void *node, CUgraph graph, const void *after, size_t count, const void *function),
      (node, graph, after, count, function), BEFORE(boost_note_host_function()), NOTHING)

/* As after a host function, pageable memory may be written later in the stream's order after these:
 * by the copy itself, or by the thread that the stream waits for. */
#define DEFERS(symbol, version, parameters, arguments)                                             \
    TWINS(symbol, _ptsz, version, STAGING, parameters, arguments,                                  \
          BEFORE(boost_note_host_function()), NOTHING)
DEFERS(cuMemcpyWithAttributesAsync, 13020,
       (CUdeviceptr dst, CUdeviceptr src, size_t bytes, void *attributes, CUstream stream),
       (dst, src, bytes, attributes, stream))
DEFERS(cuMemcpy3DWithAttributesAsync, 13020, (void *copy, unsigned long long flags, CUstream stream),
       (copy, flags, stream))
DEFERS(cuStreamWaitValue32_v2, 12000,
       (CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags),
       (stream, address, value, flags))
DEFERS(cuStreamWaitValue64_v2, 12000,
       (CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags),
       (stream, address, value, flags))
#undef DEFERS

/* Capture */
TWINS(cuStreamBeginCapture_v2, _ptsz, 12000, ALL, (CUstream stream, CUstreamCaptureMode mode),
      (stream, mode), false, IF_OK(boost_capture_began()))
TWINS(cuStreamBeginCaptureToGraph, _ptsz, 12030, ALL,
      (CUstream stream, CUgraph graph, const void *after, const void *edges, size_t count,
       CUstreamCaptureMode mode),
      (stream, graph, after, edges, count, mode), false, IF_OK(boost_capture_began()))
TWINS(cuStreamEndCapture, _ptsz, 12000, ALL, (CUstream stream, CUgraph *graph), (stream, graph),
      BEFORE(noted = boost_is_captured(ON(stream))),
      noted && !boost_is_captured(ON(stream)) ? boost_capture_ended() : NOTHING)

/* Memory that a remedy keeps or follows */
ENTRY(cuMemAlloc_v2, 12000, RETRY, (CUdeviceptr *address, size_t bytes), (address, bytes),
      boost_cache_take(BOOST_DEVICE_BLOCK, address, bytes, 0),
      IF_OK(boost_cache_follow(BOOST_DEVICE_BLOCK, *address, bytes, 0)))
ENTRY(cuMemAllocHost_v2, 12000, RETRY, (CUdeviceptr *address, size_t bytes), (address, bytes),
      boost_cache_take(BOOST_PINNED_BLOCK, address, bytes, 0),
      IF_OK(boost_cache_follow(BOOST_PINNED_BLOCK, *address, bytes, 0)))
ENTRY(cuMemHostAlloc, 12000, RETRY, (CUdeviceptr *address, size_t bytes, unsigned flags),
      (address, bytes, flags), boost_cache_take(BOOST_PINNED_BLOCK, address, bytes, flags),
      IF_OK(boost_cache_follow(BOOST_PINNED_BLOCK, *address, bytes, flags)))
ENTRY(cuMemAllocManaged, 12000, RETRY | PREFETCH, (CUdeviceptr *address, size_t bytes, unsigned flags),
      (address, bytes, flags), false, IF_OK(boost_prefetch_follow(*address, bytes, flags)))
ENTRY(cuMemFree_v2, 12000, CACHES | PREFETCH, (CUdeviceptr address), (address),
      BEFORE(boost_prefetch_forget(address)) || boost_cache_keep(BOOST_DEVICE_BLOCK, address, &result),
      NOTHING)
ENTRY(cuMemFreeHost, 12000, CACHES, (CUdeviceptr address), (address),
      boost_cache_keep(BOOST_PINNED_BLOCK, address, &result), NOTHING)
TWINS(cuMemFreeAsync, _ptsz, 12000, CACHES | PREFETCH, (CUdeviceptr address, CUstream stream),
      (address, stream),
      BEFORE(boost_prefetch_forget(address)) || boost_cache_forget(address, &result), NOTHING)
ENTRY(cuMemGetInfo_v2, 12000, HOLDERS, (size_t *free_bytes, size_t *total_bytes),
      (free_bytes, total_bytes), false, IF_OK(boost_count_held_as_free(free_bytes, total_bytes)))

/* A block that others can reach, or whose attributes were changed, is never reused. */
ENTRY(cuIpcGetMemHandle, 12000, CACHES, (void *handle, CUdeviceptr address), (handle, address),
      boost_cache_forget(address, &result), NOTHING)
ENTRY(cuMemGetHandleForAddressRange, 12000, CACHES,
      (void *handle, CUdeviceptr address, size_t bytes, int type, unsigned long long flags),
      (handle, address, bytes, type, flags), boost_cache_forget(address, &result), NOTHING)
ENTRY(cuPointerSetAttribute, 12000, CACHES, (const void *value, int which, CUdeviceptr address),
      (value, which, address), boost_cache_forget(address, &result), NOTHING)

/* Pools */
TWINS(cuMemAllocAsync, _ptsz, 12000, RETRY, (CUdeviceptr *address, size_t bytes, CUstream stream),
      (address, bytes, stream), false, IF_OK(boost_pool_keep()))
TWINS(cuMemAllocFromPoolAsync, _ptsz, 12000, RETRY,
      (CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream),
      (address, bytes, pool, stream), false, IF_OK(boost_pool_keep()))
ENTRY(cuMemPoolSetAttribute, 12000, POOL_KEEP, (CUmemoryPool pool, CUmemPool_attribute which, void *value),
      (pool, which, value), BEFORE(boost_pool_yield(pool, which)), NOTHING)
ENTRY(cuMemPoolGetAttribute, 12000, POOL_KEEP, (CUmemoryPool pool, CUmemPool_attribute which, void *value),
      (pool, which, value), false, IF_OK(boost_pool_hide(pool, which, value)))

/* Launches, and managed memory that the program places itself */
#define GRID unsigned x, unsigned y, unsigned z, unsigned bx, unsigned by, unsigned bz, unsigned shared
TWINS(cuLaunchKernel, _ptsz, 12000, RETRY | PREFETCH,
      (CUfunction kernel, GRID, CUstream stream, void **values, void **extra),
      (kernel, x, y, z, bx, by, bz, shared, stream, values, extra),
      BEFORE(boost_prefetch_for(kernel, values, ON(stream))), NOTHING)
TWINS(cuLaunchCooperativeKernel, _ptsz, 12000, RETRY | PREFETCH,
      (CUfunction kernel, GRID, CUstream stream, void **values),
      (kernel, x, y, z, bx, by, bz, shared, stream, values),
      BEFORE(boost_prefetch_for(kernel, values, ON(stream))), NOTHING)
#undef GRID
TWINS(cuLaunchKernelEx, _ptsz, 12000, RETRY | PREFETCH,
      (const CUlaunchConfig *launch, CUfunction kernel, void **values, void **extra),
      (launch, kernel, values, extra),
      launch && BEFORE(boost_prefetch_for(kernel, values, ON(launch->hStream))), NOTHING)
ENTRY(cuMemAdvise, 12000, PREFETCH, (CUdeviceptr address, size_t bytes, int advice, CUdevice device),
      (address, bytes, advice, device), BEFORE(boost_prefetch_forget(address)), NOTHING)
ENTRY(cuMemAdvise_v2, 12020, PREFETCH, (CUdeviceptr address, size_t bytes, int advice, CUmemLocation where),
      (address, bytes, advice, where), BEFORE(boost_prefetch_forget(address)), NOTHING)
TWINS(cuMemPrefetchAsync, _ptsz, 12000, PREFETCH,
      (CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream),
      (address, bytes, device, stream), BEFORE(boost_prefetch_forget(address)), NOTHING)
TWINS(cuMemPrefetchAsync_v2, _ptsz, 12020, PREFETCH,
      (CUdeviceptr address, size_t bytes, CUmemLocation where, unsigned flags, CUstream stream),
      (address, bytes, where, flags, stream), BEFORE(boost_prefetch_forget(address)), NOTHING)

/* Contexts beside the primary ones */
#define CREATES(symbol, version, parameters, arguments)                                            \
    ENTRY(symbol, version, RETRY | PREFETCH, parameters, arguments, false,                         \
          IF_OK(boost_note_context_created()))
CREATES(cuCtxCreate_v2, 11030, (void *made, unsigned flags, CUdevice device), (made, flags, device))
CREATES(cuCtxCreate_v3, 12000, (void *made, void *options, int count, unsigned flags, CUdevice device),
        (made, options, count, flags, device))
CREATES(cuCtxCreate_v4, 12050, (void *made, void *options, unsigned flags, CUdevice device),
        (made, options, flags, device))
CREATES(cuGreenCtxCreate, 12040, (void *made, void *resources, CUdevice device, unsigned flags),
        (made, resources, device, flags))
#undef CREATES

/* Other calls that take memory */
#define TAKES(symbol, parameters, arguments)                                                       \
    ENTRY(symbol, 12000, RETRY, parameters, arguments, false, NOTHING)
TAKES(cuMemAllocPitch_v2, (void *made, size_t *pitch, size_t width, size_t height, unsigned element),
      (made, pitch, width, height, element))
TAKES(cuMemCreate, (void *made, size_t bytes, const void *properties, unsigned long long flags),
      (made, bytes, properties, flags))
TAKES(cuMemHostRegister_v2, (void *address, size_t bytes, unsigned flags), (address, bytes, flags))
TAKES(cuArrayCreate_v2, (void *made, const void *shape), (made, shape))
TAKES(cuArray3DCreate_v2, (void *made, const void *shape), (made, shape))
TAKES(cuMipmappedArrayCreate, (void *made, const void *shape, unsigned levels), (made, shape, levels))
TAKES(cuCtxSetLimit, (CUlimit limit, size_t value), (limit, value))
TAKES(cuDevicePrimaryCtxRetain, (void *made, CUdevice device), (made, device))
TAKES(cuModuleLoadData, (void *made, const void *image), (made, image))
TAKES(cuGraphInstantiateWithFlags, (void *made, CUgraph graph, unsigned long long flags),
      (made, graph, flags))
#undef TAKES
TWINS(cuGraphLaunch, _ptsz, 12000, RETRY, (CUgraphExec graph, CUstream stream), (graph, stream),
      false, NOTHING)
/* clang-format on */
