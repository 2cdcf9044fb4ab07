/* What CUPTI costs before memtrace does anything: the same callbacks and the same kinds of record,
 * all thrown away. tools/bench loads it through CUDA_INJECTION64_PATH. With MEMTRACE_MODE=light it
 * times the GPU in one window only, which is the least that light mode can do. */
#include <cupti.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_BYTES = 128 * 1024,
    /* By now the program has its context. */
    CALLBACKS_IN_WINDOW = 1000,
};

static bool is_light;
static unsigned callback_count; /* atomic */

static void switch_timing(bool on)
{
    static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_MEMCPY,
                                               CUPTI_ACTIVITY_KIND_MEMSET,
                                               CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        (on ? cuptiActivityEnable : cuptiActivityDisable)(kinds[i]);
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *details)
{
    (void)unused;
    (void)domain;
    (void)id;
    const CUpti_CallbackData *data = details;
    if (!is_light || data->callbackSite != CUPTI_API_EXIT ||
        __atomic_load_n(&callback_count, __ATOMIC_RELAXED) >= CALLBACKS_IN_WINDOW ||
        __atomic_add_fetch(&callback_count, 1, __ATOMIC_RELAXED) != CALLBACKS_IN_WINDOW)
        return;
    switch_timing(false);
}

static void CUPTIAPI lend(uint8_t **buffer, size_t *size_bytes, size_t *max_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size_bytes = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
}

static void CUPTIAPI take_back(CUcontext context, uint32_t stream, uint8_t *buffer,
                               size_t size_bytes, size_t used_bytes)
{
    (void)context;
    (void)stream;
    (void)size_bytes;
    (void)used_bytes;
    free(buffer);
}

__attribute__((visibility("default"))) int InitializeInjection(void);
int InitializeInjection(void)
{
    static const struct {
        CUpti_CallbackDomain domain;
        CUpti_CallbackId id;
    } calls[] = {
#define MT_RUNTIME(symbol, abi, id, ...) {CUPTI_CB_DOMAIN_RUNTIME_API, id},
#define MT_DRIVER(symbol, id, ...) {CUPTI_CB_DOMAIN_DRIVER_API, id},
#include "interpose/calls/call_table.h"
    };
    const char *mode = getenv("MEMTRACE_MODE");
    is_light = mode && strcmp(mode, "light") == 0;
    CUpti_SubscriberHandle subscriber = NULL;
    if (cuptiSubscribe(&subscriber, on_callback, NULL) != CUPTI_SUCCESS ||
        cuptiActivityRegisterCallbacks(lend, take_back) != CUPTI_SUCCESS)
        abort();
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        if (calls[i].id)
            cuptiEnableCallback(true, subscriber, calls[i].domain, calls[i].id);
    }
    size_t device_buffers = 1;
    cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_PRE_ALLOCATE_VALUE,
                              &(size_t){sizeof device_buffers}, &device_buffers);
    switch_timing(true);
    return 1;
}
