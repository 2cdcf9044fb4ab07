/* CUPTI's callback API: one subscriber at a time. */
#include "tests/standin/cupti/internal.h"
#include "tests/standin/lookup.h"

#include <pthread.h>

enum {
    MAX_IDS = 2048
};

struct CUpti_Subscriber_st {
    CUpti_CallbackFunc callback;
    void *userdata;
};

/* A callback may still be running when its subscriber leaves, so none is ever reused. */
static struct CUpti_Subscriber_st subscribers[64];
static atomic_size_t subscriber_count;
static _Atomic CUpti_SubscriberHandle current;
static atomic_bool enabled[CUPTI_CB_DOMAIN_SIZE][MAX_IDS];
static bool forked;
static CUptiResult start_result;

static bool wants(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    return atomic_load_explicit(&enabled[domain][id], memory_order_relaxed);
}

static void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    CUpti_SubscriberHandle subscriber = current;
    if (subscriber && wants(domain, id))
        subscriber->callback(subscriber->userdata, domain, id, data);
}

static void note_fork(void)
{
    forked = true;
}

static void start(void)
{
    static const standin_tool tool = {wants, notify, standin_cupti_record};
    if (standin_has_fault("old-driver") || !DRIVER(standin_attach)) {
        start_result = CUPTI_ERROR_NOT_INITIALIZED;
        return;
    }
    pthread_atfork(NULL, NULL, note_fork);
    DRIVER(standin_attach)(&tool);
}

CUptiResult standin_cupti_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (forked)
        standin_abort("a CUPTI call in a forked child would hang");
    pthread_once(&once, start);
    return start_result;
}

static CUptiResult subscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                             void *userdata)
{
    if (standin_cupti_start() != CUPTI_SUCCESS)
        return start_result;
    size_t index = subscriber_count++;
    if (index >= sizeof subscribers / sizeof *subscribers)
        standin_abort("too many subscriptions");
    subscribers[index] = (struct CUpti_Subscriber_st){callback, userdata};
    CUpti_SubscriberHandle none = NULL;
    if (!atomic_compare_exchange_strong(&current, &none, &subscribers[index]))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *subscriber = &subscribers[index];
    return CUPTI_SUCCESS;
}

STANDIN_EXPORT CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber,
                                          CUpti_CallbackFunc callback, void *userdata)
{
    return subscribe(subscriber, callback, userdata);
}

#if STANDIN_ABI >= 13 && CUDA_VERSION >= 13000
STANDIN_EXPORT CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *subscriber,
                                             CUpti_CallbackFunc callback, void *userdata,
                                             CUpti_SubscriberParams *pParams)
{
    (void)pParams;
    return subscribe(subscriber, callback, userdata);
}
#endif

static CUptiResult enable_range(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, size_t first, size_t end)
{
    standin_cupti_start();
    if (!subscriber || subscriber != current || domain >= CUPTI_CB_DOMAIN_SIZE || end > MAX_IDS)
        return CUPTI_ERROR_INVALID_PARAMETER;
    for (size_t id = first; id < end; id++)
        atomic_store_explicit(&enabled[domain][id], enable != 0, memory_order_relaxed);
    return CUPTI_SUCCESS;
}

STANDIN_EXPORT CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                               CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    /* CUPTI 12 refuses the ids that CUDA 13 added. */
    if (STANDIN_ABI < 13 && ((domain == CUPTI_CB_DOMAIN_RUNTIME_API && cbid > 486) ||
                             (domain == CUPTI_CB_DOMAIN_DRIVER_API && cbid > 799)))
        return CUPTI_ERROR_INVALID_PARAMETER;
    return enable_range(enable, subscriber, domain, cbid, (size_t)cbid + 1);
}

STANDIN_EXPORT CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                             CUpti_CallbackDomain domain)
{
    return enable_range(enable, subscriber, domain, 0, MAX_IDS);
}

STANDIN_EXPORT CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    for (CUpti_CallbackDomain domain = 0; domain < CUPTI_CB_DOMAIN_SIZE; domain++) {
        if (enable_range(0, subscriber, domain, 0, MAX_IDS) != CUPTI_SUCCESS)
            return CUPTI_ERROR_INVALID_PARAMETER;
    }
    current = NULL;
    return CUPTI_SUCCESS;
}

STANDIN_EXPORT CUptiResult cuptiFinalize(void)
{
    standin_abort("cuptiFinalize crashes programs at exit");
}

STANDIN_EXPORT CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = STANDIN_ABI >= 13 ? 130001 : 28;
    return CUPTI_SUCCESS;
}

STANDIN_EXPORT CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    switch (result) {
    case CUPTI_ERROR_NOT_INITIALIZED:
        *str = "CUPTI_ERROR_NOT_INITIALIZED";
        break;
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
        *str = "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED";
        break;
    case CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED:
        *str = "CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED";
        break;
    default:
        *str = "CUPTI_ERROR_UNKNOWN";
    }
    return CUPTI_SUCCESS;
}

STANDIN_EXPORT CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    *deviceId = (uint32_t)DRIVER(standin_device_of)(context);
    return standin_cupti_start();
}

STANDIN_EXPORT CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream,
                                              uint8_t perThreadStream, uint32_t *streamId)
{
    (void)context;
    *streamId =
        DRIVER(standin_stream_id)(!stream && perThreadStream ? CU_STREAM_PER_THREAD : stream);
    return standin_cupti_start();
}
