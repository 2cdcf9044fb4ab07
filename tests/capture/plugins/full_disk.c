/* Preloaded, it makes the disk full for traces: none can get space beyond FULL_DISK_BYTES. A file
 * that is merely made longer has no space behind it, and a store to its mapping would be a SIGBUS
 * on a full disk; this aborts instead. With FULL_DISK_NO_FALLOCATE, the file system cannot reserve
 * space except by writing, like NFS 3. */
#include "tests/standin/standin.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_trace(int fd)
{
    char link[64];
    char path[4096] = "";
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".mtrace");
}

static bool no_room(int fd, off_t end)
{
    const char *limit = getenv("FULL_DISK_BYTES");
    bool full = limit && end > strtoll(limit, NULL, 10) && is_trace(fd);
    if (full)
        errno = ENOSPC;
    return full;
}

STANDIN_EXPORT int fallocate(int fd, int mode, off_t offset, off_t len)
{
    if (getenv("FULL_DISK_NO_FALLOCATE")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return no_room(fd, offset + len) ? -1 : (int)syscall(SYS_fallocate, fd, mode, offset, len);
}

STANDIN_EXPORT int posix_fallocate(int fd, off_t offset, off_t len)
{
    if (no_room(fd, offset + len))
        return ENOSPC;
    return syscall(SYS_fallocate, fd, 0, offset, len) == 0 ? 0 : errno;
}

STANDIN_EXPORT ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    return no_room(fd, offset + (off_t)n) ? -1 : syscall(SYS_pwrite64, fd, buf, n, offset);
}

STANDIN_EXPORT int ftruncate(int fd, off_t length)
{
    struct stat status;
    if (is_trace(fd) && fstat(fd, &status) == 0 && length > status.st_size)
        abort();
    return (int)syscall(SYS_ftruncate, fd, length);
}
