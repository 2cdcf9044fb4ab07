/* Feeds a file, which starts out as torch.profiler's JSON, to the subcommands that read a trace. */
#include "tests/fuzz/commands.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    int fd = memfd_create("profile", 0);
    put(fd, data, size_bytes, 0);
    run_on_file(fd, size_bytes);
    close(fd);
    return 0;
}
