/* A program without CUDA, which asks the loader questions whose answers depend on the caller. */
#include "kernels/check.h"

#include <dlfcn.h>
#include <errno.h>

int main(void)
{
    /* The first definition after this program is the preloaded one. Asked from inside that library,
     * RTLD_NEXT would pass it over. */
    const char *(*remedies)(void) = dlsym(RTLD_NEXT, "memtrace_boost_remedies");
    REQUIRE(remedies != NULL);
    puts(remedies());

    void *handles[] = {RTLD_DEFAULT, RTLD_NEXT, dlopen(NULL, RTLD_NOW),
                       dlopen("libc.so.6", RTLD_NOW)};
    for (size_t i = 0; i < sizeof handles / sizeof *handles; i++) {
        REQUIRE(dlsym(handles[i], "cuMemAlloc_v2") == NULL && dlerror() != NULL);
        REQUIRE(dlsym(handles[i], "cuInit") == NULL && dlerror() != NULL);
        errno = 0;
        REQUIRE(dlsym(handles[i], "cuserid") != NULL && dlerror() == NULL && errno == 0);
    }
    return 0;
}
