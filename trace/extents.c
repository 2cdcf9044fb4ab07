#include "trace/extents.h"

#include "trace/format.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* A short run fits in its first extent, and a long one grows a few times a second at most. */
    MIN_EXTENT_BLOCKS = 8,
    MAX_EXTENT_BLOCKS = 64,
    /* Well above the numbers that another thread's open() would get. From 64 on the kernel has to
     * grow the descriptor table, which stalls a process with threads for some 20 ms. */
    OUT_OF_THE_WAY_FD = 60,
};

/* Another thread may close every descriptor and open its own while we use ours. */
static int move_out_of_the_way(int fd)
{
    int high = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, OUT_OF_THE_WAY_FD);
    if (high < 0)
        return fd;
    close(fd);
    return high;
}

static bool is_open_as(const mt_extents *file, int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_dev == file->device && status.st_ino == file->inode;
}

static int open_by_name(const mt_extents *file)
{
    int fd = move_out_of_the_way(open(file->path, O_RDWR | O_CLOEXEC | O_NONBLOCK));
    if (fd >= 0 && !is_open_as(file, fd)) {
        close(fd);
        errno = ESTALE;
        return -1;
    }
    return fd;
}

/* -1 if the program has closed it. Keeps errno. */
static int reserve(const mt_extents *file)
{
    int cause = errno;
    int fd = file->reserve_fd;
    bool is_open = fd && is_open_as(file, fd);
    errno = cause;
    return is_open ? fd : -1;
}

/* It is opened apart from the descriptor that holds the lock, which a forked child would otherwise
 * keep after this process has ended. */
static void renew_reserve(mt_extents *file)
{
    if (reserve(file) >= 0)
        return;
    file->reserve_fd = 0;
    int fd = open_by_name(file);
    if (fd > STDERR_FILENO)
        file->reserve_fd = fd;
    else if (fd >= 0)
        close(fd);
}

int mt_extents_open(mt_extents *file)
{
    /* First, so that the number of a closed reserve does not pass to the descriptor below. */
    renew_reserve(file);
    int fd = open_by_name(file);
    bool is_barred = errno == EMFILE || errno == ENFILE || errno == EACCES || errno == EPERM;
    return fd < 0 && is_barred ? reserve(file) : fd;
}

void mt_extents_release(const mt_extents *file, int fd)
{
    int cause = errno;
    if (fd >= 0 && (!fd || fd != file->reserve_fd))
        close(fd);
    errno = cause;
}

/* On a copy-on-write file system, rewriting a page needs new space, which may be gone. */
static void forbid_copy_on_write(int fd)
{
    int flags = 0;
    if (ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0) {
        flags |= FS_NOCOW_FL;
        ioctl(fd, FS_IOC_SETFLAGS, &flags);
    }
}

