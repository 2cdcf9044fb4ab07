/* The table of advice against the rules that use it. A rule that names an id with no row would lose
 * that fix in silence. */
#include "report/advice/advice.h"
#include "report/rules/rule.h"
#include "tests/unit/scratch.h"

#include <glob.h>
#include <regex.h>

static const mt_advice *const tables[] = {mt_pinning_advice,
                                          mt_copy_advice,
                                          mt_wait_advice,
                                          mt_allocation_advice,
                                          mt_managed_advice,
                                          mt_boost_advice,
                                          NULL};

#define EACH_ROW(row)                                                                              \
    for (size_t table_ = 0; tables[table_]; table_++)                                              \
        for (const mt_advice *(row) = tables[table_]; (row)->id; (row)++)

/* All of the rules' sources, as one text that the caller frees. */
static char *read_rules(void)
{
    glob_t found;
    char *text = mt_format("%s", "");
    assert_int_equal(glob(TEST_DATA "/../../report/rules/*.c", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        FILE *file = fopen(found.gl_pathv[i], "re");
        char *source = NULL;
        size_t capacity = 0;
        assert_non_null(file);
        assert_true(getdelim(&source, &capacity, '\0', file) > 0);
        mt_append(&text, "%s", source);
        free(source);
        fclose(file);
    }
    globfree(&found);
    return text;
}

static bool is_rule_or_advice(const char *word)
{
    bool is_known = false;
    for (size_t i = 0; i < mt_rule_count; i++)
        is_known |= strcmp(mt_rules[i]->name, word) == 0;
    EACH_ROW(row)
    is_known |= strcmp(row->id, word) == 0;
    return is_known;
}

/* An id is a string with hyphens for spaces, or the first thing in an offer. */
static void test_every_id_that_a_rule_names_has_a_row(void **state)
{
    (void)state;
    static const char *const patterns[] = {"\"([a-z]+(-[a-z]+)+)\"",
                                           "mt_offer[^;\"{]*\\{\"([^\"]*)\""};
    char *sources = read_rules();
    for (size_t i = 0; i < MT_COUNT_OF(patterns); i++) {
        regex_t pattern;
        regmatch_t parts[2];
        size_t count = 0;
        assert_int_equal(regcomp(&pattern, patterns[i], REG_EXTENDED), 0);
        for (const char *at = sources; regexec(&pattern, at, 2, parts, 0) == 0;
             at += parts->rm_eo) {
            char *word = strndup(at + parts[1].rm_so, (size_t)(parts[1].rm_eo - parts[1].rm_so));
            if (!is_rule_or_advice(word))
                fail_msg("a rule offers \"%s\", which report/advice/ lacks", word);
            free(word);
            count++;
        }
        assert_true(count > mt_rule_count);
        regfree(&pattern);
    }
    free(sources);
}

static void test_every_row_can_be_reached(void **state)
{
    (void)state;
    char *sources = read_rules();
    EACH_ROW(row)
    {
        char *quoted = mt_format("\"%s\"", row->id);
        bool is_first_for_one = false;
        for (mt_framework framework = 0; MT_ANY >> framework; framework++)
            is_first_for_one |= mt_advice_for(row->id, framework) == row;
        if (!strstr(sources, quoted) || !is_first_for_one)
            fail_msg("no rule can offer %s: %s", quoted, row->text);
        free(quoted);
    }
    free(sources);
}

static bool holds_any(const char *text, const char *const *words)
{
    while (*words && !strcasestr(text, *words))
        words++;
    return *words;
}

static void test_a_fix_that_queues_reuses_or_adds_a_stream_states_its_hazard(void **state)
{
    (void)state;
    static const char *const risky[] = {
        "async", "non_blocking=True", "blocking=False", "stream", "reuse", NULL};
    size_t count = 0;
    EACH_ROW(row)
    {
        count += holds_any(row->text, risky);
        if (holds_any(row->text, risky) && !row->caution)
            fail_msg("%s has no caution: %s", row->id, row->text);
    }
    assert_true(count > 0);
}

static void test_a_pytorch_stream_comes_with_both_of_its_guards(void **state)
{
    (void)state;
    const mt_advice *advice = mt_advice_for("pipeline", MT_VIA_TORCH);
    assert_holds(advice->caution, "wait_stream");
    assert_holds(advice->caution, "record_stream");
}

static void test_no_fix_names_another_frameworks_functions(void **state)
{
    (void)state;
    EACH_ROW(row)
    {
        if ((strstr(row->text, "torch.") && (row->frameworks & ~MT_TORCH)) ||
            (strstr(row->text, "cupy") && (row->frameworks & ~MT_CUPY)))
            fail_msg("%s: %s", row->id, row->text);
    }
    /* CuPy cannot prefetch to the host. */
    assert_null(mt_advice_for("prefetch-each-way", MT_VIA_CUPY));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_id_that_a_rule_names_has_a_row),
        cmocka_unit_test(test_every_row_can_be_reached),
        cmocka_unit_test(test_a_fix_that_queues_reuses_or_adds_a_stream_states_its_hazard),
        cmocka_unit_test(test_a_pytorch_stream_comes_with_both_of_its_guards),
        cmocka_unit_test(test_no_fix_names_another_frameworks_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
