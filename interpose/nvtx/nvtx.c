#include "interpose/nvtx/nvtx.h"

#include "interpose/nvtx/nvtx_names.h"
#include "interpose/utf8.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

enum {
    /* Ranges nested deeper are counted, and their calls get the deepest name that was kept. */
    MAX_DEPTH = 64,
    /* What push and pop return when no tool listens, so the program sees no difference. */
    UNTRACKED = NVTX_NO_PUSH_POP_TRACKING,
};

/* Each domain has a stack of its own; one list holds them all, in the order pushed. */
typedef struct {
    size_t count;
    size_t too_deep;
    struct {
        nvtxDomainHandle_t domain;
        const char *name; /* NULL for a range without one */
    } ranges[MAX_DEPTH];
} open_ranges;

/* Only a pointer: a library that is loaded late gets very little thread-local space. */
static _Thread_local open_ranges *this_thread __attribute__((tls_model("initial-exec")));
static pthread_once_t key_made = PTHREAD_ONCE_INIT;
static pthread_key_t exit_key;
static bool has_exit_key;

static void forget_thread(void *ranges)
{
    this_thread = NULL;
    free(ranges);
}

static void make_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, forget_thread) == 0;
}

/* NULL if memory has run out. */
static open_ranges *own_ranges(void)
{
    if (!this_thread) {
        pthread_once(&key_made, make_key);
        this_thread = has_exit_key ? calloc(1, sizeof *this_thread) : NULL;
        if (this_thread)
            pthread_setspecific(exit_key, this_thread);
    }
    return this_thread;
}

void mt_nvtx_announce(const char *library_path)
{
    setenv("NVTX_INJECTION64_PATH", library_path, 0);
}

const char *mt_nvtx_range(void)
{
    const open_ranges *open = this_thread;
    for (size_t i = open ? open->count : 0; i-- > 0;) {
        if (open->ranges[i].name)
            return open->ranges[i].name;
    }
    return NULL;
}

static const char *narrow_name(const char *text)
{
    return text && *text ? mt_nvtx_name(text) : NULL;
}

static const char *wide_name(const wchar_t *text)
{
    char narrow[MT_RANGE_NAME_BYTES + MT_UTF8_MAX_BYTES];
    char *end = narrow;
    while (text && *text && end < narrow + MT_RANGE_NAME_BYTES)
        end = mt_put_utf8(end, (uint32_t)*text++);
    *end = '\0';
    return narrow_name(narrow);
}

static const char *name_in(const nvtxEventAttributes_t *attributes)
{
    switch (attributes ? attributes->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return narrow_name(attributes->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
        return wide_name(attributes->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return (const char *)attributes->message.registered;
    default:
        return NULL;
    }
}

static int push(nvtxDomainHandle_t domain, const char *name)
{
    open_ranges *open = own_ranges();
    if (!open)
        return UNTRACKED;
    if (open->count == MAX_DEPTH) {
        open->too_deep++;
    } else {
        open->ranges[open->count].domain = domain;
        open->ranges[open->count++].name = name;
    }
    return UNTRACKED;
}

static int pop_in_domain(nvtxDomainHandle_t domain)
{
    open_ranges *open = this_thread;
    if (!open)
        return UNTRACKED;
    if (open->too_deep) {
        open->too_deep--;
        return UNTRACKED;
    }
    for (size_t i = open->count; i-- > 0;) {
        if (open->ranges[i].domain == domain) {
            memmove(&open->ranges[i], &open->ranges[i + 1],
                    (--open->count - i) * sizeof *open->ranges);
            break;
        }
    }
    return UNTRACKED;
}

static int push_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    return push(domain, name_in(attributes));
}

static int push_attributes(const nvtxEventAttributes_t *attributes)
{
    return push(NULL, name_in(attributes));
}

static int push_narrow(const char *text)
{
    return push(NULL, narrow_name(text));
}

static int push_wide(const wchar_t *text)
{
    return push(NULL, wide_name(text));
}

static int pop(void)
{
    return pop_in_domain(NULL);
}

/* The handle of a string or of a domain is its kept name, so there is nothing to destroy. */
static nvtxStringHandle_t register_narrow(nvtxDomainHandle_t domain, const char *text)
{
    (void)domain;
    return (nvtxStringHandle_t)narrow_name(text);
}

static nvtxStringHandle_t register_wide(nvtxDomainHandle_t domain, const wchar_t *text)
{
    (void)domain;
    return (nvtxStringHandle_t)wide_name(text);
}

/* XLA takes a handle for its domain to mean that a timeline tool is attached. It then formats a
 * name for every operation, and no longer gives those names to JAX's own profiler. */
static nvtxDomainHandle_t create_narrow_domain(const char *text)
{
    return text && strcmp(text, "TSL") == 0 ? NULL : (nvtxDomainHandle_t)narrow_name(text);
}

static nvtxDomainHandle_t create_wide_domain(const wchar_t *text)
{
    return (nvtxDomainHandle_t)wide_name(text);
}

#define HOOK(module, name, function)                                                               \
    {                                                                                              \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##name, (NvtxFunctionPointer)(function)      \
    }

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} hooks[] = {
    HOOK(CORE, RangePushEx, push_attributes),
    HOOK(CORE, RangePushA, push_narrow),
    HOOK(CORE, RangePushW, push_wide),
    HOOK(CORE, RangePop, pop),
    HOOK(CORE2, DomainRangePushEx, push_in_domain),
    HOOK(CORE2, DomainRangePop, pop_in_domain),
    HOOK(CORE2, DomainRegisterStringA, register_narrow),
    HOOK(CORE2, DomainRegisterStringW, register_wide),
    HOOK(CORE2, DomainCreateA, create_narrow_domain),
    HOOK(CORE2, DomainCreateW, create_wide_domain),
};

__attribute__((visibility("default"))) int
InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table);

/* Each library that was built with NVTX's headers has its own table, and calls this once. */
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table)
{
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    for (size_t i = 0; callbacks && i < sizeof hooks / sizeof *hooks; i++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;
        if (callbacks->GetModuleFunctionTable(hooks[i].module, &table, &size) &&
            hooks[i].id < size && table[hooks[i].id])
            *table[hooks[i].id] = hooks[i].function;
    }
    return 1;
}
