#include "report/symbols/choice.h"

#include <string.h>

static void give_to_runtime(mt_owned_frame *frame)
{
    if (frame->owner.kind > MT_OWNER_RUNTIME)
        frame->owner.kind = MT_OWNER_RUNTIME;
}

/* Whatever runs inside the CUDA function that was called is CUDA's, under any name. */
static void mark_named_runtime(mt_frame_list *frames, const char *api)
{
    bool inside = false;
    for (size_t i = frames->count; i-- > 0;) {
        mt_owned_frame *at = &frames->items[i];
        inside = inside || (at->location && mt_is_api_function(at->frame.function, api));
        if (inside)
            give_to_runtime(at);
    }
}

static void mark_kernel_stubs(mt_frame_list *frames)
{
    for (size_t i = 0; i < frames->count; i++) {
        size_t caller = i + 1;
        /* A template kernel reaches its stub through a wrapper. */
        if (caller < frames->count &&
            strstr(frames->items[caller].frame.function, "__wrapper__device_stub_"))
            caller++;
        if (caller < frames->count && mt_is_kernel_of_stub(frames->items[caller].frame.function,
                                                           frames->items[i].frame.function))
            give_to_runtime(&frames->items[caller]);
    }
}

/* Whether nothing but its address is known of a frame, and its caller is in the same module. */
static bool is_inner_nameless(const mt_frame_list *frames, size_t index)
{
    if (index + 1 >= frames->count)
        return false;
    const mt_owned_frame *at = &frames->items[index];
    return at->location && at[1].location && at->location->module == at[1].location->module &&
           at->frame.function[0] == '\0';
}

/* In a stripped binary the runtime's code looks like the user's. It is told by its place:
 * - The runtime's entry function itself calls the driver to announce the call to CUPTI. So in a
 *   call of the runtime API, the frame next to the driver's is the runtime's, wherever it is
 * linked.
 * - The toolkit's header templates are functions of their own unless the host code is optimised,
 *   which by default it is not. They return the call's result at once.
 * - A kernel is launched from its stub, which unoptimised code reaches through one more function.
 * Returns the offset of the frame taken for a stub. */
static uint64_t mark_nameless_runtime(mt_frame_list *frames, const char *api)
{
    if (strncmp(api, "cuda", strlen("cuda")) != 0)
        return 0;
    mt_owned_frame *items = frames->items;
    size_t at = 0;
    while (at < frames->count && items[at].owner.kind <= MT_OWNER_RUNTIME)
        at++;
    if (at > 0 && is_inner_nameless(frames, at) && items[at - 1].owner.kind == MT_OWNER_DRIVER)
        give_to_runtime(&items[at++]);
    while (is_inner_nameless(frames, at) &&
           items[at].location->after_call == MT_AFTER_CALL_RETURNS_RESULT)
        give_to_runtime(&items[at++]);
    if (strcmp(api, "cudaLaunchKernel") != 0 || !is_inner_nameless(frames, at))
        return 0;
    uint64_t stub_offset = items[at].frame.offset;
    give_to_runtime(&items[at++]);
    if (is_inner_nameless(frames, at) &&
        items[at].location->after_call == MT_AFTER_CALL_RETURNS_NOTHING)
        give_to_runtime(&items[at]);
    return stub_offset;
}

/* Any Python line says more than an address in an extension module. */
static int merit(const mt_owned_frame *at)
{
    mt_owner_kind kind = at->owner.kind;
    if (kind == MT_OWNER_USER && !at->frame.python && at->frame.line == 0)
        return 2 * MT_OWNER_USER - 1;
    return 2 * (int)kind + (kind < MT_OWNER_USER && at->frame.python);
}

static bool has_python_of_user(const mt_frame_list *frames)
{
    for (size_t i = 0; i < frames->count; i++) {
        if (frames->items[i].frame.python && frames->items[i].owner.kind == MT_OWNER_USER)
            return true;
    }
    return false;
}

mt_choice mt_choose_site(mt_frame_list *frames, const char *api)
{
    mark_named_runtime(frames, api);
    mark_kernel_stubs(frames);
    mt_choice choice = {.stub_offset = mark_nameless_runtime(frames, api)};

    bool python = has_python_of_user(frames);
    const mt_owned_frame *items = frames->items;
    for (size_t i = 1; i < frames->count; i++) {
        /* Between native frames of the user's, the innermost wins with or without a line. */
        bool settled = items[choice.index].owner.kind == MT_OWNER_USER && !python;
        if (!settled && merit(&items[i]) > merit(&items[choice.index]))
            choice.index = i;
    }
    /* The framework that the user's line called, whatever that one called in turn. */
    for (size_t i = 0; i <= choice.index; i++) {
        if (items[i].owner.framework != MT_VIA_CUDA)
            choice.framework = items[i].owner.framework;
    }
    return choice;
}
