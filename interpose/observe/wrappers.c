/* A wrapper for each runtime row of the table, under the symbol versions of CUDA 12 and 13;
 * and the two other functions that the library takes over in a process. */
#include "interpose/calls/arguments.h"
#include "interpose/clock.h"
#include "interpose/forward.h"
#include "interpose/keep.h"
#include "interpose/observe/observe.h"

#include <dlfcn.h>

#define DECLARE_TYPE(role, type) typedef type role##_type;
MT_ROLES(DECLARE_TYPE)

#define PARAMETER(number, role) role##_type argument_##number
#define VALUE(number, role) argument_##number
#define PLACE(number, role) &argument_##number

typedef struct {
    mt_import import;
    mt_api_index row_before_13;
    mt_api_index row;
} wrapper;

/* NULL if there is no libcudart, which a caller with a weak reference can meet. */
static mt_function enter(const wrapper *self, const void *caller, mt_interception *interception)
{
    mt_target target = mt_forward_known(&self->import, caller);
    if (!target.function) {
        interception->seen_ns = mt_now_ns();
        target = mt_forward(&self->import, caller);
    }
    if (target.function) {
        interception->api = &mt_apis[target.major < 13 ? self->row_before_13 : self->row];
        mt_observe_enter(interception);
    }
    return target.function;
}

#define WRAPPER(symbol, major, row_before_13, row, ...)                                            \
    MT_EXPORTED int mt_##symbol##_##major(MT_EACH(PARAMETER, __VA_ARGS__));                        \
    MT_EXPORT_AS(mt_##symbol##_##major, symbol, libcudart, major);                                 \
    int mt_##symbol##_##major(MT_EACH(PARAMETER, __VA_ARGS__))                                     \
    {                                                                                              \
        static const wrapper self = {{"libcudart", #symbol, major},                                \
                                     MT_API_##symbol##_##row_before_13,                            \
                                     MT_API_##symbol##_##row};                                     \
        const void *places[] = {MT_EACH(PLACE, __VA_ARGS__)};                                      \
        mt_interception interception = {.frame = __builtin_frame_address(0), .places = places};    \
        mt_function real = enter(&self, __builtin_return_address(0), &interception);               \
        if (!real)                                                                                 \
            return cudaErrorInsufficientDriver;                                                    \
        int result = ((__typeof__(&mt_##symbol##_##major))real)(MT_EACH(VALUE, __VA_ARGS__));      \
        mt_observe_leave(&interception, result);                                                   \
        return result;                                                                             \
    }

#define WRAP_ONLY_12(symbol, ...) WRAPPER(symbol, 12, ONLY_12, ONLY_12, __VA_ARGS__)
#define WRAP_ONLY_13(symbol, ...) WRAPPER(symbol, 13, ONLY_13, ONLY_13, __VA_ARGS__)
#define WRAP_ANY(symbol, ...)                                                                      \
    WRAPPER(symbol, 12, ANY, ANY, __VA_ARGS__)                                                     \
    WRAPPER(symbol, 13, ANY, ANY, __VA_ARGS__)

/* Which of two signatures a caller uses is known only once its libcudart is found. Every argument
 * of both fits one register or stack slot, so these wrappers pass on as many as any call has. */
#define EVERY_SLOT word, word, word, word, word, word, word, word, word
#define WRAP_BEFORE_13(symbol, ...) WRAPPER(symbol, 12, BEFORE_13, CHANGED_IN_13, EVERY_SLOT)
#define WRAP_CHANGED_IN_13(symbol, ...) WRAPPER(symbol, 13, BEFORE_13, CHANGED_IN_13, EVERY_SLOT)

#define MT_RUNTIME(symbol, abi, id, class, traits, ...) WRAP_##abi(symbol, __VA_ARGS__)
#define MT_DRIVER(...)
#include "interpose/calls/call_table.h"

/* The program may be about to unload a library whose functions memtrace has noted. */
MT_EXPORTED int dlclose(void *handle)
{
    static int (*next)(void *); /* atomic */
    int (*real)(void *) = __atomic_load_n(&next, __ATOMIC_RELAXED);
    if (!real) {
        real = (int (*)(void *))mt_loader_next_symbol("dlclose");
        __atomic_store_n(&next, real, __ATOMIC_RELAXED);
    }
    mt_keep_now();
    uint64_t unloads = mt_loader_unloads();
    int result = real ? real(handle) : 0;
    if (mt_loader_unloads() != unloads)
        mt_forward_forget();
    return result;
}

/* GCC's AddressSanitizer refuses to start behind a preloaded library, which might replace malloc.
 * This one does not. A program's own options, and ASAN_OPTIONS, take precedence. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
MT_EXPORTED const char *__asan_default_options(void);
__attribute__((no_sanitize("address", "thread"))) const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
