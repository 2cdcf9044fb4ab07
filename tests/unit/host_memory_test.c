/* The rules on what the CPU does around a copy: cold-pages and host-staging. */
#include "tests/unit/pairs.h"

static void fresh_buffers(builder *b, bool fixed)
{
    for (int i = 0; i < ROUNDS; i++) {
        bool cold = !fixed || i == 0;
        COPY(b, LINE, 8 * MIB, .down = true, .faults = cold ? 2048 : 0,
             .extra_ns = cold ? 3 * MS : 0);
    }
}
PAIR_TEST(fresh_buffers, "cold-pages", 0.01, "204,800 page faults")

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(test_fresh_buffers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
