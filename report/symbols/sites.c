#include "report/symbols/sites.h"

#include "report/symbols/choice.h"
#include "report/symbols/demangle.h"
#include "report/symbols/site_table.h"
#include "report/text.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const mt_kept_origin *origin;
    unsigned clues;
    mt_frames frames; /* filled in when first asked for, as few stacks are ever shown */
} kept_stack;

static const char *converted(mt_map *known, const char *text, char *(*convert)(const char *))
{
    uint64_t key = mt_text_key(text, 0);
    char *result = mt_map_get(known, key);
    if (!result) {
        result = convert(text);
        mt_map_put(known, key, result);
    }
    return result;
}

const char *mt_sites_name(mt_sites *sites, const mt_trace *trace, uint64_t string)
{
    pthread_mutex_lock(&sites->shared->lock);
    const char *name =
        converted(&sites->shared->names, mt_trace_string(trace, string), mt_demangle);
    pthread_mutex_unlock(&sites->shared->lock);
    return name;
}

const char *mt_sites_warning(const mt_sites *sites, size_t index)
{
    return index < sites->warnings.count ? sites->warnings.items[index].text : NULL;
}

static bool is_skipped(const mt_sites *sites, const mt_frame *frame)
{
    const char *names[] = {frame->function, frame->file, basename(frame->file), frame->module,
                           basename(frame->module)};
    for (size_t i = 0; i < sites->shared->skip.count; i++) {
        for (size_t j = 0; j < MT_COUNT_OF(names); j++) {
            if (*names[j] && fnmatch(sites->shared->skip.items[i], names[j], 0) == 0)
                return true;
        }
    }
    return false;
}

static mt_owner owner_of(const mt_sites *sites, const mt_frame *frame, const mt_location *location)
{
    mt_owner owner = location && location->module->owner.kind != MT_OWNER_USER
                         ? location->module->owner
                         : mt_frame_owner(frame);
    if (owner.kind > MT_OWNER_FRAMEWORK && is_skipped(sites, frame))
        owner.kind = MT_OWNER_FRAMEWORK;
    return owner;
}

/* Matching patterns is slow, and a frame recurs in every stack of every rank. Its texts are kept
 * once each, so their addresses identify it. */
static void add_frame(mt_sites *sites, mt_frame_list *frames, mt_frame frame,
                      const mt_location *location)
{
    uint64_t key = mt_key((uintptr_t)frame.file, (uintptr_t)frame.function);
    mt_owned_frame *judged = mt_map_get(&sites->shared->judged_frames, key);
    if (!judged) {
        judged = mt_map_obtain(&sites->shared->judged_frames, key, sizeof *judged);
        judged->owner = owner_of(sites, &frame, location);
        judged->clues = mt_clues_of_frame(&frame);
        judged->plumbing = frame.python && mt_is_plumbing(&frame);
    }
    *MT_PUSH(frames) =
        (mt_owned_frame){frame, judged->owner, location, judged->clues, judged->plumbing};
}

static void add_native_frames(mt_sites *sites, const mt_trace *trace, mt_stack stack,
                              bool after_call, mt_frame_list *frames)
{
    for (size_t i = 0; i < stack.native_count; i++) {
        uint64_t offset = stack.native[2 * i + 1];
        const mt_location *location =
            mt_resolve(sites->shared->resolver, trace, stack.native[2 * i],
                       after_call || i > 0 ? offset - 1 : offset);
        for (size_t depth = 0; depth < location->scopes.count; depth++) {
            const mt_scope *scope = &location->scopes.items[depth];
            mt_frame frame = {scope->file,
                              scope->line,
                              scope->function,
                              location->module->path,
                              offset,
                              false,
                              offset >= MT_MADE_UP_OFFSET};
            add_frame(sites, frames, frame, location);
        }
    }
}

/* Returns whether the frames are another thread's. */
static bool add_python_frames(mt_sites *sites, const mt_trace *trace, mt_stack stack,
                              mt_frame_list *frames)
{
    bool borrowed = false;
    for (size_t i = 0; i < stack.python_count; i++) {
        const uint64_t *numbers = stack.python + 3 * i;
        mt_frame frame = {.file = converted(&sites->shared->texts,
                                            mt_trace_string(trace, numbers[0]), mt_valid_utf8),
                          .function = converted(&sites->shared->texts,
                                                mt_trace_string(trace, numbers[1]), mt_valid_utf8),
                          .line = numbers[2],
                          .module = "",
                          .python = true};
        if (strcmp(frame.function, MT_BORROWED_FRAMES) == 0)
            borrowed = true;
        else
            add_frame(sites, frames, frame, NULL);
    }
    return borrowed;
}

