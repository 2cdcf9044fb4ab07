#include "interpose/boost/driver.h"

#include "interpose/boost/loader.h"

#include <dlfcn.h>

struct boost_driver boost_driver;
static void *_Atomic library;
static atomic_bool complete;

static bool find(void *handle, const char *name, void *_Atomic *address)
{
    *address = boost_find_symbol(handle, name);
    return *address != NULL;
}

/* A caller may be a constructor, which holds the loader's lock, so no lock is taken here. Threads
 * that race store the same values. The handle is never closed. */
void *boost_driver_library(void)
{
    if (library)
        return library;
    void *handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!handle) {
        (void)dlerror();
        return NULL;
    }
    int missing = 0;
#define FIND(name, required)                                                                       \
    missing += !find(handle, #name, &boost_driver.name##_address) & (required);
    BOOST_DRIVER_FUNCTIONS(FIND)
    complete = missing == 0;
    library = handle;
    return handle;
}

bool boost_driver_is_complete(void)
{
    return complete;
}
