/* What the subcommands that analyse traces share: their filters, and opening and closing the run
 * and the output. Main thread only. */
#ifndef MEMTRACE_TOOLS_MEMTRACE_ANALYSIS_H
#define MEMTRACE_TOOLS_MEMTRACE_ANALYSIS_H

#include "report/output/text/terminal.h"
#include "report/result/result.h"
#include "tools/memtrace/command.h"

#include <jansson.h>

/* clang-format off */
#define MT_FILTER_OPTIONS                                                                          \
    {"device", 0, MT_OPTION_INTEGER, "N", "Only this device."},                                    \
    {"stream", 0, MT_OPTION_INTEGER, "N", "Only this stream, as `transfers` numbers them."},       \
    {"rank", 0, MT_OPTION_INTEGER, "N", "Only this MPI, Slurm or torchrun rank."},                 \
    {"from", 0, MT_OPTION_DURATION, "TIME", "Only from this time after the run's start."},         \
    {"to", 0, MT_OPTION_DURATION, "TIME", "Only up to this time after the run's start."}
#define MT_REFERENCE_OPTION                                                                        \
    {"reference", 0, MT_OPTION_FILE, "FILE", "Hold the trace against this reference."}
/* clang-format on */

mt_filter mt_filter_of(const mt_arguments *arguments);

/* For output that is written as the run is read, and has no result to open with. States the filter,
 * if there is one: on the terminal, or with NULL on stderr. */
void mt_say_filter(const mt_arguments *arguments, const mt_terminal *terminal);

/* Heeds whichever of the options above the command has. `passes` is how often it will read the run,
 * for the progress line. The caller frees `sites`. */
mt_walk_options mt_walk_options_of(const mt_arguments *arguments, const mt_run *run, int passes);

/* Says so if --from and --to leave no time between them. */
bool mt_window_is_valid(const mt_arguments *arguments);

/* Takes the progress line off the terminal. */
void mt_progress_done(void);

/* --top, where 0 stands for all. */
size_t mt_top_option(const mt_arguments *arguments, size_t fallback);

void mt_print_json(FILE *out, const json_t *document);

/* Says a result's alerts and notes on stderr. */
void mt_say_caveats(const json_t *result);

/* Walks the run for a visitor that writes to `out` as it goes. Such output has no place for what
 * the traces lack, so that is said on stderr. */
bool mt_visit_run(const mt_arguments *arguments, const mt_run *run, const mt_visitor *visitor,
                  FILE *out, mt_error *error);

/* A command's own part of the result, and how it reads as text. */
typedef struct {
    const mt_section *const *sections;
    size_t section_count;
    void (*render)(const mt_terminal *terminal, const json_t *result);
    size_t default_top;
} mt_summary_view;

bool mt_write_summary(const mt_arguments *arguments, const mt_run *run, const mt_summary_view *view,
                      bool as_json, FILE *out, mt_error *error);

/* Opens the operands' traces and the output, and calls `write`. Returns the exit status. */
int mt_analyse_traces(const mt_arguments *arguments,
                      bool (*write)(const mt_arguments *arguments, mt_run *run, FILE *out,
                                    mt_error *error));

#endif
