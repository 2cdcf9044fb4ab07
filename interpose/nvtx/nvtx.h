/* Follows the NVTX ranges that each thread pushes and pops. NVTX loads this library by itself and
 * calls its InitializeInjectionNvtx2. Nothing here touches the trace, so a
 * process that uses NVTX without CUDA still writes nothing. Any thread.
 *
 * The range pushed last wins, whatever its domain. nvtxRangeStart and nvtxRangeEnd are ignored,
 * since such ranges belong to no thread. If another tool has set NVTX_INJECTION64_PATH or
 * CUDA_INJECTION64_PATH, it keeps the ranges. */
#ifndef MEMTRACE_INTERPOSE_NVTX_NVTX_H
#define MEMTRACE_INTERPOSE_NVTX_NVTX_H

/* Points NVTX at this library, unless another tool has claimed it. It changes the environment, so
 * it belongs in the library's constructor. */
void mt_nvtx_announce(const char *library_path);

/* The name of the calling thread's innermost open range, or NULL. The text lives for ever, and a
 * process has at most MT_MAX_RANGE_NAMES different ones. */
const char *mt_nvtx_range(void);

#endif
