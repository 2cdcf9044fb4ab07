/* memtrace pack: makes traces self-contained. */
#include "tools/memtrace/cmd_pack.h"

#include "report/reference/store.h"
#include "report/symbols/pack.h"

static void describe(const mt_trace *trace, const mt_pack_result *result, bool has_reference)
{
    if (result->problem)
        mt_say("%s", result->problem);
    mt_say("%s %s%s", trace->path, result->added_records ? "is packed" : "had nothing to add",
           has_reference ? ""
                         : ", with no reference: run 'memtrace calibrate' on the machine that "
                           "recorded it, and pack it again there");
}

bool mt_pack_run(const mt_arguments *arguments, const mt_run *run, bool verbose)
{
    mt_resolver *resolver = mt_resolver_new();
    bool all_packed = true;
    for (size_t i = 0; i < run->traces.count; i++) {
        const mt_trace *trace = run->traces.items[i];
        mt_error error = {""};
        const char *origin = NULL;
        mt_reference *reference =
            mt_reference_for_trace(trace, mt_option_text(arguments, "reference"), &origin, &error);
        mt_pack_result result = {0};
        if ((!reference && error.text[0]) ||
            !mt_pack(resolver, trace, reference, &result, &error)) {
            mt_say("not packed: %s%s", error.text,
                   trace->cut || trace->stand_in >= 0 || result.added_records == 0
                       ? ""
                       : "; a copy of it can be packed");
            all_packed = false;
        } else if (verbose) {
            describe(trace, &result, reference != NULL);
        }
        mt_reference_free(reference);
    }
    mt_resolver_free(resolver);
    return all_packed;
}

static int pack(const mt_arguments *arguments)
{
    mt_error error;
    mt_run *run = mt_open_traces(arguments->operands, arguments->operand_count, &error);
    if (!run)
        return mt_print_error(&error);
    bool ok = mt_pack_run(arguments, run, true) && run->unreadable_count == 0;
    mt_run_close(run);
    return ok ? MT_EXIT_OK : MT_EXIT_UNUSABLE;
}

const mt_command mt_command_pack = {
    .name = "pack",
    .group = MT_GROUP_SHARE,
    .operands = "[TRACE...]",
    .max_operands = MT_ANY_NUMBER,
    .summary = "Make traces self-contained, to read them elsewhere or after a rebuild",
    .description =
        "Adds to each trace the file, line and function of every frame, five lines of source "
        "around each, and this machine's reference. A packed trace reads the same without the "
        "program. 'memtrace run' packs its traces itself; packing twice adds nothing.",
    .options = (const mt_option[]){{"reference", 0, MT_OPTION_FILE, "FILE",
                                    "Store this reference instead of this machine's."},
                                   {0}},
    .examples = (const mt_example[]){{"memtrace pack", "Pack the newest run in this folder."},
                                     {"memtrace pack traces/", "Pack every rank's trace."},
                                     {0}},
    .run = pack,
};
