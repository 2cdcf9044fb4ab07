/* The steady state as text: the step, and the lines that cost much outside the steps. */
#include "report/output/text/terminal.h"
#include "report/result/values.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>

void mt_print_steady(const mt_terminal *terminal, const json_t *result)
{
    const json_t *steady = json_object_get(result, "steady");
    if (!json_is_object(steady))
        return;
    double busy = mt_json_number_at(steady, "gpu_busy");
    char *text = mt_format("Steady state, as traced: %s steps of %s from %s to %s",
                           mt_count_text(mt_json_count_at(steady, "steps")).text,
                           mt_duration_text(mt_json_number_at(steady, "step_ns")).text,
                           mt_duration_text(mt_json_number_at(steady, "start_ns")).text,
                           mt_duration_text(mt_json_number_at(steady, "end_ns")).text);
    if (!isnan(busy))
        mt_append(&text, ", with the GPU %.0f%% busy", 100 * busy);
    mt_print_prose(terminal, 0, "%s.", text);
    free(text);
}

void mt_print_one_time_costs(const mt_terminal *terminal, const json_t *result)
{
    const json_t *rows = json_object_get(result, "one_time_costs");
    for (size_t i = 0; i < mt_rows_shown(terminal, rows); i++) {
        const json_t *row = json_array_get(rows, i);
        double total_ns = mt_json_number_at(row, "total_ns");
        double loading_share = mt_json_number_at(row, "loading_ns") / total_ns;
        int used = fprintf(terminal->out, "   %9s %-20s", mt_duration_text(total_ns).text,
                           loading_share > 0.9   ? "loading code"
                           : loading_share < 0.1 ? "copying, allocating"
                                                 : "memory, loading code");
        mt_end_with_site(terminal, mt_json_text_at(row, "label"), (size_t)used);
    }
    mt_print_rows_left(terminal, rows);
}
