#include "tools/memtrace/try/trial.h"

#include "report/containers.h"
#include "report/text.h"
#include "tools/memtrace/destination.h"
#include "tools/memtrace/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PIPE_WAIT_MS = 100, /* for the first bytes of whatever was started beside us */
    LAST_WORDS_BYTES = 2048,
};

static const int stop_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static volatile sig_atomic_t stop_signal;

static void note_signal(int number)
{
    stop_signal = number;
}

int mt_trial_stop_signal(void)
{
    return stop_signal;
}

/* A signal that was inherited as ignored, as under nohup, stays so. */
static void handle_stop_signals(sighandler_t handler)
{
    for (size_t i = 0; i < MT_COUNT_OF(stop_signals); i++) {
        if (signal(stop_signals[i], handler) == SIG_IGN)
            signal(stop_signals[i], SIG_IGN);
    }
}

/* A file can be rewound. A pipe is not read ahead into one, since it may never end. */
static bool open_input(mt_trial *trial, mt_error *error)
{
    struct stat status = {0};
    fstat(STDIN_FILENO, &status);
    if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
        struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
        trial->withholds_pipe = poll(&input, 1, PIPE_WAIT_MS) == 0;
        if (S_ISFIFO(status.st_mode) && (input.revents & POLLIN))
            return mt_fail(error, "standard input is a pipe, which only one run could read; give "
                                  "it as '< FILE', or '< /dev/null' for none");
    }
    if (S_ISREG(status.st_mode))
        trial->input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    trial->streams[STDIN_FILENO] = trial->input_start >= 0
                                       ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                       : open("/dev/null", O_RDONLY | O_CLOEXEC);
    return trial->streams[STDIN_FILENO] >= 0 ||
           mt_fail(error, "cannot open the program's input: %s", strerror(errno));
}

/* Each run has new files, so that a process which outlives one cannot write into the next. */
static bool renew_output(int *stream, mt_error *error)
{
    if (*stream >= 0)
        close(*stream);
    char *path = mt_format("%s/memtrace-try.XXXXXX", mt_temporary_folder());
    *stream = mkostemp(path, O_CLOEXEC);
    bool ok = (*stream >= 0 && unlink(path) == 0) ||
              mt_fail(error, "cannot keep the program's output in %s: %s; set TMPDIR",
                      mt_temporary_folder(), strerror(errno));
    free(path);
    return ok;
}

bool mt_trial_open(mt_trial *trial, const char *const *words, mt_error *error)
{
    *trial = (mt_trial){.program = {.words = words, .may_use_torch = true},
                        .streams = {-1, -1, -1},
                        .input_start = -1};
    handle_stop_signals(note_signal);
    return open_input(trial, error);
}

void mt_trial_close(mt_trial *trial)
{
    for (size_t i = 0; i < MT_COUNT_OF(trial->streams); i++) {
        if (trial->streams[i] >= 0)
            close(trial->streams[i]);
    }
    handle_stop_signals(SIG_DFL);
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static bool launch(mt_trial *trial, mt_remedy_set remedies, mt_error *error)
{
    char **words = mt_remedies_words(remedies, &trial->program);
    sigset_t received;
    double start_ns = now_ns();
    bool ran = mt_launch_with(words, trial->streams, &received, &trial->wait_status, error);
    trial->wall_ns = now_ns() - start_ns;
    free(words);
    /* The program may have caught the signal and ended well, but early. */
    for (size_t i = 0; i < MT_COUNT_OF(stop_signals); i++) {
        if (sigismember(&received, stop_signals[i]))
            raise(stop_signals[i]);
    }
    return ran;
}

bool mt_trial_run(mt_trial *trial, mt_remedy_set remedies, mt_error *error)
{
    if (trial->input_start >= 0)
        lseek(trial->streams[STDIN_FILENO], trial->input_start, SEEK_SET);
    char **environment = mt_save_environment();
    bool ran = renew_output(&trial->streams[STDOUT_FILENO], error) &&
               renew_output(&trial->streams[STDERR_FILENO], error) &&
               mt_remedies_apply(remedies, &trial->program, error) && !stop_signal &&
               launch(trial, remedies, error);
    mt_restore_environment(environment);
    return stop_signal ? mt_fail(error, "%s", strsignal(stop_signal)) : ran;
}

char *mt_trial_ending(const mt_trial *trial)
{
    int status = trial->wait_status;
    return WIFSIGNALED(status) ? mt_format("was killed by signal %d (%s)", WTERMSIG(status),
                                           strsignal(WTERMSIG(status)))
                               : mt_format("exited with status %d", WEXITSTATUS(status));
}

void mt_trial_show_last_words(const mt_trial *trial, FILE *out)
{
    int stream = trial->streams[STDERR_FILENO];
    if (lseek(stream, 0, SEEK_END) <= 0)
        stream = trial->streams[STDOUT_FILENO];
    off_t size_bytes = lseek(stream, 0, SEEK_END);
    off_t start = MT_MAX(size_bytes - LAST_WORDS_BYTES, 0);
    char text[LAST_WORDS_BYTES + 1] = "";
    if (pread(stream, text, LAST_WORDS_BYTES, start) <= 0)
        return;
    for (char *rest = text; rest && *rest;) {
        fputs(start && rest == text ? "  | ..." : "  | ", out);
        mt_put_safe(out, strsep(&rest, "\n"));
        fputc('\n', out);
    }
}
