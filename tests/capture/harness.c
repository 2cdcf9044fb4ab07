#include "tests/capture/harness.h"

#include "trace/merge.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DEADLINE_S = 300, /* far beyond any run, also under a sanitizer on a busy machine */
    POLL_US = 5000,
    MAX_WORDS = 8,
};

static outcome current;
static char root[PATH_MAX]; /* holds the program's two streams, and the folders run/ and tmp/ */
static int input_fd = -1;
static bool running;

static const char *root_path(const char *folder, const char *name)
{
    static char path[2 * PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s%s", root, folder, name);
    return path;
}

const char *run_path(const char *name)
{
    return root_path("run/", name);
}

static void read_stream(char **text, const char *name)
{
    free(*text);
    *text = calloc(1, 1 << 16);
    FILE *file = fopen(root_path("", name), "re");
    if (file) {
        (void)!fread(*text, 1, (1 << 16) - 1, file);
        (void)fclose(file);
    }
}

static void load_recording(recording *loaded, const char *path)
{
    mt_error error = {""};
    *loaded = (recording){.file = mt_trace_open(path, &error)};
    mt_merge *merge = loaded->file ? mt_merge_open(loaded->file, &error) : NULL;
    if (!merge)
        fail_msg("%s\n%s", error.text, current.errors);
    size_t capacity = 0;
    for (const mt_event *event; (event = mt_merge_next(merge));) {
        if (loaded->event_count == capacity) {
            capacity = 2 * capacity + 1024;
            loaded->events = reallocarray(loaded->events, capacity, sizeof *event);
            assert_non_null(loaded->events);
        }
        loaded->events[loaded->event_count++] = *event;
    }
    assert_true(mt_merge_close(merge, &error));
    assert_int_equal(loaded->file->damaged_chunks, 0);
    assert_false(loaded->file->cut);
}

static void free_recordings(void)
{
    for (size_t i = 0; i < current.recording_count; i++) {
        mt_trace_close(current.recordings[i].file);
        free(current.recordings[i].events);
    }
    current.recording_count = 0;
}

void reload_recordings(void)
{
    free_recordings();
    glob_t found = {0};
    glob(root_path("*/", "*.mtrace*"), 0, NULL, &found);
    assert_in_range(found.gl_pathc, 0, MAX_RECORDINGS);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        if (stat(found.gl_pathv[i], &status) == 0 && status.st_size > 0)
            load_recording(&current.recordings[current.recording_count++], found.gl_pathv[i]);
    }
    globfree(&found);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static void forget_outcome(void)
{
    if (running) {
        kill(current.pid, SIGKILL);
        waitpid(current.pid, NULL, 0);
        close(input_fd);
    }
    running = false;
    free_recordings();
    free(current.output);
    free(current.errors);
    current = (outcome){0};
}

int end_run(void **state)
{
    (void)state;
    forget_outcome();
    if (*root)
        nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    *root = '\0';
    return 0;
}

static void make_folders(const launch *how)
{
    const char *temporary = getenv("TMPDIR");
    (void)snprintf(root, sizeof root, "%s/memtrace-test.XXXXXX", temporary ? temporary : "/tmp");
    assert_non_null(mkdtemp(root));
    assert_int_equal(mkdir(run_path(""), how->read_only_folder ? 0500 : 0700), 0);
    assert_int_equal(mkdir(root_path("tmp", ""), 0700), 0);
}

/* Nothing of the caller's environment reaches the program. */
static void set_environment(const launch *how)
{
    char text[4 * PATH_MAX];
    clearenv();
    setenv("TMPDIR", root_path("tmp", ""), 1);
    (void)snprintf(text, sizeof text, "%s %s %s", SANITIZER_RUNTIME, TRACER,
                   how->preload ? how->preload : "");
    setenv("LD_PRELOAD", text, 1);
    (void)snprintf(text, sizeof text, "%s/%s:%s/cudart12:%s/cudart13:%s/cupti%d:%s", STANDIN_DIR,
                   how->no_driver ? "broken" : "cuda1", STANDIN_DIR, STANDIN_DIR, STANDIN_DIR,
                   how->cupti_12 ? 12 : 13, PLUGIN_DIR);
    setenv("LD_LIBRARY_PATH", text, 1);
    /* Or the tracer would find the machine's real CUPTI 13. */
    if (how->cupti_12)
        setenv("MEMTRACE_CUPTI", STANDIN_DIR "/cupti12", 1);
    if (strstr(SANITIZERS, "thread"))
        setenv("MEMTRACE_LIBUNWIND", PLUGIN_DIR "/libunwind_plugin.so", 1);
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0:detect_leaks=0", 1);
    setenv("TSAN_OPTIONS", "halt_on_error=1:die_after_fork=0:atexit_sleep_ms=0", 1);
    for (size_t i = 0; i < sizeof how->settings / sizeof *how->settings && how->settings[i]; i++)
        putenv((char *)how->settings[i]);
}

static void redirect(int fd, const char *name)
{
    dup2(open(root_path("", name), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), fd);
}

static _Noreturn void become_program(const launch *how, int input)
{
    char path[PATH_MAX];
    const char *program = how->program ? how->program : "scenarios-13";
    (void)snprintf(path, sizeof path, "%s%s", *program == '/' ? "" : PROGRAM_DIR "/", program);
    char *words[MAX_WORDS + 1] = {path};
    char *rest = how->command ? strdup(how->command) : NULL;
    for (size_t i = 1; i < MAX_WORDS; i++)
        words[i] = strsep(&rest, " ");

    dup2(input, STDIN_FILENO);
    redirect(STDOUT_FILENO, "stdout");
    redirect(STDERR_FILENO, "stderr");
    set_environment(how);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (how->file_limit_bytes)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){how->file_limit_bytes, how->file_limit_bytes});
    /* Root, too, must then heed a folder's permissions. Other users have nothing to drop. */
    if (how->read_only_folder)
        prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
    alarm(DEADLINE_S);
    if (chdir(run_path("")) == 0)
        execv(path, words);
    perror(path);
    _exit(127);
}

