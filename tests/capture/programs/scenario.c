#include "tests/capture/programs/scenario.h"

#include <string.h>
#include <unistd.h>

static struct {
    const char *name;
    void (*run)(void);
} scenarios[128];
static size_t scenario_count;
static char **arguments;
static int argument_count;

void add_scenario(const char *name, void (*run)(void))
{
    scenarios[scenario_count].name = name;
    scenarios[scenario_count++].run = run;
}

const char *argument(int index)
{
    return index < argument_count ? arguments[index] : "";
}

size_t number_argument(int index)
{
    return strtoull(argument(index), NULL, 10);
}

void require(bool holds, const char *text, const char *file, int line)
{
    if (holds)
        return;
    (void)fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
    _exit(SCENARIO_FAILED);
}

void expect(const char *api, int line, int result, mt_call call)
{
    require((uint64_t)result == call.result, api, "a scenario", line);
    expectation expected = {.line = line, .call = call};
    (void)snprintf(expected.api, sizeof expected.api, "%s", api);
    /* Tests of faults run in folders that cannot be written, and do not read this. */
    FILE *file = fopen(EXPECTATIONS_FILE, "ae");
    if (file) {
        (void)fwrite(&expected, sizeof expected, 1, file);
        (void)fclose(file);
    }
}

buffers make_buffers(void)
{
    static char pageable[BUFFER_BYTES];
    buffers made = {.pageable = pageable};
    EXPECT(cudaMalloc, ((void **)&made.device, BUFFER_BYTES), ALLOC(DEVICE, BUFFER_BYTES),
           .dst = AT(made.device));
    EXPECT(cudaMallocHost, ((void **)&made.pinned, BUFFER_BYTES), ALLOC(PINNED, BUFFER_BYTES),
           .dst = AT(made.pinned));
    EXPECT(cudaStreamCreate, (&made.stream), CLASS(STREAM_CREATE), .stream = AT(made.stream));
    return made;
}

void upload(const buffers *memory, size_t count, size_t bytes)
{
    for (size_t i = 0; i < count; i++)
        CHECK(cudaMemcpy(memory->device, memory->pageable, bytes, cudaMemcpyHostToDevice));
}

cudaError_t launch(const standin_kernel *kernel, void **values, cudaStream_t stream)
{
    return cudaLaunchKernel(kernel, (dim3){1, 1, 1}, (dim3){1, 1, 1}, values, 0, stream);
}

void wait_for_test(void)
{
    char line[16];
    REQUIRE(puts("ready") >= 0 && fflush(stdout) == 0);
    REQUIRE(fgets(line, sizeof line, stdin) != NULL);
}

int main(int argc, char **argv)
{
    arguments = argv + 2;
    argument_count = argc - 2;
    for (size_t i = 0; argc > 1 && i < scenario_count; i++) {
        if (strcmp(scenarios[i].name, argv[1]) == 0) {
            scenarios[i].run();
            return puts("done") < 0;
        }
    }
    (void)fputs("usage: scenarios NAME [ARGUMENT...]\n", stderr);
    return SCENARIO_FAILED;
}
