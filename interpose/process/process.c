#include "interpose/process/process.h"

#include "interpose/attributes.h"
#include "interpose/clock.h"
#include "interpose/driver.h"
#include "interpose/gate.h"
#include "interpose/launcher.h"
#include "interpose/loader.h"
#include "interpose/message.h"
#include "interpose/nvtx/nvtx.h"
#include "interpose/process/monitor.h"
#include "interpose/record/coverage.h"
#include "interpose/record/facts.h"
#include "interpose/record/output.h"
#include "interpose/record/recorder.h"
#include "interpose/room.h"
#include "interpose/settings.h"
#include "interpose/trace_state.h"
#include "trace/exit.h"
#include "trace/reader.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define INJECTION_VARIABLE "CUDA_INJECTION64_PATH"
/* A thread holds the loader's lock for microseconds, unless it is stuck. */
#define FORK_PATIENCE_NS MT_SECONDS

static pthread_once_t loaded = PTHREAD_ONCE_INIT;
static mt_process_part *const self = &mt_this_trace.process;
static pid_t pid;
static bool inherited_cuda;

/* The library may be installed in several places, so its name decides. */
static const char *foreign_injection(void)
{
    const char *path = getenv(INJECTION_VARIABLE);
    return path && *path && !strstr(basename(path), "libmemtrace") ? path : NULL;
}

static void ask_for_injection(void)
{
    struct dl_phdr_info library;
    if (foreign_injection() || !mt_loader_find((const void *)ask_for_injection, &library))
        return;
    char *path = realpath(library.dlpi_name, NULL);
    if (path) {
        setenv(INJECTION_VARIABLE, path, 1);
        mt_nvtx_announce(path);
    }
    free(path);
}

static void before_fork(void)
{
    mt_gate_close(MT_GATE_LOADER, FORK_PATIENCE_NS);
}

static void after_fork_in_parent(void)
{
    mt_gate_open(MT_GATE_LOADER);
}

static void after_fork(void)
{
    pid = getpid();
    inherited_cuda = inherited_cuda || self->started;
    mt_trace_state_reset();
    mt_gates_after_fork();
    mt_thread_disown();
}

/* False in a child made without fork handlers, and if a signal handler is exiting from within
 * memtrace, which may hold a lock. The trace then ends as after a kill. */
static bool can_clean_up(void)
{
    return pid == getpid() && !mt_thread_is_busy;
}

/* It is registered more than once, and only the first to run has anything to wait for. */
static void drain_gpu(void *unused)
{
    (void)unused;
    mt_writer *writer = mt_recorder_writer();
    if (!can_clean_up() || !writer || self->drained)
        return;
    self->drained = true;
    mt_thread_is_busy = true;
    uint64_t start_ns = mt_now_ns();
    mt_thread *thread = mt_thread_current();
    /* A signal handler is exiting from within a CUDA call, which may hold locks that a flush needs.
     */
    mt_coverage_close_source(thread && !thread->call.api);
    uint64_t end_ns = mt_now_ns();
    if (thread)
        mt_record_phase(thread, MT_PHASE_PROFILER, start_ns, end_ns);
    mt_fact_number(writer, MT_PROCESS, MT_FACT_EXIT_WAIT_FROM, (int64_t)start_ns);
    mt_fact_number(writer, MT_PROCESS, MT_FACT_EXIT_WAIT_TO, (int64_t)end_ns);
    mt_thread_is_busy = false;
}

static void drain(void)
{
    mt_with_room(drain_gpu, NULL);
}

/* With a static runtime and no injection, nothing tells the library that CUDA is in use. */
static bool cuda_ran_unseen(void)
{
    int count = 0;
    return !inherited_cuda && mt_driver_find() && mt_driver()->device_count &&
           mt_driver()->device_count(&count) != CUDA_ERROR_NOT_INITIALIZED && count > 0;
}

__attribute__((destructor)) static void check_for_unseen_cuda(void)
{
    if (!can_clean_up() || __atomic_load_n(&self->started, __ATOMIC_RELAXED))
        return;
    mt_thread_is_busy = true;
    if (cuda_ran_unseen() && mt_process_start())
        mt_process_explain_no_injection();
    mt_thread_is_busy = false;
}

static void finish_trace(void *unused)
{
    (void)unused;
    mt_coverage_flush();
    /* Launchers such as mpirun start the driver only to count the GPUs. If every call would have
     * been seen and none was, the process has not used CUDA. */
    bool any_seen = __atomic_load_n(&mt_this_trace.calls.any_seen, __ATOMIC_RELAXED);
    mt_recorder_finish(any_seen || !(mt_coverage_state() & MT_SEES_CALLBACKS));
}

static void finish(int status, void *unused)
{
    (void)status;
    if (!can_clean_up())
        return;
    mt_thread_is_busy = true;
    /* A trace that began after this could not be finished. */
    __atomic_store_n(&self->started, true, __ATOMIC_RELEASE);
    if (mt_recorder_writer())
        mt_with_room(finish_trace, unused);
    mt_thread_is_busy = false;
}

static void load(void)
{
    int saved_errno = errno;
    pid = getpid();
    mt_trace_state_note_start();
    mt_message_start();
    mt_output_start();
    mt_launcher_start();
    ask_for_injection();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork);
    /* Unlike atexit, this is not tied to the library, so it runs after every library's destructors
     * and sees what they free. */
    on_exit(finish, NULL);
    errno = saved_errno;
}

/* Another library's constructor may call CUDA before this has run. */
__attribute__((constructor)) static void load_once(void)
{
    pthread_once(&loaded, load);
}

static void start(void *unused)
{
    (void)unused;
    load_once();
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&self->start_lock);
    if (!self->started && mt_recorder_start()) {
        mt_monitor_start();
        if (mt_setting()->hash)
            mt_coverage_gain(MT_SEES_CONTENT);
    }
    __atomic_store_n(&self->started, true, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&self->start_lock);
    pthread_setcancelstate(cancel_state, NULL);
}

MT_RARE bool mt_process_start(void)
{
    if (!__atomic_load_n(&self->started, __ATOMIC_ACQUIRE))
        mt_with_room(start, NULL);
    return mt_recorder_writer() != NULL;
}

void mt_process_note_injection(void)
{
    __atomic_store_n(&self->injected, true, __ATOMIC_RELAXED);
}

MT_RARE void mt_process_explain_no_injection(void)
{
    if (__atomic_load_n(&self->injected, __ATOMIC_RELAXED))
        return;
    mt_error reason;
    mt_coverage_cause cause = MT_COVERAGE_FAILURE;
    if (inherited_cuda) {
        mt_fail(&reason, "the process was forked after CUDA had started; start it with spawn");
    } else if (foreign_injection()) {
        cause = MT_COVERAGE_YIELDED;
        mt_fail(&reason, "another tool has set " INJECTION_VARIABLE " (%s); run without it",
                foreign_injection());
    } else if (!mt_driver_find()) {
        mt_fail(&reason, "no NVIDIA driver (libcuda.so.1) was loaded; check with nvidia-smi");
    } else {
        mt_fail(&reason,
                "the driver did not start memtrace: it found no GPU, or had started before "
                "memtrace was loaded. Check with nvidia-smi, or set " INJECTION_VARIABLE
                " to the path of libmemtrace.so");
    }
    if (mt_coverage_detach(cause, reason.text))
        mt_warn("no GPU times, and only calls into a shared libcudart are seen: %s.", reason.text);
}

bool mt_process_inherited_cuda(void)
{
    return inherited_cuda;
}

void mt_process_drain_at_exit(void)
{
    atexit(drain);
}
