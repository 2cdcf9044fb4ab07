#include "cupti/yield.h"

#include "cupti/library.h"
#include "interpose/clock.h"
#include "interpose/forward.h"
#include "interpose/message.h"
#include "interpose/record/coverage.h"
#include "interpose/record/recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* Whichever of these a client calls first, memtrace must be gone before it runs. */
#define FIRST_STEPS(X)                                                                             \
    X(cuptiSubscribe)                                                                              \
    X(cuptiSubscribe_v2)                                                                           \
    X(cuptiActivityRegisterCallbacks)                                                              \
    X(cuptiActivityRegisterTimestampCallback)                                                      \
    X(cuptiActivityEnable)                                                                         \
    X(cuptiActivityEnableContext)                                                                  \
    X(cuptiFinalize)

/* None takes more than four arguments, each in a register. */
typedef CUptiResult (*step_function)(void *, void *, void *, void *);

#define DECLARE_STEP(name) STEP_##name,
typedef enum {
    FIRST_STEPS(DECLARE_STEP) STEP_COUNT
} step;

static bool has_rival;                    /* atomic, as are the next */
static mt_function originals[STEP_COUNT]; /* in the CUPTI that memtrace opened */

bool mt_yield_has_rival(void)
{
    return __atomic_load_n(&has_rival, __ATOMIC_SEQ_CST);
}

void mt_yield(void)
{
    const char *reason = "the program runs a profiler of its own, and CUPTI serves only one";
    if (mt_coverage_detach(MT_COVERAGE_YIELDED, reason))
        mt_warn("%s. From here on there are no GPU times, and only calls into a shared libcudart "
                "are seen.",
                reason);
}

static void step_aside(void)
{
    /* CUPTI's functions call one another, also when it is memtrace that uses them. */
    if (mt_thread_is_busy)
        return;
    __atomic_store_n(&has_rival, true, __ATOMIC_SEQ_CST);
    if (!(mt_coverage_state() & MT_SEES_CALLBACKS))
        return;
    int saved_errno = errno;
    mt_thread_is_busy = true;
    uint64_t start_ns = mt_now_ns();
    mt_yield();
    mt_thread *thread = mt_thread_current();
    if (thread)
        mt_record_phase(thread, MT_PHASE_PROFILER, start_ns, mt_now_ns());
    mt_thread_is_busy = false;
    errno = saved_errno;
}

static step_function original(step which)
{
    return (step_function)__atomic_load_n(&originals[which], __ATOMIC_ACQUIRE);
}

/* A look-up that leads back into memtrace is one that mt_yield_watch_lookups has redirected. */
static step_function forward(const mt_import *import, const void *caller, step which)
{
    step_function found = (step_function)mt_forward(import, caller).function;
    return found ? found : original(which);
}

#define INTERPOSE(name, major)                                                                     \
    MT_EXPORTED CUptiResult mt_##name##_##major(void *a, void *b, void *c, void *d);               \
    MT_EXPORT_AS(mt_##name##_##major, name, libcupti, major);                                      \
    CUptiResult mt_##name##_##major(void *a, void *b, void *c, void *d)                            \
    {                                                                                              \
        static const mt_import import = {"libcupti", #name, major};                                \
        step_function real = forward(&import, __builtin_return_address(0), STEP_##name);           \
        if (!real)                                                                                 \
            return CUPTI_ERROR_NOT_INITIALIZED;                                                    \
        step_aside();                                                                              \
        return real(a, b, c, d);                                                                   \
    }

#define DEFINE_STEP(name)                                                                          \
    INTERPOSE(name, 12)                                                                            \
    INTERPOSE(name, 13)                                                                            \
    static CUptiResult looked_up_##name(void *a, void *b, void *c, void *d)                        \
    {                                                                                              \
        step_aside();                                                                              \
        return original(STEP_##name)(a, b, c, d);                                                  \
    }
FIRST_STEPS(DEFINE_STEP)

/* JAX calls dlsym on libcupti's own handle, which passes over preloaded libraries, and wrapping
 * dlsym would break every RTLD_NEXT in the process. So the entry in libcupti's symbol table, in
 * this process's memory, is pointed here instead. If the system forbids that, nothing changes. */
static void redirect(step which, const char *name, step_function replacement)
{
    mt_function function = mt_loader_function(mt_cupti.handle, name);
    Dl_info where;
    ElfW(Sym) *symbol = NULL;
    struct dl_phdr_info module;
    if (!function || !dladdr1((void *)function, &where, (void **)&symbol, RTLD_DL_SYMENT) ||
        !symbol || !mt_loader_find(symbol, &module))
        return;
    ElfW(Word) flags = mt_loader_segment(&module, (uintptr_t)symbol)->p_flags;
    int protection = PROT_READ | (flags & PF_W ? PROT_WRITE : 0) | (flags & PF_X ? PROT_EXEC : 0);
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    void *page = (void *)((uintptr_t)&symbol->st_value / page_bytes * page_bytes);
    if (mprotect(page, page_bytes, protection | PROT_WRITE) != 0)
        return;
    __atomic_store_n(&originals[which], function, __ATOMIC_RELEASE);
    __atomic_store_n(&symbol->st_value, (uintptr_t)replacement - module.dlpi_addr,
                     __ATOMIC_RELEASE);
    mprotect(page, page_bytes, protection);
}

void mt_yield_watch_lookups(void)
{
#define REDIRECT(name) redirect(STEP_##name, #name, looked_up_##name);
    FIRST_STEPS(REDIRECT)
}
