/* cuGetProcAddress, for the functions whose second version came with CUDA 3.2 and those that have
 * only one. */
#include "tests/standin/driver/driver.h"

#include <dlfcn.h>

/* The real driver has a table. This uses libc's own dlsym, which no preloaded library can answer.
 */
static void *find(const char *name, const char *version, const char *suffix)
{
    char symbol[128];
    (void)snprintf(symbol, sizeof symbol, "%s%s%s", name, version, suffix);
    void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    void *(*look_up)(void *, const char *) = dlvsym(libc, "dlsym", "GLIBC_2.34");
    if (!look_up)
        standin_abort("cuGetProcAddress needs glibc 2.34");
    return look_up(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), symbol);
}

/* A caller from before version 2 gets this, whose signature no wrapper knows. */
static CUresult first_version(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

STANDIN_EXPORT CUresult cuGetProcAddress_v2(const char *symbol, void **pfn, int cudaVersion,
                                            cuuint64_t flags,
                                            CUdriverProcAddressQueryResult *symbolStatus)
{
    static const char *const suffixes[] = {"", "_ptsz", "_ptds"};
    const char *version = find(symbol, "_v2", "") ? "_v2" : "";
    *pfn = *version && cudaVersion < 3020 ? first_version : NULL;
    for (int i = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? 2 : 0; !*pfn && i >= 0;
         i--)
        *pfn = find(symbol, version, suffixes[i]);
    if (symbolStatus)
        *symbolStatus = *pfn ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
