/* cmocka, and a fresh current folder for each test that writes files. */
#ifndef MEMTRACE_TESTS_UNIT_SCRATCH_H
#define MEMTRACE_TESTS_UNIT_SCRATCH_H

#include "trace/reader.h"
#include "trace/writer.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

static inline int enter_scratch(void **state)
{
    char *folder = strdup("scratch.XXXXXX");
    *state = folder;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static inline int remove_entry(const char *path, const struct stat *status, int type,
                               struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static inline int leave_scratch(void **state)
{
    int failed = chdir("..") || nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return failed;
}

static inline void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static inline mt_writer *begin_trace(const char *path, mt_writer_options options)
{
    mt_writer *writer = mt_writer_create(path, &options, &(mt_error){""});
    assert_non_null(writer);
    return writer;
}

static inline void end_trace(mt_writer *writer)
{
    mt_writer_finish(writer, MT_MAX_NS);
    mt_writer_close(writer);
}

static inline mt_trace *open_trace(const char *path)
{
    mt_error error;
    mt_trace *trace = mt_trace_open(path, &error);
    if (!trace) {
        print_error("%s\n", error.text);
        abort();
    }
    return trace;
}

#define assert_holds(text, part)                                                                   \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("'%s' lacks '%s'", text, part);                                               \
    } while (0)

/* SplitMix64: the same numbers for a seed on every machine. */
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

#endif
