#include "interpose/boost/entries.h"

#include "interpose/boost/cache.h"
#include "interpose/boost/capture.h"
#include "interpose/boost/context.h"
#include "interpose/boost/held.h"
#include "interpose/boost/loader.h"
#include "interpose/boost/pool_keep.h"
#include "interpose/boost/prefetch.h"
#include "interpose/boost/process.h"
#include "interpose/boost/staging.h"

#include <dlfcn.h>
#include <string.h>

/* cuda.h renames these to their latest versions, and the table means the first. */
#undef cuGetProcAddress
#undef cuMemAdvise
#undef cuMemPrefetchAsync

enum {
    STAGING = MT_BOOST_BIT(STAGING),
    CACHES = MT_BOOST_BIT(DEVICE_CACHE) | MT_BOOST_BIT(PINNED_CACHE),
    POOL_KEEP = MT_BOOST_BIT(POOL_KEEP),
    PREFETCH = MT_BOOST_BIT(PREFETCH),
    HOLDERS = CACHES | POOL_KEEP,
    ALL = (1 << MT_BOOST_REMEDY_COUNT) - 1,
    RETRY_FLAG = 1 << MT_BOOST_REMEDY_COUNT,
    RETRY = RETRY_FLAG | HOLDERS,
    LOOKUP_FLAG = RETRY_FLAG << 1, /* the call is no use of the GPU */
    LOOKUP = LOOKUP_FLAG | ALL,
};

#define ENTRY(symbol, ...) ROW(symbol, false, __VA_ARGS__)
#define TWINS(symbol, suffix, ...)                                                                 \
    ROW(symbol, false, __VA_ARGS__) ROW(symbol##suffix, true, __VA_ARGS__)

enum {
#define ROW(symbol, ...) ENTRY_##symbol,
#include "interpose/boost/entry_table.h"
#undef ROW
    ENTRY_COUNT
};

static void *_Atomic originals[ENTRY_COUNT];
static void *_Atomic nexts[ENTRY_COUNT]; /* what RTLD_NEXT gives */
static void *_Atomic export_targets[ENTRY_COUNT];
static atomic_bool has_looked_up;

static void wrap_address(const char *name, void **function);

static CUstream name_stream(CUstream stream, bool per_thread)
{
    if (stream)
        return stream;
    return per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

#define ON(stream) name_stream(stream, per_thread)
#define NOTHING ((void)0)
#define BEFORE(action) ((action), false)
#define IF_OK(action) (result == CUDA_SUCCESS ? (action) : NOTHING)

/* NOLINTBEGIN(bugprone-macro-parentheses): parameters and arguments bring their own. */
#define ROW(symbol, per_thread_, version, needs, parameters, arguments, instead, after)            \
    static CUresult wrap_##symbol parameters                                                       \
    {                                                                                              \
        __attribute__((unused)) const bool per_thread = per_thread_;                               \
        __attribute__((unused)) bool noted = false;                                                \
        CUresult result = CUDA_SUCCESS;                                                            \
        if (!((needs)&LOOKUP_FLAG))                                                                \
            boost_note_use();                                                                      \
        if (instead)                                                                               \
            return result;                                                                         \
        CUresult(*original) parameters = originals[ENTRY_##symbol];                                \
        result = original arguments;                                                               \
        if ((needs)&RETRY_FLAG && result == CUDA_ERROR_OUT_OF_MEMORY && boost_give_back())         \
            result = original arguments;                                                           \
        after;                                                                                     \
        return result;                                                                             \
    }                                                                                              \
    __attribute__((visibility("default"))) CUresult export_##symbol parameters __asm__(#symbol);   \
    CUresult export_##symbol parameters                                                            \
    {                                                                                              \
        CUresult(*target) parameters = boost_export_target(ENTRY_##symbol);                        \
        return target ? target arguments : CUDA_ERROR_NOT_INITIALIZED;                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#include "interpose/boost/entry_table.h"
#undef ROW

static const struct {
    const char *symbol;
    bool per_thread;
    int version;
    unsigned needs;
    void *wrapper;
    void *export;
} entries[] = {
#define ROW(symbol, per_thread, version, needs, ...)                                               \
    {#symbol, per_thread, version, needs, wrap_##symbol, export_##symbol},
#include "interpose/boost/entry_table.h"
#undef ROW
};

/* All at once, as soon as the driver is there. A later call may come from a thread that a
 * constructor waits for, and must then not need the loader's lock. */
static void look_up_entries(void)
{
    void *library = has_looked_up ? NULL : boost_driver_library();
    if (!library)
        return;
    for (int entry = 0; entry < ENTRY_COUNT; entry++) {
        originals[entry] = boost_find_symbol(library, entries[entry].symbol);
        nexts[entry] = boost_find_symbol(RTLD_NEXT, entries[entry].symbol);
    }
    has_looked_up = true;
}

__attribute__((constructor)) static void look_up_a_linked_driver(void)
{
    if (boost_find_symbol(RTLD_NEXT, "cuInit"))
        look_up_entries();
}

static void *original_of(int entry)
{
    look_up_entries();
    return originals[entry];
}

static bool is_needed(int entry)
{
    if (!original_of(entry))
        return false;
    boost_start();
    return boost_driver_is_complete() && entries[entry].needs & boost_get_settings()->remedies;
}

/* cuGetProcAddress need not return the address that the driver exports, so it is asked too. */
static bool is_address_of(int entry, const char *name, const void *function)
{
    void *address = NULL;
    cuuint64_t flags = entries[entry].per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                                 : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
    if (function == original_of(entry))
        return true;
    return DRIVER(cuGetProcAddress_v2)(name, &address, entries[entry].version, flags, NULL) ==
               CUDA_SUCCESS &&
           address == function;
}

/* One name stands for several functions, some with signatures that we do not know. Only the address
 * tells which one the caller was given. */
static void wrap_address(const char *name, void **function)
{
    if (!name || !function || !*function)
        return;
    size_t length = strlen(name);
    for (int entry = 0; entry < ENTRY_COUNT; entry++) {
        const char *symbol = entries[entry].symbol;
        if (strncmp(symbol, name, length) == 0 && (!symbol[length] || symbol[length] == '_') &&
            is_needed(entry) && is_address_of(entry, name, *function)) {
            *function = entries[entry].wrapper;
            return;
        }
    }
}

int boost_find_entry(const char *symbol)
{
    for (int entry = 0; entry < ENTRY_COUNT; entry++)
        if (strcmp(entries[entry].symbol, symbol) == 0)
            return entry;
    return -1;
}

void *boost_wrap_symbol(int entry, void *function)
{
    return function == original_of(entry) && is_needed(entry) ? entries[entry].wrapper : function;
}

bool boost_is_export(int entry, const void *function)
{
    return function == entries[entry].export;
}

/* If another library that wraps the driver comes after this one, it gets the call unchanged.
 * RTLD_NEXT misses a driver that was loaded with RTLD_LOCAL. */
void *boost_export_target(int entry)
{
    if (!export_targets[entry]) {
        void *original = original_of(entry);
        void *next = original ? nexts[entry] : boost_find_symbol(RTLD_NEXT, entries[entry].symbol);
        if (!next)
            next = original;
        if (next)
            export_targets[entry] = boost_wrap_symbol(entry, next);
    }
    return export_targets[entry];
}
