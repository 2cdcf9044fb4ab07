#include "interpose/keep.h"

#include "interpose/loader.h"

#include <dlfcn.h>
#include <stddef.h>

/* The driver, an interpreter, and the copies of libcudart and libcupti. */
enum {
    MAX_MODULES = 128
};

static struct {
    const void *address; /* atomic, as is the next; NULL in the places that are still free */
    bool is_held;
} modules[MAX_MODULES];

void mt_keep_module(const struct dl_phdr_info *module)
{
    const void *address = mt_loader_first_address(module);
    for (size_t i = 0; i < MAX_MODULES; i++) {
        const void *there = NULL;
        if (__atomic_compare_exchange_n(&modules[i].address, &there, address, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ||
            there == address)
            return;
    }
}

void mt_keep_now(void)
{
    for (size_t i = 0; i < MAX_MODULES; i++) {
        const void *address = __atomic_load_n(&modules[i].address, __ATOMIC_ACQUIRE);
        struct dl_phdr_info module;
        if (!address)
            return;
        if (__atomic_load_n(&modules[i].is_held, __ATOMIC_ACQUIRE))
            continue;
        if (mt_loader_find(address, &module) && *module.dlpi_name &&
            !dlopen(module.dlpi_name, RTLD_LAZY | RTLD_NOLOAD))
            dlerror();
        __atomic_store_n(&modules[i].is_held, true, __ATOMIC_RELEASE);
    }
}
