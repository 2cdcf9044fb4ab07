#include "interpose/forward.h"

#include "interpose/attributes.h"
#include "interpose/cache.h"
#include "interpose/dynamic.h"
#include "interpose/gate.h"
#include "interpose/keep.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* No address reaches the top byte, so a cached target keeps its major version there. */
    MAJOR_SHIFT = 56,
};

MT_STATIC_CACHE(targets, 8192);

/* Why a module's function may be the one that the loader would have chosen; the last is the best
 * reason. The loader does not say which modules were opened with RTLD_GLOBAL, but such a library
 * shows in where the caller's other imports lead: a module with kernels has registered them. */
typedef enum {
    IS_LOADED = 1,
    HAS_THE_NAME, /* after a tail call, the return address is not in the module that called */
    IS_NEEDED_BY_CALLER,
    IS_BOUND_TO_CALLER,
    IS_INITIAL,
    /* Added for the caller's version or none. A caller without versions may want any. */
    HAS_THE_VERSION,
} reason;

typedef struct {
    struct dl_phdr_info module;
    size_t index;
    void *function;
    int major; /* 0 if the function has no version, as in another preloaded library */
} candidate;

typedef struct {
    const mt_import *import;
    const struct dl_phdr_info *caller;
    char version[32];
    struct dl_phdr_info own_module;
    bool is_past_us;
    size_t index;
    candidate best;
    int (*get_version)(int *); /* the best one's cudaRuntimeGetVersion */
} search;

/* 13 for "libcudart.so.13". */
static int major_of(const mt_import *import, const char *version)
{
    bool is_cuda = strncmp(version, import->library, strlen(import->library)) == 0;
    const char *dot = strrchr(version, '.');
    return is_cuda && dot ? (int)strtol(dot + 1, NULL, 10) : 0;
}

static int rank(const search *s, const candidate *c)
{
    bool has_name = strstr(basename(c->module.dlpi_name), s->import->library) != NULL;
    bool is_cuda = has_name || c->major;
    reason why = c->index < mt_loader_initial_count()                       ? IS_INITIAL
                 : is_cuda && mt_dynamic_is_bound_to(s->caller, &c->module) ? IS_BOUND_TO_CALLER
                 : mt_dynamic_needs(s->caller, &c->module)                  ? IS_NEEDED_BY_CALLER
                 : is_cuda                                                  ? HAS_THE_NAME
                                                                            : IS_LOADED;
    bool fits = why > IS_LOADED && (!c->major || c->major == s->import->major);
    return (int)why + (fits ? HAS_THE_VERSION : 0);
}

static int visit(struct dl_phdr_info *module, size_t size_bytes, void *data)
{
    (void)size_bytes;
    search *s = data;
    size_t index = s->index++;
    if (!s->is_past_us) {
        s->is_past_us = module->dlpi_phdr == s->own_module.dlpi_phdr;
        return 0;
    }
    mt_export found = mt_dynamic_export(module, s->import->symbol, s->version);
    /* A symbol of libcupti may have been pointed back here (cupti/yield.c). */
    if (!found.address || mt_loader_segment(&s->own_module, (uintptr_t)found.address) ||
        !mt_loader_is_ready(module))
        return 0;
    candidate next = {*module, index, found.address, major_of(s->import, found.version)};
    /* Ranking reads all of the caller's imports, so a lone candidate is spared it. */
    if (!s->best.function || rank(s, &next) > rank(s, &s->best)) {
        mt_keep_module(module);
        s->best = next;
        s->get_version =
            (int (*)(int *))mt_dynamic_export(module, "cudaRuntimeGetVersion", NULL).address;
    }
    return 0;
}

static int reported_major(const search *s)
{
    int (*get_version)(int *) =
        s->get_version ? s->get_version
                       : (int (*)(int *))mt_loader_next_symbol("cudaRuntimeGetVersion");
    int version = 0;
    return get_version && get_version(&version) == 0 && version > 0 ? version / 1000
                                                                    : s->import->major;
}

static uint64_t resolve(const mt_import *import, const void *caller)
{
    struct dl_phdr_info module = {.dlpi_name = ""};
    mt_loader_find(caller, &module);
    uint64_t key = mt_cache_key((uintptr_t)import, (uintptr_t)module.dlpi_phdr);
    uint64_t packed = mt_cache_get(&targets, key);
    if (packed)
        return packed;
    search s = {.import = import, .caller = &module};
    snprintf(s.version, sizeof s.version, "%s.so.%d", import->library, import->major);
    mt_loader_find((const void *)mt_forward, &s.own_module);
    dl_iterate_phdr(visit, &s);
    if (!s.best.function)
        return 0;
    int major = s.best.major ? s.best.major : reported_major(&s);
    packed = (uintptr_t)s.best.function | (uint64_t)major << MAJOR_SHIFT;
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

void mt_forward_forget(void)
{
    mt_cache_clear(&targets);
}
