/* Symbols and packing, on addresses in this very program. */
#include "report/symbols/demangle.h"
#include "report/symbols/pack.h"
#include "report/symbols/sites.h"
#include "tests/unit/scratch.h"

#include <link.h>
#include <sys/stat.h>

static mt_error error;

/* Volatile, so that the compiler does not merge calls. */
static void *volatile last_return_address;

__attribute__((noinline)) static uint64_t offset_of_caller(void)
{
    last_return_address = __builtin_return_address(0);
    return (uintptr_t)last_return_address - _r_debug.r_map->l_addr;
}

static const uint64_t inlined_line = __LINE__ + 3;
__attribute__((always_inline)) static inline void inlined(volatile uint64_t *offset)
{
    *offset = offset_of_caller();
}

/* Stack 1 is the call in `inlined`, in a module named "app" that is a link to this program. */
static mt_writer *trace_inlined_call(const char *build_id)
{
    char *self = realpath("/proc/self/exe", NULL);
    assert_int_equal(symlink(self, "app"), 0);
    free(self);
    mt_binary *binary = mt_binary_open("app", &error);
    mt_writer *writer = begin_trace("t", (mt_writer_options){0});
    uint64_t frame[] = {
        mt_writer_module(writer, "app", build_id ? build_id : mt_binary_build_id(binary)), 0};
    mt_binary_close(binary);
    inlined(&frame[1]);
    mt_writer_stack(writer, frame, 1, NULL, 0);
    return writer;
}

static void expect_line(void)
{
    mt_trace *trace = open_trace("t");
    mt_sites *sites = mt_sites_new(NULL, 0);
    const mt_site *site = mt_sites_of_call(sites, trace, 1, 0);
    assert_holds(site->frame.file, "tests/unit/sites_test.c");
    assert_int_equal(site->frame.line, inlined_line);
    assert_string_equal(site->frame.function, "inlined");
    assert_string_equal(site->stack[1].function, "trace_inlined_call");
    assert_int_equal(site->source_first_line, inlined_line - MT_SOURCE_CONTEXT_LINES);
    assert_holds(site->source, "{\n    *offset = offset_of_caller();\n}");
    assert_null(mt_sites_warning(sites, 0));
    assert_int_equal(trace->damaged_chunks + trace->cut, 0);
    mt_sites_free(sites);
    mt_trace_close(trace);
}

static void expect_no_line(const char *warning)
{
    mt_trace *trace = open_trace("t");
    mt_sites *sites = mt_sites_new(NULL, 0);
    const mt_site *site = mt_sites_of_call(sites, trace, 1, 0);
    assert_int_equal(site->frame.line, 0);
    assert_holds(site->label, "app+0x");
    assert_holds(mt_sites_warning(sites, 0), warning);
    mt_sites_free(sites);
    mt_trace_close(trace);
}

/* The number of records added; -1 on failure. */
static int pack(void)
{
    mt_trace *trace = open_trace("t");
    mt_resolver *resolver = mt_resolver_new();
    mt_pack_result result;
    bool ok = mt_pack(resolver, trace, NULL, &result, &error);
    mt_resolver_free(resolver);
    mt_trace_close(trace);
    return ok ? (int)result.added_records : -1;
}

static void a_call_has_its_line_until_the_binary_goes(void **state)
{
    (void)state;
    end_trace(trace_inlined_call(NULL));
    expect_line();
    unlink("app");
    expect_no_line("No such file");
    assert_int_equal(pack(), 0);
}

static void a_rebuilt_binary_gives_no_line(void **state)
{
    (void)state;
    end_trace(trace_inlined_call("0123"));
    expect_no_line("rebuilt");
}

static void a_packed_trace_needs_no_binary(void **state)
{
    (void)state;
    end_trace(trace_inlined_call(NULL));
    assert_true(pack() > 0);
    assert_int_equal(pack(), 0);
    unlink("app");
    expect_line();
}

