/* Runs a program under libmemtrace.so on the stand-in libraries, in a fresh folder, and reads back
 * what it left. One run at a time: starting another, or ending the test, frees the last and removes
 * its folder. A failure here fails the test. */
#ifndef MEMTRACE_TESTS_CAPTURE_HARNESS_H
#define MEMTRACE_TESTS_CAPTURE_HARNESS_H

#include "trace/reader.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>
#include <sys/types.h>

typedef struct {
    const char *command; /* a scenario and its arguments, separated by spaces */
    const char *program; /* one of the test programs, or a full path; NULL: scenarios-13 */
    const char *settings[4];
    const char *preload; /* a plug-in to preload after the tracer */
    uint64_t file_limit_bytes;
    bool no_driver;
    bool cupti_12;
    bool read_only_folder;
    bool same_folder; /* as the run before */
} launch;

typedef struct {
    mt_trace *file;
    mt_event *events;
    size_t event_count;
} recording;

enum {
    MAX_RECORDINGS = 16
};

typedef struct {
    pid_t pid;
    int status; /* as a shell gives it: 128 + N after signal N */
    char *output;
    char *errors;
    /* Every *.mtrace file that is not empty, in the run's folder and in its TMPDIR, by name. */
    recording recordings[MAX_RECORDINGS];
    size_t recording_count;
} outcome;

const outcome *run_program(launch how);
#define RUN(...) run_program((launch){.command = __VA_ARGS__})

/* For a program that prints "ready" and waits: returns once it has. */
const outcome *start_program(launch how);
void resume_program(void);
void reload_recordings(void);
const outcome *finish_program(void);

/* A path in the run's folder, valid until the next call. */
const char *run_path(const char *name);

/* Polls until the condition holds. Only a hang can outlast the deadline. */
void wait_until(bool (*holds)(const outcome *run));

int end_run(void **state);
#define CAPTURE_TEST(name) cmocka_unit_test_teardown(name, end_run)

#define WRAPPERS_ONLY "MEMTRACE_CUPTI=off"

#endif
