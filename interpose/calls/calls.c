#include "interpose/calls/calls.h"

#include "interpose/calls/arguments.h"

#include <stdio.h>
#include <string.h>

#define ROLE(number, role) MT_ROLE_##role
#define ROW(symbol, abi, id, class, traits, ...)                                                   \
    {#symbol,                                                                                      \
     traits,                                                                                       \
     id,                                                                                           \
     MT_ABI_##abi,                                                                                 \
     MT_CALL_##class,                                                                              \
     MT_COUNT(__VA_ARGS__),                                                                        \
     {MT_EACH(ROLE, __VA_ARGS__)}},

const mt_api mt_apis[MT_API_COUNT] = {
#define MT_RUNTIME ROW
#define MT_DRIVER(symbol, id, class, traits, ...)                                                  \
    ROW(symbol, ANY, id, class, (traits) | MT_FLAG_DRIVER, __VA_ARGS__)
#include "interpose/calls/call_table.h"
};

void mt_api_name(const mt_api *api, char name[MT_MAX_API_NAME_BYTES])
{
    const char *stem = api->symbol + strspn(api->symbol, "_");
    snprintf(name, MT_MAX_API_NAME_BYTES, "%.*s", (int)strcspn(stem, "_"), stem);
}
