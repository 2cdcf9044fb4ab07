/* Finds and opens libcupti. The injection sets this up once; after that any thread may read it.
 *
 * The first of these that starts is used, and none newer than the driver is tried:
 *
 *   1. MEMTRACE_CUPTI, and then nowhere else.
 *   2. A libcupti that the process has already loaded, and then nowhere else.
 *   3. The nvidia packages of the Python environment.
 *   4. Beside the program's libcudart, then the loader's path.
 *   5. CONDA_PREFIX, CUDA_HOME, CUDA_PATH, /usr/local/cuda* and /opt/cuda*.
 *   6. The toolkit that memtrace was built with, then lib/memtrace/ of the installation.
 */
#ifndef MEMTRACE_CUPTI_LIBRARY_H
#define MEMTRACE_CUPTI_LIBRARY_H

#include "trace/error.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>

#define MT_CUPTI_FUNCTIONS(X)                                                                      \
    X(GetVersion)                                                                                  \
    X(GetResultString)                                                                             \
    X(GetTimestamp)                                                                                \
    X(Subscribe)                                                                                   \
    X(Unsubscribe)                                                                                 \
    X(EnableCallback)                                                                              \
    X(SetThreadIdType)                                                                             \
    X(ActivityRegisterCallbacks)                                                                   \
    X(ActivitySetAttribute)                                                                        \
    X(ActivityEnable)                                                                              \
    X(ActivityDisable)                                                                             \
    X(ActivityConfigureUnifiedMemoryCounter)                                                       \
    X(ActivityFlushAll)                                                                            \
    X(ActivityGetNextRecord)                                                                       \
    X(ActivityGetNumDroppedRecords)

#define MT_DECLARE_CUPTI(name) __typeof__(&cupti##name) name;
typedef struct {
    void *handle;
    uint32_t version;
    MT_CUPTI_FUNCTIONS(MT_DECLARE_CUPTI)
} mt_cupti_library;

extern mt_cupti_library mt_cupti;

/* Opens the likeliest libcupti and calls `start`, then the next likeliest if that fails. */
bool mt_cupti_open(bool (*start)(mt_error *), mt_error *error);

const char *mt_cupti_result_name(CUptiResult result);

#endif
