#include "report/symbols/pack.h"

#include "report/text.h"
#include "trace/append.h"

#include <stdlib.h>
#include <string.h>

/* Two texts of this size leave room in a chunk. */
enum {
    MAX_TEXT_BYTES = 16384
};

typedef struct {
    mt_resolver *resolver;
    const mt_trace *trace;
    mt_pack_result *result;
    mt_map locations; /* those in the trace, or in `records` */
    mt_map excerpts;  /* likewise */
    MT_ARRAY(mt_definition) records;
} packer;

static void add_record(packer *pack, mt_definition_type type, const void *numbers,
                       size_t numbers_bytes, const char *first, const char *second)
{
    *MT_PUSH(&pack->records) =
        (mt_definition){.type = type,
                        .number_count = numbers_bytes / sizeof(uint64_t),
                        .numbers = memcpy(mt_allocate(numbers_bytes), numbers, numbers_bytes),
                        .text_count = second ? 2 : 1,
                        .texts = {mt_format("%.*s", MAX_TEXT_BYTES, first),
                                  second ? mt_format("%.*s", MAX_TEXT_BYTES, second) : NULL}};
}

static bool first_time(mt_map *seen, uint64_t key)
{
    bool first = !mt_map_get(seen, key);
    mt_map_put(seen, key, seen);
    return first;
}

/* An address that was packed without a line is packed again once it has one. */
static uint64_t location_key(uint64_t module, uint64_t address, uint64_t line)
{
    return mt_key(mt_key(module, address), line != 0);
}

static void note_packed(packer *pack)
{
    const mt_definition_list *records = &pack->trace->definitions[MT_DEFINE_SOURCE];
    for (size_t i = 0; i < records->count; i++) {
        const mt_definition *record = &records->items[i];
        const uint64_t *numbers = record->numbers;
        mt_packed_scope scope;
        if (record->number_count * sizeof *numbers >= sizeof scope &&
            numbers[0] == MT_PACKED_SCOPE) {
            memcpy(&scope, numbers, sizeof scope);
            if (scope.depth == 0)
                first_time(&pack->locations, location_key(scope.module, scope.address, scope.line));
        }
        if (record->number_count >= 3 && numbers[0] == MT_PACKED_EXCERPT)
            first_time(&pack->excerpts, mt_text_key(record->texts[0], numbers[1]));
    }
}

/* For every frame, not only for today's sites: --skip can make any frame a site. */
static void add_excerpt(packer *pack, const char *file, uint64_t line)
{
    if (!first_time(&pack->excerpts, mt_text_key(file, line)))
        return;
    const mt_excerpt *excerpt = mt_resolve_excerpt(pack->resolver, pack->trace, file, line);
    mt_packed_excerpt packed = {MT_PACKED_EXCERPT, line, excerpt->first_line};
    if (*excerpt->text)
        add_record(pack, MT_DEFINE_SOURCE, &packed, sizeof packed, file, excerpt->text);
}

static void add_location(packer *pack, uint64_t module, uint64_t address)
{
    const mt_location *location = mt_resolve(pack->resolver, pack->trace, module, address);
    if (!location->resolved) {
        if (location->module->owner.kind == MT_OWNER_USER && location->module->problem)
            pack->result->problem = location->module->problem;
        return;
    }
    bool is_new =
        first_time(&pack->locations, location_key(module, address, location->scopes.items[0].line));
    for (size_t depth = 0; depth < location->scopes.count; depth++) {
        const mt_scope *scope = &location->scopes.items[depth];
        mt_packed_scope packed = {MT_PACKED_SCOPE, module,      address,
                                  depth,           scope->line, location->function_start,
                                  location->shape};
        if (is_new)
            add_record(pack, MT_DEFINE_SOURCE, &packed, sizeof packed, scope->file,
                       scope->function);
        add_excerpt(pack, scope->file, scope->line);
    }
}

static void add_stack(packer *pack, mt_stack stack)
{
    for (size_t i = 0; i < stack.native_count; i++)
        add_location(pack, stack.native[2 * i], stack.native[2 * i + 1] - 1);
    /* A page fault's stack is the one instruction. */
    if (stack.native_count == 1)
        add_location(pack, stack.native[0], stack.native[1]);
    for (size_t i = 0; i < stack.python_count; i++) {
        char *file = mt_valid_utf8(mt_trace_string(pack->trace, stack.python[3 * i]));
        add_excerpt(pack, file, stack.python[3 * i + 2]);
        free(file);
    }
}

static bool ends_with_reference(const mt_trace *trace, const char *text)
{
    const mt_definition_list *pieces = &trace->definitions[MT_DEFINE_REFERENCE];
    const char *rest = text;
    for (size_t i = 0; i < pieces->count; i++) {
        const char *piece = pieces->items[i].texts[0];
        if (pieces->items[i].numbers[0] == 0)
            rest = text;
        rest = rest && strncmp(rest, piece, strlen(piece)) == 0 ? rest + strlen(piece) : NULL;
    }
    return rest && *rest == '\0';
}

static void add_reference(packer *pack, const mt_reference *reference)
{
    char *text = json_dumps(mt_reference_json(reference), JSON_COMPACT | JSON_REAL_PRECISION(15));
    size_t length = text && !ends_with_reference(pack->trace, text) ? strlen(text) : 0;
    for (uint64_t index = 0; index * MAX_TEXT_BYTES < length; index++)
        add_record(pack, MT_DEFINE_REFERENCE, &index, sizeof index, text + index * MAX_TEXT_BYTES,
                   NULL);
    free(text);
}

bool mt_pack(mt_resolver *resolver, const mt_trace *trace, const mt_reference *reference,
             mt_pack_result *result, mt_error *error)
{
    *result = (mt_pack_result){0};
    packer pack = {.resolver = resolver, .trace = trace, .result = result};
    note_packed(&pack);
    const mt_definition_list *stacks = &trace->definitions[MT_DEFINE_STACK];
    for (size_t i = 0; i < stacks->count; i++)
        add_stack(&pack, mt_trace_stack(trace, stacks->items[i].numbers[0]));
    if (reference)
        add_reference(&pack, reference);

    bool ok = mt_trace_append(trace, pack.records.items, pack.records.count, error);
    result->added_records = pack.records.count;
    for (size_t i = 0; i < pack.records.count; i++) {
        free((void *)pack.records.items[i].numbers);
        free((void *)pack.records.items[i].texts[0]);
        free((void *)pack.records.items[i].texts[1]);
    }
    free(pack.records.items);
    mt_map_clear(&pack.locations, NULL);
    mt_map_clear(&pack.excerpts, NULL);
    return ok;
}
