#include "interpose/stacks/modules.h"

#include "interpose/cache.h"
#include "interpose/loader.h"
#include "interpose/system.h"
#include "interpose/trace_state.h"
#include "trace/codec.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define OWN_MODULE UINT64_MAX

enum {
    MAX_BUILD_ID_BYTES = 64
};

typedef struct {
    mt_writer *writer;
    void *const *addresses;
    size_t count;
    size_t open_count;
    uint64_t *pairs;
} search;

static size_t round_up(size_t size_bytes, size_t alignment_bytes)
{
    return (size_bytes + alignment_bytes - 1) / alignment_bytes * alignment_bytes;
}

static void find_in_notes(const char *at, const ElfW(Phdr) * segment, char *hex)
{
    size_t alignment_bytes = segment->p_align == 8 ? 8 : 4;
    for (size_t left_bytes = segment->p_memsz; left_bytes >= sizeof(ElfW(Nhdr));) {
        const ElfW(Nhdr) *note = (const void *)at;
        size_t value_offset = round_up(sizeof *note + note->n_namesz, alignment_bytes);
        size_t note_bytes = round_up(value_offset + note->n_descsz, alignment_bytes);
        if (note_bytes > left_bytes)
            return;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            memcmp(note + 1, "GNU", sizeof "GNU") == 0) {
            for (size_t i = 0; i < note->n_descsz && i < MAX_BUILD_ID_BYTES; i++)
                sprintf(hex + 2 * i, "%02x", (unsigned char)at[value_offset + i]);
        }
        at += note_bytes;
        left_bytes -= note_bytes;
    }
}

/* The loader has no name for the program, and /proc/self/exe is ld.so if that was run to start it.
 * A relative name counts from a folder that the program may have left. The caller frees it. */
static char *path_of(const struct dl_phdr_info *module)
{
    const char *name = module->dlpi_name;
    bool is_exe = !*name && getauxval(AT_BASE) != 0;
    char *mapped = is_exe || *name == '/' ? NULL : mt_mapped_file(mt_loader_first_address(module));
    return mapped ? mapped : realpath(*name ? name : "/proc/self/exe", NULL);
}

static uint64_t define(mt_writer *writer, const struct dl_phdr_info *module)
{
    if (mt_loader_segment(module, (uintptr_t)mt_modules_locate))
        return OWN_MODULE;
    char build_id[2 * MAX_BUILD_ID_BYTES + 1] = "";
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t address = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_NOTE && mt_loader_segment(module, address))
            find_in_notes((const char *)address, segment, build_id);
    }
    /* A plugin that is rebuilt and loaded again can have the same name and address. */
    uint64_t key = mt_cache_key(mt_checksum(module->dlpi_name, strlen(module->dlpi_name)),
                                mt_checksum(build_id, strlen(build_id)));
    uint64_t id = mt_cache_get(&mt_this_trace.caches.modules, key);
    if (!id) {
        char *path = path_of(module);
        id = mt_writer_module(writer, path ? path : module->dlpi_name, build_id);
        free(path);
        mt_cache_put(&mt_this_trace.caches.modules, key, id);
    }
    return id;
}

static int visit(struct dl_phdr_info *module, size_t size_bytes, void *data)
{
    (void)size_bytes;
    search *s = data;
    uintptr_t low = UINTPTR_MAX;
    uintptr_t high = 0;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
            low = start < low ? start : low;
            high = start + segment->p_memsz > high ? start + segment->p_memsz : high;
        }
    }
    uint64_t id = 0;
    for (size_t i = 0; i < s->count; i++) {
        uintptr_t address = (uintptr_t)s->addresses[i];
        if (address < low || address > high)
            continue;
        id = id ? id : define(s->writer, module);
        s->pairs[2 * i] = id;
        s->pairs[2 * i + 1] = address - module->dlpi_addr;
        s->open_count--;
    }
    return s->open_count == 0;
}

size_t mt_modules_locate(mt_writer *writer, void *const *addresses, size_t count, uint64_t *pairs)
{
    for (size_t i = 0; i < count; i++) {
        pairs[2 * i] = 0;
        pairs[2 * i + 1] = (uintptr_t)addresses[i];
    }
    dl_iterate_phdr(visit, &(search){writer, addresses, count, count, pairs});
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (pairs[2 * i] != OWN_MODULE)
            memmove(&pairs[2 * kept++], &pairs[2 * i], 2 * sizeof *pairs);
    }
    return kept;
}
