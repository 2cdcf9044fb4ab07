#include "interpose/boost/message.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static struct stat first_file;
static bool first_file_is_known;

__attribute__((constructor)) static void note_standard_error(void)
{
    int saved_errno = errno;
    (void)fstat(STDERR_FILENO, &first_file);
    first_file_is_known = true;
    errno = saved_errno;
}

/* Another library's constructor may load the driver before ours has run. */
static bool is_first_file(void)
{
    struct stat now;
    return !first_file_is_known ||
           (fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_file.st_dev &&
            now.st_ino == first_file.st_ino);
}

/* A pipe with no reader must not kill the program. */
static void write_line(const char *text)
{
    sigset_t pipe_signal, before;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
    if (dprintf(STDERR_FILENO, "memtrace boost: %s\n", text) < 0 && errno == EPIPE)
        sigtimedwait(&pipe_signal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void boost_say(const char *format, ...)
{
    int saved_errno = errno;
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (is_first_file())
        write_line(text);
    errno = saved_errno;
}
