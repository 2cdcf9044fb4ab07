/* Every CUDA call that memtrace records. The wrappers, the choice of CUPTI callbacks, the names and
 * the reading of arguments all come from these rows. Define both macros, then include this file:
 *
 *   MT_RUNTIME(symbol, abi, callback id, class, traits, arguments...)
 *   MT_DRIVER(symbol, callback id, class, traits, arguments...)
 *
 * abi: which of libcudart 12 and 13 have this signature; see mt_abi in calls.h.
 * callback id: CUPTI's number, which never changes, while each toolkit lacks or renames some.
 * class: an mt_call_class. traits: mt_call_flag and mt_trait bits.
 * arguments: the role of each, from arguments.h. A call without any lists one unused `number`, and
 * a driver row may leave off the unused ones at the end.
 *
 * A pair is a call and its twin for per-thread default streams, with an id each. */
/* clang-format off */
#define MT_RUNTIME_PAIR(symbol, suffix, abi, id, twin_id, class, traits, ...) \
    MT_RUNTIME(symbol, abi, id, class, traits, __VA_ARGS__) \
    MT_RUNTIME(symbol##suffix, abi, twin_id, class, (traits) | MT_TRAIT_PER_THREAD, __VA_ARGS__)
#define MT_DRIVER_PAIR(symbol, suffix, id, twin_id, class, traits, ...) \
    MT_DRIVER(symbol, id, class, traits, __VA_ARGS__) \
    MT_DRIVER(symbol##suffix, twin_id, class, (traits) | MT_TRAIT_PER_THREAD, __VA_ARGS__)
#define MT_ASYNC_BATCH (MT_FLAG_ASYNC | MT_FLAG_BATCH)
#define MT_ASYNC_UNSTAGED (MT_FLAG_ASYNC | MT_TRAIT_UNSTAGED)
#define MT_HOLD (MT_FLAG_HOLDS_STREAM | MT_TRAIT_HOST_WORK)
#define MT_SIGNAL (MT_TRAIT_HOST_WORK | MT_TRAIT_FREQUENT)

/* Runtime: copies */
MT_RUNTIME_PAIR(cudaMemcpy, _ptds, ANY, 31, 215, COPY, 0, dst, src, bytes, kind)
MT_RUNTIME_PAIR(cudaMemcpyAsync, _ptsz, ANY, 41, 225, COPY, MT_FLAG_ASYNC, dst, src, bytes, kind,
    stream)
MT_RUNTIME_PAIR(cudaMemcpy2D, _ptds, ANY, 32, 216, COPY, 0, dst, dst_pitch, src, src_pitch, width,
    height, kind)
MT_RUNTIME_PAIR(cudaMemcpy2DAsync, _ptsz, ANY, 44, 228, COPY, MT_FLAG_ASYNC, dst, dst_pitch, src,
    src_pitch, width, height, kind, stream)
MT_RUNTIME_PAIR(cudaMemcpyToArray, _ptds, ANY, 33, 217, COPY, 0, dst_array, word, word, src,
    bytes, kind)
MT_RUNTIME_PAIR(cudaMemcpyToArrayAsync, _ptsz, ANY, 42, 226, COPY, MT_FLAG_ASYNC, dst_array, word,
    word, src, bytes, kind, stream)
MT_RUNTIME_PAIR(cudaMemcpy2DToArray, _ptds, ANY, 34, 218, COPY, 0, dst_array, word, word, src,
    src_pitch, width, height, kind)
MT_RUNTIME_PAIR(cudaMemcpy2DToArrayAsync, _ptsz, ANY, 45, 229, COPY, MT_FLAG_ASYNC, dst_array,
    word, word, src, src_pitch, width, height, kind, stream)
MT_RUNTIME_PAIR(cudaMemcpyFromArray, _ptds, ANY, 35, 219, COPY, 0, dst, src_array, word, word,
    bytes, kind)
MT_RUNTIME_PAIR(cudaMemcpyFromArrayAsync, _ptsz, ANY, 43, 227, COPY, MT_FLAG_ASYNC, dst,
    src_array, word, word, bytes, kind, stream)
MT_RUNTIME_PAIR(cudaMemcpy2DFromArray, _ptds, ANY, 36, 220, COPY, 0, dst, dst_pitch, src_array,
    word, word, width, height, kind)
MT_RUNTIME_PAIR(cudaMemcpy2DFromArrayAsync, _ptsz, ANY, 46, 230, COPY, MT_FLAG_ASYNC, dst,
    dst_pitch, src_array, word, word, width, height, kind, stream)
MT_RUNTIME_PAIR(cudaMemcpyArrayToArray, _ptds, ANY, 37, 221, COPY, 0, dst_array, word, word,
    src_array, word, word, bytes, kind)
MT_RUNTIME_PAIR(cudaMemcpy2DArrayToArray, _ptds, ANY, 38, 222, COPY, 0, dst_array, word, word,
    src_array, word, word, width, height, kind)
MT_RUNTIME_PAIR(cudaMemcpyToSymbol, _ptds, ANY, 39, 223, COPY, MT_FLAG_SYMBOL, dst_symbol, src,
    bytes, offset, kind)
MT_RUNTIME_PAIR(cudaMemcpyToSymbolAsync, _ptsz, ANY, 47, 231, COPY,
    MT_FLAG_ASYNC | MT_FLAG_SYMBOL, dst_symbol, src, bytes, offset, kind, stream)
MT_RUNTIME_PAIR(cudaMemcpyFromSymbol, _ptds, ANY, 40, 224, COPY, MT_FLAG_SYMBOL, dst, src_symbol,
    bytes, offset, kind)
MT_RUNTIME_PAIR(cudaMemcpyFromSymbolAsync, _ptsz, ANY, 48, 232, COPY,
    MT_FLAG_ASYNC | MT_FLAG_SYMBOL, dst, src_symbol, bytes, offset, kind, stream)
MT_RUNTIME_PAIR(cudaMemcpy3D, _ptds, ANY, 144, 245, COPY, 0, copy_3d)
MT_RUNTIME_PAIR(cudaMemcpy3DAsync, _ptsz, ANY, 145, 246, COPY, MT_FLAG_ASYNC, copy_3d, stream)
MT_RUNTIME_PAIR(cudaMemcpy3DPeer, _ptds, ANY, 162, 249, COPY, 0, peer_3d)
MT_RUNTIME_PAIR(cudaMemcpy3DPeerAsync, _ptsz, ANY, 163, 250, COPY, MT_FLAG_ASYNC, peer_3d, stream)
MT_RUNTIME(cudaMemcpyPeer, ANY, 160, COPY, 0, dst, dst_ordinal, src, src_ordinal, bytes)
MT_RUNTIME(cudaMemcpyPeerAsync, ANY, 161, COPY, MT_FLAG_ASYNC, dst, dst_ordinal, src, src_ordinal,
    bytes, stream)
MT_RUNTIME_PAIR(cudaMemcpyBatchAsync, _ptsz, BEFORE_13, 482, 483, COPY, MT_ASYNC_BATCH, dsts,
    srcs, sizes, count, word, word, word, word, stream)
MT_RUNTIME_PAIR(cudaMemcpyBatchAsync, _ptsz, CHANGED_IN_13, 509, 510, COPY, MT_ASYNC_BATCH, dsts,
    srcs, sizes, count, word, word, word, stream)
MT_RUNTIME_PAIR(cudaMemcpy3DBatchAsync, _ptsz, BEFORE_13, 484, 485, COPY, MT_ASYNC_BATCH, count,
    copies_3d, word, word, stream)
MT_RUNTIME_PAIR(cudaMemcpy3DBatchAsync, _ptsz, CHANGED_IN_13, 511, 512, COPY, MT_ASYNC_BATCH,
    count, copies_3d, word, stream)
MT_RUNTIME_PAIR(cudaMemcpyWithAttributesAsync, _ptsz, ONLY_13, 554, 555, COPY, MT_ASYNC_UNSTAGED,
    dst, src, bytes, word, stream)
MT_RUNTIME_PAIR(cudaMemcpy3DWithAttributesAsync, _ptsz, ONLY_13, 556, 557, COPY,
    MT_ASYNC_UNSTAGED, copies_3d, word, stream)

/* Runtime: copies added to a graph. cudaGraphAddNode is seen by the driver's call beneath it. */
MT_RUNTIME(cudaGraphAddMemcpyNode, ANY, 290, COPY, MT_FLAG_CAPTURED, word, word, word, word,
    copy_3d)
MT_RUNTIME(cudaGraphAddMemcpyNode1D, ANY, 352, COPY, MT_FLAG_CAPTURED, word, word, word, word, dst,
    src, bytes, kind)
MT_RUNTIME(cudaGraphAddMemcpyNodeToSymbol, ANY, 350, COPY, MT_FLAG_CAPTURED | MT_FLAG_SYMBOL, word,
    word, word, word, dst_symbol, src, bytes, offset, kind)
MT_RUNTIME(cudaGraphAddMemcpyNodeFromSymbol, ANY, 351, COPY, MT_FLAG_CAPTURED | MT_FLAG_SYMBOL,
    word, word, word, word, dst, src_symbol, bytes, offset, kind)

/* Runtime: memsets */
MT_RUNTIME_PAIR(cudaMemset, _ptds, ANY, 49, 233, MEMSET, 0, dst, number, bytes)
MT_RUNTIME_PAIR(cudaMemsetAsync, _ptsz, ANY, 51, 235, MEMSET, MT_FLAG_ASYNC, dst, number, bytes,
    stream)
MT_RUNTIME_PAIR(cudaMemset2D, _ptds, ANY, 50, 234, MEMSET, 0, dst, dst_pitch, number, width, height)
MT_RUNTIME_PAIR(cudaMemset2DAsync, _ptsz, ANY, 52, 236, MEMSET, MT_FLAG_ASYNC, dst, dst_pitch,
    number, width, height, stream)
MT_RUNTIME_PAIR(cudaMemset3D, _ptds, ANY, 142, 243, MEMSET, 0, pitched, number, extent)
MT_RUNTIME_PAIR(cudaMemset3DAsync, _ptsz, ANY, 143, 244, MEMSET, MT_FLAG_ASYNC, pitched, number,
    extent, stream)

/* Runtime: allocations */
MT_RUNTIME(cudaMalloc, ANY, 20, ALLOC, 0, out, bytes)
MT_RUNTIME(cudaMallocPitch, ANY, 21, ALLOC, 0, out, out_pitch, width, height)
MT_RUNTIME(cudaMalloc3D, ANY, 140, ALLOC, 0, out_pitched, extent)
MT_RUNTIME(cudaMallocArray, ANY, 23, ALLOC, MT_TRAIT_ARRAY, out, format, width, height, flags)
MT_RUNTIME(cudaMalloc3DArray, ANY, 141, ALLOC, MT_TRAIT_ARRAY, out, format, extent, flags)
MT_RUNTIME(cudaMallocMipmappedArray, ANY, 192, ALLOC, MT_TRAIT_ARRAY, out, format, extent, levels,
    flags)
MT_RUNTIME(cudaMallocManaged, ANY, 206, ALLOC, MT_TRAIT_MANAGED, out, bytes, flags)
MT_RUNTIME(cudaMallocHost, ANY, 25, ALLOC, MT_TRAIT_PINNED, out, bytes)
MT_RUNTIME(cudaHostAlloc, ANY, 27, ALLOC, MT_TRAIT_PINNED, out, bytes, flags)
MT_RUNTIME(cudaHostRegister, ANY, 152, ALLOC, MT_TRAIT_PINNED | MT_FLAG_REGISTER, dst, bytes, flags)
MT_RUNTIME_PAIR(cudaMallocAsync, _ptsz, ANY, 373, 374, ALLOC, MT_FLAG_ASYNC, out, bytes, stream)
MT_RUNTIME_PAIR(cudaMallocFromPoolAsync, _ptsz, ANY, 391, 392, ALLOC, MT_FLAG_ASYNC, out, bytes,
    handle, stream)
MT_RUNTIME(cudaFree, ANY, 22, FREE, 0, dst)
MT_RUNTIME(cudaFreeArray, ANY, 24, FREE, 0, dst)
MT_RUNTIME(cudaFreeMipmappedArray, ANY, 194, FREE, 0, dst)
MT_RUNTIME(cudaFreeHost, ANY, 26, FREE, 0, dst)
MT_RUNTIME(cudaHostUnregister, ANY, 153, FREE, MT_FLAG_REGISTER, dst)
MT_RUNTIME_PAIR(cudaFreeAsync, _ptsz, ANY, 375, 376, FREE, MT_FLAG_ASYNC, dst, stream)
MT_RUNTIME(cudaMemPoolTrimTo, ANY, 377, POOL_TRIM, 0, handle, bytes)
MT_RUNTIME(cudaDeviceReset, ANY, 164, RESET, MT_TRAIT_UNLOADS, number)

/* Runtime: managed memory */
MT_RUNTIME_PAIR(cudaMemPrefetchAsync, _ptsz, BEFORE_13, 252, 253, PREFETCH, MT_FLAG_ASYNC, dst,
    bytes, dst_ordinal, stream)
MT_RUNTIME_PAIR(cudaMemPrefetchAsync, _ptsz, CHANGED_IN_13, 449, 450, PREFETCH, MT_FLAG_ASYNC,
    dst, bytes, location, number, stream)
MT_RUNTIME_PAIR(cudaMemPrefetchAsync_v2, _ptsz, ONLY_12, 449, 450, PREFETCH, MT_FLAG_ASYNC, dst,
    bytes, location, number, stream)
MT_RUNTIME_PAIR(cudaMemPrefetchBatchAsync, _ptsz, ONLY_13, 487, 488, PREFETCH, MT_ASYNC_BATCH,
    dsts, sizes, count, locations, location_starts, location_count, word, stream)
MT_RUNTIME_PAIR(cudaMemDiscardAndPrefetchBatchAsync, _ptsz, ONLY_13, 491, 492, PREFETCH,
    MT_ASYNC_BATCH, dsts, sizes, count, locations, location_starts, location_count, word, stream)
MT_RUNTIME(cudaMemAdvise, BEFORE_13, 254, ADVISE, 0, dst, bytes, flags, number)
MT_RUNTIME(cudaMemAdvise, CHANGED_IN_13, 448, ADVISE, 0, dst, bytes, flags, location)
MT_RUNTIME(cudaMemAdvise_v2, ONLY_12, 448, ADVISE, 0, dst, bytes, flags, location)

/* Runtime: launches. A kernel launch has no id, because the driver's callback beneath it says
 * everything, and each further callback would slow the most frequent call of all. */
MT_RUNTIME_PAIR(cudaLaunchKernel, _ptsz, ANY, 0, 0, LAUNCH, MT_TRAIT_FREQUENT, function, dims,
    dims, word, word, stream)
MT_RUNTIME_PAIR(__cudaLaunchKernel, _ptsz, ANY, 0, 0, LAUNCH, MT_TRAIT_FREQUENT, function, dims,
    dims, word, word, stream)
MT_RUNTIME_PAIR(cudaLaunchCooperativeKernel, _ptsz, ANY, 0, 0, LAUNCH, MT_TRAIT_FREQUENT,
    function, dims, dims, word, word, stream)
MT_RUNTIME_PAIR(cudaLaunchKernelExC, _ptsz, ANY, 0, 0, LAUNCH, MT_TRAIT_FREQUENT, config,
    function, word)
MT_RUNTIME_PAIR(cudaGraphLaunch, _ptsz, ANY, 311, 312, GRAPH_LAUNCH, 0, handle, stream)
MT_RUNTIME_PAIR(cudaLaunchHostFunc, _ptsz, ANY, 284, 285, OTHER, MT_HOLD, stream, word, word)
MT_RUNTIME_PAIR(cudaLaunchHostFunc_v2, _ptsz, ONLY_13, 550, 551, OTHER, MT_HOLD, stream, word, word,
    number)
MT_RUNTIME_PAIR(cudaStreamAddCallback, _ptsz, ANY, 197, 248, OTHER, MT_HOLD, stream, word, word,
    number)

/* Runtime: order and waiting */
MT_RUNTIME(cudaDeviceSynchronize, ANY, 165, SYNC_DEVICE, 0, number)
MT_RUNTIME(cudaThreadSynchronize, ONLY_12, 126, SYNC_DEVICE, 0, number)
MT_RUNTIME_PAIR(cudaStreamSynchronize, _ptsz, ANY, 131, 239, SYNC_STREAM, 0, stream)
MT_RUNTIME_PAIR(cudaStreamQuery, _ptsz, ANY, 132, 240, SYNC_STREAM,
    MT_FLAG_POLL | MT_TRAIT_FREQUENT, stream)
MT_RUNTIME(cudaEventSynchronize, ANY, 137, SYNC_EVENT, 0, handle)
MT_RUNTIME(cudaEventQuery, ANY, 138, SYNC_EVENT, MT_FLAG_POLL | MT_TRAIT_FREQUENT, handle)
MT_RUNTIME_PAIR(cudaEventRecord, _ptsz, ANY, 135, 242, EVENT_RECORD, MT_TRAIT_FREQUENT, handle,
    stream)
MT_RUNTIME_PAIR(cudaEventRecordWithFlags, _ptsz, ANY, 370, 371, EVENT_RECORD, MT_TRAIT_FREQUENT,
    handle, stream, number)
MT_RUNTIME_PAIR(cudaStreamWaitEvent, _ptsz, ANY, 147, 247, STREAM_WAIT, MT_TRAIT_FREQUENT, stream,
    handle, number)
MT_RUNTIME(cudaStreamCreate, ANY, 129, STREAM_CREATE, 0, out)
MT_RUNTIME(cudaStreamCreateWithFlags, ANY, 198, STREAM_CREATE, 0, out, flags)
MT_RUNTIME(cudaStreamCreateWithPriority, ANY, 202, STREAM_CREATE, 0, out, flags, number)
MT_RUNTIME(cudaExecutionCtxStreamCreate, ONLY_13, 533, STREAM_CREATE, 0, out, context, flags, number)
MT_RUNTIME(cudaExecutionCtxSynchronize, ONLY_13, 534, SYNC_DEVICE, 0, context)
MT_RUNTIME(cudaExecutionCtxRecordEvent, ONLY_13, 543, EVENT_RECORD, MT_TRAIT_FREQUENT, context,
    handle)
MT_RUNTIME(cudaExecutionCtxWaitEvent, ONLY_13, 544, STREAM_WAIT, MT_TRAIT_FREQUENT, context, handle)
MT_RUNTIME_PAIR(cudaStreamBeginCapture, _ptsz, ANY, 315, 316, OTHER, MT_TRAIT_BEGINS_CAPTURE,
    stream, number)
MT_RUNTIME_PAIR(cudaStreamBeginCaptureToGraph, _ptsz, ANY, 452, 453, OTHER,
    MT_TRAIT_BEGINS_CAPTURE, stream, word, word, word, word, number)
MT_RUNTIME_PAIR(cudaStreamEndCapture, _ptsz, ANY, 319, 320, OTHER, MT_TRAIT_ENDS_CAPTURE, stream,
    word)
MT_RUNTIME(cudaProfilerStart, ANY, 171, OTHER, MT_TRAIT_PROFILER_START, number)
MT_RUNTIME(cudaProfilerStop, ANY, 172, OTHER, MT_TRAIT_PROFILER_STOP, number)

/* Driver: copies */
MT_DRIVER_PAIR(cuMemcpy, _ptds, 305, 408, COPY, 0, dst, src, bytes)
MT_DRIVER_PAIR(cuMemcpyAsync, _ptsz, 306, 418, COPY, MT_FLAG_ASYNC, dst, src, bytes, stream)
MT_DRIVER_PAIR(cuMemcpyHtoD_v2, _ptds, 276, 397, COPY, 0, dst, src_host, bytes)
MT_DRIVER_PAIR(cuMemcpyHtoDAsync_v2, _ptsz, 277, 421, COPY, MT_FLAG_ASYNC, dst, src_host, bytes,
    stream)
MT_DRIVER_PAIR(cuMemcpyDtoH_v2, _ptds, 278, 398, COPY, 0, dst_host, src, bytes)
MT_DRIVER_PAIR(cuMemcpyDtoHAsync_v2, _ptsz, 279, 422, COPY, MT_FLAG_ASYNC, dst_host, src, bytes,
    stream)
MT_DRIVER_PAIR(cuMemcpyDtoD_v2, _ptds, 280, 399, COPY, 0, dst, src, bytes)
MT_DRIVER_PAIR(cuMemcpyDtoDAsync_v2, _ptsz, 281, 423, COPY, MT_FLAG_ASYNC, dst, src, bytes, stream)
MT_DRIVER_PAIR(cuMemcpyDtoA_v2, _ptds, 285, 400, COPY, 0, dst_array, word, src, bytes)
MT_DRIVER_PAIR(cuMemcpyAtoD_v2, _ptds, 284, 401, COPY, 0, dst, src_array, word, bytes)
MT_DRIVER_PAIR(cuMemcpyHtoA_v2, _ptds, 292, 402, COPY, 0, dst_array, word, src_host, bytes)
MT_DRIVER_PAIR(cuMemcpyHtoAAsync_v2, _ptsz, 293, 419, COPY, MT_FLAG_ASYNC, dst_array, word,
    src_host, bytes, stream)
MT_DRIVER_PAIR(cuMemcpyAtoH_v2, _ptds, 282, 403, COPY, 0, dst_host, src_array, word, bytes)
MT_DRIVER_PAIR(cuMemcpyAtoHAsync_v2, _ptsz, 283, 420, COPY, MT_FLAG_ASYNC, dst_host, src_array,
    word, bytes, stream)
MT_DRIVER_PAIR(cuMemcpyAtoA_v2, _ptds, 286, 404, COPY, 0, dst_array, word, src_array, word, bytes)
MT_DRIVER_PAIR(cuMemcpy2D_v2, _ptds, 287, 405, COPY, 0, driver_2d)
MT_DRIVER_PAIR(cuMemcpy2DAsync_v2, _ptsz, 289, 424, COPY, MT_FLAG_ASYNC, driver_2d, stream)
MT_DRIVER_PAIR(cuMemcpy2DUnaligned_v2, _ptds, 288, 406, COPY, 0, driver_2d)
MT_DRIVER_PAIR(cuMemcpy3D_v2, _ptds, 290, 407, COPY, 0, driver_3d)
MT_DRIVER_PAIR(cuMemcpy3DAsync_v2, _ptsz, 291, 425, COPY, MT_FLAG_ASYNC, driver_3d, stream)
MT_DRIVER_PAIR(cuMemcpyPeer, _ptds, 318, 409, COPY, 0, dst, word, src, word, bytes)
MT_DRIVER_PAIR(cuMemcpyPeerAsync, _ptsz, 319, 426, COPY, MT_FLAG_ASYNC, dst, word, src, word,
    bytes, stream)
MT_DRIVER_PAIR(cuMemcpy3DPeer, _ptds, 320, 410, COPY, 0, driver_3d)
MT_DRIVER_PAIR(cuMemcpy3DPeerAsync, _ptsz, 321, 427, COPY, MT_FLAG_ASYNC, driver_3d, stream)
MT_DRIVER_PAIR(cuMemcpyBatchAsync, _ptsz, 776, 777, COPY, MT_ASYNC_BATCH, dsts, srcs, sizes,
    count, word, word, word, word, stream)
MT_DRIVER_PAIR(cuMemcpyBatchAsync_v2, _ptsz, 796, 797, COPY, MT_ASYNC_BATCH, dsts, srcs, sizes,
    count, word, word, word, stream)
MT_DRIVER_PAIR(cuMemcpy3DBatchAsync, _ptsz, 778, 779, COPY, MT_ASYNC_BATCH, count, copies_3d,
    word, word, stream)
MT_DRIVER_PAIR(cuMemcpy3DBatchAsync_v2, _ptsz, 798, 799, COPY, MT_ASYNC_BATCH, count, copies_3d,
    word, stream)
MT_DRIVER_PAIR(cuMemcpyWithAttributesAsync, _ptsz, 837, 838, COPY, MT_ASYNC_UNSTAGED, dst, src,
    bytes, word, stream)
MT_DRIVER_PAIR(cuMemcpy3DWithAttributesAsync, _ptsz, 839, 840, COPY, MT_ASYNC_UNSTAGED, copies_3d,
    word, stream)

/* Driver: copies added to a graph. Other sorts of node get no record. */
MT_DRIVER(cuGraphAddMemcpyNode, 504, COPY, MT_FLAG_CAPTURED, word, word, word, word, driver_3d)
MT_DRIVER(cuGraphAddNode, 712, COPY, MT_FLAG_CAPTURED, word, word, word, word, graph_node)
MT_DRIVER(cuGraphAddNode_v2, 723, COPY, MT_FLAG_CAPTURED, word, word, word, word, word, graph_node)

/* Driver: memsets */
MT_DRIVER_PAIR(cuMemsetD8_v2, _ptds, 249, 411, MEMSET, 0, dst, fill_8, width)
MT_DRIVER_PAIR(cuMemsetD8Async, _ptsz, 216, 428, MEMSET, MT_FLAG_ASYNC, dst, fill_8, width, stream)
MT_DRIVER_PAIR(cuMemsetD16_v2, _ptds, 250, 412, MEMSET, 0, dst, fill_16, width)
MT_DRIVER_PAIR(cuMemsetD16Async, _ptsz, 218, 429, MEMSET, MT_FLAG_ASYNC, dst, fill_16, width,
    stream)
MT_DRIVER_PAIR(cuMemsetD32_v2, _ptds, 251, 413, MEMSET, 0, dst, fill_32, width)
MT_DRIVER_PAIR(cuMemsetD32Async, _ptsz, 220, 430, MEMSET, MT_FLAG_ASYNC, dst, fill_32, width,
    stream)
MT_DRIVER_PAIR(cuMemsetD2D8_v2, _ptds, 252, 414, MEMSET, 0, dst, dst_pitch, fill_8, width, height)
MT_DRIVER_PAIR(cuMemsetD2D8Async, _ptsz, 222, 431, MEMSET, MT_FLAG_ASYNC, dst, dst_pitch, fill_8,
    width, height, stream)
MT_DRIVER_PAIR(cuMemsetD2D16_v2, _ptds, 253, 415, MEMSET, 0, dst, dst_pitch, fill_16, width, height)
MT_DRIVER_PAIR(cuMemsetD2D16Async, _ptsz, 224, 432, MEMSET, MT_FLAG_ASYNC, dst, dst_pitch,
    fill_16, width, height, stream)
MT_DRIVER_PAIR(cuMemsetD2D32_v2, _ptds, 254, 416, MEMSET, 0, dst, dst_pitch, fill_32, width, height)
MT_DRIVER_PAIR(cuMemsetD2D32Async, _ptsz, 226, 433, MEMSET, MT_FLAG_ASYNC, dst, dst_pitch,
    fill_32, width, height, stream)

/* Driver: allocations */
MT_DRIVER(cuMemAlloc_v2, 243, ALLOC, 0, out, bytes)
MT_DRIVER(cuMemAllocPitch_v2, 244, ALLOC, 0, out, out_pitch, width, height)
MT_DRIVER(cuArrayCreate_v2, 272, ALLOC, MT_TRAIT_ARRAY, out, array_2d)
MT_DRIVER(cuArray3DCreate_v2, 274, ALLOC, MT_TRAIT_ARRAY, out, array_3d)
MT_DRIVER(cuMipmappedArrayCreate, 347, ALLOC, MT_TRAIT_ARRAY, out, array_3d, levels)
MT_DRIVER(cuMemAllocManaged, 371, ALLOC, MT_TRAIT_MANAGED, out, bytes, flags)
MT_DRIVER(cuMemAllocHost_v2, 294, ALLOC, MT_TRAIT_PINNED, out, bytes)
MT_DRIVER(cuMemHostAlloc, 39, ALLOC, MT_TRAIT_PINNED, out, bytes, flags)
MT_DRIVER(cuMemHostRegister_v2, 379, ALLOC, MT_TRAIT_PINNED | MT_FLAG_REGISTER, dst, bytes, flags)
MT_DRIVER_PAIR(cuMemAllocAsync, _ptsz, 598, 599, ALLOC, MT_FLAG_ASYNC, out, bytes, stream)
MT_DRIVER_PAIR(cuMemAllocFromPoolAsync, _ptsz, 611, 612, ALLOC, MT_FLAG_ASYNC, out, bytes, handle,
    stream)
MT_DRIVER(cuMemCreate, 549, ALLOC, MT_FLAG_PHYSICAL, out, bytes, properties)
MT_DRIVER(cuMemFree_v2, 245, FREE, 0, dst)
MT_DRIVER(cuArrayDestroy, 89, FREE, 0, dst)
MT_DRIVER(cuMipmappedArrayDestroy, 349, FREE, 0, dst)
MT_DRIVER(cuMemFreeHost, 38, FREE, 0, dst)
MT_DRIVER(cuMemHostUnregister, 302, FREE, MT_FLAG_REGISTER, dst)
MT_DRIVER_PAIR(cuMemFreeAsync, _ptsz, 600, 601, FREE, MT_FLAG_ASYNC, dst, stream)
MT_DRIVER(cuMemRelease, 550, FREE, MT_FLAG_PHYSICAL, dst)
MT_DRIVER(cuMemMap, 551, MAP, 0, dst, bytes, word, handle)
MT_DRIVER(cuMemUnmap, 552, UNMAP, 0, dst, bytes)
MT_DRIVER(cuMemPoolTrimTo, 602, POOL_TRIM, 0, handle, bytes)

/* Driver: managed memory */
MT_DRIVER_PAIR(cuMemPrefetchAsync, _ptsz, 467, 468, PREFETCH, MT_FLAG_ASYNC, dst, bytes,
    dst_ordinal, stream)
MT_DRIVER_PAIR(cuMemPrefetchAsync_v2, _ptsz, 716, 717, PREFETCH, MT_FLAG_ASYNC, dst, bytes,
    location, number, stream)
MT_DRIVER_PAIR(cuMemPrefetchBatchAsync, _ptsz, 784, 785, PREFETCH, MT_ASYNC_BATCH, dsts, sizes,
    count, locations, location_starts, location_count, word, stream)
MT_DRIVER_PAIR(cuMemDiscardAndPrefetchBatchAsync, _ptsz, 791, 792, PREFETCH, MT_ASYNC_BATCH, dsts,
    sizes, count, locations, location_starts, location_count, word, stream)
MT_DRIVER(cuMemAdvise, 457, ADVISE, 0, dst, bytes, flags)
MT_DRIVER(cuMemAdvise_v2, 715, ADVISE, 0, dst, bytes, flags)

/* Driver: launches */
MT_DRIVER_PAIR(cuLaunchKernel, _ptsz, 307, 442, LAUNCH, MT_TRAIT_FREQUENT, function, dims, dims,
    number, stream, kernel_args, kernel_extra)
MT_DRIVER_PAIR(cuLaunchCooperativeKernel, _ptsz, 477, 478, LAUNCH, MT_TRAIT_FREQUENT, function,
    dims, dims, number, stream, kernel_args)
MT_DRIVER_PAIR(cuLaunchKernelEx, _ptsz, 652, 653, LAUNCH, MT_TRAIT_FREQUENT, driver_config,
    function, kernel_args, kernel_extra)
MT_DRIVER_PAIR(cuGraphLaunch, _ptsz, 514, 515, GRAPH_LAUNCH, 0, handle, stream)
MT_DRIVER_PAIR(cuLaunchHostFunc, _ptsz, 527, 528, OTHER, MT_HOLD, stream)
MT_DRIVER_PAIR(cuLaunchHostFunc_v2, _ptsz, 831, 832, OTHER, MT_HOLD, stream)
MT_DRIVER_PAIR(cuStreamAddCallback, _ptsz, 346, 437, OTHER, MT_HOLD, stream)

/* Driver: a stream waits for a value or a semaphore, or sets one */
MT_DRIVER_PAIR(cuStreamWaitValue32, _ptsz, 458, 459, OTHER, MT_SIGNAL | MT_HOLD, stream)
MT_DRIVER_PAIR(cuStreamWaitValue32_v2, _ptsz, 659, 660, OTHER, MT_SIGNAL | MT_HOLD, stream)
MT_DRIVER_PAIR(cuStreamWaitValue64, _ptsz, 473, 474, OTHER, MT_SIGNAL | MT_HOLD, stream)
MT_DRIVER_PAIR(cuStreamWaitValue64_v2, _ptsz, 661, 662, OTHER, MT_SIGNAL | MT_HOLD, stream)
MT_DRIVER_PAIR(cuStreamBatchMemOp, _ptsz, 462, 463, OTHER, MT_SIGNAL | MT_HOLD, stream)
MT_DRIVER_PAIR(cuStreamBatchMemOp_v2, _ptsz, 667, 668, OTHER, MT_SIGNAL | MT_HOLD, stream)
MT_DRIVER_PAIR(cuStreamWriteValue32, _ptsz, 460, 461, OTHER, MT_SIGNAL, stream)
MT_DRIVER_PAIR(cuStreamWriteValue32_v2, _ptsz, 663, 664, OTHER, MT_SIGNAL, stream)
MT_DRIVER_PAIR(cuStreamWriteValue64, _ptsz, 475, 476, OTHER, MT_SIGNAL, stream)
MT_DRIVER_PAIR(cuStreamWriteValue64_v2, _ptsz, 665, 666, OTHER, MT_SIGNAL, stream)
MT_DRIVER_PAIR(cuWaitExternalSemaphoresAsync, _ptsz, 492, 493, OTHER, MT_SIGNAL | MT_HOLD, word,
    word, number, stream)
MT_DRIVER_PAIR(cuSignalExternalSemaphoresAsync, _ptsz, 490, 491, OTHER, MT_SIGNAL, word, word,
    number, stream)

/* Driver: order and waiting */
MT_DRIVER(cuCtxSynchronize, 17, SYNC_DEVICE, 0, number)
MT_DRIVER(cuCtxSynchronize_v2, 800, SYNC_DEVICE, 0, context)
MT_DRIVER_PAIR(cuStreamSynchronize, _ptsz, 126, 440, SYNC_STREAM, 0, stream)
MT_DRIVER_PAIR(cuStreamQuery, _ptsz, 125, 439, SYNC_STREAM, MT_FLAG_POLL | MT_TRAIT_FREQUENT,
    stream)
MT_DRIVER(cuEventSynchronize, 121, SYNC_EVENT, 0, handle)
MT_DRIVER(cuEventQuery, 120, SYNC_EVENT, MT_FLAG_POLL | MT_TRAIT_FREQUENT, handle)
MT_DRIVER_PAIR(cuEventRecord, _ptsz, 119, 441, EVENT_RECORD, MT_TRAIT_FREQUENT, handle, stream)
MT_DRIVER_PAIR(cuEventRecordWithFlags, _ptsz, 587, 588, EVENT_RECORD, MT_TRAIT_FREQUENT, handle,
    stream)
MT_DRIVER_PAIR(cuStreamWaitEvent, _ptsz, 295, 436, STREAM_WAIT, MT_TRAIT_FREQUENT, stream, handle)
MT_DRIVER(cuCtxRecordEvent, 755, EVENT_RECORD, MT_TRAIT_FREQUENT, context, handle)
MT_DRIVER(cuGreenCtxRecordEvent, 749, EVENT_RECORD, MT_TRAIT_FREQUENT, context, handle)
MT_DRIVER(cuCtxWaitEvent, 756, STREAM_WAIT, MT_TRAIT_FREQUENT, context, handle)
MT_DRIVER(cuGreenCtxWaitEvent, 750, STREAM_WAIT, MT_TRAIT_FREQUENT, context, handle)
MT_DRIVER(cuStreamCreate, 124, STREAM_CREATE, 0, out, flags)
MT_DRIVER(cuStreamCreateWithPriority, 367, STREAM_CREATE, 0, out, flags)
MT_DRIVER(cuGreenCtxStreamCreate, 758, STREAM_CREATE, 0, out, context, flags)
MT_DRIVER_PAIR(cuStreamBeginCapture_v2, _ptsz, 539, 540, OTHER, MT_TRAIT_BEGINS_CAPTURE, stream)
MT_DRIVER_PAIR(cuStreamBeginCaptureToGraph, _ptsz, 720, 721, OTHER, MT_TRAIT_BEGINS_CAPTURE, stream)
MT_DRIVER_PAIR(cuStreamEndCapture, _ptsz, 497, 498, OTHER, MT_TRAIT_ENDS_CAPTURE, stream)
MT_DRIVER(cuProfilerStart, 308, OTHER, MT_TRAIT_PROFILER_START, number)
MT_DRIVER(cuProfilerStop, 309, OTHER, MT_TRAIT_PROFILER_STOP, number)

/* Driver: contexts and modules */
MT_DRIVER(cuDevicePrimaryCtxRetain, 386, CONTEXT_INIT, 0, word, ordinal)
MT_DRIVER(cuCtxCreate_v2, 235, CONTEXT_INIT, 0, word)
MT_DRIVER(cuCtxCreate_v3, 645, CONTEXT_INIT, 0, word)
MT_DRIVER(cuCtxCreate_v4, 757, CONTEXT_INIT, 0, word)
MT_DRIVER(cuDevicePrimaryCtxReset_v2, 545, RESET, MT_TRAIT_UNLOADS, ordinal)
MT_DRIVER(cuCtxDestroy_v2, 322, RESET, MT_TRAIT_UNLOADS, word)
MT_DRIVER(cuDevicePrimaryCtxRelease_v2, 544, OTHER, MT_TRAIT_UNLOADS, ordinal)
MT_DRIVER(cuModuleUnload, 22, OTHER, MT_TRAIT_UNLOADS, word)
MT_DRIVER(cuLibraryUnload, 680, OTHER, MT_TRAIT_UNLOADS, word)
MT_DRIVER(cuModuleLoad, 18, MODULE_LOAD, 0, word)
MT_DRIVER(cuModuleLoadData, 19, MODULE_LOAD, 0, word)
MT_DRIVER(cuModuleLoadDataEx, 20, MODULE_LOAD, 0, word)
MT_DRIVER(cuModuleLoadFatBinary, 21, MODULE_LOAD, 0, word)
MT_DRIVER(cuModuleGetFunction, 23, MODULE_LOAD, 0, word)
MT_DRIVER(cuLibraryLoadData, 678, MODULE_LOAD, 0, word)
MT_DRIVER(cuLibraryLoadFromFile, 679, MODULE_LOAD, 0, word)
MT_DRIVER(cuLibraryGetKernel, 681, MODULE_LOAD, 0, word)
MT_DRIVER(cuLibraryGetModule, 682, MODULE_LOAD, 0, word)
MT_DRIVER(cuFuncLoad, 742, MODULE_LOAD, 0, word)
MT_DRIVER(cuModuleGetGlobal_v2, 241, MODULE_LOAD, MT_TRAIT_VARIABLE, out, out_bytes)
MT_DRIVER(cuLibraryGetGlobal, 684, MODULE_LOAD, MT_TRAIT_VARIABLE, out, out_bytes)
MT_DRIVER(cuLibraryGetManaged, 685, MODULE_LOAD, MT_TRAIT_VARIABLE, out, out_bytes, handle, name)

/* Driver: other calls that can take long enough to explain a gap */
MT_DRIVER(cuMemGetInfo_v2, 242, OTHER, 0, word)
MT_DRIVER(cuMemAddressReserve, 547, OTHER, 0, word)
MT_DRIVER(cuMemAddressFree, 548, OTHER, 0, word)
MT_DRIVER(cuMemSetAccess, 553, OTHER, 0, word)
MT_DRIVER(cuMemPoolCreate, 607, OTHER, 0, word)
MT_DRIVER(cuMemPoolDestroy, 608, OTHER, 0, word)
MT_DRIVER(cuIpcOpenMemHandle_v2, 567, OTHER, 0, word)
MT_DRIVER(cuCtxEnablePeerAccess, 313, OTHER, 0, word)
MT_DRIVER(cuStreamDestroy_v2, 326, OTHER, 0, word)
MT_DRIVER(cuGraphInstantiateWithFlags, 643, OTHER, 0, word)
MT_DRIVER(cuGraphExecUpdate_v2, 696, OTHER, 0, word)
MT_DRIVER_PAIR(cuGraphInstantiateWithParams, _ptsz, 656, 657, OTHER, 0, word)

#undef MT_RUNTIME
#undef MT_DRIVER
/* clang-format on */