static char *make_label(const mt_owned_frame *at, bool borrowed)
{
    const mt_frame *frame = &at->frame;
    if (frame->line || !at->location)
        return mt_format("%s:%" PRIu64 "%s%s%s", basename(frame->file), frame->line,
                         *frame->function ? " " : "", frame->function,
                         borrowed ? " (main thread was here)" : "");
    if (frame->is_only_named)
        return mt_format("%s", frame->function);
    if (*frame->function && at->location->function_start)
        return mt_format("%s+0x%" PRIx64, frame->function,
                         frame->offset - at->location->function_start);
    return mt_format("%s+0x%" PRIx64, basename(frame->module), frame->offset);
}

static void warn_of_no_line(mt_sites *sites, const mt_location *location)
{
    const mt_module *module = location->module;
    if (module->owner.kind != MT_OWNER_USER || *module->path == '\0')
        return;
    mt_site_table_warn(
        sites, module->key,
        !location->resolved && module->problem
            ? mt_format("%s", module->problem)
            : mt_format("%s has no line data for some calls. For file and line, build it with -g "
                        "(nvcc's -lineinfo covers device code only) and do not strip it.",
                        basename(module->path)));
}

static const mt_site *site_without_stack(mt_sites *sites)
{
    mt_kept_site *kept = mt_map_get(&sites->by_key, 0);
    if (!kept) {
        kept = mt_site_table_add(sites, 0);
        kept->site.label = mt_format("(no stack)");
    }
    return &kept->site;
}

/* Leaves out the driver's innermost frames, but never the one at `chosen`. */
static mt_frames keep_frames(mt_sites *sites, const mt_frame_list *frames, size_t chosen)
{
    size_t first = 0;
    while (first < chosen && frames->items[first].owner.kind == MT_OWNER_DRIVER)
        first++;
    mt_frame *stack = mt_allocate((frames->count - first) * sizeof *stack);
    for (size_t i = first; i < frames->count; i++)
        stack[i - first] = frames->items[i].frame;
    *MT_PUSH(&sites->stacks) = stack;
    return (mt_frames){stack, frames->count - first};
}

/* One line of a framework makes many calls, the first often to set something up. Findings are about
 * its copies, or else its allocations. A sample's stack, which has no `api`, comes last. */
static void offer_stack(mt_sites *sites, mt_kept_site *kept, const mt_frame_list *frames,
                        size_t chosen, const char *api)
{
    int merit = strstr(api, "Memcpy") ? 4 : strcasestr(api, "alloc") ? 3 : *api ? 2 : 1;
    if (merit <= kept->stack_merit)
        return;
    mt_frames stack = keep_frames(sites, frames, chosen);
    kept->stack_merit = merit;
    kept->site.stack = stack.items;
    kept->site.stack_count = stack.count;
}

static mt_site *site_of_frames(mt_sites *sites, const mt_trace *trace, const mt_frame_list *frames,
                               mt_choice choice, const char *api, bool borrowed)
{
    const mt_owned_frame *chosen = &frames->items[choice.index];
    const mt_frame *frame = &chosen->frame;
    borrowed = borrowed && frame->python;
    uint64_t place =
        frame->line || !chosen->location
            ? mt_key(mt_text_key(frame->file, frame->line), borrowed)
            : mt_key(mt_key(chosen->location->module->key, frame->offset), choice.stubs_key);
    if (frame->python && strstr(frame->function, MT_UNKNOWN_LINE_MARK))
        place = mt_text_key(frame->function, place);
    mt_site *site = mt_map_get(&sites->by_key, place);
    if (!site) {
        const mt_excerpt *excerpt =
            mt_resolve_excerpt(sites->shared->resolver, trace, frame->file, frame->line);
        site = &mt_site_table_add(sites, place)->site;
        site->frame = *frame;
        site->label = make_label(chosen, borrowed);
        site->source = excerpt->text;
        site->source_first_line = excerpt->first_line;
        if (frame->line == 0 && chosen->location && !frame->is_only_named)
            warn_of_no_line(sites, chosen->location);
    }
    /* A sample shows what else the line runs, which need not be how it reaches CUDA. */
    bool is_sample = !*api && frames->items[0].frame.python;
    if (site->framework == MT_VIA_CUDA && !is_sample)
        site->framework = choice.framework;
    offer_stack(sites, (mt_kept_site *)site, frames, choice.index, api);
    return site;
}

