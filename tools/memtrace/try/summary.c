#include "tools/memtrace/try/summary.h"

#include "report/result/values.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>

json_t *mt_try_summary_new(void)
{
    return json_pack("{si sn sn sn s[] sn s[]}", "schema", 1, "baseline_ns", "command", "best",
                     "remedies", "combination", "notes");
}

/* The time of a run that went wrong says nothing, so it is not given. */
static json_t *row_of(const mt_entry *entry)
{
    bool timed = !entry->reason;
    return json_pack(
        "{so so so so so ss so so}", "name", mt_json_take_text(mt_remedies_text(entry->remedies)),
        "wall_ns", mt_json_whole(timed ? entry->wall_ns.mean : NAN), "saving_ns",
        mt_json_whole(timed ? entry->saving_ns.mean : NAN), "low_ns",
        mt_json_whole(timed ? entry->low_ns : NAN), "high_ns",
        mt_json_whole(timed ? entry->high_ns : NAN), "verdict", mt_verdict_name(entry->verdict),
        "runs", timed ? mt_json_count(entry->wall_ns.count) : json_null(), "reason",
        mt_json_text(entry->reason));
}

bool mt_summary_fill(json_t *summary, const mt_contest *singles, const mt_entry *combination,
                     const mt_program *program, mt_error *error)
{
    json_object_set_new(summary, "baseline_ns", mt_json_whole(singles->plain_ns.mean));
    for (size_t i = 0; i < singles->entry_count; i++) {
        const mt_entry *entry = &singles->entries[i];
        json_array_append_new(json_object_get(summary, "remedies"), row_of(entry));
        if (entry->is_unclear && entry->high_ns > MT_MARGIN_SHARE * singles->plain_ns.mean) {
            char *name = mt_remedies_text(entry->remedies);
            mt_result_note(summary, mt_format("The noise could hide a gain of up to %s from %s. "
                                              "More --runs or a longer input would tell.",
                                              mt_duration_text(entry->high_ns).text, name));
            free(name);
        }
    }
    if (combination)
        json_object_set_new(summary, "combination", row_of(combination));
    const mt_entry *best = mt_contest_best(singles, combination);
    if (!best)
        return true;
    char *line = mt_remedies_line(best->remedies, program, error);
    if (!line)
        return false;
    json_object_set_new(summary, "command", mt_json_take_text(line));
    json_object_set_new(summary, "best", row_of(best));
    return true;
}

static mt_figure time_at(const json_t *row, const char *key)
{
    return mt_duration_text(mt_json_number_at(row, key));
}

static void print_row(const mt_terminal *terminal, const char *name, const json_t *row)
{
    size_t used =
        (size_t)fprintf(terminal->out, "  %-15s%-9s", name, mt_json_text_at(row, "verdict"));
    if (*mt_json_text_at(row, "reason")) {
        mt_put_wrapped(terminal->out, mt_json_text_at(row, "reason"), used, used,
                       mt_line_columns(terminal));
        return;
    }
    fprintf(terminal->out, "%4llu%10s%10s   %s to %s\n",
            (unsigned long long)mt_json_count_at(row, "runs"), time_at(row, "wall_ns").text,
            time_at(row, "saving_ns").text, time_at(row, "low_ns").text,
            time_at(row, "high_ns").text);
}

static void print_table(const mt_terminal *terminal, const json_t *summary)
{
    const json_t *rows = json_object_get(summary, "remedies");
    fprintf(terminal->out, "\n  %-15s%-9s%4s%10s%10s   %.0f%% interval\n", "remedy", "verdict",
            "runs", "time", "saving", 100 * MT_CONFIDENCE);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        print_row(terminal, mt_json_text_at(row, "name"), row);
    }
    const json_t *combination = json_object_get(summary, "combination");
    if (json_is_object(combination))
        print_row(terminal, "combined", combination);
}

void mt_render_summary(const mt_terminal *terminal, const json_t *summary)
{
    bool tried = json_array_size(json_object_get(summary, "remedies")) > 0;
    mt_print_prose(terminal, 0, "Without a remedy the program takes %s.",
                   time_at(summary, "baseline_ns").text);
    if (tried)
        print_table(terminal, summary);
    const json_t *notes = json_object_get(summary, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        fputc('\n', terminal->out);
        mt_print_prose(terminal, 0, "%s", json_string_value(json_array_get(notes, i)));
    }
    const json_t *best = json_object_get(summary, "best");
    if (!json_is_object(best)) {
        mt_print_heading(terminal, "%s",
                         tried ? "No remedy is recommended." : "There was no remedy to try.");
        return;
    }
    fputc('\n', terminal->out);
    mt_print_prose(terminal, 0, "With %s it takes %s, a saving of %s. From now on, run:",
                   mt_json_text_at(best, "name"), time_at(best, "wall_ns").text,
                   time_at(best, "saving_ns").text);
    /* The line is made to be safe, and wrapping would break it. */
    fprintf(terminal->out, "\n  %s\n", mt_json_text_at(summary, "command"));
}
