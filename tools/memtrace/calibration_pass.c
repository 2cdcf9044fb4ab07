#include "tools/memtrace/calibration_pass.h"

#include "interpose/boost/remedies.h"
#include "report/text.h"
#include "tools/memtrace/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Past its budget by this much, the executable is stuck in the driver. */
    GRACE_SECONDS = 60,
    EXEC_FAILED = 127,
};

typedef struct {
    const mt_calibration_pass *pass;
    json_t *document;
    json_t *machine;
    json_t *curves;
    json_t *points; /* of the curve being measured */
    bool on_terminal;
} parser;

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The user's settings for tracing would change what is measured. Only library paths stay. */
static void drop_tracing_settings(void)
{
    for (size_t i = 0; environ[i];) {
        char *name = mt_format("%.*s", (int)strcspn(environ[i], "="), environ[i]);
        const bool drop = starts_with(name, "MEMTRACE_") && strcmp(name, "MEMTRACE_CUPTI") != 0 &&
                          strcmp(name, "MEMTRACE_LIBUNWIND") != 0;
        if (!drop || !getenv(name) || unsetenv(name) != 0)
            i++;
        free(name);
    }
    unsetenv("LD_PRELOAD");
    unsetenv("CUDA_INJECTION64_PATH");
    unsetenv("CUDA_LAUNCH_BLOCKING");
}

static _Noreturn void become_kernels(const mt_calibration_pass *pass, const char *path, int out)
{
    drop_tracing_settings();
    if (pass->tracer) {
        setenv("LD_PRELOAD", pass->tracer, 1);
        setenv("MEMTRACE_OUTPUT", pass->trace_path, 1);
        setenv("MEMTRACE_QUIET", "1", 1);
    } else if (pass->boost) {
        setenv("LD_PRELOAD", pass->boost, 1);
        setenv(MT_BOOST_SETTING, "staging", 1);
        setenv("MEMTRACE_QUIET", "1", 1);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm((unsigned)(pass->budget_ms / 1000 + GRACE_SECONDS));
    dup2(out, STDOUT_FILENO);
    execl(path, path, mt_format("--device=%d", pass->device),
          mt_format("--milliseconds=%d", pass->budget_ms),
          pass->tracer  ? "--traced"
          : pass->boost ? "--staged"
                        : NULL,
          NULL);
    mt_say("%s: %s", path, strerror(errno));
    _exit(EXEC_FAILED);
}

/* Cuts the first word off `*text`. */
static const char *take_word(char **text)
{
    const char *word = strsep(text, " ");
    if (!*text)
        *text = strchr(word, '\0');
    return word;
}

static void begin_curve(parser *state, char *rest)
{
    const long percent = strtol(take_word(&rest), NULL, 10);
    state->points = json_array();
    if (json_object_set_new(state->curves, rest, state->points) != 0)
        state->points = NULL;
    if (state->on_terminal)
        fprintf(stderr, "\r\033[Kmemtrace: %s %3ld%% %s",
                state->pass->tracer ? "the tracer's cost" : "reference kernels", percent, rest);
}

static void add_point(const parser *state, char *rest)
{
    const json_int_t bytes = strtoll(rest, &rest, 10);
    const double ns = strtod(rest, &rest);
    const double spread_ns = strtod(rest, &rest);
    json_array_append_new(state->points, json_pack("[I, f, f]", bytes, ns, spread_ns));
}

static void add_fact(const parser *state, const char *type, char *rest)
{
    const char *key = take_word(&rest);
    if (strcmp(type, "text") == 0) {
        char *text = mt_valid_utf8(rest);
        json_object_set_new(state->machine, key, json_string(text));
        free(text);
    } else if (strcmp(type, "number") == 0) {
        json_object_set_new(state->machine, key, json_integer(strtoll(rest, NULL, 10)));
    } else if (strcmp(type, "flag") == 0) {
        json_object_set_new(state->machine, key, json_boolean(strcmp(rest, "1") == 0));
    }
}

/* kernels/reference/main.c lists the lines. */
static bool take_line(parser *state, char *line, mt_error *error)
{
    line[strcspn(line, "\n")] = '\0';
    const char *type = take_word(&line);
    if (strcmp(type, "error") == 0)
        return mt_fail(error, "cannot calibrate: %s; `memtrace doctor` checks this machine", line);
    if (strcmp(type, "busy") == 0) {
        json_object_set_new(state->document, "busy", json_true());
        if (state->pass->stop_if_busy)
            return mt_fail(error, "not calibrating while other work is using the GPU; run "
                                  "`memtrace calibrate` when it is idle");
    } else if (strcmp(type, "case") == 0) {
        begin_curve(state, line);
    } else if (strcmp(type, "point") == 0) {
        add_point(state, line);
    } else {
        add_fact(state, type, line);
    }
    return true;
}

static bool read_lines(const mt_calibration_pass *pass, FILE *in, json_t *document, mt_error *error)
{
    parser state = {pass, document, json_object(), json_object(), NULL, isatty(STDERR_FILENO)};
    json_object_set_new(document, pass->tracer ? "traced" : "curves", state.curves);
    if (!pass->tracer)
        json_object_set(document, "machine", state.machine);
    char line[512];
    bool ok = true;
    while (ok && fgets(line, sizeof line, in))
        ok = take_line(&state, line, error);
    if (state.on_terminal)
        fputs("\r\033[K", stderr);
    json_decref(state.machine);
    return ok;
}

static bool run_kernels(const mt_calibration_pass *pass, const char *path, json_t *document,
                        mt_error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return mt_fail(error, "cannot start %s: %s", path, strerror(errno));
    const pid_t child = fork();
    if (child == 0)
        become_kernels(pass, path, ends[1]);
    close(ends[1]);
    FILE *in = child > 0 ? fdopen(ends[0], "r") : NULL;
    const bool understood = in ? read_lines(pass, in, document, error)
                               : mt_fail(error, "cannot start %s: %s", path, strerror(errno));
    /* With its pipe closed, the child ends at its next line. */
    if (in)
        fclose(in);
    else
        close(ends[0]);
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (understood && status != 0)
        return mt_fail(error, "%s failed (%s); `memtrace doctor` checks this machine", path,
                       WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see the line above");
    return understood;
}

bool mt_calibration_pass_run(const mt_calibration_pass *pass, json_t *document, mt_error *error)
{
    char *path = mt_installed_path("libexec/memtrace/reference-kernels", error);
    if (!path)
        return mt_fail(error, "cannot calibrate: this memtrace has no reference kernels "
                              "(libexec/memtrace/reference-kernels); build it with nvcc on PATH");
    const bool ok = run_kernels(pass, path, document, error);
    free(path);
    return ok;
}