static unsigned clues_of(const mt_frame_list *frames)
{
    unsigned clues = 0;
    unsigned seen_once = 0;
    for (size_t i = 0; i < frames->count; i++) {
        mt_frame_clues shown = frames->items[i].clues;
        clues |= shown.alone | (shown.if_nested & seen_once);
        seen_once |= shown.if_nested;
    }
    return clues;
}

static kept_stack *look_up(mt_sites *sites, const mt_trace *trace, uint64_t stack_id, uint64_t api,
                           bool after_call)
{
    uint64_t key = mt_key(mt_key(mt_trace_key(trace), stack_id), after_call);
    kept_stack *kept = mt_map_obtain(&sites->by_stack, key, sizeof *kept);
    if (kept->origin)
        return kept;
    mt_stack stack = mt_trace_stack(trace, stack_id);
    mt_frame_list frames = {0};
    pthread_mutex_lock(&sites->shared->lock);
    add_native_frames(sites, trace, stack, after_call, &frames);
    bool borrowed = add_python_frames(sites, trace, stack, &frames);
    if (frames.count) {
        const char *name = mt_trace_string(trace, api);
        mt_choice choice = mt_choose_site(&frames, name);
        const mt_site *site = site_of_frames(sites, trace, &frames, choice, name, borrowed);
        kept->origin = mt_site_table_origin(sites, site, choice.library);
        kept->clues = clues_of(&frames);
    } else {
        kept->origin = mt_site_table_origin(sites, site_without_stack(sites), NULL);
    }
    pthread_mutex_unlock(&sites->shared->lock);
    free(frames.items);
    return kept;
}

const mt_site *mt_sites_of_call(mt_sites *sites, const mt_trace *trace, uint64_t stack,
                                uint64_t api)
{
    return look_up(sites, trace, stack, api, true)->origin->site;
}

const mt_site *mt_sites_of_instruction(mt_sites *sites, const mt_trace *trace, uint64_t stack)
{
    return look_up(sites, trace, stack, 0, false)->origin->site;
}

mt_frames mt_sites_stack(mt_sites *sites, const mt_trace *trace, uint64_t stack, uint64_t api)
{
    kept_stack *kept = look_up(sites, trace, stack, api, true);
    if (kept->frames.count)
        return kept->frames;
    mt_frame_list frames = {0};
    pthread_mutex_lock(&sites->shared->lock);
    add_native_frames(sites, trace, mt_trace_stack(trace, stack), true, &frames);
    add_python_frames(sites, trace, mt_trace_stack(trace, stack), &frames);
    pthread_mutex_unlock(&sites->shared->lock);
    if (frames.count) {
        size_t chosen = mt_choose_site(&frames, mt_trace_string(trace, api)).index;
        kept->frames = keep_frames(sites, &frames, chosen);
    }
    free(frames.items);
    return kept->frames;
}

unsigned mt_sites_clues(mt_sites *sites, const mt_trace *trace, uint64_t stack, uint64_t api)
{
    return look_up(sites, trace, stack, api, true)->clues;
}

size_t mt_sites_origin(mt_sites *sites, const mt_trace *trace, uint64_t stack, uint64_t api)
{
    return look_up(sites, trace, stack, api, true)->origin->index;
}

size_t mt_sites_origin_count(const mt_sites *sites)
{
    return sites->origins.count;
}

const mt_site *mt_sites_origin_site(const mt_sites *sites, size_t origin)
{
    return sites->origins.items[origin]->site;
}

const mt_frame *mt_sites_origin_library(const mt_sites *sites, size_t origin)
{
    const mt_frame *library = &sites->origins.items[origin]->library;
    return library->python ? library : NULL;
}

const char *mt_sites_origin_label(const mt_sites *sites, size_t origin)
{
    return sites->origins.items[origin]->label;
}
