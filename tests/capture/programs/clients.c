/* Programs with a profiler of their own. */
#include "tests/capture/programs/scenario.h"

#include <cupti.h>

#include <dlfcn.h>

enum {
    CLIENT_BUFFER_BYTES = 1 << 16
};

/* Where this client's buffers come from, so that it can tell if it is given one of the tracer's. */
static _Alignas(8) uint8_t client_buffers[8][CLIENT_BUFFER_BYTES];
static atomic_size_t lent_count;
static atomic_size_t seen_calls;
static atomic_size_t seen_copies;
static __typeof__(cuptiActivityGetNextRecord) *next_record;

static void count_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                       const void *data)
{
    (void)unused;
    (void)domain;
    (void)id;
    seen_calls += ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_EXIT;
}

static void lend(uint8_t **buffer, size_t *size_bytes, size_t *max_records)
{
    *buffer = client_buffers[lent_count++ % 8];
    *size_bytes = CLIENT_BUFFER_BYTES;
    *max_records = 0;
}

static void take_back(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size_bytes,
                      size_t used_bytes)
{
    (void)context;
    (void)stream;
    (void)size_bytes;
    REQUIRE((uintptr_t)buffer - (uintptr_t)client_buffers < sizeof client_buffers);
    for (CUpti_Activity *record = NULL; next_record(buffer, used_bytes, &record) == CUPTI_SUCCESS;)
        seen_copies += record->kind == CUPTI_ACTIVITY_KIND_MEMCPY;
}

/* WHEN [dlsym]: makes 3 copies, unless WHEN is 0; then 4 under its own profiler; then 5 more. It
 * subscribes through a linked call, as PyTorch does, or through dlsym, as JAX does. */
SCENARIO(own_profiler)
{
    buffers m = {0};
    if (number_argument(0)) {
        m = make_buffers();
        upload(&m, 3, 64);
    }
    /* The plug-in is linked with libcupti, and brings it in as a framework's module does. */
    void *plugin = dlopen("libprofiler_plugin.so", RTLD_NOW | RTLD_LOCAL);
    REQUIRE(plugin != NULL);
#define CUPTI(name) ((__typeof__(name) *)dlsym(plugin, #name))
    __typeof__(cuptiSubscribe) *subscribe =
        dlsym(plugin, *argument(1) ? "cuptiSubscribe" : "plugin_subscribe");
    CUpti_SubscriberHandle subscriber = NULL;
    next_record = CUPTI(cuptiActivityGetNextRecord);
    CHECK(subscribe(&subscriber, count_call, NULL));
    CHECK(CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                                     CUPTI_RUNTIME_TRACE_CBID_cudaMemcpy_v3020));
    CHECK(CUPTI(cuptiActivityRegisterCallbacks)(lend, take_back));
    CHECK(CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_MEMCPY));
    if (!m.device)
        m = make_buffers();
    upload(&m, 4, 64);
    CHECK(CUPTI(cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_MEMCPY));
    CHECK(CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    CHECK(CUPTI(cuptiUnsubscribe)(subscriber));
    REQUIRE(seen_calls == 4);
    REQUIRE(seen_copies == 4);
    upload(&m, 5, 64);
}

cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

/* Only the copies of 2 bytes lie between a start and a stop. */
SCENARIO(profiler_range)
{
    buffers m = make_buffers();
    for (int i = 0; i < 2; i++) {
        upload(&m, 3, 1);
        CHECK(cudaProfilerStart());
        upload(&m, 4, 2);
        CHECK(cudaProfilerStop());
    }
    upload(&m, 3, 1);
}
