#include "report/symbols/resolver.h"

#include "report/symbols/demangle.h"
#include "report/text.h"
#include "trace/codec.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_SOURCE_BYTES = 64 << 20,
    /* Deeper inlining than this is a damaged record. */
    MAX_SCOPES = 256,
};

struct mt_resolver {
    mt_map modules;       /* by mt_module.key */
    mt_map trace_modules; /* borrowed, by trace and id */
    mt_map excerpts;
    mt_map line_starts; /* by file */
    mt_map unpacked_traces;
};

uint64_t mt_text_key(const char *text, uint64_t number)
{
    return mt_key(mt_checksum(text, strlen(text)), number);
}

uint64_t mt_trace_key(const mt_trace *trace)
{
    return mt_key(mt_key(mt_key((uintptr_t)trace, trace->header.run_id), trace->header.pid),
                  trace->header.start_ns);
}

mt_resolver *mt_resolver_new(void)
{
    mt_binary_stay_offline();
    return mt_allocate(sizeof(mt_resolver));
}

static void free_location(void *location)
{
    mt_scopes_clear(&((mt_location *)location)->scopes);
    free(location);
}

static void free_module(void *value)
{
    mt_module *module = value;
    mt_map_clear(&module->locations, free_location);
    mt_binary_close(module->binary);
    free(module->path);
    free(module->build_id);
    free(module->problem);
    free(module);
}

static void free_excerpt(void *excerpt)
{
    free(((mt_excerpt *)excerpt)->text);
    free(excerpt);
}

static void free_line_starts(void *starts)
{
    free(((mt_line_starts *)starts)->items);
    free(starts);
}

void mt_resolver_free(mt_resolver *resolver)
{
    mt_map_clear(&resolver->modules, free_module);
    mt_map_clear(&resolver->trace_modules, NULL);
    mt_map_clear(&resolver->excerpts, free_excerpt);
    mt_map_clear(&resolver->line_starts, free_line_starts);
    mt_map_clear(&resolver->unpacked_traces, NULL);
    free(resolver);
}

static mt_module *module_of(mt_resolver *resolver, const mt_trace *trace, uint64_t id)
{
    mt_module *module = mt_map_get(&resolver->trace_modules, mt_key(mt_trace_key(trace), id));
    if (module)
        return module;
    const char *path = mt_trace_module_path(trace, id);
    const char *build_id = mt_trace_module_build_id(trace, id);
    /* Without a build id, only the processes of one run are known to have had the same file. */
    uint64_t key = mt_text_key(path, *build_id ? mt_text_key(build_id, 0) : trace->header.run_id);
    module = mt_map_obtain(&resolver->modules, key, sizeof *module);
    if (!module->path) {
        *module = (mt_module){.path = mt_valid_utf8(path),
                              .build_id = mt_format("%s", build_id),
                              .key = key,
                              .owner = mt_module_owner(path)};
    }
    mt_map_put(&resolver->trace_modules, mt_key(mt_trace_key(trace), id), module);
    return module;
}

