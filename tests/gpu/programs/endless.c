/* Copies until it is killed, and keeps the number of calls that have returned in the file named by
 * its argument, through a shared mapping, so that the number survives the kill. */
#include "kernels/check.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* If whoever started it is gone, it must not hold the GPU for ever. */
#define GIVE_UP_SECONDS 60

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    const int fd = open(argv[1], O_RDWR | O_CREAT | O_TRUNC, 0600);
    REQUIRE(fd >= 0 && ftruncate(fd, sizeof(uint64_t)) == 0);
    volatile uint64_t *returned = mmap(NULL, sizeof *returned, PROT_WRITE, MAP_SHARED, fd, 0);
    REQUIRE(returned != MAP_FAILED);
    alarm(GIVE_UP_SECONDS);

    void *host, *device;
    CHECK(cudaMallocHost(&host, MIB));
    CHECK(cudaMalloc(&device, MIB));
    for (;;) {
        CHECK(cudaMemcpy(device, host, MIB, cudaMemcpyHostToDevice));
        if (++*returned == 1) {
            puts("copying");
            fflush(stdout);
        }
    }
}
