/* Sorts the steps of one process into the lanes of the page's timeline. One thread at a time.
 * Marks borrow their texts from the run and its sites. */
#ifndef MEMTRACE_REPORT_OUTPUT_HTML_LANES_H
#define MEMTRACE_REPORT_OUTPUT_HTML_LANES_H

#include "report/analysis/walk.h"
#include "report/output/export/in_use.h"
#include "report/output/html/marks.h"

/* In the order that the page shows them. */
#define MT_LANE_KINDS(X)                                                                           \
    X(OVERVIEW, "overview")                                                                        \
    X(SITE, "site")                                                                                \
    X(THREAD, "thread")                                                                            \
    X(STREAM, "stream")                                                                            \
    X(HOST_TIMED, "host-timed")                                                                    \
    X(GAPS, "gaps")                                                                                \
    X(FAULTS, "faults") X(UNSEEN, "unseen") X(MEMORY, "memory") X(MIGRATIONS, "migrations")

#define MT_DECLARE_LANE_KIND(NAME, name) MT_LANE_##NAME,
typedef enum {
    MT_LANE_KINDS(MT_DECLARE_LANE_KIND) MT_LANE_KIND_COUNT
} mt_lane_kind;

typedef struct {
    const char *category; /* constant text */
    mt_series *series;
} mt_lane_part;

typedef struct {
    uint64_t key;
    char *title;
    mt_place place; /* of an MT_LANE_SITE */
    mt_pool *pool;
    MT_ARRAY(mt_lane_part) parts;
} mt_timeline_lane;

typedef struct {
    size_t overview, sites, detail;
} mt_lane_budgets;

typedef struct {
    mt_pool overview, sites, detail;
    MT_ARRAY(mt_timeline_lane) lanes[MT_LANE_KIND_COUNT]; /* those of sites by place, with holes */
    double memory_call_ns; /* the host's time in copies and allocations, waits aside */

    /* While the process is walked. */
    const mt_process *process;
    mt_series *last_copy;          /* the series that took it */
    mt_series *last_overview_copy; /* NULL without an overview */
    mt_in_use in_use;
    mt_mark levels[MT_KIND_COUNT];
    mt_coverage coverage;
} mt_lanes;

mt_lanes *mt_lanes_new(const mt_process *process, mt_lane_budgets budgets);
void mt_lanes_step(mt_lanes *lanes, const mt_step *step);
void mt_lanes_transfer(mt_lanes *lanes, const mt_transfer *transfer);
void mt_lanes_end(mt_lanes *lanes);

/* Frees all lanes but the overview. */
void mt_lanes_drop_detail(mt_lanes *lanes);
void mt_lanes_free(mt_lanes *lanes);

#endif