static bool changed_since_run(const struct stat *status, const mt_trace *trace)
{
    uint64_t changed_ns =
        (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
    return trace->header.wall_ns != 0 && changed_ns > trace->header.wall_ns;
}

static mt_binary *open_same_build(const char *path, const mt_module *module, const mt_trace *trace,
                                  mt_error *error)
{
    mt_binary *binary = mt_binary_open(path, error);
    struct stat status;
    if (binary && (*module->build_id ? strcmp(mt_binary_build_id(binary), module->build_id) != 0
                                     : stat(path, &status) || changed_since_run(&status, trace))) {
        mt_fail(error, "%s was rebuilt after the run", path);
        mt_binary_close(binary);
        return NULL;
    }
    return binary;
}

static void look_for_binary(mt_module *module, const mt_trace *trace, const char *path)
{
    module->looked_for = true;
    if (*path == '\0')
        return;
    mt_error error;
    module->binary = open_same_build(path, module, trace, &error);
    if (!module->binary && *module->build_id) {
        char *beside = mt_format("%.*s%s", (int)(basename(trace->path) - trace->path), trace->path,
                                 basename(path));
        module->binary = open_same_build(beside, module, trace, &(mt_error){""});
        free(beside);
    }
    if (module->binary)
        return;
    char *problem = mt_format("%s, so its calls have no source lines. Put the binary that ran %s, "
                              "or trace again; 'memtrace pack' keeps the lines in a trace.",
                              error.text, *module->build_id ? "beside the trace" : "back");
    module->problem = mt_valid_utf8(problem);
    free(problem);
}

/* A symbol's name is qualified where DWARF's may not be. The compiler's suffixes, such as
 * ".constprop.0", are no part of it. */
static void name_by_symbol(mt_scope *scope, const char *symbol)
{
    if (*scope->function && strncmp(symbol, "_Z", 2) != 0)
        return;
    char *name = mt_format("%.*s", (int)strcspn(symbol, ".@"), symbol);
    char *demangled = mt_demangle(name);
    free(name);
    /* Where the linker folded identical functions, the symbol may be that of another one. */
    bool same = strstr(demangled, scope->function) != NULL;
    free(same ? scope->function : demangled);
    if (same)
        scope->function = demangled;
}

static void read_location(mt_location *location, const mt_module *module, uint64_t address)
{
    mt_binary *binary = module->binary;
    location->resolved = binary != NULL;
    /* The DWARF of a library such as libtorch takes seconds to load, and holds no site. */
    if (binary && module->owner.kind == MT_OWNER_USER)
        mt_binary_scopes(binary, address, &location->scopes);
    if (location->scopes.count == 0)
        *MT_PUSH(&location->scopes) = (mt_scope){mt_valid_utf8(""), 0, mt_valid_utf8("")};
    const char *symbol =
        binary ? mt_binary_symbol(binary, address, &location->function_start) : NULL;
    if (symbol)
        name_by_symbol(&location->scopes.items[location->scopes.count - 1], symbol);
    else if (binary && module->owner.kind == MT_OWNER_USER)
        location->shape = mt_shape_of_call(binary, address + 1);
}

static bool has_line(const mt_location *location)
{
    return location->scopes.count && location->scopes.items[0].line;
}

/* What was packed stays, unless the binary now gives a line. */
static void read_location_again(mt_location *packed, const mt_module *module, uint64_t address)
{
    mt_location fresh = {.module = module};
    read_location(&fresh, module, address);
    mt_scopes_clear(has_line(&fresh) ? &packed->scopes : &fresh.scopes);
    if (has_line(&fresh))
        *packed = fresh;
}

static void unpack_scope(mt_resolver *resolver, const mt_trace *trace, const mt_definition *record)
{
    mt_packed_scope packed;
    memcpy(&packed, record->numbers, sizeof packed);
    mt_module *module = module_of(resolver, trace, packed.module);
    mt_location *location = mt_map_get(&module->locations, packed.address);
    if (location && location->is_final)
        return;
    /* It was packed again, once it had a line. */
    if (location && packed.depth == 0 && packed.line && !has_line(location))
        mt_scopes_clear(&location->scopes);
    if (packed.depth != (location ? location->scopes.count : 0) || packed.depth >= MAX_SCOPES)
        return;
    location = mt_map_obtain(&module->locations, packed.address, sizeof *location);
    location->module = module;
    location->resolved = true;
    location->function_start = packed.function_start;
    location->shape = (mt_call_shape)packed.shape;
    *MT_PUSH(&location->scopes) =
        (mt_scope){mt_valid_utf8(record->texts[0]), packed.line, mt_valid_utf8(record->texts[1])};
}

static mt_excerpt *excerpt_of(mt_resolver *resolver, const mt_trace *trace, const char *file,
                              uint64_t line)
{
    uint64_t key = mt_key(mt_text_key(file, line), trace->header.run_id);
    return mt_map_obtain(&resolver->excerpts, key, sizeof(mt_excerpt));
}

static void unpack_excerpt(mt_resolver *resolver, const mt_trace *trace,
                           const mt_definition *record)
{
    mt_packed_excerpt packed;
    memcpy(&packed, record->numbers, sizeof packed);
    mt_excerpt *excerpt = excerpt_of(resolver, trace, record->texts[0], packed.line);
    if (!excerpt->text)
        *excerpt = (mt_excerpt){mt_valid_utf8(record->texts[1]), packed.first_line};
}

static void unpack(mt_resolver *resolver, const mt_trace *trace)
{
    if (mt_map_get(&resolver->unpacked_traces, mt_trace_key(trace)))
        return;
    mt_map_put(&resolver->unpacked_traces, mt_trace_key(trace), resolver);
    const mt_definition_list *records = &trace->definitions[MT_DEFINE_SOURCE];
    for (size_t i = 0; i < records->count; i++) {
        const mt_definition *record = &records->items[i];
        size_t size_bytes = record->number_count * sizeof(uint64_t);
        if (record->numbers[0] == MT_PACKED_SCOPE && size_bytes >= sizeof(mt_packed_scope))
            unpack_scope(resolver, trace, record);
        if (record->numbers[0] == MT_PACKED_EXCERPT && size_bytes >= sizeof(mt_packed_excerpt))
            unpack_excerpt(resolver, trace, record);
    }
}

void mt_resolver_expect(mt_resolver *resolver, const mt_trace *trace)
{
    unpack(resolver, trace);
    const mt_definition_list *modules = &trace->definitions[MT_DEFINE_MODULE];
    for (size_t i = 0; i < modules->count; i++) {
        mt_module *module = module_of(resolver, trace, modules->items[i].numbers[0]);
        module->first_trace = module->first_trace ? module->first_trace : trace;
    }
}

const mt_location *mt_resolve(mt_resolver *resolver, const mt_trace *trace, uint64_t module_id,
                              uint64_t address)
{
    unpack(resolver, trace);
    mt_module *module = module_of(resolver, trace, module_id);
    mt_location *location = mt_map_obtain(&module->locations, address, sizeof *location);
    bool is_packed = location->module != NULL;
    if (!location->is_final &&
        (!is_packed || (!has_line(location) && module->owner.kind == MT_OWNER_USER))) {
        location->module = module;
        if (!module->looked_for)
            look_for_binary(module, module->first_trace ? module->first_trace : trace,
                            mt_trace_module_path(trace, module_id));
        if (is_packed)
            read_location_again(location, module, address);
        else
            read_location(location, module, address);
    }
    location->is_final = true;
    return location;
}

const mt_excerpt *mt_resolve_excerpt(mt_resolver *resolver, const mt_trace *trace, const char *file,
                                     uint64_t line)
{
    unpack(resolver, trace);
    mt_excerpt *excerpt = excerpt_of(resolver, trace, file, line);
    if (excerpt->text)
        return excerpt;
    struct stat status;
    bool usable = line > 0 && stat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                  status.st_size > 0 && status.st_size <= MAX_SOURCE_BYTES &&
                  !changed_since_run(&status, trace);
    FILE *source = usable ? fopen(file, "re") : NULL;
    if (source) {
        mt_line_starts *starts =
            mt_map_obtain(&resolver->line_starts, mt_text_key(file, 0), sizeof *starts);
        *excerpt = mt_excerpt_read(source, starts, line);
        fclose(source);
    }
    if (!excerpt->text)
        excerpt->text = mt_valid_utf8("");
    return excerpt;
}
