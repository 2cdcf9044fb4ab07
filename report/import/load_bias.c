#include "report/import/load_bias.h"

#include "report/symbols/demangle.h"
#include "report/symbols/resolver.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    PAGE_BYTES = 4096,
    MAX_FUNCTION_BYTES = 16 << 20,
};

typedef struct function function;
struct function {
    uint64_t start, size_bytes;
    function *namesake; /* an overload, a clone, or a static function of another file */
};

typedef struct {
    mt_map functions; /* by name; empty if the binary is of no use */
} module_functions;

struct mt_binaries {
    mt_profile *profile;
    mt_map modules;
    uint32_t missing; /* the first module of the user's that is not to be had */
};

mt_binaries *mt_binaries_new(mt_profile *profile)
{
    mt_binaries *binaries = mt_allocate(sizeof *binaries);
    binaries->profile = profile;
    return binaries;
}

static void free_functions(void *first)
{
    for (function *at = first, *next = NULL; at; at = next) {
        next = at->namesake;
        free(at);
    }
}

static void free_module(void *module)
{
    mt_map_clear(&((module_functions *)module)->functions, free_functions);
    free(module);
}

void mt_binaries_close(mt_binaries *binaries)
{
    mt_profile *profile = binaries->profile;
    if (binaries->missing)
        *MT_PUSH(&profile->notes) =
            mt_format("%s is not here as it ran, so its sites are functions and not lines",
                      mt_profile_text(profile, binaries->missing));
    mt_map_clear(&binaries->modules, free_module);
    free(binaries);
}

/* Demanglers differ on return types and template arguments, so a function goes by its name alone:
 * "f" of "void a::f<int>". */
static uint64_t key_of(const char *name)
{
    char *bare = mt_format("%s", name);
    char *to = bare;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += *at == '<';
        if (depth == 0 && (*at == ' ' || *at == ':'))
            to = bare;
        else if (depth == 0)
            *to++ = *at;
        depth -= *at == '>' && depth > 0;
    }
    *to = '\0';
    uint64_t key = mt_text_key(bare, 0);
    free(bare);
    return key;
}

static void list_functions(mt_binary *binary, mt_map *functions)
{
    function found = {0};
    const char *symbol = NULL;
    for (size_t i = 0; (symbol = mt_binary_function(binary, i, &found.start, &found.size_bytes));
         i++) {
        char *mangled = mt_format("%.*s", (int)strcspn(symbol, ".@"), symbol);
        char *name = mt_demangle(mangled);
        function *kept = mt_allocate(sizeof *kept);
        *kept = found;
        kept->namesake = mt_map_get(functions, key_of(name));
        mt_map_put(functions, key_of(name), kept);
        free(name);
        free(mangled);
    }
}

/* A profile has no build ids, so the file's age has to tell. */
static const mt_map *functions_of(mt_binaries *binaries, uint32_t module)
{
    module_functions *known = mt_map_get(&binaries->modules, module);
    if (known)
        return &known->functions;
    known = mt_map_obtain(&binaries->modules, module, sizeof *known);
    const char *path = mt_profile_text(binaries->profile, module);
    if (*path != '/' || mt_module_owner(path).kind != MT_OWNER_USER)
        return &known->functions;
    struct stat status;
    bool is_same = stat(path, &status) == 0 && (uint64_t)status.st_mtim.tv_sec * 1000000000 +
                                                       (uint64_t)status.st_mtim.tv_nsec <=
                                                   binaries->profile->epoch_ns;
    mt_binary *binary = is_same ? mt_binary_open(path, &(mt_error){""}) : NULL;
    if (binary)
        list_functions(binary, &known->functions);
    else if (!binaries->missing)
        binaries->missing = module;
    mt_binary_close(binary);
    return &known->functions;
}

/* `address` is a return address, so it may lie just after its function. */
static bool holds(const function *candidates, uint64_t address)
{
    while (candidates && address - 1 - candidates->start >= candidates->size_bytes)
        candidates = candidates->namesake;
    return candidates != NULL;
}

typedef struct {
    uint64_t address;
    const function *candidates;
} named_frame;

typedef MT_ARRAY(named_frame) named_frames;

static bool fits_all(const named_frames *frames, uint64_t bias)
{
    for (size_t i = 0; i < frames->count; i++) {
        if (!holds(frames->items[i].candidates, frames->items[i].address - bias))
            return false;
    }
    return true;
}

/* Tries each place in the first frame's function that has its offset within a page. */
static bool find_only_fit(const named_frames *frames, uint64_t *bias)
{
    const named_frame *first = frames->items;
    size_t fit_count = 0;
    for (const function *at = first->candidates; at && fit_count < 2; at = at->namesake) {
        for (uint64_t into = (first->address - 1 - at->start) % PAGE_BYTES;
             into < MT_MIN(at->size_bytes, MAX_FUNCTION_BYTES); into += PAGE_BYTES) {
            uint64_t tried = first->address - 1 - at->start - into;
            if (fits_all(frames, tried) && (fit_count == 0 || tried != *bias)) {
                *bias = tried;
                fit_count++;
            }
        }
    }
    return fit_count == 1;
}

bool mt_load_bias(mt_binaries *binaries, const mt_backtrace *backtrace, uint32_t module,
                  uint64_t *bias)
{
    const mt_map *functions = functions_of(binaries, module);
    named_frames frames = {0};
    for (size_t i = 0; functions->count && i < backtrace->count; i++) {
        const mt_backtrace_frame *frame = &backtrace->frames[i];
        const function *candidates =
            frame->module == module && frame->function
                ? mt_map_get(functions, key_of(mt_profile_text(binaries->profile, frame->function)))
                : NULL;
        if (candidates)
            *MT_PUSH(&frames) = (named_frame){frame->address, candidates};
    }
    bool is_found = frames.count && find_only_fit(&frames, bias);
    free(frames.items);
    return is_found;
}
