/* Drives the range tracker through NVTX's own headers, as a program would. */
#include "interpose/nvtx/nvtx.h"
#include "interpose/nvtx/nvtx_names.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static nvtxEventAttributes_t attributes(int type, nvtxMessageValue_t message)
{
    return (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = type,
                                   .message = message};
}

static void another_tool_keeps_its_claim(void **state)
{
    (void)state;
    setenv("NVTX_INJECTION64_PATH", "libother.so", 1);
    mt_nvtx_announce("libmemtrace.so");
    assert_string_equal(getenv("NVTX_INJECTION64_PATH"), "libother.so");
}

/* dlopen takes an empty path for the program itself. */
static int announce(void **state)
{
    (void)state;
    unsetenv("NVTX_INJECTION64_PATH");
    mt_nvtx_announce("");
    return 0;
}

static void gives_the_innermost_named_range(void **state)
{
    (void)state;
    char reused[] = "epoch";
    assert_int_equal(nvtxRangePushA(reused), NVTX_NO_PUSH_POP_TRACKING);
    reused[0] = 'X';
    nvtxRangePushW(L"gr\u00f6\u00dfe \u5c3a \U0001f680");
    assert_string_equal(mt_nvtx_range(), "größe 尺 🚀");
    nvtxRangePop();
    nvtxRangePushA(NULL);
    assert_string_equal(mt_nvtx_range(), "epoch");
    nvtxRangePop();
    nvtxRangePop();
    assert_null(mt_nvtx_range());
    nvtxRangePop();
    assert_null(mt_nvtx_range());
}

static void domains_nest_independently(void **state)
{
    (void)state;
    nvtxDomainHandle_t io = nvtxDomainCreateA("io");
    nvtxEventAttributes_t load =
        attributes(NVTX_MESSAGE_TYPE_REGISTERED,
                   (nvtxMessageValue_t){.registered = nvtxDomainRegisterStringW(io, L"load")});
    nvtxEventAttributes_t step =
        attributes(NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = "step"});
    nvtxDomainRangePushEx(io, &load);
    assert_string_equal(mt_nvtx_range(), "load");
    nvtxRangePushEx(&step);
    nvtxDomainRangePop(nvtxDomainCreateW(L"io"));
    assert_string_equal(mt_nvtx_range(), "step");
    nvtxDomainRangePop(NULL);
    assert_null(mt_nvtx_range());
}

static void xla_is_told_that_no_tool_listens(void **state)
{
    (void)state;
    assert_null(nvtxDomainCreateA("TSL"));
    assert_non_null(nvtxDomainCreateA("NCCL"));
}

static void *range_of_thread(void *result)
{
    *(const char **)result = mt_nvtx_range();
    return NULL;
}

static void ranges_belong_to_their_thread(void **state)
{
    (void)state;
    const char *seen = "";
    pthread_t thread;
    nvtxRangePushA("main");
    pthread_create(&thread, NULL, range_of_thread, (void *)&seen);
    pthread_join(thread, NULL);
    nvtxRangePop();
    assert_null(seen);
}

static void deep_nesting_unwinds_to_the_right_range(void **state)
{
    (void)state;
    nvtxRangePushA("outer");
    for (int i = 0; i < 1000; i++)
        nvtxRangePushA("inner");
    for (int i = 0; i < 1000; i++)
        nvtxRangePop();
    assert_string_equal(mt_nvtx_range(), "outer");
    nvtxRangePop();
}

static void long_names_are_cut_between_characters(void **state)
{
    (void)state;
    char name[401] = "";
    for (char *end = name; end < name + 400;)
        end = stpcpy(end, "é");
    assert_int_equal(strlen(mt_nvtx_name(name)), MT_RANGE_NAME_BYTES - 2);
}

static void endless_names_become_patterns_and_then_one_name(void **state)
{
    (void)state;
    char name[32];
    assert_string_equal(mt_nvtx_name("layer 1"), "layer 1");
    for (int i = 0; i < 100000; i++) {
        snprintf(name, sizeof name, "step %d", i);
        mt_nvtx_name(name);
    }
    assert_string_equal(mt_nvtx_name("step 99999"), "step #");
    for (int i = 0; i < 26 * 26 * 26; i++) {
        snprintf(name, sizeof name, "%c%c%c", 'a' + i % 26, 'a' + i / 26 % 26, 'a' + i / 676);
        mt_nvtx_name(name);
    }
    assert_string_equal(mt_nvtx_name("new"), MT_OTHER_RANGES);
    assert_string_equal(mt_nvtx_name("layer 1"), "layer 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_tool_keeps_its_claim),
        cmocka_unit_test_setup(gives_the_innermost_named_range, announce),
        cmocka_unit_test(domains_nest_independently),
        cmocka_unit_test(xla_is_told_that_no_tool_listens),
        cmocka_unit_test(ranges_belong_to_their_thread),
        cmocka_unit_test(deep_nesting_unwinds_to_the_right_range),
        cmocka_unit_test(long_names_are_cut_between_characters),
        cmocka_unit_test(endless_names_become_patterns_and_then_one_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
