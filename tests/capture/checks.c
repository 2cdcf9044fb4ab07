#include "tests/capture/checks.h"

#include "tests/capture/expectation.h"

#include <inttypes.h>

size_t copy_calls(const recording *trace)
{
    return COUNT(trace, CALL, call,
                 it->call_class == MT_CALL_COPY && it->result == 0 &&
                     !(it->flags & MT_FLAG_CAPTURED));
}

size_t timed_copies(const recording *trace)
{
    return COUNT(trace, OP, op, it->kind == MT_OP_COPY && !(it->flags & MT_OP_UNTIMED));
}

const mt_call *nth_call(const recording *trace, mt_call_class call_class, size_t n)
{
    size_t seen = 0;
    return ONLY(trace, CALL, call, it->call_class == call_class && seen++ == n);
}

uint64_t sees_at_end(const recording *trace)
{
    uint64_t sees = 0;
    EACH (trace, COVERAGE, coverage)
        sees = it->sees;
    return sees;
}

bool stack_has(const recording *trace, uint64_t stack, uint64_t offset)
{
    mt_stack frames = mt_trace_stack(trace->file, stack);
    for (size_t i = 0; i < frames.native_count; i++) {
        if (frames.native[2 * i + 1] == offset &&
            strstr(mt_trace_module_path(trace->file, frames.native[2 * i]), "/scenarios-"))
            return true;
    }
    return false;
}

bool stack_enters(const recording *trace, uint64_t stack, const char *module)
{
    mt_stack frames = mt_trace_stack(trace->file, stack);
    for (size_t i = 0; i < frames.native_count; i++) {
        if (strstr(mt_trace_module_path(trace->file, frames.native[2 * i]), module))
            return true;
    }
    return false;
}

void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" is not in: %s", part, text ? text : "(nothing)");
}

void assert_status(const outcome *run, int status)
{
    if (run->status != status)
        fail_msg("exit status %d, not %d: %s", run->status, status, run->errors);
}

void assert_undisturbed(const outcome *run)
{
    assert_status(run, 0);
    assert_contains(run->output, "done\n");
    assert_null(strstr(run->output, "memtrace:"));
}

void assert_warnings(const outcome *run, size_t count)
{
    size_t warnings = 0;
    for (const char *line = run->errors; *line; line = strchr(line, '\n') + 1) {
        const char *end = strchr(line, '\n');
        if (!end || strncmp(line, "memtrace: ", strlen("memtrace: ")) != 0)
            fail_msg("not a whole line of memtrace's: %s", line);
        const char *closing = strstr(line, "(next: memtrace report");
        warnings += !closing || closing > end;
    }
    if (warnings != count)
        fail_msg("%zu warnings, not %zu: %s", warnings, count, run->errors);
}

const recording *only_trace(const outcome *run)
{
    if (run->recording_count != 1)
        fail_msg("%zu traces, not 1: %s", run->recording_count, run->errors);
    return run->recordings;
}

const recording *clean_trace(const outcome *run)
{
    assert_undisturbed(run);
    assert_warnings(run, 0);
    const recording *trace = only_trace(run);
    assert_int_equal(trace->file->header.lost_records, 0);
    assert_int_not_equal(trace->file->header.end_ns, 0);
    return trace;
}

#define FIELD(name) (offsetof(mt_call, name) / sizeof(uint64_t))

static bool always_compared(size_t field)
{
    return field == FIELD(call_class) || field == FIELD(flags) || field == FIELD(result) ||
           field == FIELD(bytes) || field == FIELD(direction) || field == FIELD(src_kind) ||
           field == FIELD(dst_kind);
}

/* Prints each difference, and returns how many there are. */
static size_t compare_call(const recording *trace, const mt_call *call, const expectation *expected)
{
    const char *api = mt_trace_string(trace->file, call->api);
    if (strcmp(api, expected->api) != 0)
        fail_msg("line %d: %s is in the trace as %s", expected->line, expected->api, api);
    mt_event found = {.call = *call};
    mt_event wanted = {.call = expected->call};
    found.call.flags &= ~(uint64_t)MT_FLAG_TIMED;
    size_t differences = 0;
    for (size_t field = 0; field < MT_MAX_FIELDS; field++) {
        uint64_t value = wanted.fields[field];
        if (value == found.fields[field] || value == ANY || (!value && !always_compared(field)))
            continue;
        print_error("line %d: %s: %s is %" PRIu64 ", not %" PRIu64 "\n", expected->line, api,
                    mt_event_layouts[MT_EVENT_CALL].field_names[field], found.fields[field], value);
        differences++;
    }
    return differences;
}

void assert_expected_calls(const recording *trace, const char *expectations_path)
{
    expectation expected[128];
    FILE *file = fopen(expectations_path, "re");
    assert_non_null(file);
    size_t expected_count = fread(expected, sizeof *expected, COUNT_OF(expected), file);
    (void)fclose(file);

    size_t next = 0;
    size_t differences = 0;
    EACH (trace, CALL, call) {
        if (it->call_class == MT_CALL_OTHER || it->call_class == MT_CALL_CONTEXT_INIT ||
            it->call_class == MT_CALL_MODULE_LOAD)
            continue;
        if (next == expected_count)
            fail_msg("%s was not expected", mt_trace_string(trace->file, it->api));
        differences += compare_call(trace, it, &expected[next++]);
    }
    assert_int_equal(differences, 0);
    assert_int_equal(next, expected_count);
}
