#include "report/text.h"
#include "tests/unit/scratch.h"

static void figures_keep_three_digits(void **state)
{
    (void)state;
    assert_string_equal(mt_bytes_text(1000).text, "1000 B");
    assert_string_equal(mt_bytes_text(24 << 20).text, "24 MiB");
    assert_string_equal(mt_bytes_text((1 << 20) - 1).text, "1 MiB");
    assert_string_equal(mt_bytes_text(UINT64_MAX).text, "16 EiB");
    assert_string_equal(mt_duration_text(-0.2).text, "0 ns");
    assert_string_equal(mt_duration_text(15e3).text, "15 us");
    assert_string_equal(mt_duration_text(999.9e3).text, "1 ms");
    assert_string_equal(mt_duration_text(0.64e9).text, "0.64 s");
    assert_string_equal(mt_duration_text(1234e9).text, "1234 s");
    assert_string_equal(mt_rate_text(13.94, 1).text, "13.9 GB/s");
    assert_string_equal(mt_rate_text(1, 0).text, "-");
    assert_string_equal(mt_count_text(100000).text, "100,000");
    assert_string_equal(mt_count_text(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

static void expect_owned(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    free(text);
}

static void names_cannot_drive_a_terminal(void **state)
{
    (void)state;
    expect_owned(mt_safe_text("a\x1b[2J\r\n\x7f", 0), "a\\x1b[2J\\x0d\\x0a\\x7f");
    expect_owned(mt_safe_text("\xc2\x9b \xe2\x80\xae \xff", 0), "\\u009b \\u202e \\xff");
    expect_owned(mt_safe_text("größe 数据", 0), "größe 数据");
    assert_int_equal(mt_text_columns("größe 数据"), 10);
    expect_owned(mt_safe_text("0123456789", 10), "0123456789");
    expect_owned(mt_safe_text("0123456789", 8), "012...89");
}

static void invalid_bytes_are_replaced(void **state)
{
    (void)state;
    /* Overlong, a surrogate, past U+10FFFF, and cut short. */
    expect_owned(mt_valid_utf8("\xc0\xaf|\xed\xa0\x80|\xf4\x90\x80\x80|é\n\xe2\x82"),
                 "��|���|����|é\n��");
}

static void expect_csv(const char *text, const char *expected)
{
    char written[64] = "";
    FILE *out = fmemopen(written, sizeof written, "w");
    mt_put_csv(out, text);
    fclose(out);
    assert_string_equal(written, expected);
}

static void csv_fields_stay_one_cell_of_text(void **state)
{
    (void)state;
    expect_csv("", "");
    expect_csv("main", "main");
    expect_csv("f<a, \"b\">", "\"f<a, \"\"b\"\">\"");
    expect_csv(" =1+1", "' =1+1");
    expect_csv("@a;=b", "\"'@a;=b\"");
    expect_csv("a\nb", "a\\x0ab");
}

static void prose_wraps_at_spaces(void **state)
{
    (void)state;
    char written[64] = "";
    FILE *out = fmemopen(written, sizeof written, "w");
    mt_put_wrapped(out, "one two three unbreakable-word", 3, 2, 10);
    fclose(out);
    assert_string_equal(written, "one two\n  three\n  unbreakable-word\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_keep_three_digits),
        cmocka_unit_test(names_cannot_drive_a_terminal),
        cmocka_unit_test(invalid_bytes_are_replaced),
        cmocka_unit_test(csv_fields_stay_one_cell_of_text),
        cmocka_unit_test(prose_wraps_at_spaces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
