#include "tools/memtrace/destination.h"

#include "tools/memtrace/command.h"
#include "trace/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *mt_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

char *mt_escape_percents(const char *path)
{
    char *escaped = mt_allocate(2 * strlen(path) + 1);
    for (char *at = escaped; *path; path++) {
        if (*path == '%')
            *at++ = '%';
        *at++ = *path;
    }
    return escaped;
}

/* The tracer adds to a name that is taken: before its extension, or else at its end. */
static char *glob_of(const char *output, bool is_folder)
{
    const char *name = basename(output);
    const char *end = is_folder ? strchr(name, '\0') : name + strcspn(name, ".%");
    char *pattern = mt_allocate(2 * strlen(output) + sizeof "/*");
    char *at = pattern;
    for (; output < end; output++) {
        if (output[0] == '%' && output[1] && strchr("phre%", output[1])) {
            *at++ = *++output == '%' ? '%' : '*';
            continue;
        }
        if (strchr("*?[\\", *output))
            *at++ = '\\';
        *at++ = *output;
    }
    stpcpy(at, is_folder && *name ? "/*" : "*");
    return pattern;
}

/* Better to refuse now than after the program's hour of work. */
static bool check_folder(const char *output, bool is_folder, mt_error *error)
{
    int length = is_folder ? (int)strlen(output) : (int)(basename(output) - output);
    char *folder = length ? mt_format("%.*s", length, output) : mt_format(".");
    bool ok = strchr(folder, '%') ||
              ((!is_folder || mt_make_named_folder(folder)) && access(folder, W_OK | X_OK) == 0) ||
              mt_fail(error, "cannot write traces to %s: %s; choose another place with -o", folder,
                      strerror(errno));
    free(folder);
    return ok;
}

char *mt_fix_destination(mt_error *error)
{
    const char *output = getenv("MEMTRACE_OUTPUT");
    if (!output || !*output) {
        bool writable = access(".", W_OK) == 0;
        output = writable ? "." : mt_temporary_folder();
        if (!writable)
            mt_say("cannot write to this folder, so the traces go to %s", output);
    }
    struct stat status;
    bool is_folder = !*basename(output) || (stat(output, &status) == 0 && S_ISDIR(status.st_mode));
    if (!check_folder(output, is_folder, error))
        return NULL;

    char *here = output[0] == '/' ? NULL : getcwd(NULL, 0);
    char *prefix = mt_escape_percents(here ? here : "");
    char *absolute = mt_format("%s%s%s", prefix, here ? "/" : "", output);
    char *pattern = glob_of(strcmp(output, ".") == 0 ? "" : output, is_folder);
    setenv("MEMTRACE_OUTPUT", absolute, 1);
    free(absolute);
    free(prefix);
    free(here);
    return pattern;
}
