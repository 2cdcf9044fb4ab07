#include "tools/memtrace/earlier.h"

#include "tools/memtrace/command.h"
#include "trace/append.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The one file that a setting names; NULL if the name depends on the process. */
static char *fixed_path(const char *output)
{
    char *path = mt_allocate(strlen(output) + 1);
    for (char *at = path; *output; output++) {
        if (output[0] == '%' && output[1] && strchr("phre", output[1])) {
            free(path);
            return NULL;
        }
        output += output[0] == '%' && output[1] == '%';
        *at++ = *output;
    }
    return path;
}

static bool read_header(const char *path, mt_file_header *header)
{
    struct stat status;
    mt_error ignored;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           mt_trace_read_header(path, header, &ignored);
}

mt_earlier_trace mt_find_earlier_trace(const char *output)
{
    mt_earlier_trace earlier = {.path = output ? fixed_path(output) : NULL};
    if (earlier.path && !read_header(earlier.path, &earlier.header)) {
        free(earlier.path);
        earlier.path = NULL;
    }
    return earlier;
}

/* Another name in the same folder would not do: a folder stands for every trace directly in it. */
static void move_aside(const char *path)
{
    char *folder = mt_format("%s.earlier-XXXXXX", path);
    char *target = mkdtemp(folder) ? mt_format("%s/%s", folder, basename(path)) : NULL;
    if (target && rename(path, target) == 0) {
        mt_say("%s was the trace of an earlier run, not of this one; it is now %s", path, target);
    } else {
        mt_say("%s is the trace of an earlier run, not of this one, and cannot be moved away: %s",
               path, strerror(errno));
        if (target)
            rmdir(folder);
    }
    free(target);
    free(folder);
}

void mt_retire_earlier_trace(const mt_earlier_trace *earlier)
{
    mt_file_header header;
    if (earlier->path && read_header(earlier->path, &header) &&
        header.run_id == earlier->header.run_id) {
        int fd = open(earlier->path, O_RDONLY | O_CLOEXEC);
        if (fd >= 0 && mt_trace_has_writer(fd, &header))
            mt_say("%s is not this run's trace: another run is still writing it", earlier->path);
        else
            move_aside(earlier->path);
        if (fd >= 0)
            close(fd);
    }
}
