#include "tests/standin/lookup.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static void *find_twin(void *driver, const char *name, const char *suffix)
{
    char twin[128];
    (void)snprintf(twin, sizeof twin, "%s%s", name, suffix);
    return dlsym(driver, twin);
}

void *standin_lookup(const char *name, bool per_thread)
{
    int saved_errno = errno;
    const char *path = getenv("STANDIN_DRIVER");
    void *driver = dlopen(path ? path : "libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    void *function = NULL;
    if (driver && per_thread)
        function = find_twin(driver, name, "_ptds");
    if (driver && per_thread && !function)
        function = find_twin(driver, name, "_ptsz");
    if (driver && !function)
        function = dlsym(driver, name);
    errno = saved_errno;
    return function;
}
