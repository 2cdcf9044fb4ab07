/* The dlsym that programs call. The CUDA runtime and the frameworks open the driver themselves, so
 * this is the only place where they can be handed a wrapper.
 *
 * Sanitizers call dlsym before they are ready, so this file is never instrumented, and calls
 * nothing in libc for a name that is not the driver's. */
#include "interpose/boost/entries.h"
#include "interpose/boost/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

/* GCC's ASan refuses to start behind a preloaded library, in case that library defines malloc. */
__attribute__((visibility("default"))) const char *
asan_options(void) __asm__("__asan_default_options");

const char *asan_options(void)
{
    return "verify_asan_link_order=0";
}

/* Returns false if the loader should answer the caller itself. */
static bool answer(void *handle, const char *name, void **symbol)
{
    int entry = boost_find_entry(name);
    if (entry < 0)
        return false;
    bool relative = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
    void *found = relative ? NULL : boost_find_symbol(handle, name);
    if (!relative && !found)
        return false;
    if (relative || boost_is_export(entry, found)) {
        if (boost_export_target(entry))
            return false;
        /* Our export has nothing behind it. Fail, and leave the loader's message for dlerror. */
        *symbol = boost_next_dlsym()(RTLD_NEXT, name);
        return true;
    }
    *symbol = boost_wrap_symbol(entry, found);
    return true;
}

/* This is a function of its own because a local whose address is taken can prevent a tail call. */
typedef struct {
    bool given;
    void *symbol;
} reply;

__attribute__((noinline)) static reply reply_to(void *handle, const char *name)
{
    int saved_errno = errno;
    reply made = {0};
    made.given = answer(handle, name, &made.symbol);
    errno = saved_errno;
    return made;
}

__attribute__((visibility("default"))) void *dlsym(void *restrict handle, const char *restrict name)
{
    if (name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z') {
        reply made = reply_to(handle, name);
        if (made.given)
            return made.symbol;
    }
    /* This must be a jump: RTLD_NEXT and RTLD_DEFAULT depend on the return address. */
    return boost_next_dlsym()(handle, name);
}
