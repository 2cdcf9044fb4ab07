/* memtrace doctor: what works on this machine, and how to mend the rest. The tracer is judged by
 * what it records of a few real calls, so no second search for its libraries can disagree. */
#include "interpose/boost/remedies.h"
#include "report/reference/store.h"
#include "report/symbols/binary.h"
#include "report/text.h"
#include "tools/memtrace/command.h"
#include "tools/memtrace/destination.h"
#include "tools/memtrace/launch.h"
#include "tools/memtrace/probe.h"
#include "trace/merge.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DETAIL_COLUMN = 25,
    OLDEST_DRIVER_VERSION = 12000,
};

static const char works[] = "ok";
static const char missing[] = "MISSING";
static const char untried[] = "untried";

__attribute__((format(printf, 3, 4))) static void row(const char *verdict, const char *subject,
                                                      const char *format, ...)
{
    char detail[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(detail, sizeof detail, format, values);
    va_end(values);
    printf("%-9s%-16s", verdict, subject);
    mt_put_wrapped(stdout, detail, DETAIL_COLUMN, DETAIL_COLUMN,
                   MT_MIN(mt_columns_of(stdout), MT_PAGE_COLUMNS));
}

static bool check_driver(void)
{
    mt_error error;
    int version = 0;
    if (!mt_probe_driver(&version, &error)) {
        row(missing, "driver",
            "%s. Install NVIDIA's driver, or go to a GPU node; in a container, pass the GPU in "
            "(--gpus all, --nv). Reading traces needs no driver.",
            error.text);
        return false;
    }
    bool recent = version >= OLDEST_DRIVER_VERSION;
    row(recent ? works : missing, "driver", "supports CUDA %d.%d%s", version / 1000,
        version % 1000 / 10,
        recent ? "" : ". memtrace needs CUDA 12: install driver 525 or later.");
    return true;
}

static bool check_gpus(void)
{
    mt_error error;
    int count = 0;
    bool ok = mt_probe_gpu_count(&count, &error);
    for (int i = 0; ok && i < count; i++) {
        mt_probed_gpu gpu = {0};
        ok = mt_probe_gpu(i, &gpu, &error);
        if (ok)
            row(works, "GPU", "%d: %s, %s", i, gpu.name, mt_bytes_text(gpu.memory_bytes).text);
    }
    if (!ok)
        row(missing, "GPU", "%s. Check nvidia-smi and CUDA_VISIBLE_DEVICES.", error.text);
    return ok;
}

/* Runs `memtrace doctor --probe` under the tracer. Its messages go to a file, since the trace says
 * the same; the first of them explains a failure. */
static bool run_probe(const char *trace_path, mt_error *error)
{
    static const char *const cleared[] = {"MEMTRACE_MODE", "MEMTRACE_DELAY", "MEMTRACE_DURATION",
                                          "MEMTRACE_PROFILER_API"};
    FILE *messages = tmpfile();
    if (!messages)
        return mt_fail(error, "cannot make a temporary file: %s", strerror(errno));
    char **environment = mt_save_environment();
    for (size_t i = 0; i < MT_COUNT_OF(cleared); i++)
        unsetenv(cleared[i]);
    setenv("MEMTRACE_OUTPUT", trace_path, 1);
    int own_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(fileno(messages), STDERR_FILENO);

    uint64_t run_id = 0;
    int wait_status = 0;
    bool ran =
        mt_launch_prepare(&run_id, error) &&
        mt_launch((char *[]){"/proc/self/exe", "doctor", "--probe", NULL}, &wait_status, error);

    dup2(own_stderr, STDERR_FILENO);
    close(own_stderr);
    mt_restore_environment(environment);
    char first[512] = "it crashed";
    rewind(messages);
    if (fgets(first, sizeof first, messages))
        first[strcspn(first, "\n")] = '\0';
    fclose(messages);
    return ran && ((wait_status == 0 && access(trace_path, F_OK) == 0) ||
                   mt_fail(error, "a test run under the tracer gave no trace (%s)", first));
}

typedef struct {
    uint64_t sees;
    bool timed_copy;
    const char *no_gpu_reason;
    const char *no_paging_reason;
} probe_result;

static probe_result read_probe(mt_trace *trace)
{
    probe_result result = {
        .no_gpu_reason = "it gave no GPU times, as happens when it is older than the GPU; set "
                         "MEMTRACE_CUPTI to a newer one",
        .no_paging_reason = "this platform has no managed memory"};
    mt_error error;
    mt_merge *merge = mt_merge_open(trace, &error);
    for (const mt_event *event = NULL; merge && (event = mt_merge_next(merge));) {
        if (event->type == MT_EVENT_OP && !(event->op.flags & MT_OP_UNTIMED))
            result.timed_copy = true;
        if (event->type != MT_EVENT_COVERAGE)
            continue;
        const char *reason = mt_trace_string(trace, event->coverage.reason);
        result.sees |= event->coverage.sees;
        if (event->coverage.wanted & MT_SEES_GPU)
            result.no_gpu_reason = reason;
        if (event->coverage.wanted & MT_SEES_PAGING)
            result.no_paging_reason = reason;
    }
    if (merge)
        mt_merge_close(merge, &error);
    return result;
}

static void check_tracer(mt_trace *trace)
{
    probe_result result = read_probe(trace);
    const char *version = mt_trace_fact(trace, MT_PROCESS, MT_FACT_CUPTI_VERSION);
    if (result.timed_copy)
        row(works, "CUPTI", "version %s timed a test copy", version ? version : "unknown");
    else
        row(missing, "CUPTI",
            "%s. Without it only calls into a shared libcudart are seen, with host times.",
            result.no_gpu_reason);

    if (result.sees & MT_SEES_PAGING)
        row(works, "unified memory", "faults and migrations can be counted");
    else if (!result.timed_copy)
        row(untried, "unified memory", "its counters need CUPTI");
    else
        row(missing, "unified memory", "%s. All but faults and migrations is still recorded.",
            result.no_paging_reason);

    const char *no_stacks = mt_trace_fact(trace, MT_PROCESS, MT_FACT_NO_STACKS);
    if (no_stacks)
        row(missing, "libunwind", "%s. Without it calls have no source lines.", no_stacks);
    else if (trace->definitions[MT_DEFINE_STACK].count)
        row(works, "libunwind", "call stacks are recorded");
    else
        row(untried, "libunwind", "the test's calls are seen only through CUPTI");
}

static void check_link(const mt_reference_machine *machine, const char *offered)
{
    if (machine && machine->shared_memory) {
        row(works, "link", "the GPU shares the CPU's memory");
    } else if (!machine || !machine->link_generation) {
        row(untried, "link", "%s%s%s", machine ? "the driver does not say" : "calibrating reads it",
            offered ? "; the card offers " : "", offered ? offered : "");
    } else if (machine->link_generation < machine->max_link_generation ||
               machine->link_width < machine->max_link_width) {
        row("SLOW", "link",
            "PCIe %d x%d under load, where card and slot offer PCIe %d x%d. Check the card's "
            "seating, any riser and the BIOS, then run 'memtrace calibrate' again.",
            machine->link_generation, machine->link_width, machine->max_link_generation,
            machine->max_link_width);
    } else {
        row(works, "link", "PCIe %d x%d under load", machine->link_generation, machine->link_width);
    }
}

static void check_reference(const mt_trace *trace)
{
    mt_reference_machine machine = {0};
    int device = trace ? mt_reference_machine_of(trace, &machine) : -1;
    if (device < 0) {
        row(untried, "link", "needs a traced GPU");
        row(untried, "reference", "needs a traced GPU; 'memtrace calibrate' measures one");
        return;
    }
    mt_reference *reference = mt_reference_cached(&machine);
    char *path = mt_reference_cache_path(&machine);
    check_link(reference ? mt_reference_describe(reference) : NULL,
               mt_trace_fact(trace, device, MT_FACT_LINK));
    if (reference)
        row(works, "reference", "%s", path);
    else
        row(missing, "reference", "none for this machine yet. Run 'memtrace calibrate'%s.",
            path ? "" : ", with HOME or XDG_CACHE_HOME set");
    free(path);
    mt_reference_free(reference);
}

/* The library is loaded, since a program goes on without a preload that the loader refuses. */
static void check_boost(void)
{
    mt_error error;
    char *library = mt_installed_path("lib/" MT_BOOST_LIBRARY, &error);
    void *handle = library ? dlopen(library, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (handle && dlsym(handle, MT_BOOST_REMEDIES_SYMBOL))
        row(works, "boost", "%s", library);
    else
        row(missing, "boost",
            "%s. 'memtrace boost' and 'memtrace try' need it; use the tarball, or build with nvcc "
            "on PATH.",
            library ? dlerror() : error.text);
    free(library);
}

static void check_machine(void)
{
    bool has_gpu = check_driver() && check_gpus();
    fflush(stdout);
    mt_error error;
    char *library = mt_installed_path("lib/libmemtrace.so", &error);
    char *path = mt_format("%s/memtrace-doctor.%d.mtrace", mt_temporary_folder(), getpid());
    mt_trace *trace =
        library && has_gpu && run_probe(path, &error) ? mt_trace_open(path, &error) : NULL;
    if (!library)
        row(missing, "tracer", "%s. Use the tarball, or build with nvcc on PATH.", error.text);
    else if (has_gpu && !trace)
        row(missing, "tracer", "%s. Check TMPDIR and the MEMTRACE_ settings.", error.text);
    else
        row(works, "tracer", "%s", library);

    static const char *const judged_by_trace[] = {"CUPTI", "unified memory", "libunwind"};
    if (trace)
        check_tracer(trace);
    for (size_t i = 0; !trace && i < MT_COUNT_OF(judged_by_trace); i++)
        row(untried, judged_by_trace[i], "needs a traced GPU");
    check_reference(trace);
    mt_trace_close(trace);
    unlink(path);
    free(path);
    free(library);
}

static void check_binary(mt_binary *binary)
{
    if (mt_binary_section_holds(binary, ".dynstr", "libcudart"))
        row(works, "runtime", "shared cudart: its calls are seen with or without CUPTI");
    else if (mt_binary_section_holds(binary, ".rodata", "cudaErrorMemoryAllocation"))
        row(works, "runtime",
            "static cudart: its calls are seen through CUPTI only (nvcc -cudart shared needs "
            "none)");
    else if (mt_binary_section_holds(binary, ".dynstr", "libcuda.so"))
        row(works, "runtime", "none: its driver API calls are seen through CUPTI only");
    else
        row(untried, "runtime",
            "no CUDA in this file itself; the libraries it loads are traced too");

    if (!mt_binary_section_holds(binary, ".dynstr", ".so"))
        row(missing, "loader",
            "it is linked statically, so LD_PRELOAD does nothing. Drop -static.");
    if (mt_binary_has_lines(binary))
        row(works, "line data", "sites will have file and line");
    else
        row(missing, "line data", "sites will be %s. Build with -g, and do not strip.",
            mt_binary_section_holds(binary, ".symtab", "") ? "function names" : "bare offsets");
}

static int doctor(const mt_arguments *arguments)
{
    mt_error error;
    int version = 0;
    if (mt_option_given(arguments, "probe"))
        return mt_probe_driver(&version, &error) && mt_probe_work(&error) ? MT_EXIT_OK
                                                                          : mt_print_error(&error);
    const char *path = arguments->operands[0];
    mt_binary *binary = path ? mt_binary_open(path, &error) : NULL;
    if (path && !binary)
        return mt_usage_error(arguments, "%s; give the path of a program or library", error.text);
    check_machine();
    check_boost();
    if (binary) {
        fputc('\n', stdout);
        mt_put_safe(stdout, path);
        fputs(":\n", stdout);
        check_binary(binary);
    }
    mt_binary_close(binary);
    return MT_EXIT_OK;
}

const mt_command mt_command_doctor = {
    .name = "doctor",
    .group = MT_GROUP_MACHINE,
    .operands = "[BINARY]",
    .max_operands = 1,
    .summary = "Check what works on this machine, and say how to mend the rest",
    .description = "Traces a few small CUDA calls, and so checks the driver, the GPU, CUPTI, the "
                   "unified-memory counters and libunwind; then the link, the reference and the "
                   "boost library. For a "
                   "BINARY it also says how it links the CUDA runtime and whether it has line "
                   "data. It exits 0 whatever it finds.",
    .options = (const mt_option[]){{"probe", 0, MT_OPTION_FLAG, NULL,
                                    "Only make the test calls: a CUDA program to try things on."},
                                   {0}},
    .examples =
        (const mt_example[]){{"memtrace doctor ./app", "Check the machine and a program."}, {0}},
    .run = doctor,
};