static void spawn(const launch *how)
{
    forget_outcome();
    if (!how->same_folder) {
        end_run(NULL);
        make_folders(how);
    }
    unlink(root_path("", "stdout"));
    unlink(root_path("", "stderr"));
    int input[2];
    assert_int_equal(pipe2(input, O_CLOEXEC), 0);
    current.pid = fork();
    if (current.pid == 0)
        become_program(how, input[0]);
    assert_true(current.pid > 0);
    close(input[0]);
    input_fd = input[1];
    running = true;
}

void wait_until(bool (*holds)(const outcome *run))
{
    for (int poll = 0; poll < DEADLINE_S * (1000000 / POLL_US); poll++) {
        siginfo_t ended = {0};
        waitid(P_PID, (id_t)current.pid, &ended, WEXITED | WNOHANG | WNOWAIT);
        read_stream(&current.output, "stdout");
        read_stream(&current.errors, "stderr");
        if (holds(&current))
            return;
        if (ended.si_pid)
            break;
        usleep(POLL_US);
    }
    fail_msg("the program never got there: %s", current.errors);
}

static bool is_ready(const outcome *run)
{
    return strstr(run->output, "ready\n") != NULL;
}

const outcome *start_program(launch how)
{
    spawn(&how);
    wait_until(is_ready);
    return &current;
}

void resume_program(void)
{
    assert_int_equal(write(input_fd, "\n", 1), 1);
}

const outcome *finish_program(void)
{
    int status = 0;
    assert_int_equal(waitpid(current.pid, &status, 0), current.pid);
    close(input_fd);
    running = false;
    current.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    read_stream(&current.output, "stdout");
    read_stream(&current.errors, "stderr");
    reload_recordings();
    return &current;
}

const outcome *run_program(launch how)
{
    spawn(&how);
    return finish_program();
}
