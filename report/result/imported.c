/* For a profile of another tool's: which tool, what it lacks, and the rules that could not run. */
#include "report/result/result.h"
#include "report/result/values.h"
#include "report/rules/rule.h"

#include <stdlib.h>

typedef struct {
    const char *tool;      /* of the first such process; borrowed from its trace */
    const char *uncounted; /* the same */
    unsigned lacks;        /* of any process */
} imported;

static void merge(void *context, void *part, mt_process *process)
{
    (void)part;
    imported *state = context;
    if (!state->tool)
        state->tool = mt_trace_fact(process->trace, MT_PROCESS, MT_FACT_IMPORTED);
    if (!state->uncounted)
        state->uncounted = mt_trace_fact(process->trace, MT_PROCESS, MT_FACT_UNCOUNTED);
    state->lacks |= process->lacks;
}

static json_t *names_of(unsigned evidence)
{
    json_t *names = json_array();
    for (int i = 0; i < MT_EVIDENCE_COUNT; i++) {
        if (evidence >> i & 1)
            json_array_append_new(names, json_string(mt_evidence_name(i)));
    }
    return names;
}

static json_t *rules_not_run(unsigned lacks)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < mt_rule_count; i++) {
        if (mt_rules[i]->needs & lacks)
            json_array_append_new(rows, json_pack("{s:s, s:s?, s:o}", "rule", mt_rules[i]->name,
                                                  "only_in", mt_rules[i]->only_in, "lacks",
                                                  names_of(mt_rules[i]->needs & lacks)));
    }
    return rows;
}

/* Each rule is named once, under the first thing that it lacks. */
static char *name_rules_not_run(unsigned lacks)
{
    char *text = mt_format("These rules could not run, for lack of");
    const char *before_group = "";
    for (int kind = 0; kind < MT_EVIDENCE_COUNT; kind++) {
        size_t count = 0;
        for (size_t i = 0; i < mt_rule_count; i++) {
            unsigned missing = mt_rules[i]->needs & lacks;
            if (!missing || __builtin_ctz(missing) != kind)
                continue;
            if (count++ == 0)
                mt_append(&text, "%s %s: %s", before_group, mt_evidence_words(kind),
                          mt_rules[i]->name);
            else
                mt_append(&text, ", %s", mt_rules[i]->name);
            if (mt_rules[i]->only_in)
                mt_append(&text, " in %s", mt_rules[i]->only_in);
            before_group = "; of";
        }
    }
    mt_append(&text, ".");
    return text;
}

static bool finish(void *context, const mt_walk_options *options, json_t *result, mt_error *error)
{
    (void)options;
    (void)error;
    const imported *state = context;
    json_t *rules = rules_not_run(state->lacks);
    if (state->uncounted)
        mt_result_alert(result, mt_format("%s", state->uncounted));
    if (state->tool)
        mt_result_note(result, mt_format("This is a profile of %s. Its times include that "
                                         "profiler's cost, so every saving is an upper bound. For "
                                         "firm ones, record with `memtrace run`.",
                                         state->tool));
    if (json_array_size(rules))
        mt_result_note(result, name_rules_not_run(state->lacks));
    json_object_set_new(result, "imported",
                        state->tool
                            ? json_pack("{s:o, s:o, s:O}", "tool", mt_json_text(state->tool),
                                        "lacks", names_of(state->lacks), "rules_not_run", rules)
                            : json_null());
    json_decref(rules);
    return true;
}

const mt_section mt_section_imported = {sizeof(imported), .finish = finish, .merge = merge};
