/* Holds the tables of calls and settings against the toolkit's own libraries and the manual. */
#include "interpose/calls/arguments.h"
#include "interpose/setting_table.h"

#include <cupti.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <regex.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define MAJOR (CUDA_VERSION / 1000)
#define MUST_SEE_IN_RUNTIME                                                                        \
    "^_*cuda(Memcpy|Memset|Malloc|Free|HostAlloc|Host(Unr|R)egister|Mem.*Prefetch|MemAdvise|"      \
    ".*Synchronize|LaunchKernel|EventRecord|StreamCreate|StreamWaitEvent|LaunchHostFunc|"          \
    "StreamAddCallback|ExecutionCtx(StreamCreate|RecordEvent|WaitEvent))"
#define MUST_SEE_IN_DRIVER                                                                         \
    "^cu(Memcpy|Memset|MemAlloc|MemFree|Mem.*Prefetch|LaunchHostFunc|StreamAddCallback|"           \
    "Stream(Wait|Write)Value|StreamBatchMemOp).*(_v2|_pt[ds])|Ctx(RecordEvent|WaitEvent|"          \
    "Synchronize)"

enum {
    MAX_IDS = 1024
};

/* By callback id; "" where there is none. */
typedef char callback_names[MAX_IDS][MT_MAX_API_NAME_BYTES * 2];
static callback_names driver_names;
static callback_names runtime_names;

/* From the header, because CUPTI 13.2 overflows the stack if it is asked where there is no driver.
 */
static int read_names(const char *path, callback_names names)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return -1;
    char line[512];
    char name[sizeof *names];
    while (fgets(line, sizeof line, file)) {
        const char *value = strchr(line, '=');
        long id = value ? strtol(value + 1, NULL, 10) : 0;
        if (id > 0 && id < MAX_IDS &&
            sscanf(line, " CUPTI_%*[A-Z]_TRACE_CBID_%127[A-Za-z0-9_]", name) == 1 &&
            strcmp(name, "SIZE") != 0)
            memcpy(names[id], name, sizeof name);
    }
    return fclose(file);
}

static int read_callback_names(void **state)
{
    (void)state;
    return read_names(CUPTI_HEADERS "/cupti_driver_cbid.h", driver_names) |
           read_names(CUPTI_HEADERS "/cupti_runtime_cbid.h", runtime_names);
}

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
        const char *name = driver_names[id];
        /* cuMemcpy_v2 has an id, but no driver has ever exported it. */
        if (regexec(&wanted, name, 0, NULL, 0) != 0 || strcmp(name, "cuMemcpy_v2") == 0)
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
        const char *name = (is_driver ? driver_names : runtime_names)[api->callback_id];
        if (!*name || !is_in_this_runtime(api))
            continue;
        /* The runtime's names end in the version that introduced them. */
        size_t length = is_driver ? strlen(name) : (size_t)(strrchr(name, '_') - name);
        if (length != strlen(api->symbol) || strncmp(name, api->symbol, length) != 0)
            fail_msg("%s has the id of %s", api->symbol, name);
        count++;
    }
    assert_true(count > 200);
}

#if CUDA_VERSION >= 13020
/* Gives CUPTI's structure to the row of its name, which must find the member in its role. */
#define ASSERT_ROLE(name, member, role)                                                            \
    do {                                                                                           \
        name##_params params = {.member = (__typeof__(params.member))8};                           \
        mt_args args;                                                                              \
        mt_args_unpack(&args, row_of(#name), &params);                                             \
        assert_int_equal(MT_NUMBER(&args, role), 8);                                               \
    } while (0)

static const mt_api *row_of(const char *name)
{
    const char *version = strstr(name, "_v130");
    size_t length = version ? (size_t)(version - name) : strlen(name);
    const mt_api *api = mt_apis;
    while (strlen(api->symbol) != length || strncmp(api->symbol, name, length) != 0)
        assert_true(++api < mt_apis + MT_API_COUNT);
    return api;
}
#endif

/* The stand-ins cannot show this for calls that the usual toolkit's headers lack. */
static void recent_rows_fit_cuptis_structures(void **state)
{
    (void)state;
#if CUDA_VERSION >= 13020
    ASSERT_ROLE(cudaMemcpyWithAttributesAsync_v13020, size, bytes);
    ASSERT_ROLE(cudaMemcpyWithAttributesAsync_v13020, stream, stream);
    ASSERT_ROLE(cudaMemcpy3DWithAttributesAsync_v13020, op, copies_3d);
    ASSERT_ROLE(cudaMemcpy3DWithAttributesAsync_v13020, stream, stream);
    ASSERT_ROLE(cudaLaunchHostFunc_v2_v13020, stream, stream);
    ASSERT_ROLE(cudaExecutionCtxStreamCreate_v13010, ctx, context);
    ASSERT_ROLE(cudaExecutionCtxStreamCreate_v13010, flags, flags);
    ASSERT_ROLE(cudaExecutionCtxSynchronize_v13010, ctx, context);
    ASSERT_ROLE(cudaExecutionCtxRecordEvent_v13010, event, handle);
    ASSERT_ROLE(cudaExecutionCtxWaitEvent_v13010, event, handle);
    ASSERT_ROLE(cuMemcpyWithAttributesAsync, src, src);
    ASSERT_ROLE(cuMemcpyWithAttributesAsync, hStream, stream);
    ASSERT_ROLE(cuMemcpy3DWithAttributesAsync, hStream, stream);
    ASSERT_ROLE(cuLaunchHostFunc_v2, hStream, stream);
    ASSERT_ROLE(cuWaitExternalSemaphoresAsync, stream, stream);
    ASSERT_ROLE(cuGreenCtxWaitEvent, hEvent, handle);
#else
    skip();
#endif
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
        cmocka_unit_test(recent_rows_fit_cuptis_structures),
        cmocka_unit_test(the_manual_lists_every_setting),
    };
    return cmocka_run_group_tests(tests, read_callback_names, NULL);
}
