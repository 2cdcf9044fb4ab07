#include "report/symbols/choice.h"

#include <string.h>

/* The kernel's host function, and for a template kernel a wrapper besides. */
enum {
    MAX_STUB_WRAPPERS = 2
};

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

/* Gives the frames of a stripped static runtime to the runtime, and moves *at past them. False if
 * the call did not come through the runtime at all. */
static bool pass_runtime(mt_frame_list *frames, const char *api, size_t *at)
{
    mt_owned_frame *items = frames->items;
    bool from_driver = *at > 0 && items[*at - 1].owner.kind == MT_OWNER_DRIVER;
    /* The runtime's entry function itself has the driver announce the call to CUPTI. */
    if (strncmp(api, "cuda", strlen("cuda")) == 0) {
        if (from_driver && is_inner_nameless(frames, *at))
            give_to_runtime(&items[(*at)++]);
        return true;
    }
    /* Launches are recorded where they reach the driver, deep inside the runtime. */
    for (size_t entry = *at; from_driver && is_inner_nameless(frames, entry); entry++) {
        if (items[entry].location->shape == MT_SHAPE_LAUNCH_ENTRY) {
            while (*at <= entry)
                give_to_runtime(&items[(*at)++]);
            return true;
        }
    }
    return !from_driver;
}

/* In a stripped binary, CUDA's code is told from the user's by its place in the stack. After the
 * runtime come the toolkit's header templates, unless the host code was optimised, which by default
 * it is not; they return the call's result at once. A kernel is launched from its stub, which
 * unoptimised code reaches through further functions. Returns a key for those frames. */
static uint64_t mark_nameless_runtime(mt_frame_list *frames, const char *api)
{
    mt_owned_frame *items = frames->items;
    size_t at = 0;
    while (at < frames->count && items[at].owner.kind <= MT_OWNER_RUNTIME)
        at++;
    if (!pass_runtime(frames, api, &at))
        return 0;
    while (is_inner_nameless(frames, at) && items[at].location->shape == MT_SHAPE_RETURNS_RESULT)
        give_to_runtime(&items[at++]);
    bool is_launch = strcmp(api, "cudaLaunchKernel") == 0 || strcmp(api, "cuLaunchKernel") == 0;
    if (!is_launch || !is_inner_nameless(frames, at))
        return 0;
    uint64_t stubs_key = items[at].frame.offset;
    give_to_runtime(&items[at++]);
    for (size_t end = at + MAX_STUB_WRAPPERS; at < end && is_inner_nameless(frames, at) &&
                                              items[at].location->shape == MT_SHAPE_RETURNS_NOTHING;
         at++) {
        stubs_key = mt_key(stubs_key, items[at].frame.offset);
        give_to_runtime(&items[at]);
    }
    return stubs_key;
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

static const mt_frame *library_line(const mt_frame_list *frames, size_t site)
{
    for (size_t i = 0; i < site; i++) {
        const mt_owned_frame *at = &frames->items[i];
        if (at->frame.python && at->owner.kind > MT_OWNER_RUNTIME && !at->plumbing)
            return &at->frame;
    }
    return NULL;
}

mt_choice mt_choose_site(mt_frame_list *frames, const char *api)
{
    mark_named_runtime(frames, api);
    mark_kernel_stubs(frames);
    mt_choice choice = {.stubs_key = mark_nameless_runtime(frames, api)};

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
    choice.library = library_line(frames, choice.index);
    return choice;
}
