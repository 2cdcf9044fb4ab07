#include "interpose/calls/arguments.h"

#include <string.h>

_Static_assert(MT_ROLE_COUNT <= 64, "mt_args.present has a bit for each role");

#define LAYOUT(role, type) {sizeof(type), _Alignof(type)},
static const struct {
    uint8_t size_bytes;
    uint8_t alignment_bytes;
} layouts[MT_ROLE_COUNT] = {MT_ROLES(LAYOUT)};

static void take(mt_args *args, mt_role role, const void *place)
{
    if (role <= MT_ROLE_dims)
        return;
    size_t size_bytes = layouts[role].size_bytes;
    args->present |= UINT64_C(1) << role;
    if (size_bytes == sizeof(uint64_t)) {
        memcpy(&args->values[role].number, place, sizeof(uint64_t));
    } else if (size_bytes == sizeof(uint32_t)) {
        uint32_t number = 0;
        memcpy(&number, place, sizeof number);
        args->values[role].number = number;
    } else {
        args->values[role].pointer = place;
    }
}

void mt_args_gather(mt_args *args, const mt_api *api, const void *const *places)
{
    args->present = 0;
    for (size_t i = 0; i < api->role_count; i++)
        take(args, api->roles[i], places[i]);
}

void mt_args_unpack(mt_args *args, const mt_api *api, const void *params)
{
    args->present = 0;
    size_t offset = 0;
    for (size_t i = 0; params && i < api->role_count; i++) {
        mt_role role = api->roles[i];
        size_t mask = layouts[role].alignment_bytes - 1U;
        offset = (offset + mask) & ~mask;
        take(args, role, (const char *)params + offset);
        offset += layouts[role].size_bytes;
    }
}
