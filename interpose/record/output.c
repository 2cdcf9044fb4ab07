#include "interpose/record/output.h"

#include "interpose/clock.h"
#include "interpose/launcher.h"
#include "interpose/message.h"
#include "interpose/settings.h"
#include "trace/folder.h"
#include "trace/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_NAME "memtrace.%e.%p.mtrace"
#define EXTENSION ".mtrace"

/* A live writer marks its header many times a second; a network file system shows that late. */
#define SILENCE_OF_THE_DEAD_NS (60 * MT_SECONDS)
/* Two traces whose monotonic clocks began this close together were written on one machine. */
#define SAME_BOOT_NS (10 * MT_MS)

enum {
    MAX_NAME_ATTEMPTS = 1000
};

static char first_folder[PATH_MAX];

void mt_output_start(void)
{
    if (!getcwd(first_folder, sizeof first_folder))
        strcpy(first_folder, ".");
}

static bool expand(const char *pattern, char name[PATH_MAX])
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    long rank = 0;
    long world_size = 0;
    if (!mt_launcher_rank(&rank, &world_size))
        rank = 0;
    size_t length = 0;
    name[0] = '\0';
    for (const char *at = pattern; *at && length < PATH_MAX; at++) {
        bool escape = at[0] == '%' && at[1] && strchr("phre%", at[1]);
        int letter = escape ? *++at : 0;
        char *end = name + length;
        size_t room = PATH_MAX - length;
        if (letter == 'p' || letter == 'r')
            length += (size_t)snprintf(end, room, "%ld", letter == 'p' ? getpid() : rank);
        else if (letter == 'h' || letter == 'e')
            length += (size_t)snprintf(end, room, "%.100s",
                                       letter == 'h' ? host : program_invocation_short_name);
        else
            length += (size_t)snprintf(end, room, "%c", *at);
    }
    return length < PATH_MAX;
}

static bool locate(const char *name, char path[PATH_MAX])
{
    bool relative = name[0] != '/';
    return snprintf(path, PATH_MAX, "%s%s%s", relative ? first_folder : "", relative ? "/" : "",
                    name) < PATH_MAX;
}

static bool is_running(const mt_file_header *old, const mt_writer_options *ours)
{
    if (old->end_ns)
        return false;
    uint64_t boot_ns = old->wall_ns - old->start_ns;
    uint64_t our_boot_ns = ours->wall_ns - ours->start_ns;
    if (boot_ns - our_boot_ns + SAME_BOOT_NS < 2 * SAME_BOOT_NS)
        return old->pid != ours->pid && (kill((pid_t)old->pid, 0) == 0 || errno == EPERM);
    return boot_ns + old->alive_ns + SILENCE_OF_THE_DEAD_NS > mt_clock_ns(CLOCK_REALTIME);
}

static bool is_obsolete(const char *path, const struct stat *status, const mt_writer_options *ours)
{
    /* From mktemp; or from a rank that has only just created it, and will take another name. */
    if (status->st_size == 0)
        return true;
    mt_file_header old;
    mt_error ignored;
    return mt_trace_read_header(path, &old, &ignored) && old.run_id != ours->run_id &&
           !is_running(&old, ours);
}

/* The lock keeps a second rank from removing the file that the first has put in its place. */
static void remove_if_obsolete(const char *path, const mt_writer_options *ours)
{
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return;
    struct stat held;
    struct stat named;
    bool contested = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!contested && fstat(fd, &held) == 0 && stat(path, &named) == 0 &&
        held.st_ino == named.st_ino && is_obsolete(path, &held, ours))
        unlink(path);
    close(fd);
}

/* out.mtrace, then out.PID.mtrace, then out.PID-2.mtrace. */
static bool vary(const char *wanted, int attempt, char name[PATH_MAX])
{
    size_t length = strlen(wanted);
    bool has_extension =
        length > strlen(EXTENSION) && strcmp(wanted + length - strlen(EXTENSION), EXTENSION) == 0;
    length -= has_extension ? strlen(EXTENSION) : 0;
    char mark[32] = "";
    if (attempt == 1)
        snprintf(mark, sizeof mark, ".%d", getpid());
    else if (attempt > 1)
        snprintf(mark, sizeof mark, ".%d-%d", getpid(), attempt);
    return snprintf(name, PATH_MAX, "%.*s%s%s", (int)length, wanted, mark, wanted + length) <
           PATH_MAX;
}

static mt_writer *create(const char *pattern, const mt_writer_options *options, char name[PATH_MAX],
                         mt_error *error)
{
    char wanted[PATH_MAX];
    char path[PATH_MAX];
    struct stat status;
    bool fits = expand(pattern, wanted) && locate(wanted, path);
    if (fits && !mt_make_named_folder(path)) {
        mt_fail(error, "cannot make the folder %s: %s", wanted, strerror(errno));
        return NULL;
    }
    if (fits && stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        fits = snprintf(path, sizeof path, "%s/%s", pattern, DEFAULT_NAME) < PATH_MAX &&
               expand(path, wanted);
    } else if (fits && stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        mt_fail(error, "%s is not a regular file", wanted);
        return NULL;
    }
    for (int attempt = 0; fits && vary(wanted, attempt, name) && locate(name, path); attempt++) {
        if (attempt == 0)
            remove_if_obsolete(path, options);
        mt_writer *writer = mt_writer_create(path, options, error);
        if (writer || (errno != EEXIST && errno != ESTALE) || attempt == MAX_NAME_ATTEMPTS)
            return writer;
    }
    mt_fail(error, "the name %.100s... is too long", pattern);
    errno = ENAMETOOLONG;
    return NULL;
}

mt_writer *mt_output_create(const mt_writer_options *options, char name[PATH_MAX], mt_error *error)
{
    const char *pattern = mt_setting()->output;
    mt_writer *writer = create(pattern, options, name, error);
    int cause = errno;
    if (writer || strcmp(pattern, DEFAULT_NAME) != 0 ||
        (cause != EACCES && cause != EROFS && cause != EPERM && cause != ENOENT))
        return writer;
    const char *folder = getenv("TMPDIR");
    writer = create(folder && *folder ? folder : P_tmpdir, options, name, error);
    if (writer)
        mt_warn("cannot write to %s (%s), so the trace goes to %s", first_folder, strerror(cause),
                name);
    return writer;
}

void mt_output_remove(const mt_writer_options *options, const char *name)
{
    char path[PATH_MAX];
    mt_file_header header;
    mt_error ignored;
    if (locate(name, path) && mt_trace_read_header(path, &header, &ignored) &&
        header.pid == options->pid && header.wall_ns == options->wall_ns)
        unlink(path);
}
