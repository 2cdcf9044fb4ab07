#include "interpose/boost/loader.h"

#include <dlfcn.h>
#include <stddef.h>

boost_dlsym *boost_next_dlsym(void)
{
    /* The version since dlsym moved into libc, then the first ones of x86-64 and AArch64. */
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    static boost_dlsym *_Atomic next;
    for (size_t i = 0; !next && i < sizeof versions / sizeof *versions; i++) {
        void *found = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
        if (found)
            next = (boost_dlsym *)found;
    }
    return next;
}

void *boost_find_symbol(void *handle, const char *name)
{
    void *symbol = boost_next_dlsym()(handle, name);
    if (!symbol)
        (void)dlerror();
    return symbol;
}
