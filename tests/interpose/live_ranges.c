/* For tools/bench-scale: the CPU time that the tracer takes to keep COUNT live pinned buffers. It
 * uses the tracer's table directly, since the stand-in driver's own would take all the time. */
#include "interpose/calls/ranges.h"
#include "interpose/clock.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    BUFFER_BYTES = 4096
};

int main(int argc, char **argv)
{
    uint64_t count = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
    if (!count)
        return EXIT_FAILURE;
    uint64_t start_ns = mt_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (uint64_t i = 1; i <= count; i++)
        mt_ranges_add((mt_range){i * BUFFER_BYTES, BUFFER_BYTES, MT_KIND_PINNED, 0});
    mt_range found;
    for (uint64_t i = count; i > 0; i--) {
        if (!mt_ranges_find(i * BUFFER_BYTES, &found))
            return EXIT_FAILURE;
        mt_ranges_remove(found.address);
    }
    uint64_t time_ns = mt_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    return printf("ns_per_buffer %.0f\n", (double)time_ns / (double)count) < 0;
}
