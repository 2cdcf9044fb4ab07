/* Correlation ids, and the driver's side of CUPTI's callbacks. */
#include "tests/standin/driver/driver.h"

static const standin_tool *_Atomic attached;
/* Every call writes this, so it has a cache line to itself. */
static struct {
    _Alignas(128) atomic_uint last;
} correlations;

static _Thread_local struct nesting {
    unsigned depth;
    uint32_t correlation;
} nesting;

__attribute__((constructor)) static void choose_first_correlation(void)
{
    if (standin_has_fault("wrapping-ids"))
        correlations.last = UINT32_MAX - 50;
}

void standin_attach(const standin_tool *tool)
{
    attached = tool;
}

uint32_t standin_correlation(void)
{
    return nesting.correlation;
}

/* Calls that the subscriber makes from its callback are calls of their own. */
static void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    struct nesting outer = nesting;
    nesting.depth = 0;
    attached->notify(domain, id, data);
    nesting = outer;
}

static void notify_call(standin_call *call, CUpti_ApiCallbackSite site)
{
    CUpti_CallbackData data = {
        .callbackSite = site,
        .functionName = call->name,
        .functionParams = call->parameters,
        .functionReturnValue = &call->result,
        .context = standin_context(),
        .contextUid = standin_context() ? (uint32_t)standin_device_of(standin_context()) + 1 : 0,
        .correlationData = &call->correlation_data,
        .correlationId = nesting.correlation,
    };
    notify(call->domain, call->id, &data);
}

void standin_enter(standin_call *call)
{
    const standin_tool *tool = attached;
    if (nesting.depth++ == 0 && tool) {
        do
            nesting.correlation =
                atomic_fetch_add_explicit(&correlations.last, 1, memory_order_relaxed) + 1;
        while (nesting.correlation == 0);
    }
    call->watched = tool && tool->wants(call->domain, call->id);
    if (call->watched)
        notify_call(call, CUPTI_API_ENTER);
}

int standin_leave(standin_call *call, int result)
{
    call->result = result;
    /* If the callback was switched off in mid-call, CUPTI never learns that the call has ended, and
     * all the thread's later calls share its correlation id. */
    if (call->watched && !attached->wants(call->domain, call->id))
        return result;
    if (call->watched)
        notify_call(call, CUPTI_API_EXIT);
    nesting.depth--;
    return result;
}

void standin_notify_resource(CUpti_CallbackIdResource id, CUcontext context, CUstream stream)
{
    CUpti_ModuleResourceData module = {.moduleId = 1};
    CUpti_ResourceData data = {context, {stream}, NULL};
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        data.resourceDescriptor = &module;
    if (attached)
        notify(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

void standin_record(const standin_activity *activity)
{
    const standin_tool *tool = attached;
    if (tool)
        tool->record(activity);
}
