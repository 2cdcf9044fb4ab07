/* The lazy-load rule, and when eager loading is no good advice. */
#include "tests/unit/pairs.h"

static void late_module(builder *b, bool fixed)
{
    COPY(b, 5, 4 * MIB, .pinned = true);
    COPY(b, LINE, 16 * KIB, .pinned = true, .load_ns = fixed ? 0 : 400 * US);
}
PAIR_TEST(late_module, "lazy-load", 0.01, "400 us")

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_late_module),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
