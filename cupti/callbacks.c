#include "cupti/callbacks.h"

#include "cupti/buffers.h"
#include "interpose/attributes.h"
#include "interpose/clock.h"
#include "interpose/gate.h"
#include "interpose/loader.h"
#include "interpose/observe/observe.h"
#include "interpose/process/process.h"
#include "interpose/record/recorder.h"
#include "interpose/stacks/stacks.h"
#include "trace/exit.h"

#include <cupti.h>
#include <errno.h>

enum {
    MAX_CALLBACK_ID = 1024
};

static CUpti_SubscriberHandle subscriber;
static const mt_api *runtime_rows[MAX_CALLBACK_ID];
static const mt_api *driver_rows[MAX_CALLBACK_ID];
static uint64_t driver_start_ns; /* atomic */

MT_RARE static void on_driver_ready(void)
{
    uint64_t start_ns = __atomic_exchange_n(&driver_start_ns, 0, __ATOMIC_RELAXED);
    if (!start_ns || mt_thread_is_busy)
        return;
    int saved_errno = errno;
    mt_thread_is_busy = true;
    mt_thread *thread = mt_thread_current();
    if (thread)
        mt_record_phase(thread, MT_PHASE_CONTEXT_INIT, start_ns, mt_now_ns());
    /* The driver has registered exit handlers of its own by now. */
    mt_process_drain_at_exit();
    mt_thread_is_busy = false;
    errno = saved_errno;
}

MT_RARE static void on_pointer_query(const CUpti_CallbackData *data)
{
    if (data->callbackSite != CUPTI_API_ENTER || mt_thread_is_busy)
        return;
    int saved_errno = errno;
    mt_thread_is_busy = true;
    const cuPointerGetAttributes_params *query = data->functionParams;
    const mt_thread *thread = mt_thread_current();
    if (thread)
        mt_stack_offer(thread, query->ptr);
    mt_thread_is_busy = false;
    errno = saved_errno;
}

static void on_call(const mt_api *api, const CUpti_CallbackData *data, const void *frame)
{
    mt_interception interception = {.api = api,
                                    .frame = frame,
                                    .params = data->functionParams,
                                    .context = data->context ? (uint64_t)data->contextUid + 1 : 0,
                                    .correlation = data->correlationId};
    if (data->callbackSite == CUPTI_API_ENTER) {
        mt_observe_enter(&interception);
        return;
    }
    int result = data->functionReturnValue ? *(const int *)data->functionReturnValue : 0;
    mt_observe_leave(&interception, result);
    /* A new context does not inherit the sticky error of one that was reset. */
    if (result != 0 && mt_is_sticky_error((uint64_t)result))
        mt_buffers_note_gpu_failure(true);
    else if (result == 0 && api->call_class == MT_CALL_RESET)
        mt_buffers_note_gpu_failure(false);
}

MT_HOT static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain,
                                        CUpti_CallbackId id, const void *details)
{
    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        on_driver_ready();
        return;
    }
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API &&
        id == CUPTI_DRIVER_TRACE_CBID_cuPointerGetAttributes) {
        on_pointer_query(details);
        return;
    }
    if (id >= MAX_CALLBACK_ID)
        return;
    const CUpti_CallbackData *data = details;
    const mt_api *api = domain == CUPTI_CB_DOMAIN_DRIVER_API ? driver_rows[id] : runtime_rows[id];
    if (!api)
        return;
    bool is_launch = api->call_class == MT_CALL_LAUNCH || api->call_class == MT_CALL_GRAPH_LAUNCH;
    bool enters = data->callbackSite == CUPTI_API_ENTER;
    if (is_launch && enters)
        mt_gate_enter(MT_GATE_LAUNCH);
    if (!mt_observe_can_skip(api, data->correlationId))
        on_call(api, data, __builtin_frame_address(0));
    if (is_launch && !enters)
        mt_gate_leave(MT_GATE_LAUNCH);
}

/* An older CUPTI refuses the ids of calls that it does not know, which is as it should be. */
static void enable_row(const mt_api *api)
{
    if (api->callback_id)
        mt_cupti.EnableCallback(true, subscriber,
                                api->traits & MT_FLAG_DRIVER ? CUPTI_CB_DOMAIN_DRIVER_API
                                                             : CUPTI_CB_DOMAIN_RUNTIME_API,
                                api->callback_id);
}

CUptiResult mt_callbacks_subscribe(void)
{
    for (const mt_api *api = mt_apis; api < mt_apis + MT_API_COUNT; api++)
        (api->traits & MT_FLAG_DRIVER ? driver_rows : runtime_rows)[api->callback_id] = api;
    CUptiResult result = mt_cupti.Subscribe(&subscriber, on_callback, NULL);
    if (result != CUPTI_SUCCESS)
        return result;
    for (const mt_api *api = mt_apis; api < mt_apis + MT_API_COUNT; api++)
        enable_row(api);
    mt_cupti.EnableCallback(true, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                            CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
    char path[PATH_MAX];
    if (mt_loader_match("*/jaxlib/*", 0, path))
        mt_cupti.EnableCallback(true, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                CUPTI_DRIVER_TRACE_CBID_cuPointerGetAttributes);
    return CUPTI_SUCCESS;
}

void mt_callbacks_unsubscribe(void)
{
    mt_cupti.Unsubscribe(subscriber);
}

void mt_callbacks_await_driver(uint64_t now_ns)
{
    __atomic_store_n(&driver_start_ns, now_ns, __ATOMIC_RELAXED);
}
