#include "interpose/system.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
    PAGEMAP_FILE_BIT = 61
};

/* Version 1 of control groups spells "no limit" as a number near this. */
#define NO_LIMIT_BYTES (UINT64_C(1) << 62)

/* Plain system calls, because libc's are cancellation points and the CUDA call around them is not.
 */
static size_t read_at(const char *path, void *buffer, size_t size_bytes, uint64_t offset)
{
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    long got = syscall(SYS_pread64, fd, buffer, size_bytes, offset);
    syscall(SYS_close, fd);
    return got > 0 ? (size_t)got : 0;
}

size_t mt_read_text(char *text, size_t capacity, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    size_t length = read_at(path, text, capacity - 1, 0);
    length -= length && text[length - 1] == '\n';
    text[length] = '\0';
    return length;
}

uint64_t mt_ram_bytes(void)
{
    struct sysinfo info;
    return sysinfo(&info) == 0 ? (uint64_t)info.totalram * info.mem_unit : 0;
}

uint64_t mt_swap_bytes(void)
{
    struct sysinfo info;
    return sysinfo(&info) == 0 ? (uint64_t)info.totalswap * info.mem_unit : 0;
}

/* Shortens `group` as it walks up. */
static uint64_t tightest_limit(const char *mount, char *group, const char *file, uint64_t limit)
{
    for (;;) {
        char text[32];
        mt_read_text(text, sizeof text, "%s%s/%s", mount, group, file);
        uint64_t here = strtoull(text, NULL, 10);
        if (here && here < limit)
            limit = here;
        char *slash = strrchr(group, '/');
        if (!slash)
            return limit;
        *slash = '\0';
    }
}

uint64_t mt_cgroup_limit_bytes(void)
{
    char groups[4096];
    mt_read_text(groups, sizeof groups, "/proc/self/cgroup");
    uint64_t limit = NO_LIMIT_BYTES;
    char *rest = groups;
    for (char *line = NULL; (line = strsep(&rest, "\n")) != NULL;) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && !*controllers)
            limit = tightest_limit("/sys/fs/cgroup", line, "memory.max", limit);
        else if (line && strcmp(controllers, "memory") == 0)
            limit = tightest_limit("/sys/fs/cgroup/memory", line, "memory.limit_in_bytes", limit);
    }
    return limit < NO_LIMIT_BYTES ? limit : 0;
}

uint64_t mt_thread_faults(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? (uint64_t)(usage.ru_minflt + usage.ru_majflt)
                                                 : 0;
}

bool mt_page_is_file_backed(uint64_t address)
{
    uint64_t entry = 0;
    uint64_t page = address / (uint64_t)sysconf(_SC_PAGESIZE);
    read_at("/proc/self/pagemap", &entry, sizeof entry, page * sizeof entry);
    return entry >> PAGEMAP_FILE_BIT & 1;
}

char *mt_mapped_file(const void *address)
{
    FILE *maps = fopen("/proc/self/maps", "rce"); /* c: no cancellation point */
    if (!maps)
        return NULL;
    char *line = NULL;
    char *path = NULL;
    for (size_t capacity = 0; !path && getline(&line, &capacity, maps) > 0;) {
        /* LOW-HIGH, four fields without a slash, and the path. */
        char *rest = NULL;
        uintptr_t low = strtoull(line, &rest, 16);
        uintptr_t high = strtoull(rest + 1, &rest, 16);
        const char *name = strchr(rest, '/');
        if (name && low <= (uintptr_t)address && (uintptr_t)address < high)
            path = strndup(name, strcspn(name, "\n"));
    }
    free(line);
    (void)fclose(maps);
    return path;
}

int mt_page_numa_node(uint64_t address)
{
    int node = -1;
    return syscall(SYS_get_mempolicy, &node, NULL, 0UL, address, MPOL_F_NODE | MPOL_F_ADDR) == 0
               ? node
               : -1;
}

int mt_start_thread(pthread_t *thread, void *(*run)(void *))
{
    /* The thread inherits this mask. */
    sigset_t all;
    sigset_t old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    int failure = pthread_create(thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return failure;
}
