#include "report/import/definitions.h"

#include "report/symbols/resolver.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* A report holds all of a trace's stacks in memory. */
    MAX_STACK_BYTES = 96 << 20,
    PAGE_BITS = 12,
};

void mt_definitions_release(mt_definitions *definitions)
{
    mt_map_clear(&definitions->strings, free);
    mt_map_clear(&definitions->modules, free);
    mt_map_clear(&definitions->frames, NULL);
    mt_map_clear(&definitions->backtraces, free);
}

uint64_t mt_define_string(mt_definitions *definitions, const char *text)
{
    if (!*text)
        return 0;
    uint64_t *id = mt_map_obtain(&definitions->strings, mt_text_key(text, 0), sizeof *id);
    if (!*id)
        *id = mt_writer_string(definitions->writer, text);
    return *id;
}

static uint64_t define_module(mt_definitions *definitions, const char *path)
{
    uint64_t *id = mt_map_obtain(&definitions->modules, mt_text_key(path, 0), sizeof *id);
    if (!*id)
        *id = mt_writer_module(definitions->writer, path, "");
    return *id;
}

/* A frame's meaning is stored as `memtrace pack` would store it, under an offset that is made up
 * from its name, and so is the same in every rank. A call is looked up one byte before its offset,
 * and a fault at it. */
static void define_frame(mt_definitions *definitions, const char *module, const char *function,
                         const mt_backtrace_frame *origin, uint64_t frame[2])
{
    uint64_t in_page = origin->address & ((1U << PAGE_BITS) - 1);
    frame[0] = define_module(definitions, module);
    frame[1] =
        ((mt_text_key(function, 0) >> 32 << PAGE_BITS | in_page) << 1) + 2 + MT_MADE_UP_OFFSET;
    uint64_t key = mt_key(frame[0], frame[1]);
    if (mt_map_get(&definitions->frames, key))
        return;
    mt_map_put(&definitions->frames, key, definitions);
    for (uint64_t before = 0; before < 2; before++) {
        union {
            mt_packed_scope scope;
            uint64_t numbers[sizeof(mt_packed_scope) / sizeof(uint64_t)];
        } packed = {{MT_PACKED_SCOPE, frame[0], frame[1] - before, .line = origin->line}};
        const char *file = mt_profile_text(definitions->profile, origin->file);
        mt_writer_define(definitions->writer, &(mt_definition){MT_DEFINE_SOURCE,
                                                               MT_COUNT_OF(packed.numbers),
                                                               packed.numbers,
                                                               2,
                                                               {file, function}});
    }
}

void mt_define_named_frame(mt_definitions *definitions, const char *module, const char *function,
                           uint64_t frame[2])
{
    define_frame(definitions, module, function, &(mt_backtrace_frame){0}, frame);
}

uint64_t mt_define_stack(mt_definitions *definitions, const uint64_t *native, size_t native_count,
                         const uint64_t *python, size_t python_count)
{
    definitions->stack_bytes +=
        sizeof(mt_definition) + (2 * native_count + 3 * python_count) * sizeof(uint64_t);
    if (definitions->stack_bytes > MAX_STACK_BYTES)
        mt_profile_fail(definitions->profile,
                        "its distinct stacks take more than %d MiB; profile a shorter stretch",
                        MAX_STACK_BYTES >> 20);
    return mt_writer_stack(definitions->writer, native, native_count, python, python_count);
}

uint64_t mt_define_backtrace(mt_definitions *definitions, uint32_t backtrace)
{
    if (backtrace == 0)
        return 0;
    uint64_t *id = mt_map_obtain(&definitions->backtraces, backtrace, sizeof *id);
    if (*id)
        return *id;
    const mt_profile *profile = definitions->profile;
    const mt_backtrace *frames = profile->backtraces.items[backtrace - 1];
    uint64_t native[MT_MAX_NUMBERS];
    for (size_t i = 0; i < frames->count; i++) {
        const mt_backtrace_frame *frame = &frames->frames[i];
        uint64_t bias = 0;
        if (!frame->line && mt_load_bias(definitions->binaries, frames, frame->module, &bias)) {
            native[2 * i] = define_module(definitions, mt_profile_text(profile, frame->module));
            native[2 * i + 1] = frame->address - bias;
            continue;
        }
        char *function = frame->function
                             ? mt_format("%s", mt_profile_text(profile, frame->function))
                             : mt_format("0x%" PRIx64, frame->address);
        define_frame(definitions, mt_profile_text(profile, frame->module), function, frame,
                     &native[2 * i]);
        free(function);
    }
    return *id = mt_define_stack(definitions, native, frames->count, NULL, 0);
}
