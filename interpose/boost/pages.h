/* What the kernel says of the program's pages. Any thread. */
#ifndef MEMTRACE_INTERPOSE_BOOST_PAGES_H
#define MEMTRACE_INTERPOSE_BOOST_PAGES_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* Whether the page that holds this address is in the host's memory; true if the kernel cannot say.
 */
static inline bool boost_is_resident(char *address)
{
    int saved_errno = errno;
    unsigned char resident = 1;
    (void)mincore(address - (uintptr_t)address % (uintptr_t)getpagesize(), 1, &resident);
    errno = saved_errno;
    return resident & 1;
}

#endif
