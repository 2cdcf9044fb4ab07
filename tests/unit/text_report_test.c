/* What the terminal report leaves out to fit a screen, on traces from a real GPU. */
#include "report/output/text/terminal.h"
#include "tests/unit/builder.h"

/* The caller frees the text. */
static char *render(const char *trace, mt_terminal terminal)
{
    char *text = NULL;
    size_t size_bytes = 0;
    json_t *result = analyse_with(trace, (mt_walk_options){0}, NULL);
    terminal.out = open_memstream(&text, &size_bytes);
    mt_render_report(&terminal, result);
    fclose(terminal.out);
    json_decref(result);
    return text;
}

static void check_cut(const char *trace, bool stacks, const char *in_short, const char *in_full)
{
    char *cut = render(trace, (mt_terminal){.top = MT_DEFAULT_TOP, .stacks = stacks});
    char *whole = render(trace, (mt_terminal){.top = SIZE_MAX, .stacks = stacks});
    assert_holds(cut, in_short);
    assert_null(strstr(cut, in_full));
    assert_holds(whole, in_full);
    assert_null(strstr(whole, in_short));
    free(cut);
    free(whole);
}

static void test_a_frameworks_frames_are_folded(void **state)
{
    (void)state;
    check_cut(TEST_DATA "/resnet.mtrace", true, " frames in libtorch", "libtorch_cpu.so+0x");
}

static void test_rare_classes_of_transfer_are_left_out(void **state)
{
    (void)state;
    check_cut(TEST_DATA "/copy-variants.mtrace", false, "... and 6 more", "d2h array to pinned");
}

static void test_a_long_label_keeps_the_librarys_line(void **state)
{
    (void)state;
    char *text = mt_site_text("infer.py:20 main -> roi_heads.py:436 paste_mask", 40);
    assert_string_equal(text, "infer.py:20 -> roi_heads.py:436");
    free(text);
    text = mt_site_text("a.cu:7 upload_frames (was line 5)", 20);
    assert_string_equal(text, "a.cu:7 (was line 5)");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_a_frameworks_frames_are_folded),
        IN_SCRATCH(test_rare_classes_of_transfer_are_left_out),
        IN_SCRATCH(test_a_long_label_keeps_the_librarys_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
