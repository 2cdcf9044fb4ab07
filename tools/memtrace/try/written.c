#include "tools/memtrace/try/written.h"

#include "tools/memtrace/try/digest.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* A file's times move in ticks of the kernel, or on some file systems in whole seconds. */
static const struct timespec tick = {.tv_nsec = 11000000};
static const struct timespec coarse_tick = {.tv_sec = 1};

/* A run that writes nothing leaves the last run's file, which only its time gives away. So that
 * time has to be in the past before the run starts. */
void mt_written_prepare(mt_written *file)
{
    struct stat status = {0};
    if (stat(file->path, &status) == 0)
        nanosleep(status.st_ctim.tv_nsec ? &tick : &coarse_tick, NULL);
    file->changed = status.st_ctim;
}

static bool read_digest(const char *path, uint64_t *digest, mt_error *error)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return mt_fail(error, "%s cannot be read: %s", path, strerror(errno));
    unsigned char block[1 << 16];
    *digest = MT_EMPTY_DIGEST;
    while (!feof(in) && !ferror(in)) {
        size_t count = fread(block, 1, sizeof block, in);
        for (size_t i = 0; i < count; i++)
            *digest = mt_digest_add(*digest, block[i]);
    }
    bool ok = !ferror(in) || mt_fail(error, "%s cannot be read: %s", path, strerror(errno));
    fclose(in);
    return ok;
}

bool mt_written_check(mt_written *file, mt_error *error)
{
    struct stat status;
    if (stat(file->path, &status) != 0)
        return mt_fail(error, "%s was not written: %s", file->path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return mt_fail(error, "%s is not a regular file", file->path);
    if (status.st_ctim.tv_sec == file->changed.tv_sec &&
        status.st_ctim.tv_nsec == file->changed.tv_nsec)
        return mt_fail(error, "%s was not written", file->path);
    uint64_t digest = 0;
    if (!read_digest(file->path, &digest, error))
        return false;
    if (!file->is_known)
        file->digest = digest;
    file->is_known = true;
    return digest == file->digest || mt_fail(error, "%s changed", file->path);
}
