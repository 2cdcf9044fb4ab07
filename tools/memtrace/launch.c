#include "tools/memtrace/launch.h"

#include "tools/memtrace/command.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_BY_SIGNAL = 128,
};

char **mt_save_environment(void)
{
    MT_ARRAY(char *) saved = {0};
    for (char **entry = environ; entry && *entry; entry++)
        *MT_PUSH(&saved) = *entry;
    *MT_PUSH(&saved) = NULL;
    return saved.items;
}

/* The entries themselves are still there: the C library never frees one. */
void mt_restore_environment(char **saved)
{
    clearenv();
    for (char **entry = saved; *entry; entry++)
        putenv(*entry);
    free(saved);
}

void mt_append_to_list(const char *variable, const char *item)
{
    const char *old = getenv(variable);
    char *list = old && *old ? mt_format("%s:%s", old, item) : mt_format("%s", item);
    setenv(variable, list, 1);
    free(list);
}

static bool preload(char *library, mt_error *error)
{
    if (strchr(library, ':'))
        return mt_fail(error, "the loader cannot preload %s: move it to a path without ':'",
                       library);
    /* LD_PRELOAD is also split at spaces, but LD_LIBRARY_PATH is not. */
    if (strchr(library, ' ')) {
        char *slash = strrchr(library, '/');
        *slash = '\0';
        mt_append_to_list("LD_LIBRARY_PATH", library);
        library = slash + 1;
    }
    /* AddressSanitizer insists on coming first, in case another library replaces malloc. So ours
     * go last; and since a runtime that the program links comes later still, it is told not to
     * check. The user's own options follow, and so count for more. */
    mt_append_to_list("LD_PRELOAD", library);
    const char *old = getenv("ASAN_OPTIONS");
    char *options = mt_format("verify_asan_link_order=0%s%s", old ? ":" : "", old ? old : "");
    setenv("ASAN_OPTIONS", options, 1);
    free(options);
    return true;
}

bool mt_is_preloaded(const char *name)
{
    const char *list = getenv("LD_PRELOAD");
    char *copy = mt_format("%s", list ? list : "");
    bool found = false;
    for (char *rest = copy; rest && !found;)
        found = strcmp(basename(strsep(&rest, ": ")), name) == 0;
    free(copy);
    return found;
}

bool mt_preload(const char *name, mt_error *error)
{
    char *relative_path = mt_format("lib/%s", name);
    char *library = mt_installed_path(relative_path, error);
    bool ok = library && preload(library, error);
    free(library);
    free(relative_path);
    return ok;
}

bool mt_launch_prepare(uint64_t *run_id, mt_error *error)
{
    if (getrandom(run_id, sizeof *run_id, 0) != sizeof *run_id)
        return mt_fail(error, "cannot make a run id: %s", strerror(errno));
    char *text = mt_format("%016" PRIx64, *run_id);
    setenv("MEMTRACE_RUN_ID", text, 1);
    free(text);
    return mt_preload("libmemtrace.so", error);
}

/* The terminal sends its signals to the whole foreground group, so the program has them already;
 * only a hang-up goes to the session's leader alone. */
static bool reached_only_us(const siginfo_t *info, pid_t child)
{
    if (info->si_code == SI_KERNEL)
        return info->si_signo == SIGALRM || (info->si_signo == SIGHUP && getsid(0) == getpid());
    return info->si_pid != child;
}

static int wait_forwarding(pid_t child, const sigset_t *signals, sigset_t *received)
{
    int wait_status = 0;
    while (waitpid(child, &wait_status, WNOHANG) == 0) {
        siginfo_t info;
        if (sigwaitinfo(signals, &info) <= 0 || info.si_signo == SIGCHLD)
            continue;
        sigaddset(received, info.si_signo);
        if (reached_only_us(&info, child))
            kill(child, info.si_signo);
    }
    /* One that arrived as the program ended must not cost the report. */
    for (int number = 0; (number = sigtimedwait(signals, NULL, &(struct timespec){0})) > 0;)
        sigaddset(received, number);
    return wait_status;
}

/* Not posix_spawnp, which leaves glibc's own signals ignored in the child and refuses scripts that
 * lack "#!". Returns -1 with errno set if the program did not start. */
static pid_t start(char *const *words, const int *streams, const sigset_t *mask,
                   sighandler_t on_child)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    pid_t child = fork();
    if (child == 0) {
        for (int stream = 0; streams && stream <= STDERR_FILENO; stream++)
            dup2(streams[stream], stream);
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvp(words[0], words);
        _exit(write(ends[1], &errno, sizeof errno) < 0 ? EXIT_NOT_FOUND : EXIT_FAILURE);
    }
    int cause = errno;
    close(ends[1]);
    if (child > 0 && read(ends[0], &cause, sizeof cause) > 0) {
        waitpid(child, NULL, 0);
        child = -1;
    }
    close(ends[0]);
    errno = cause;
    return child;
}

static int status_of_failed_start(int cause)
{
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}

static bool fail_to_start(const char *program, int cause, mt_error *error)
{
    bool is_here = cause == ENOENT && !strchr(program, '/') && access(program, X_OK) == 0;
    return mt_fail(error, "cannot run %s: %s%s%s", program, strerror(cause),
                   is_here ? "; try ./" : "", is_here ? program : "");
}

bool mt_launch_with(char *const *words, const int *streams, sigset_t *received, int *wait_status,
                    mt_error *error)
{
    static const int awaited[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGALRM, SIGABRT};
    sigset_t signals;
    sigset_t original;
    sigemptyset(received);
    sigemptyset(&signals);
    for (size_t i = 0; i < MT_COUNT_OF(awaited); i++)
        sigaddset(&signals, awaited[i]);
    sigprocmask(SIG_BLOCK, &signals, &original);

    /* If SIGCHLD was inherited as ignored, the exit status would be lost. */
    pid_t child = start(words, streams, &original, signal(SIGCHLD, SIG_DFL));
    int cause = errno;
    *wait_status = child > 0 ? wait_forwarding(child, &signals, received)
                             : W_EXITCODE(status_of_failed_start(cause), 0);
    sigprocmask(SIG_SETMASK, &original, NULL);
    return child > 0 || fail_to_start(words[0], cause, error);
}

bool mt_launch(char *const *words, int *wait_status, mt_error *error)
{
    sigset_t received;
    return mt_launch_with(words, NULL, &received, wait_status, error);
}

int mt_become(char *const *words, mt_error *error)
{
    execvp(words[0], words);
    int cause = errno;
    fail_to_start(words[0], cause, error);
    return status_of_failed_start(cause);
}

int mt_exit_like(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    /* Our core file would replace the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(WTERMSIG(wait_status), SIG_DFL);
    raise(WTERMSIG(wait_status));
    return EXIT_BY_SIGNAL + WTERMSIG(wait_status);
}
