#include "tools/memtrace/output.h"

#include "report/import/import.h"
#include "tools/memtrace/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *output_path(const mt_arguments *arguments)
{
    const char *path = mt_option_text(arguments, "output");
    return path && strcmp(path, "-") != 0 ? path : NULL;
}

static bool fail_to_write(const char *path, int cause, mt_error *error)
{
    return mt_fail(error, "cannot write %s: %s", path, strerror(cause));
}

/* The plain file that `path` leads to through symbolic links, which need not exist. The caller
 * frees it. NULL for what is written in place: a pipe, a device, or an open descriptor, as
 * /dev/stdout and /dev/fd/3 are whatever they lead to. */
static char *plain_file_of(const char *path)
{
    struct stat status;
    struct stat proc = {0};
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return NULL;
    stat("/proc/self", &proc);
    char *file = mt_format("%s", path);
    for (int links = 0; links < MAXSYMLINKS && lstat(file, &status) == 0; links++) {
        char link[PATH_MAX] = "";
        if (readlink(file, link, sizeof link - 1) < 0)
            break;
        int folder_length = link[0] == '/' ? 0 : (int)(basename(file) - file);
        char *next =
            status.st_dev == proc.st_dev ? NULL : mt_format("%.*s%s", folder_length, file, link);
        free(file);
        file = next;
        if (!file)
            break;
    }
    return file;
}

static bool can_write(const char *path, mt_error *error)
{
    struct stat status;
    if (stat(path, &status) == 0) {
        return S_ISDIR(status.st_mode)
                   ? fail_to_write(path, EISDIR, error)
                   : access(path, W_OK) == 0 || fail_to_write(path, errno, error);
    }
    if (errno != ENOENT || !*path)
        return fail_to_write(path, errno, error);
    char *file = plain_file_of(path);
    char *folder = mt_format("%.*s.", file ? (int)(basename(file) - file) : 0, file ? file : "");
    bool ok = access(folder, W_OK | X_OK) == 0 || fail_to_write(path, errno, error);
    free(folder);
    free(file);
    return ok;
}

static bool is_trace(const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    char magic[sizeof MT_MAGIC] = "";
    bool found = fgets(magic, sizeof magic, file) && strcmp(magic, MT_MAGIC) == 0;
    fclose(file);
    mt_file_header header;
    return found || mt_input_kind_of(path, &header) == MT_INPUT_GZIPPED_TRACE;
}

static bool spares(const char *path, const char *input, mt_error *error)
{
    struct stat written;
    struct stat read;
    bool is_same = stat(path, &written) == 0 && S_ISREG(written.st_mode) &&
                   stat(input, &read) == 0 && written.st_dev == read.st_dev &&
                   written.st_ino == read.st_ino;
    return !is_same ||
           mt_fail(error, "%s is an input, and -o would overwrite it; choose another name", input);
}

bool mt_output_allowed(const mt_arguments *arguments, const mt_run *run, mt_error *error)
{
    const char *path = output_path(arguments);
    if (!path)
        return true;
    if (is_trace(path))
        return mt_fail(error, "%s is a trace, and -o would overwrite it; choose another name",
                       path);
    bool ok = true;
    for (size_t i = 0; ok && i < arguments->operand_count; i++)
        ok = spares(path, arguments->operands[i], error);
    for (size_t i = 0; ok && i < arguments->given.count; i++) {
        const mt_given_option *given = &arguments->given.items[i];
        if (strcmp(given->option->name, "reference") == 0)
            ok = spares(path, given->text, error);
    }
    for (size_t i = 0; ok && run && i < run->traces.count; i++)
        ok = spares(path, run->traces.items[i]->path, error);
    return ok && can_write(path, error);
}

FILE *mt_output_open(const mt_arguments *arguments, const mt_run *run, mt_error *error)
{
    const char *path = output_path(arguments);
    if (!path)
        return stdout;
    if (!mt_output_allowed(arguments, run, error))
        return NULL;
    char *file = plain_file_of(path);
    /* Appending keeps what `-o /dev/stdout >> log` has gathered. */
    int fd = file ? mt_draft_begin(file) : open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
    if (!out)
        fail_to_write(path, errno, error);
    free(file);
    return out;
}

bool mt_output_close(const mt_arguments *arguments, FILE *out, bool is_whole, mt_error *error)
{
    const char *name = out == stdout ? "to standard output" : output_path(arguments);
    bool written = !ferror(out);
    if ((out == stdout ? fflush(out) : fclose(out)) != 0)
        written = false;
    if (is_whole && written && mt_draft_path())
        written = mt_draft_commit();
    mt_draft_discard();
    return is_whole && (written || fail_to_write(name, errno, error));
}

void mt_reserve_standard_streams(void)
{
    /* Opened the wrong way round, so that using the stream still fails. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", (stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    }
}
