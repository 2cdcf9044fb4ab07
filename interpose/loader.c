#include "interpose/loader.h"

#include "interpose/dynamic.h"
#include "interpose/keep.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

const ElfW(Phdr) * mt_loader_segment(const struct dl_phdr_info *module, uintptr_t address)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

const void *mt_loader_first_address(const struct dl_phdr_info *module)
{
    const ElfW(Phdr) *segment = module->dlpi_phdr;
    while (segment->p_type != PT_LOAD)
        segment++;
    return (const void *)(module->dlpi_addr + segment->p_vaddr);
}

typedef struct {
    uintptr_t address;
    struct dl_phdr_info *found;
} address_search;

static int check_address(struct dl_phdr_info *module, size_t size_bytes, void *data)
{
    (void)size_bytes;
    address_search *search = data;
    if (!mt_loader_segment(module, search->address))
        return 0;
    *search->found = *module;
    return 1;
}

bool mt_loader_find(const void *address, struct dl_phdr_info *module)
{
    return dl_iterate_phdr(check_address, &(address_search){(uintptr_t)address, module}) != 0;
}

typedef struct {
    const char *pattern;
    int skip_count;
    char *path;
} name_search;

static int check_name(struct dl_phdr_info *module, size_t size_bytes, void *data)
{
    (void)size_bytes;
    name_search *search = data;
    if (fnmatch(search->pattern, module->dlpi_name, 0) != 0 || search->skip_count-- > 0)
        return 0;
    snprintf(search->path, PATH_MAX, "%s", module->dlpi_name);
    return 1;
}

bool mt_loader_match(const char *pattern, int index, char path[PATH_MAX])
{
    path[0] = '\0';
    return dl_iterate_phdr(check_name, &(name_search){pattern, index, path}) != 0;
}

bool mt_loader_bundled_path(const char *name, char path[PATH_MAX])
{
    struct dl_phdr_info self;
    const char *slash =
        mt_loader_find((const void *)mt_loader_find, &self) ? strrchr(self.dlpi_name, '/') : NULL;
    return slash && snprintf(path, PATH_MAX, "%.*s/memtrace/%s", (int)(slash - self.dlpi_name),
                             self.dlpi_name, name) < PATH_MAX;
}

typedef struct {
    const char *library;
    const char *name;
    bool skips_to_us;
    void *found;
} symbol_search;

static int check_symbol(struct dl_phdr_info *module, size_t size_bytes, void *data)
{
    (void)size_bytes;
    symbol_search *search = data;
    if (search->skips_to_us) {
        search->skips_to_us = !mt_loader_segment(module, (uintptr_t)mt_loader_find);
        return 0;
    }
    if (search->library && !mt_dynamic_is_named(module, search->library))
        return 0;
    void *found = mt_dynamic_export(module, search->name, NULL).address;
    if (!found || !mt_loader_is_ready(module))
        return 0;
    mt_keep_module(module);
    search->found = found;
    return 1;
}

void *mt_loader_symbol(const char *library, const char *name)
{
    symbol_search search = {.library = library, .name = name};
    dl_iterate_phdr(check_symbol, &search);
    return search.found;
}

void *mt_loader_next_symbol(const char *name)
{
    symbol_search search = {.name = name, .skips_to_us = true};
    dl_iterate_phdr(check_symbol, &search);
    return search.found;
}

/* glibc's _dl_find_object, which knows a module once it is relocated; NULL before glibc 2.35. */
static int (*find_object)(const void *address, void *result); /* atomic, as is the next */
static size_t initial_count = SIZE_MAX;

static int count_module(struct dl_phdr_info *module, size_t size_bytes, void *count)
{
    (void)module;
    (void)size_bytes;
    ++*(size_t *)count;
    return 0;
}

__attribute__((constructor)) static void note_initial_modules(void)
{
    size_t count = 0;
    dl_iterate_phdr(count_module, &count);
    __atomic_store_n(&initial_count, count, __ATOMIC_RELAXED);
    __atomic_store_n(&find_object,
                     (__typeof__(find_object))mt_loader_symbol("libc.so.6", "_dl_find_object"),
                     __ATOMIC_RELAXED);
}

size_t mt_loader_initial_count(void)
{
    return __atomic_load_n(&initial_count, __ATOMIC_RELAXED);
}

bool mt_loader_is_ready(const struct dl_phdr_info *module)
{
    __typeof__(find_object) find = __atomic_load_n(&find_object, __ATOMIC_RELAXED);
    uint64_t result[16]; /* a struct dl_find_object, which older headers lack */
    return !find || find(mt_loader_first_address(module), result) == 0;
}

mt_function mt_loader_function(void *library, const char *name)
{
    void *function = dlsym(library, name);
    if (!function)
        dlerror();
    return (mt_function)function;
}

static int read_unloads(struct dl_phdr_info *module, size_t size_bytes, void *unloads)
{
    (void)size_bytes;
    *(uint64_t *)unloads = module->dlpi_subs;
    return 1;
}

uint64_t mt_loader_unloads(void)
{
    uint64_t unloads = 0;
    dl_iterate_phdr(read_unloads, &unloads);
    return unloads;
}
