/* Holds the tables of calls and settings against the toolkit's own libraries and the manual. */
#include "interpose/calls/arguments.h"
#include "interpose/setting_table.h"

#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <regex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define MAJOR (CUDA_VERSION / 1000)
#define MUST_SEE_IN_RUNTIME                                                                        \
    "^_*cuda(Memcpy|Memset|Malloc|Free|HostAlloc|Host(Unr|R)egister|Mem.*Prefetch|MemAdvise|"      \
    ".*Synchronize|LaunchKernel|EventRecord|StreamCreate|StreamWaitEvent)"
#define MUST_SEE_IN_DRIVER "^cu(Memcpy|Memset|MemAlloc|MemFree|Mem.*Prefetch).*(_v2|_pt[ds])"

static bool is_in_this_runtime(const mt_api *api)
{
    bool is_old = api->abi == MT_ABI_ONLY_12 || api->abi == MT_ABI_BEFORE_13;
    return api->abi == MT_ABI_ANY || is_old == (MAJOR == 12);
}

static bool has_row(const char *symbol)
{
    for (const mt_api *api = mt_apis; api < mt_apis + MT_API_COUNT; api++) {
        if (strcmp(api->symbol, symbol) == 0 && is_in_this_runtime(api))
            return true;
    }
    return false;
}

static void every_variant_in_libcudart_has_a_wrapper(void **state)
{
    (void)state;
    regex_t wanted;
    assert_int_equal(regcomp(&wanted, MUST_SEE_IN_RUNTIME, REG_EXTENDED | REG_NOSUB), 0);
    char version[32];
    snprintf(version, sizeof version, "libcudart.so.%d", MAJOR);
    void *library = dlopen(LIBMEMTRACE, RTLD_NOW | RTLD_LOCAL);
    assert_non_null(library);
    elf_version(EV_CURRENT);
    int fd = open(LIBCUDART, O_RDONLY);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Shdr header = {0};
    Elf_Scn *section = NULL;
    while (header.sh_type != SHT_DYNSYM && (section = elf_nextscn(elf, section)) != NULL)
        gelf_getshdr(section, &header);
    size_t count = 0;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (symbol.st_shndx == SHN_UNDEF || regexec(&wanted, name, 0, NULL, 0) != 0)
            continue;
        if (!has_row(name) || !dlvsym(library, name, version))
            fail_msg("%s has no wrapper: add it to interpose/calls/call_table.h", name);
        if (dlsym(library, name))
            fail_msg("dlsym finds %s in a process without CUDA", name);
        count++;
    }
    assert_true(count > 100);
    elf_end(elf);
    close(fd);
    regfree(&wanted);
}

static void every_variant_in_the_driver_has_a_row(void **state)
{
    (void)state;
    regex_t wanted;
    assert_int_equal(regcomp(&wanted, MUST_SEE_IN_DRIVER, REG_EXTENDED | REG_NOSUB), 0);
    size_t count = 0;
    for (uint32_t id = 1; id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++) {
        const char *name = NULL;
        /* cuMemcpy_v2 has an id, but no driver has ever exported it. */
        if (cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS ||
            regexec(&wanted, name, 0, NULL, 0) != 0 || strcmp(name, "cuMemcpy_v2") == 0)
            continue;
        if (!has_row(name))
            fail_msg("%s is missing from interpose/calls/call_table.h", name);
        count++;
    }
    assert_true(count > 70);
    regfree(&wanted);
}

static void callback_ids_are_cuptis(void **state)
{
    (void)state;
    size_t count = 0;
    for (const mt_api *api = mt_apis; api < mt_apis + MT_API_COUNT; api++) {
        bool is_driver = api->traits & MT_FLAG_DRIVER;
        unsigned id_count =
            is_driver ? CUPTI_DRIVER_TRACE_CBID_SIZE : CUPTI_RUNTIME_TRACE_CBID_SIZE;
        if (!api->callback_id || api->callback_id >= id_count || !is_in_this_runtime(api))
            continue;
        const char *name = "";
        cuptiGetCallbackName(is_driver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API,
                             api->callback_id, &name);
        /* The runtime's names end in the version that introduced them. */
        size_t length = is_driver ? strlen(name) : (size_t)(strrchr(name, '_') - name);
        if (length != strlen(api->symbol) || strncmp(name, api->symbol, length) != 0)
            fail_msg("%s has the id of %s", api->symbol, name);
        count++;
    }
    assert_true(count > 200);
}

static void the_manual_lists_every_setting(void **state)
{
    (void)state;
    static char manual[65536];
    FILE *file = fopen(MANUAL, "r");
    assert_non_null(file);
    assert_true(fread(manual, 1, sizeof manual - 1, file) > 0);
    fclose(file);
#define EXPECT_ROW(NAME, ...) assert_non_null(strstr(manual, "| `MEMTRACE_" #NAME "` |"));
    MT_SETTINGS(EXPECT_ROW)
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_variant_in_libcudart_has_a_wrapper),
        cmocka_unit_test(every_variant_in_the_driver_has_a_row),
        cmocka_unit_test(callback_ids_are_cuptis),
        cmocka_unit_test(the_manual_lists_every_setting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
