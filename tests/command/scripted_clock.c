/* Preloaded, this makes each byte of the file $SCRIPTED_CLOCK a millisecond of memtrace's clock. A
 * test program then says how long it took, whatever the machine's speed. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

__attribute__((visibility("default"))) int
scripted_time(clockid_t clock, struct timespec *now) __asm__("clock_gettime");

int scripted_time(clockid_t clock, struct timespec *now)
{
    const char *path = getenv("SCRIPTED_CLOCK");
    struct stat status;
    if (clock != CLOCK_MONOTONIC || strcmp(program_invocation_short_name, "memtrace") != 0 ||
        !path || stat(path, &status) != 0)
        return (int)syscall(SYS_clock_gettime, clock, now);
    *now = (struct timespec){status.st_size / 1000, status.st_size % 1000 * 1000000};
    return 0;
}
