#include "tests/field/frame.h"

#include <inttypes.h>
#include <string.h>

static const char *form;
static bool form_is_known;
static uint64_t start_ns, end_ns;

bool form_is(const char *name)
{
    const bool matches = strcmp(form, name) == 0;
    form_is_known = form_is_known || matches;
    return matches;
}

void start_clock(void)
{
    CHECK(cudaDeviceSynchronize());
    start_ns = mt_clock_ns();
}

void stop_clock_unchecked(void)
{
    end_ns = mt_clock_ns();
}

void stop_clock(void)
{
    CHECK(cudaDeviceSynchronize());
    stop_clock_unchecked();
    CHECK(cudaGetLastError());
}

void host_work(unsigned duration_us)
{
    const uint64_t until_ns = mt_clock_ns() + (uint64_t)duration_us * 1000;
    while (mt_clock_ns() < until_ns)
        continue;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: %s FORM...\nThe forms are slow and those in the source's header.\n",
                argv[0]);
        return 2;
    }
    CHECK(cudaSetDevice(0));
    for (int i = 1; i < argc; i++) {
        form = argv[i];
        form_is_known = strcmp(form, "slow") == 0;
        start_ns = end_ns = 0;
        const uint64_t checksum = run_case();
        if (!form_is_known) {
            fprintf(stderr, "%s has no form \"%s\"\n", argv[0], form);
            return 2;
        }
        REQUIRE(start_ns > 0 && end_ns > start_ns);
        printf("run %s %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", form, start_ns, end_ns, checksum);
    }
    return 0;
}
