/* Messages, inputs and outputs that subcommands share. */
#include "tools/memtrace/command.h"

#include "report/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list values)
{
    char text[4096];
    vsnprintf(text, sizeof text, format, values);
    char *safe = mt_safe_text(text, 0);
    fprintf(stderr, "memtrace: %s\n", safe);
    free(safe);
}

void mt_say(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say(format, values);
    va_end(values);
}

int mt_print_error(const mt_error *error)
{
    mt_say("%s", error->text);
    return MT_EXIT_UNUSABLE;
}

int mt_usage_error(const mt_arguments *arguments, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say(format, values);
    va_end(values);
    mt_say("see 'memtrace %s --help'", arguments->command->name);
    return MT_EXIT_UNUSABLE;
}

mt_run *mt_open_traces(const char *const *paths, size_t path_count, mt_error *error)
{
    mt_run *run = mt_run_open(paths, path_count, error);
    for (size_t i = 0; run && i < run->notes.count; i++)
        mt_say("%s", run->notes.items[i]);
    return run;
}

mt_sites *mt_open_sites(const mt_arguments *arguments)
{
    MT_ARRAY(const char *) patterns = {0};
    for (size_t i = 0; i < arguments->given.count; i++) {
        if (strcmp(arguments->given.items[i].option->name, "skip") == 0)
            *MT_PUSH(&patterns) = arguments->given.items[i].text;
    }
    mt_sites *sites = mt_sites_new(patterns.items, patterns.count);
    free(patterns.items);
    return sites;
}

static const char *output_path(const mt_arguments *arguments)
{
    const char *path = mt_option_text(arguments, "output");
    return path && strcmp(path, "-") != 0 ? path : NULL;
}

bool mt_output_allowed(const char *path, mt_error *error)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return true;
    char magic[sizeof MT_MAGIC] = "";
    bool is_trace = fgets(magic, sizeof magic, file) && strcmp(magic, MT_MAGIC) == 0;
    fclose(file);
    return !is_trace ||
           mt_fail(error, "%s is a trace, and -o would overwrite it; choose another name", path);
}

FILE *mt_output_open(const mt_arguments *arguments, mt_error *error)
{
    const char *path = output_path(arguments);
    if (!path)
        return stdout;
    if (!mt_output_allowed(path, error))
        return NULL;
    FILE *out = fopen(path, "we");
    if (!out)
        mt_fail(error, "cannot write %s: %s", path, strerror(errno));
    return out;
}

bool mt_output_close(const mt_arguments *arguments, FILE *out, mt_error *error)
{
    bool ok = !ferror(out);
    if ((out == stdout ? fflush(out) : fclose(out)) != 0)
        ok = false;
    const char *path = out == stdout ? "to standard output" : output_path(arguments);
    return ok || mt_fail(error, "cannot write %s: %s", path, strerror(errno));
}

char *mt_installed_path(const char *relative_path, mt_error *error)
{
    char *prefix = realpath("/proc/self/exe", NULL);
    if (!prefix) {
        mt_fail(error, "cannot find where memtrace is installed: /proc/self/exe: %s",
                strerror(errno));
        return NULL;
    }
    /* PREFIX/bin/memtrace */
    for (int level = 0; level < 2; level++) {
        char *slash = strrchr(prefix, '/');
        if (slash)
            *slash = '\0';
    }
    char *path = mt_format("%s/%s", prefix, relative_path);
    free(prefix);
    if (access(path, R_OK) == 0)
        return path;
    mt_fail(error,
            "%s: %s; memtrace was built without the CUDA toolkit, or moved without its other files",
            path, strerror(errno));
    free(path);
    return NULL;
}
