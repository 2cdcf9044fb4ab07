#include "tools/memtrace/draft.h"

#include "report/containers.h"
#include "tools/memtrace/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM,
                                    SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, SIGABRT, SIGBUS};

/* Static, because a signal handler reads them. */
static char draft_path[PATH_MAX];
static volatile sig_atomic_t has_draft;

static char target_path[PATH_MAX];

void mt_draft_discard(void)
{
    int cause = errno;
    if (has_draft)
        unlink(draft_path);
    has_draft = false;
    errno = cause;
}

static void discard_and_die(int number)
{
    if (has_draft)
        unlink(draft_path);
    signal(number, SIG_DFL);
    raise(number);
}

/* A signal that is ignored, as under nohup, or handled elsewhere, stays so. */
static void discard_at_any_end(void)
{
    for (size_t i = 0; i < MT_COUNT_OF(fatal_signals); i++) {
        struct sigaction present;
        if (sigaction(fatal_signals[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            signal(fatal_signals[i], discard_and_die);
    }
    atexit(mt_draft_discard);
}

/* `folder` is empty or ends in a slash. The time tells apart hosts that share it. */
static int create_in(const char *folder, int folder_length, mode_t mode)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (snprintf(draft_path, sizeof draft_path, "%.*s.memtrace-%d-%lx.part", folder_length, folder,
                 getpid(), (unsigned long)now.tv_nsec) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    has_draft = true;
    int fd = open(draft_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    has_draft = fd >= 0;
    return fd;
}

int mt_draft_begin(const char *target)
{
    snprintf(target_path, sizeof target_path, "%s", target);
    discard_at_any_end();
    struct stat old;
    bool replaces = stat(target, &old) == 0;
    int fd = create_in(target, (int)(basename(target) - target), replaces ? 0600 : 0666);
    if (fd < 0 && replaces) {
        /* A file may be writable in a folder that is not. */
        char *folder = mt_format("%s/", mt_temporary_folder());
        fd = create_in(folder, (int)strlen(folder), 0600);
        free(folder);
    } else if (replaces) {
        /* Only root may give a file away; others can still keep its group. */
        bool keeps_group =
            fchown(fd, old.st_uid, old.st_gid) == 0 || fchown(fd, (uid_t)-1, old.st_gid) == 0;
        fchmod(fd, old.st_mode & (keeps_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
    }
    return fd;
}

const char *mt_draft_path(void)
{
    return has_draft ? draft_path : NULL;
}

/* For a target that can be written but not replaced, such as a file mounted into a container. */
static bool copy_into_target(void)
{
    int from = open(draft_path, O_RDONLY | O_CLOEXEC);
    int to = from < 0 ? -1 : open(target_path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    ssize_t copied = to < 0 ? -1 : 1;
    while (copied > 0)
        copied = sendfile(to, from, NULL, INT_MAX);
    if (from >= 0)
        close(from);
    return to >= 0 && close(to) == 0 && copied == 0;
}

bool mt_draft_commit(void)
{
    /* A signal has to wait, or it could leave half a copy. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool ok = rename(draft_path, target_path) == 0 ||
              ((errno == EBUSY || errno == EXDEV || errno == EACCES || errno == EPERM) &&
               copy_into_target());
    mt_draft_discard();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return ok;
}
