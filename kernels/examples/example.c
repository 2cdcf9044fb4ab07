#include "kernels/examples/example.h"

#include <limits.h>
#include <stdbool.h>

typedef struct {
    bool fixed;
    size_t bytes;
    int count;
} request;

static bool parse_number(const char **text, unsigned long long limit, unsigned long long *number)
{
    if (**text != ',')
        return true;
    char *end;
    *number = strtoull(*text + 1, &end, 10);
    *text = end;
    return *number > 0 && *number <= limit;
}

static bool parse(const char *text, const mt_example *example, request *out)
{
    const bool fixed = strncmp(text, "fixed", strlen("fixed")) == 0;
    if (!fixed && (!example->slow || strncmp(text, "slow", strlen("slow")) != 0))
        return false;
    text += strlen(fixed ? "fixed" : "slow");
    unsigned long long bytes = example->bytes;
    unsigned long long count = (unsigned long long)example->count;
    if (!parse_number(&text, 1024 * MIB, &bytes) || !parse_number(&text, INT_MAX, &count))
        return false;
    *out = (request){fixed, bytes, (int)count};
    return *text == '\0' && bytes % sizeof(float) == 0;
}

static int usage(const char *program, const mt_example *example)
{
    fprintf(stderr,
            "usage: %s %sfixed[,BYTES[,COUNT]]%s\n"
            "BYTES is a multiple of 4, up to 1 GiB. defaults: %zu,%d\n",
            program, example->slow ? "slow|" : "", example->fixed_setting ? "" : " ...",
            example->bytes, example->count);
    return 2;
}

int mt_example_main(int argc, char **argv, mt_example example)
{
    char *by_default[] = {argv[0], example.slow ? "slow" : "fixed"};
    if (argc < 2) {
        argc = 2;
        argv = by_default;
    }
    request run = {0};
    for (int i = 1; i < argc; i++)
        if (!parse(argv[i], &example, &run) || (example.fixed_setting && i > 1))
            return usage(argv[0], &example);
    if (example.fixed_setting && run.fixed)
        putenv((char *)example.fixed_setting);

    CHECK(cudaSetDevice(0));
    CHECK(cudaDeviceSynchronize());
    for (int i = 1; i < argc; i++) {
        parse(argv[i], &example, &run);
        const uint64_t start_ns = mt_clock_ns();
        (run.fixed ? example.fixed : example.slow)(run.bytes, run.count);
        CHECK(cudaDeviceSynchronize());
        const double elapsed_ms = (double)(mt_clock_ns() - start_ns) / 1e6;
        CHECK(cudaGetLastError());
        printf("%s,%zu,%d %.3f ms\n", run.fixed ? "fixed" : "slow", run.bytes, run.count,
               elapsed_ms);
    }
    return 0;
}
