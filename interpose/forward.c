#include "interpose/forward.h"

#include "interpose/attributes.h"
#include "interpose/cache.h"
#include "interpose/gate.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

enum {
    /* No address reaches the top byte, so a cached target keeps its major version there. */
    MAJOR_SHIFT = 56,
};

MT_STATIC_CACHE(targets, 8192);

static bool is_ours(mt_function function)
{
    struct dl_phdr_info module;
    return mt_loader_find((const void *)mt_forward, &module) &&
           mt_loader_segment(&module, (uintptr_t)function);
}

static mt_function find_version(void *scope, const mt_import *import, int major)
{
    char version[32];
    snprintf(version, sizeof version, "%s.so.%d", import->library, major);
    mt_function function = (mt_function)dlvsym(scope, import->symbol, version);
    if (!function)
        dlerror();
    return function && !is_ours(function) ? function : NULL;
}

/* Also keeps the library loaded, since its functions stay in the cache. */
static void *hold_library_of(mt_function function)
{
    struct dl_phdr_info module;
    return mt_loader_find((const void *)function, &module) ? mt_loader_hold(module.dlpi_name)
                                                           : NULL;
}

/* 0 if the function has no version, as in another preloaded library. */
static int declared_major(const mt_import *import, mt_function function)
{
    void *library = hold_library_of(function);
    bool is_12 = library && find_version(library, import, 12) == function;
    bool is_13 = library && find_version(library, import, 13) == function;
    return is_12 == is_13 ? 0 : is_12 ? 12 : 13;
}

static int reported_major(void *scope, int fallback)
{
    int (*get_version)(int *) = (int (*)(int *))mt_loader_function(scope, "cudaRuntimeGetVersion");
    int version = 0;
    return get_version && get_version(&version) == 0 && version > 0 ? version / 1000 : fallback;
}

/* As the loader binds: to the first definition that has the caller's version or none. */
static mt_target search_scope(void *scope, const mt_import *import, bool any_version)
{
    mt_function first = mt_loader_function(scope, import->symbol);
    if (first && !is_ours(first)) {
        int major = declared_major(import, first);
        if (major == 0)
            return (mt_target){first, reported_major(scope, import->major)};
        if (major == import->major || any_version)
            return (mt_target){first, major};
    }
    mt_function exact = find_version(scope, import, import->major);
    if (exact)
        hold_library_of(exact);
    return (mt_target){exact, import->major};
}

static mt_target search_dependencies(const char *path, const mt_import *import, bool any_version)
{
    void *scope = mt_loader_hold(path);
    if (!scope)
        return (mt_target){0};
    mt_target target = search_scope(scope, import, any_version);
    dlclose(scope);
    return target;
}

static mt_target search(const mt_import *import, const char *caller_path, bool any_version)
{
    mt_target target = search_scope(RTLD_NEXT, import, any_version);
    /* RTLD_NEXT misses a library that came in with RTLD_LOCAL. */
    if (!target.function && *caller_path)
        target = search_dependencies(caller_path, import, any_version);
    /* After a tail call, the return address is not in the module that made the call. */
    char pattern[32];
    char path[PATH_MAX];
    snprintf(pattern, sizeof pattern, "*%s*", import->library);
    for (int i = 0; !target.function && mt_loader_match(pattern, i, path); i++)
        target = search_dependencies(path, import, any_version);
    return target;
}

static uint64_t resolve(const mt_import *import, const void *caller)
{
    struct dl_phdr_info module = {.dlpi_name = ""};
    mt_loader_find(caller, &module);
    uint64_t key = mt_cache_key((uintptr_t)import, (uintptr_t)module.dlpi_phdr);
    uint64_t packed = mt_cache_get(&targets, key);
    if (packed)
        return packed;
    mt_target target = search(import, module.dlpi_name, false);
    if (!target.function)
        target = search(import, module.dlpi_name, true);
    if (target.function)
        packed = (uintptr_t)target.function | (uint64_t)target.major << MAJOR_SHIFT;
    mt_cache_put(&targets, key, packed);
    return packed;
}

static mt_target unpack(uint64_t packed)
{
    uintptr_t address = packed & ((UINT64_C(1) << MAJOR_SHIFT) - 1);
    return (mt_target){(mt_function)address, (int)(packed >> MAJOR_SHIFT)};
}

MT_HOT mt_target mt_forward_known(const mt_import *import, const void *caller)
{
    return unpack(mt_cache_get(&targets, mt_cache_key((uintptr_t)import, (uintptr_t)caller)));
}

mt_target mt_forward(const mt_import *import, const void *caller)
{
    int saved_errno = errno;
    mt_gate_enter(MT_GATE_LOADER);
    uint64_t packed = resolve(import, caller);
    mt_gate_leave(MT_GATE_LOADER);
    mt_cache_put(&targets, mt_cache_key((uintptr_t)import, (uintptr_t)caller), packed);
    errno = saved_errno;
    return unpack(packed);
}
