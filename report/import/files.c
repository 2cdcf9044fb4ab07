#include "report/import/files.h"

#include "report/containers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 1 << 16
};

gzFile mt_input_open(const char *path, mt_error *error)
{
    gzFile input = gzopen(path, "rbe");
    if (!input)
        mt_fail(error, "%s: %s", path, strerror(errno));
    return input;
}

int mt_input_read(gzFile input, const char *path, void *buffer, unsigned size_bytes,
                  mt_error *error)
{
    int got = gzread(input, buffer, size_bytes);
    int status = Z_OK;
    gzerror(input, &status);
    if (got > 0 || status == Z_OK)
        return got;
    mt_fail(error, "%s: %s", path,
            status == Z_ERRNO       ? strerror(errno)
            : status == Z_BUF_ERROR ? "the gzip file is cut short; copy it again"
                                    : "the gzip file is damaged; copy it again");
    return -1;
}

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static bool fail_to_write(mt_error *error)
{
    return mt_fail(error, "cannot write a temporary file in %s: %s; set TMPDIR to another folder",
                   temporary_folder(), strerror(errno));
}

static bool write_all(int fd, const char *data, size_t size_bytes, mt_error *error)
{
    for (size_t done = 0; done < size_bytes;) {
        ssize_t written = write(fd, data + done, size_bytes - done);
        if (written < 0)
            return fail_to_write(error);
        done += (size_t)written;
    }
    return true;
}

bool mt_input_unzip(const char *path, int fd, mt_error *error)
{
    gzFile input = mt_input_open(path, error);
    if (!input)
        return false;
    char piece[PIECE_BYTES];
    int got = 0;
    do {
        got = mt_input_read(input, path, piece, sizeof piece, error);
    } while (got > 0 && write_all(fd, piece, (size_t)got, error));
    gzclose(input);
    return got == 0;
}

/* Each rank's file stays open, and the usual soft limit is 1,024 descriptors. */
static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int mt_temporary_file(char **name, mt_error *error)
{
    allow_many_files();
    char *path = mt_format("%s/memtrace-XXXXXX", temporary_folder());
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0) {
        fail_to_write(error);
    } else if (name) {
        *name = path;
        return fd;
    } else {
        unlink(path);
    }
    free(path);
    return fd;
}

mt_trace *mt_temporary_trace(int fd, const char *path, mt_error *error)
{
    mt_trace *trace = mt_trace_open_stand_in(fd, path, error);
    if (!trace)
        close(fd);
    return trace;
}
