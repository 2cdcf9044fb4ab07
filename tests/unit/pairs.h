/* Runs a slow and a fixed form of a program on the model GPU, and holds the report on the slow one
 * against the difference: the rule, the line and the saving. Use it in a test that runs IN_SCRATCH.
 */
#ifndef MEMTRACE_TESTS_UNIT_PAIRS_H
#define MEMTRACE_TESTS_UNIT_PAIRS_H

#include "tests/unit/builder.h"

enum {
    LINE = 10,
    ROUNDS = 100
};

typedef void program(builder *b, bool fixed);

static inline double run(program *body, bool fixed)
{
    builder b = begin_program(fixed ? "fixed.mtrace" : "slow.mtrace");
    body(&b, fixed);
    synchronise(&b, 0);
    return end_program(&b);
}

/* Returns the slow program's report. */
static inline json_t *check_pair(program *body, const char *rule, double tolerance)
{
    double saving_ns = run(body, false) - run(body, true);
    json_t *fixed = analyse("fixed.mtrace");
    /* A buffer that is now kept still has to be touched once. */
    const json_t *remaining = row_of_rule(fixed, "findings", rule);
    assert_true(!remaining ||
                (strcmp(rule, "cold-pages") == 0 && json_is_true(value_at(remaining, "one_time"))));
    json_decref(fixed);
    json_t *slow = analyse("slow.mtrace");
    assert_string_equal(text_at(slow, "findings/0/rule"), rule);
    assert_near(number_at(slow, "findings/0/site/line"), LINE, 0);
    assert_near(number_at(slow, "findings/0/saving_ns"), saving_ns, tolerance);
    return slow;
}

static inline void check_evidence(program *body, const char *rule, double tolerance,
                                  const char *words)
{
    json_t *result = check_pair(body, rule, tolerance);
    assert_holds(text_at(result, "findings/0/evidence"), words);
    json_decref(result);
}

/* Ends the program, and removes its trace once it is read. The caller owns the report. */
static inline json_t *report_on(builder *b)
{
    synchronise(b, 0);
    end_program(b);
    json_t *result = analyse("t.mtrace");
    assert_int_equal(remove("t.mtrace"), 0);
    return result;
}

/* Takes the report, whose top finding must offer this fix first. */
static inline void check_fix(json_t *result, const char *id, bool is_bound)
{
    assert_string_equal(text_at(result, "findings/0/fixes/0/id"), id);
    assert_int_equal(json_is_true(value_at(result, "findings/0/bound")), is_bound);
    json_decref(result);
}

/* Takes the report. */
static inline void check_silent(json_t *result, const char *rule)
{
    assert_null(row_of_rule(result, "findings", rule));
    json_decref(result);
}

/* A pair whose fixed form applies the advice with this id. */
#define FIX_TEST(body, rule, tolerance, id, is_bound)                                              \
    static void test_##body(void **state)                                                          \
    {                                                                                              \
        (void)state;                                                                               \
        check_fix(check_pair(body, rule, tolerance), id, is_bound);                                \
    }

#define PAIR_TEST(body, rule, tolerance, words)                                                    \
    static void test_##body(void **state)                                                          \
    {                                                                                              \
        (void)state;                                                                               \
        check_evidence(body, rule, tolerance, words);                                              \
    }

#endif
