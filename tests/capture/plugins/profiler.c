/* A library that is linked with libcupti: a framework's profiler, or another tool's injection. */
#include "tests/standin/standin.h"

#include <cupti.h>

#include <stdio.h>

STANDIN_EXPORT __typeof__(cuptiSubscribe) plugin_subscribe;
STANDIN_EXPORT int InitializeInjection(void);

CUptiResult plugin_subscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                             void *userdata)
{
    return cuptiSubscribe(subscriber, callback, userdata);
}

static void ignore(void *userdata, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const void *data)
{
    (void)userdata;
    (void)domain;
    (void)id;
    (void)data;
}

int InitializeInjection(void)
{
    CUpti_SubscriberHandle subscriber = NULL;
    printf("injected %d\n", (int)cuptiSubscribe(&subscriber, ignore, NULL));
    return 1;
}
