#include "interpose/observe/allocations.h"

#include "interpose/attributes.h"
#include "interpose/calls/ranges.h"
#include "interpose/driver.h"
#include "interpose/message.h"
#include "interpose/record/coverage.h"
#include "interpose/record/recorder.h"
#include "interpose/room.h"
#include "interpose/stacks/stacks.h"
#include "interpose/system.h"

#include <string.h>

static uint64_t cgroup_bytes_plus_1; /* atomic, as is the next; 0 until it has been read */
static bool warned_of_overcommit;
static long created_contexts; /* atomic, as is the next */
static bool has_primary_context;

static uint64_t cgroup_limit_bytes(void)
{
    uint64_t known = __atomic_load_n(&cgroup_bytes_plus_1, __ATOMIC_RELAXED);
    if (!known) {
        known = mt_cgroup_limit_bytes() + 1;
        __atomic_store_n(&cgroup_bytes_plus_1, known, __ATOMIC_RELAXED);
    }
    return known - 1;
}

/* cudaMallocManaged grants more than there is, and the kernel kills the process when it is used. */
static void check_overcommit(mt_thread *thread, const mt_call *call)
{
    uint64_t live_bytes = mt_ranges_live_bytes(MT_KIND_MANAGED);
    uint64_t ram_bytes = mt_ram_bytes();
    uint64_t cgroup_bytes = cgroup_limit_bytes();
    uint64_t limit_bytes = cgroup_bytes && cgroup_bytes < ram_bytes ? cgroup_bytes : ram_bytes;
    if (!limit_bytes || live_bytes <= limit_bytes || live_bytes - call->bytes > limit_bytes)
        return;
    size_t device_bytes = 0;
    if (mt_driver()->device_memory)
        mt_driver()->device_memory(&device_bytes, (CUdevice)call->device);
    mt_event event = {MT_EVENT_OVERCOMMIT,
                      .overcommit = {call->start_ns, 0, call->stack, call->bytes, live_bytes,
                                     ram_bytes, cgroup_bytes, mt_swap_bytes(), device_bytes}};
    mt_record(thread, &event);
    if (!__atomic_exchange_n(&warned_of_overcommit, true, __ATOMIC_RELAXED))
        mt_warn(
            "managed memory is overcommitted: after this allocation of %s, %s are live (RAM %s, "
            "cgroup limit %s, swap %s, GPU %s). The process may be killed when it touches "
            "them; allocate less at a time.",
            mt_size_in_words(call->bytes).text, mt_size_in_words(live_bytes).text,
            mt_size_in_words(ram_bytes).text,
            cgroup_bytes ? mt_size_in_words(cgroup_bytes).text : "none",
            mt_size_in_words(event.overcommit.swap_bytes).text,
            device_bytes ? mt_size_in_words(device_bytes).text : "unknown");
}

typedef struct {
    mt_thread *thread;
    const mt_call *call;
} managed_allocation;

static void add_managed(void *data)
{
    const managed_allocation *added = data;
    mt_coverage_want_paging();
    check_overcommit(added->thread, added->call);
}

MT_RARE static void add(mt_thread *thread, mt_call *call)
{
    bool on_host = call->dst_kind == MT_KIND_PINNED || call->dst_kind == MT_KIND_MANAGED;
    if (call->flags & MT_FLAG_PHYSICAL || call->dst_kind == MT_KIND_ARRAY || !call->bytes ||
        (!on_host && mt_driver()->pointer_attributes))
        return;
    mt_ranges_add((mt_range){call->dst, call->bytes, call->dst_kind, call->device});
    if (call->dst_kind == MT_KIND_PINNED) {
        int node = mt_page_numa_node(call->dst);
        call->numa_node = node < 0 ? 0 : (uint64_t)node + 1;
    } else if (call->dst_kind == MT_KIND_MANAGED) {
        mt_with_room(add_managed, &(managed_allocation){thread, call});
    }
}

void mt_allocations_before_free(mt_open_call *open)
{
    uint64_t address = open->event.call.dst;
    if (mt_ranges_find(address, &open->freed) && open->freed.address == address)
        mt_ranges_remove(address);
    else
        open->freed.bytes = 0;
}

void mt_allocations_after_call(mt_thread *thread)
{
    mt_call *call = &thread->call.event.call;
    if (call->call_class == MT_CALL_FREE && call->result != 0)
        mt_ranges_add(thread->call.freed);
    else if (call->call_class == MT_CALL_ALLOC && call->result == 0)
        add(thread, call);
    else if (call->call_class == MT_CALL_RESET && call->result == 0)
        mt_ranges_remove_device(call->device);
}

MT_RARE bool mt_allocations_note_context(const mt_api *api)
{
    bool is_primary = strstr(api->symbol, "Primary") != NULL;
    if (api->call_class == MT_CALL_CONTEXT_INIT && is_primary)
        __atomic_store_n(&has_primary_context, true, __ATOMIC_RELAXED);
    else if (api->call_class == MT_CALL_CONTEXT_INIT)
        __atomic_fetch_add(&created_contexts, 1, __ATOMIC_RELAXED);
    else if (!is_primary)
        return __atomic_sub_fetch(&created_contexts, 1, __ATOMIC_RELAXED) > 0 ||
               __atomic_load_n(&has_primary_context, __ATOMIC_RELAXED);
    return false;
}

/* The runtime does not ask for the size. */
static uint64_t variable_bytes(const mt_args *args)
{
    const size_t *given_bytes = MT_POINTER(args, out_bytes);
    size_t size_bytes = given_bytes ? *given_bytes : 0;
    CUdeviceptr address = 0;
    if (!given_bytes && MT_HAS(args, name) && mt_driver()->managed_variable)
        mt_driver()->managed_variable(&address, &size_bytes, (CUlibrary)MT_POINTER(args, handle),
                                      MT_POINTER(args, name));
    return size_bytes;
}

MT_RARE bool mt_allocations_note_variable(mt_thread *thread, const mt_args *args, uint64_t time_ns)
{
    const uint64_t *address = MT_POINTER(args, out);
    mt_range known;
    if (!address || mt_driver_memory_at(*address).kind != MT_KIND_MANAGED ||
        mt_ranges_find(*address, &known))
        return false;

    mt_event event = {MT_EVENT_CALL, .call = {.start_ns = time_ns,
                                              .dst = *address,
                                              .bytes = variable_bytes(args),
                                              .stack = mt_stack_here(thread, time_ns),
                                              .api = mt_record_string("__managed__"),
                                              .call_class = MT_CALL_ALLOC,
                                              .flags = MT_FLAG_SYMBOL,
                                              .thread = thread->id,
                                              .device = mt_driver_current_device(),
                                              .dst_kind = MT_KIND_MANAGED}};
    mt_coverage_want_paging();
    add(thread, &event.call);
    mt_record(thread, &event);
    return true;
}
