#include "report/symbols/binary.h"

#include "report/symbols/lines.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    uint64_t start;
    uint64_t size_bytes;
    const char *name;
} symbol;

struct mt_binary {
    Dwfl *session;
    Dwfl_Module *module;
    char *build_id;
    bool symbols_loaded;
    MT_ARRAY(symbol) symbols; /* by start; libdw's own lookup scans the whole table each time */
    bool lines_loaded;
    mt_lines *lines;
    Dwarf_Addr lines_bias;
};

static char *read_build_id(Dwfl_Module *module)
{
    const unsigned char *bytes = NULL;
    GElf_Addr address = 0;
    int count = dwfl_module_build_id(module, &bytes, &address);
    char *hex = mt_allocate(2 * (size_t)MT_MAX(count, 0) + 1);
    for (int i = 0; i < count; i++)
        snprintf(hex + 2 * (size_t)i, 3, "%02x", bytes[i]);
    return hex;
}

void mt_binary_stay_offline(void)
{
    /* With this set, libdw would send the build id to a server and wait for the answer. */
    unsetenv("DEBUGINFOD_URLS");
}

mt_binary *mt_binary_open(const char *path, mt_error *error)
{
    static const Dwfl_Callbacks callbacks = {
        .find_debuginfo = dwfl_standard_find_debuginfo,
        .section_address = dwfl_offline_section_address,
    };
    mt_binary_stay_offline();

    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        mt_fail(error, "%s: not a regular file", path);
        return NULL;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        mt_fail(error, "%s: %s", path, strerror(errno));
        return NULL;
    }
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_elf(session, path, path, fd, 0, true);
    if (!module) {
        mt_fail(error, "%s: %s", path, dwfl_errmsg(-1));
        close(fd);
        dwfl_end(session);
        return NULL;
    }
    dwfl_report_end(session, NULL, NULL);
    mt_binary *binary = mt_allocate(sizeof *binary);
    *binary = (mt_binary){.session = session, .module = module, .build_id = read_build_id(module)};
    return binary;
}

void mt_binary_close(mt_binary *binary)
{
    if (!binary)
        return;
    mt_lines_free(binary->lines);
    dwfl_end(binary->session);
    free(binary->symbols.items);
    free(binary->build_id);
    free(binary);
}

const char *mt_binary_build_id(const mt_binary *binary)
{
    return binary->build_id;
}

static int compare_symbols(const void *left, const void *right)
{
    const symbol *a = left;
    const symbol *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static int place_address(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const symbol *function = element;
    return address < function->start ? -1 : address - function->start >= function->size_bytes;
}

static void load_symbols(mt_binary *binary)
{
    binary->symbols_loaded = true;
    int count = dwfl_module_getsymtab(binary->module);
    for (int i = 0; i < count; i++) {
        GElf_Sym entry;
        GElf_Addr start = 0;
        const char *name =
            dwfl_module_getsym_info(binary->module, i, &entry, &start, NULL, NULL, NULL);
        if (name && GELF_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_size > 0)
            *MT_PUSH(&binary->symbols) = (symbol){start, entry.st_size, name};
    }
    if (binary->symbols.count)
        qsort(binary->symbols.items, binary->symbols.count, sizeof(symbol), compare_symbols);
}

const char *mt_binary_symbol(mt_binary *binary, uint64_t address, uint64_t *start)
{
    if (!binary->symbols_loaded)
        load_symbols(binary);
    if (binary->symbols.count == 0)
        return NULL;
    const symbol *found = bsearch(&address, binary->symbols.items, binary->symbols.count,
                                  sizeof(symbol), place_address);
    if (found)
        *start = found->start;
    return found ? found->name : NULL;
}

const char *mt_binary_function(mt_binary *binary, size_t index, uint64_t *start,
                               uint64_t *size_bytes)
{
    if (!binary->symbols_loaded)
        load_symbols(binary);
    if (index >= binary->symbols.count)
        return NULL;
    *start = binary->symbols.items[index].start;
    *size_bytes = binary->symbols.items[index].size_bytes;
    return binary->symbols.items[index].name;
}

bool mt_binary_has_lines(mt_binary *binary)
{
    if (!binary->lines_loaded) {
        binary->lines_loaded = true;
        Dwarf *dwarf = dwfl_module_getdwarf(binary->module, &binary->lines_bias);
        binary->lines = dwarf ? mt_lines_new(dwarf) : NULL;
    }
    return binary->lines != NULL;
}

void mt_binary_scopes(mt_binary *binary, uint64_t address, mt_scope_list *scopes)
{
    if (mt_binary_has_lines(binary))
        mt_lines_scopes(binary->lines, address - binary->lines_bias, scopes);
}

void mt_scopes_clear(mt_scope_list *scopes)
{
    for (size_t i = 0; i < scopes->count; i++) {
        free(scopes->items[i].file);
        free(scopes->items[i].function);
    }
    free(scopes->items);
    *scopes = (mt_scope_list){0};
}

const uint8_t *mt_binary_bytes(mt_binary *binary, uint64_t address, size_t size_bytes)
{
    Dwarf_Addr offset = address;
    Dwarf_Addr bias = 0;
    Elf_Scn *section = dwfl_module_address_section(binary->module, &offset, &bias);
    Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    if (!data || !data->d_buf || offset > data->d_size || data->d_size - offset < size_bytes)
        return NULL;
    return (const uint8_t *)data->d_buf + offset;
}

bool mt_binary_section_holds(mt_binary *binary, const char *section, const char *text)
{
    GElf_Addr bias = 0;
    Elf *elf = dwfl_module_getelf(binary->module, &bias);
    size_t names = 0;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(at, &header) ? elf_strptr(elf, names, header.sh_name) : "";
        Elf_Data *data = name && strcmp(name, section) == 0 ? elf_rawdata(at, NULL) : NULL;
        if (data && data->d_buf)
            return memmem(data->d_buf, data->d_size, text, strlen(text)) != NULL;
    }
    return false;
}
