#include "interpose/message.h"

#include "interpose/room.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct stat first_stderr;

void mt_message_start(void)
{
    fstat(STDERR_FILENO, &first_stderr);
}

static bool stderr_is_unchanged(void)
{
    struct stat now;
    return fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_stderr.st_dev &&
           now.st_ino == first_stderr.st_ino;
}

/* A closed pipe or a file size limit would kill the program for a line that is not its own. */
static void write_without_signals(const char *text, size_t size_bytes)
{
    sigset_t fatal;
    sigset_t old;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_sigmask(SIG_BLOCK, &fatal, &old);
    if (write(STDERR_FILENO, text, size_bytes) < 0 && (errno == EPIPE || errno == EFBIG))
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    pthread_setcancelstate(cancel_state, NULL);
}

typedef struct {
    const char *format;
    va_list arguments;
} warning;

static void write_warning(void *data)
{
    warning *what = data;
    char line[2048] = "memtrace: ";
    size_t length = strlen(line);
    vsnprintf(line + length, sizeof line - length - 1, what->format, what->arguments);
    for (; line[length]; length++) {
        if ((unsigned char)line[length] < ' ' || line[length] == '\x7f')
            line[length] = '?';
    }
    line[length++] = '\n';
    if (stderr_is_unchanged())
        write_without_signals(line, length);
}

void mt_warn(const char *format, ...)
{
    warning what = {.format = format};
    va_start(what.arguments, format);
    mt_with_room(write_warning, &what);
    va_end(what.arguments);
}

mt_size_text mt_size_in_words(uint64_t size_bytes)
{
    mt_size_text words;
    if (size_bytes < 1000) {
        snprintf(words.text, sizeof words.text, "%u B", (unsigned)size_bytes);
        return words;
    }
    const char *prefix = "kMGTPE";
    double tenths = (double)size_bytes / 100;
    while (tenths >= 9999.5) {
        tenths /= 1000;
        prefix++;
    }
    unsigned rounded = (unsigned)(tenths + 0.5) % 10000;
    snprintf(words.text, sizeof words.text, "%u.%u %cB", rounded / 10, rounded % 10, *prefix);
    return words;
}
