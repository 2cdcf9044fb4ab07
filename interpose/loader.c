#include "interpose/loader.h"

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

void *mt_loader_hold(const char *name)
{
    void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        dlerror();
    return library;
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
