/* Messages and inputs that subcommands share. */
#include "tools/memtrace/command.h"

#include "report/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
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