/* A network file system admits that it is full only when the data reaches the server. */
static bool write_zeros(int fd, off_t offset, off_t size_bytes)
{
    static char zeros[MT_CHUNK_BYTES];
    for (off_t done = 0; done < size_bytes;) {
        size_t piece_bytes = sizeof zeros - (size_t)done % sizeof zeros;
        ssize_t written = pwrite(fd, zeros, piece_bytes, offset + done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? written : 0;
    }
    return fdatasync(fd) == 0;
}

static bool allocate(int fd, off_t offset, off_t size_bytes)
{
    /* Passing this limit raises SIGXFSZ, which would kill the program. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)(offset + size_bytes) > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    if (TEMP_FAILURE_RETRY(fallocate(fd, 0, offset, size_bytes)) == 0)
        return true;
    return (errno == EOPNOTSUPP || errno == ENOSYS) && write_zeros(fd, offset, size_bytes);
}

/* Whoever clears the name for a new trace removes an empty file, under an exclusive lock. Once this
 * descriptor is closed, the inode's number could pass to that process's file and both would write
 * to it. So the file stops being empty first, and must still have its name by then. */
static bool claim(int fd, struct stat *status)
{
    (void)TEMP_FAILURE_RETRY(flock(fd, LOCK_SH));
    forbid_copy_on_write(fd);
    bool allocated = allocate(fd, 0, MT_CHUNK_BYTES);
    int cause = errno;
    if (fstat(fd, status) != 0)
        return false;
    errno = status->st_nlink ? cause : ESTALE;
    return allocated && status->st_nlink;
}

bool mt_extents_create(mt_extents *file, const char *path, uint64_t limit_bytes, mt_error *error)
{
    *file = (mt_extents){.limit_blocks = limit_bytes ? limit_bytes / MT_CHUNK_BYTES : UINT64_MAX};
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    struct stat status;
    bool ok = fd >= 0 && claim(fd, &status) && realpath(path, file->path);
    int cause = errno;
    if (ok) {
        file->device = status.st_dev;
        file->inode = status.st_ino;
    } else {
        mt_fail(error, "cannot create %s: %s", path, strerror(cause));
        if (fd >= 0 && cause != ESTALE)
            unlink(path);
    }
    if (fd >= 0)
        close(fd);
    errno = cause;
    return ok;
}

bool mt_extents_adopt(mt_extents *file, int fd, mt_error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return mt_fail(error, "cannot write a trace: %s", strerror(errno));
    *file =
        (mt_extents){.device = status.st_dev, .inode = status.st_ino, .limit_blocks = UINT64_MAX};
    snprintf(file->path, sizeof file->path, MT_DESCRIPTOR_PATH, fd);
    return true;
}

static bool map_extent(mt_extents *file, int fd)
{
    uint64_t blocks = file->taken_blocks < MIN_EXTENT_BLOCKS   ? MIN_EXTENT_BLOCKS
                      : file->taken_blocks > MAX_EXTENT_BLOCKS ? MAX_EXTENT_BLOCKS
                                                               : file->taken_blocks;
    if (blocks > file->limit_blocks - file->taken_blocks)
        blocks = file->limit_blocks - file->taken_blocks;
    off_t offset = (off_t)(file->taken_blocks * MT_CHUNK_BYTES);
    while (blocks && !allocate(fd, offset, (off_t)(blocks * MT_CHUNK_BYTES)))
        blocks /= 2;
    if (!blocks)
        return false;
    void *at = mmap(NULL, blocks * MT_CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
    if (at == MAP_FAILED)
        return false;
    madvise(at, blocks * MT_CHUNK_BYTES, MADV_DONTFORK);
    /* The mapping keeps the lock after the descriptor is closed. It holds off `memtrace pack`. */
    if (fd != file->reserve_fd)
        flock(fd, LOCK_SH | LOCK_NB);
    file->spare = at;
    file->spare_blocks = blocks;
    return true;
}

static bool grow(mt_extents *file, mt_error *error)
{
    if (file->taken_blocks >= file->limit_blocks) {
        mt_fail(error, "%s reached its size limit", file->path);
        errno = EFBIG;
        return false;
    }
    /* The caller holds a lock, which a cancelled thread would never give back. */
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int fd = mt_extents_open(file);
    bool ok = fd >= 0 && map_extent(file, fd);
    int cause = errno;
    mt_extents_release(file, fd);
    pthread_setcancelstate(cancel_state, NULL);
    if (!ok)
        mt_fail(error, "cannot extend %s: %s", file->path, strerror(cause));
    errno = cause;
    return ok;
}

void *mt_extents_take(mt_extents *file, mt_error *error)
{
    if (!file->spare_blocks && !grow(file, error))
        return NULL;
    void *block = file->spare;
    file->spare += MT_CHUNK_BYTES;
    file->spare_blocks--;
    file->taken_blocks++;
    return block;
}

static void unmap_spare(mt_extents *file)
{
    if (file->spare_blocks)
        munmap(file->spare, file->spare_blocks * MT_CHUNK_BYTES);
    file->spare_blocks = 0;
}

void mt_extents_close(mt_extents *file)
{
    unmap_spare(file);
    int fd = reserve(file);
    if (fd >= 0)
        close(fd);
    file->reserve_fd = 0;
}

void mt_extents_trim(mt_extents *file)
{
    unmap_spare(file);
    int fd = mt_extents_open(file);
    if (fd < 0)
        return;
    /* If this fails the file keeps some zeros at its end, which readers pass over. */
    (void)!ftruncate(fd, (off_t)(file->taken_blocks * MT_CHUNK_BYTES));
    mt_extents_release(file, fd);
}
