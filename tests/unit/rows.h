/* Collects a built trace's transfers. */
#ifndef MEMTRACE_TESTS_UNIT_ROWS_H
#define MEMTRACE_TESTS_UNIT_ROWS_H

#include "tests/unit/builder.h"

enum {
    MAX_ROWS = 4096
};

/* A row's pointers are no longer valid; its line and its gap are kept beside it. */
static mt_transfer rows[MAX_ROWS];
static uint64_t row_lines[MAX_ROWS];
static mt_gap row_gaps[MAX_ROWS];
static size_t row_count;

static inline void keep_row(void *context, const mt_transfer *transfer)
{
    (void)context;
    assert_true(row_count < MAX_ROWS);
    row_lines[row_count] = transfer->place->site->frame.line;
    row_gaps[row_count] = *transfer->gap;
    row_gaps[row_count].host_lines = NULL;
    rows[row_count] = *transfer;
    rows[row_count].gap = &row_gaps[row_count];
    row_count++;
    uint64_t sum_ns = 0;
    for (int cause = 0; cause < MT_CAUSE_COUNT; cause++)
        sum_ns += transfer->gap->shares_ns[cause];
    assert_int_equal(sum_ns, transfer->gap->total_ns);
}

/* Ends the program, and removes its trace once it is read. */
static inline void read_rows(builder *b, const char *path)
{
    end_program(b);
    row_count = 0;
    mt_section section = {.visitor = {.transfer = keep_row}};
    json_t *result = analyse_with(path, (mt_walk_options){0}, &section);
    assert_near(number_at(result, "totals/copies"), row_count, 0);
    json_decref(result);
    assert_int_equal(remove(path), 0);
}

#endif
