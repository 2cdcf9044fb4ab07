#include "tools/memtrace/calibration.h"

#include "interpose/boost/remedies.h"
#include "report/reference/store.h"
#include "tools/memtrace/calibration_pass.h"
#include "tools/memtrace/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    /* These count from the start, and leave each process time to end within 12 s in all. */
    UNTRACED_END_MS = 7600,
    TRACED_END_MS = 9500,
    /* This one counts from its own start. Making the context takes about half of it. */
    STAGED_MS = 1400,
};

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

/* A descriptor whose closing lets the next calibration begin, or -1 if the cache is not writable.
 * The lock is in the cache, so nodes that share a cache also take turns. */
static int take_turn(bool *waited, mt_error *error)
{
    *waited = false;
    char *folder = mt_reference_cache_folder();
    if (!folder) {
        mt_fail(error, "there is no cache for the reference; set XDG_CACHE_HOME to a folder");
        return -1;
    }
    char *path = mt_format("%s/calibrate.lock", folder);
    make_folders(path);
    const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0) {
        mt_fail(error, "%s: cannot cache the reference: %s; set XDG_CACHE_HOME to another folder",
                folder, strerror(errno));
    } else if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        mt_say("waiting for another calibration to end");
        *waited = true;
        flock(fd, LOCK_EX);
    }
    free(path);
    free(folder);
    return fd;
}

static bool cupti_was_used(const char *trace_path, mt_error *error)
{
    mt_trace *trace = mt_trace_open(trace_path, error);
    const bool used = trace && mt_trace_fact(trace, MT_PROCESS, MT_FACT_CUPTI_VERSION);
    mt_trace_close(trace);
    return used || mt_fail(error, "it could not start CUPTI; `memtrace doctor` says why");
}

static bool measure_tracer(mt_calibration_pass pass, json_t *document, mt_error *error)
{
    char *tracer = mt_installed_path("lib/libmemtrace.so", error);
    if (!tracer)
        return false;
    const char *temporary = getenv("TMPDIR");
    char *folder = mt_format("%s/memtrace.XXXXXX", temporary && *temporary ? temporary : "/tmp");
    bool ok = mkdtemp(folder) || mt_fail(error, "%s: %s", folder, strerror(errno));
    if (ok) {
        char *trace_path = mt_format("%s/reference.mtrace", folder);
        pass.tracer = tracer;
        pass.trace_path = trace_path;
        ok = mt_calibration_pass_run(&pass, document, error) && cupti_was_used(trace_path, error);
        unlink(trace_path);
        rmdir(folder);
        free(trace_path);
    }
    free(folder);
    free(tracer);
    return ok;
}

/* Its lines go to a document of their own, so that a failure leaves none of its curves behind. */
static bool measure_staging(int device, json_t *document, mt_error *error)
{
    char *library = mt_installed_path("lib/" MT_BOOST_LIBRARY, error);
    if (!library)
        return false;
    json_t *staged = json_object();
    const mt_calibration_pass pass = {device, STAGED_MS, .stop_if_busy = true, .boost = library};
    const bool ok = mt_calibration_pass_run(&pass, staged, error);
    if (ok)
        json_object_update_missing(json_object_get(document, "curves"),
                                   json_object_get(staged, "curves"));
    json_decref(staged);
    free(library);
    return ok;
}

static mt_reference *measure(int device, bool stop_if_busy, mt_error *error)
{
    mt_say("calibrating GPU %d, which takes up to 12 s", device);
    const int64_t start_ms = now_ms();
    json_t *document = json_pack("{s:i}", "memtrace_reference", MT_REFERENCE_SCHEMA);
    mt_calibration_pass pass = {device, UNTRACED_END_MS, .stop_if_busy = stop_if_busy};
    mt_reference *reference = NULL;
    if (mt_calibration_pass_run(&pass, document, error)) {
        pass.budget_ms = (int)MT_MAX(0, start_ms + TRACED_END_MS - now_ms());
        mt_error warning;
        if (!measure_tracer(pass, document, &warning)) {
            mt_say("the tracer's own cost was not measured: %s", warning.text);
            json_object_del(document, "traced");
        }
        if (!json_object_get(document, "busy") && !measure_staging(device, document, &warning))
            mt_say("staging was not measured, so reports will claim no saving for it: %s",
                   warning.text);
        /* Through the loader, so that what is cached is sure to load. */
        char *text = json_dumps(document, JSON_COMPACT);
        reference = mt_reference_parse(text, strlen(text), "the reference kernels' output", error);
        free(text);
    }
    json_decref(document);
    return reference;
}

static bool cache(const mt_reference *reference, mt_error *error)
{
    const mt_reference_machine *machine = mt_reference_describe(reference);
    if (machine->busy)
        return mt_fail(error, "other work was using the GPU, so this reference is not cached; run "
                              "`memtrace calibrate` when it is idle");
    char *path = mt_reference_cache_path(machine);
    const bool saved = mt_reference_save(reference, path, error);
    if (saved)
        mt_say("reference cached in %s", path);
    free(path);
    return saved;
}

mt_reference *mt_calibrate(int device, mt_error *error)
{
    bool waited;
    mt_error warning;
    const int turn = take_turn(&waited, &warning);
    mt_reference *reference = measure(device, false, error);
    if (reference && (turn < 0 || !cache(reference, &warning)))
        mt_say("%s", warning.text);
    if (turn >= 0)
        close(turn);
    return reference;
}

static bool is_cached(const mt_reference_machine *machine)
{
    mt_reference *reference = mt_reference_cached(machine);
    const bool found = reference != NULL;
    mt_reference_free(reference);
    return found;
}

bool mt_calibrate_for_trace(const mt_trace *trace, mt_error *error)
{
    mt_reference_machine machine;
    const int device = mt_reference_machine_of(trace, &machine);
    if (device < 0 || is_cached(&machine))
        return true;
    bool waited;
    const int turn = take_turn(&waited, error);
    if (turn < 0)
        return false;
    bool ok = is_cached(&machine);
    if (!ok && waited) {
        /* Otherwise every rank of a job would try in turn, and fail for the same reason. */
        mt_fail(error, "the other calibration left no reference for this machine; run "
                       "`memtrace calibrate`");
    } else if (!ok) {
        mt_reference *reference = measure(device, true, error);
        ok = reference && cache(reference, error);
        mt_reference_free(reference);
    }
    close(turn);
    return ok;
}
