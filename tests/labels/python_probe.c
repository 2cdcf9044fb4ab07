/* Lets python_test.py call the stack reader through ctypes, from where a CUDA call would. */
#include "interpose/message.h"
#include "interpose/python/python.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

EXPORT const char *probe_here(void);
EXPORT const char *probe_from_worker(void);
EXPORT void probe_in_background(const char *path, int count);
EXPORT void probe_for_ever(void);
EXPORT double probe_cost_ns(int count);
EXPORT double probe_cost_from_worker_ns(int count);

static _Thread_local char report[1 << 16];
static _Thread_local FILE *out;

__attribute__((constructor)) static void start(void)
{
    mt_message_start();
}

static uint64_t print_text(const char *text)
{
    fprintf(out, "%s\n", text);
    return 1;
}

/* A line for the key, two for each frame's texts, and one with the line numbers. */
const char *probe_here(void)
{
    mt_python_start();
    mt_python_stack stack;
    uint64_t numbers[3 * MT_PYTHON_MAX_FRAMES];
    out = fmemopen(report, sizeof report, "w");
    fprintf(out, "%" PRIu64 "\n", mt_python_capture(&stack, gettid() == getpid()));
    if (stack.count && stack.borrowed)
        print_text(""); /* the marker has no file */
    size_t count = mt_python_describe(&stack, print_text, numbers);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%" PRIu64 " ", numbers[3 * i + 2]);
    fclose(out);
    return report;
}

static void *report_to(void *destination)
{
    snprintf(destination, sizeof report, "%s", probe_here());
    return NULL;
}

const char *probe_from_worker(void)
{
    pthread_t worker;
    pthread_create(&worker, NULL, report_to, report);
    pthread_join(worker, NULL);
    return report;
}

/* The mean CPU time of a capture, for python_cost.py. */
double probe_cost_ns(int count)
{
    mt_python_start();
    mt_python_stack stack;
    bool is_first = gettid() == getpid();
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    for (int i = 0; i < count; i++)
        mt_python_capture(&stack, is_first);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
           count;
}

/* The number holds the count before, and the cost after. */
static void *cost_into(void *number)
{
    *(double *)number = probe_cost_ns((int)*(double *)number);
    return NULL;
}

double probe_cost_from_worker_ns(int count)
{
    double number = count;
    pthread_t worker;
    pthread_create(&worker, NULL, cost_into, &number);
    pthread_join(worker, NULL);
    return number;
}

static int samples_left;

static void *sample_into(void *file)
{
    while (samples_left-- > 0)
        fprintf(file, "%s%c", probe_here(), '\0');
    fputs("done", file);
    fclose(file);
    return NULL;
}

/* Returns at once. Each report in the file ends with a NUL, and "done" follows the last. */
void probe_in_background(const char *path, int count)
{
    pthread_t worker;
    samples_left = count;
    pthread_create(&worker, NULL, sample_into, fopen(path, "w"));
    pthread_detach(worker);
}

static void *sample(void *unused)
{
    (void)unused;
    for (;;)
        probe_here();
    return NULL;
}

/* Goes on through the interpreter's exit, on this thread and on one without Python state. */
void probe_for_ever(void)
{
    pthread_t worker;
    pthread_create(&worker, NULL, sample, NULL);
    sample(NULL);
}
