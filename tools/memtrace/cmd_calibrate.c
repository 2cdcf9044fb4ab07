/* memtrace calibrate: measures this machine and prints what it found. */
#include "report/reference/store.h"
#include "report/reference/tables.h"
#include "tools/memtrace/calibration.h"
#include "tools/memtrace/command.h"
#include "tools/memtrace/output.h"

#include <limits.h>

static int calibrate(const mt_arguments *arguments)
{
    const uint64_t device = mt_option_integer(arguments, "device", 0);
    const char *existing = mt_option_text(arguments, "reference");
    const char *output = mt_option_text(arguments, "output");
    if (device > INT_MAX)
        return mt_usage_error(arguments, "there is no such device");
    mt_error error;
    if (!mt_output_allowed(arguments, NULL, &error))
        return mt_print_error(&error);
    mt_reference *reference =
        existing ? mt_reference_load(existing, &error) : mt_calibrate((int)device, &error);
    if (!reference)
        return mt_print_error(&error);

    mt_reference_print_tables(stdout, reference, mt_option_given(arguments, "all"));
    FILE *out = mt_output_open(arguments, NULL, &error);
    if (out && output)
        mt_reference_write(out, reference);
    const bool ok = out && mt_output_close(arguments, out, true, &error);
    mt_reference_free(reference);
    return ok ? MT_EXIT_OK : mt_print_error(&error);
}

const mt_command mt_command_calibrate = {
    .name = "calibrate",
    .group = MT_GROUP_MACHINE,
    .operands = "",
    .summary = "Measure what this machine's copies, allocations and page faults cost",
    .description =
        "Runs the reference kernels for up to 12 s and prints their curves, when pinning "
        "pays, and which kind of memory wins here. Reports predict savings from the "
        "result, which is cached under XDG_CACHE_HOME for each combination of GPU, CPU "
        "and driver. A result from a busy GPU is not cached.",
    .options =
        (const mt_option[]){
            {"device", 0, MT_OPTION_INTEGER, "N", "Measure GPU N instead of GPU 0."},
            {"output", 'o', MT_OPTION_FILE, "FILE", "Also write the reference to FILE, as JSON."},
            {"reference", 0, MT_OPTION_FILE, "FILE", "Measure nothing; print the tables of FILE."},
            {"all", 0, MT_OPTION_FLAG, NULL, "Also list every point of every curve."},
            {0}},
    .examples = (const mt_example[]){{"memtrace calibrate", "Measure, print and cache."},
                                     {"memtrace calibrate -o node.json",
                                      "Keep a copy for `memtrace report --reference node.json`."},
                                     {0}},
    .run = calibrate,
};
