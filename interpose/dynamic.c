#include "interpose/dynamic.h"

#include "interpose/loader.h"

#include <string.h>

enum {
    /* In a symbol's version index: it is not the default version. */
    HIDDEN_VERSION = 0x8000,
    GNU_HASH_SEED = 5381,
};

static const ElfW(Dyn) * first_entry(const struct dl_phdr_info *module)
{
    static const ElfW(Dyn) none = {DT_NULL, {0}};
    for (int i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return (const ElfW(Dyn) *)(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr);
    }
    return &none;
}

/* 0 if the module has no such entry. */
static uintptr_t number(const struct dl_phdr_info *module, ElfW(Sxword) tag)
{
    const ElfW(Dyn) *entry = first_entry(module);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader turns some of the entries from offsets into addresses, and leaves others. */
static const void *table(const struct dl_phdr_info *module, ElfW(Sxword) tag)
{
    uintptr_t place = number(module, tag);
    return (const void *)(place && place < module->dlpi_addr ? module->dlpi_addr + place : place);
}

typedef struct {
    const struct dl_phdr_info *module;
    const ElfW(Sym) * symbols;
    const char *strings;
    const char *name;
    const char *version;
    mt_export found;
    bool is_exact;
} lookup;

static const char *version_name(const lookup *search, unsigned index)
{
    const ElfW(Verdef) *version = index > VER_NDX_GLOBAL ? table(search->module, DT_VERDEF) : NULL;
    while (version && version->vd_ndx != index)
        version =
            version->vd_next ? (const void *)((const char *)version + version->vd_next) : NULL;
    if (!version)
        return "";
    const ElfW(Verdaux) *first = (const void *)((const char *)version + version->vd_aux);
    return search->strings + first->vda_name;
}

static void consider(lookup *search, uint32_t index)
{
    const ElfW(Sym) *symbol = &search->symbols[index];
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if (search->is_exact || symbol->st_shndx == SHN_UNDEF || type > STT_FUNC ||
        strcmp(search->strings + symbol->st_name, search->name) != 0)
        return;
    const ElfW(Versym) *versions = table(search->module, DT_VERSYM);
    unsigned version_index = versions ? versions[index] : VER_NDX_GLOBAL;
    const char *version = version_name(search, version_index & ~(unsigned)HIDDEN_VERSION);
    search->is_exact = search->version && strcmp(version, search->version) == 0;
    if (search->is_exact || !(version_index & HIDDEN_VERSION))
        search->found =
            (mt_export){(void *)(search->module->dlpi_addr + symbol->st_value), version};
}

/* Four counts, a filter, the buckets, and then a word for each symbol, odd at a bucket's end. */
static void search_gnu_hash(lookup *search, const uint32_t *header)
{
    uint32_t bucket_count = header[0];
    uint32_t first_symbol = header[1];
    const uint32_t *buckets = header + 4 + header[2] * (sizeof(ElfW(Addr)) / sizeof *header);
    uint32_t hash = GNU_HASH_SEED;
    for (const char *at = search->name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    for (bool more = index != 0; more; index++) {
        consider(search, index);
        more = !(buckets[bucket_count + index - first_symbol] & 1);
    }
}

mt_export mt_dynamic_export(const struct dl_phdr_info *module, const char *name,
                            const char *version)
{
    lookup search = {module, table(module, DT_SYMTAB), table(module, DT_STRTAB), name,
                     .version = version};
    const uint32_t *gnu_hash = table(module, DT_GNU_HASH);
    const uint32_t *old_hash = table(module, DT_HASH);
    if (!search.symbols || !search.strings)
        return search.found;
    if (gnu_hash)
        search_gnu_hash(&search, gnu_hash);
    /* Few modules have only the older table. Its second word is the number of symbols. */
    for (uint32_t i = 1; !gnu_hash && old_hash && i < old_hash[1]; i++)
        consider(&search, i);
    return search.found;
}

bool mt_dynamic_is_named(const struct dl_phdr_info *module, const char *name)
{
    const char *strings = table(module, DT_STRTAB);
    uintptr_t soname = number(module, DT_SONAME);
    return (strings && soname && strcmp(strings + soname, name) == 0) ||
           strcmp(module->dlpi_name, name) == 0 || strcmp(basename(module->dlpi_name), name) == 0;
}

bool mt_dynamic_needs(const struct dl_phdr_info *module, const struct dl_phdr_info *library)
{
    const char *strings = table(module, DT_STRTAB);
    for (const ElfW(Dyn) *entry = first_entry(module); strings && entry->d_tag != DT_NULL;
         entry++) {
        if (entry->d_tag == DT_NEEDED && mt_dynamic_is_named(library, strings + entry->d_un.d_val))
            return true;
    }
    return false;
}

/* Another thread may be binding one of these places meanwhile; either value will do. */
__attribute__((no_sanitize("address", "thread"))) static bool
any_points_into(const struct dl_phdr_info *module, const ElfW(Rela) * relocations,
                size_t size_bytes, const struct dl_phdr_info *library)
{
    for (size_t i = 0; relocations && i < size_bytes / sizeof *relocations; i++) {
        uintptr_t place = module->dlpi_addr + relocations[i].r_offset;
        if (ELF64_R_SYM(relocations[i].r_info) && place % sizeof place == 0 &&
            mt_loader_segment(library, *(const uintptr_t *)place))
            return true;
    }
    return false;
}

bool mt_dynamic_is_bound_to(const struct dl_phdr_info *module, const struct dl_phdr_info *library)
{
    return any_points_into(module, table(module, DT_JMPREL), number(module, DT_PLTRELSZ),
                           library) ||
           any_points_into(module, table(module, DT_RELA), number(module, DT_RELASZ), library);
}