static void a_debug_file_that_comes_after_packing_is_used(void **state)
{
    (void)state;
    end_trace(trace_inlined_call(NULL));
    unlink("app");
    assert_int_equal(symlink(SPLIT_DIR "/app", "app"), 0);
    assert_true(pack() > 0);
    assert_int_equal(pack(), 0);
    expect_no_line("no line data");

    assert_int_equal(symlink(SPLIT_DIR "/withheld/app.debug", "app.debug"), 0);
    expect_line();
    assert_true(pack() > 0);
    assert_int_equal(pack(), 0);
    unlink("app");
    expect_line();
}

static void lines_of_a_long_file_are_quoted_in_any_order(void **state)
{
    (void)state;
    enum {
        LINES = 200
    };
    FILE *file = fopen("a.py", "w+");
    for (int line = 1; line <= LINES; line++)
        fprintf(file, "%d\n", line);
    mt_line_starts starts = {0};
    for (int i = 0; i < LINES; i++) {
        int line = 1 + i * 67 % LINES;
        char *expected = mt_format("%s", "");
        for (int each = MT_MAX(line - 2, 1); each <= MT_MIN(line + 2, LINES); each++)
            mt_append(&expected, "%s%d", *expected ? "\n" : "", each);
        rewind(file);
        mt_excerpt excerpt = mt_excerpt_read(file, &starts, line);
        assert_string_equal(excerpt.text, expected);
        free(excerpt.text);
        free(expected);
    }
    rewind(file);
    assert_null(mt_excerpt_read(file, &starts, LINES + 1).text);
    free(starts.items);
    fclose(file);
}

static void a_trace_is_packed_only_after_its_writer_is_gone(void **state)
{
    (void)state;
    mt_writer *writer = trace_inlined_call(NULL);
    assert_int_equal(pack(), -1);
    assert_holds(error.text, "still being written");
    mt_writer_close(writer);
    assert_true(pack() > 0);
    unlink("app");
    expect_line();
}

static void an_edited_source_is_not_quoted(void **state)
{
    (void)state;
    write_file("a.py", "edited\n");
    mt_writer *writer = begin_trace("t", (mt_writer_options){.wall_ns = 1});
    mt_writer_stack(writer, NULL, 0, (uint64_t[]){mt_writer_string(writer, "a.py"), 0, 1}, 1);
    end_trace(writer);
    mt_trace *trace = open_trace("t");
    mt_sites *sites = mt_sites_new(NULL, 0);
    const mt_site *site = mt_sites_of_call(sites, trace, 1, 0);
    assert_string_equal(site->label, "a.py:1");
    assert_string_equal(site->source, "");
    mt_sites_free(sites);
    mt_trace_close(trace);
}

static void names_are_demangled_within_bounds(void **state)
{
    (void)state;
    char *name = mt_demangle("_ZN2ns4stepIfEEvPT_");
    assert_string_equal(name, "ns::step<float>");
    free(name);

    /* Each argument names the one before it twice. */
    char bomb[1024] = "_Z1fI1aIiiE";
    char *at = strchr(bomb, '\0');
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        at += sprintf(at, "S0_IS%c_S%c_E", *digit, *digit);
    memcpy(at, "Evv", sizeof "Evv");
    name = mt_demangle(bomb);
    assert_in_range(strlen(name), 1024, 4096);
    assert_holds(name, "...");
    free(name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_call_has_its_line_until_the_binary_goes),
        IN_SCRATCH(a_rebuilt_binary_gives_no_line),
        IN_SCRATCH(a_packed_trace_needs_no_binary),
        IN_SCRATCH(a_debug_file_that_comes_after_packing_is_used),
        IN_SCRATCH(lines_of_a_long_file_are_quoted_in_any_order),
        IN_SCRATCH(a_trace_is_packed_only_after_its_writer_is_gone),
        IN_SCRATCH(an_edited_source_is_not_quoted),
        cmocka_unit_test(names_are_demangled_within_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
