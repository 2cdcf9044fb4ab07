#include "report/import/apis.h"

#include "report/containers.h"

#include <string.h>

static const struct {
    const char *symbol;
    mt_call_class call_class;
    uint32_t traits;
} rows[] = {
#define MT_RUNTIME(symbol, abi, id, class, traits, ...) {#symbol, MT_CALL_##class, traits},
#define MT_DRIVER(symbol, id, class, traits, ...)                                                  \
    {#symbol, MT_CALL_##class, (traits) | MT_FLAG_DRIVER},
#include "interpose/calls/call_table.h"
};

/* No name of a CUDA function has an underscore but at its start or before a suffix. */
static size_t stem_length(const char *name)
{
    size_t start = strspn(name, "_");
    return start + strcspn(name + start, "_");
}

mt_named_api mt_api_named(const char *name)
{
    mt_named_api api = {.call_class = MT_CALL_OTHER};
    size_t length = MT_MIN(stem_length(name), sizeof api.name - 1);
    memcpy(api.name, name, length);
    for (size_t i = 0; i < MT_COUNT_OF(rows) && !api.is_known; i++) {
        if (stem_length(rows[i].symbol) == length && memcmp(rows[i].symbol, name, length) == 0) {
            api.is_known = true;
            api.call_class = rows[i].call_class;
            api.traits = rows[i].traits;
        }
    }
    return api;
}
