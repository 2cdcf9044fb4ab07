/* The one result of analysing a run: the JSON document that docs/result.schema.json describes.
 * Renderers read it and compute nothing. */
#ifndef MEMTRACE_REPORT_RESULT_RESULT_H
#define MEMTRACE_REPORT_RESULT_RESULT_H

#include "report/analysis/walk.h"

#include <jansson.h>

/* One part of the result: a visitor of the run, and what it writes down afterwards. The functions'
 * context is the visitor's own if it has one, and else `state_bytes` of zeroed memory.
 *
 * If all sections can `merge`, several processes are analysed at once. */
typedef struct {
    size_t state_bytes;
    mt_visitor visitor;
    /* Adds to the result, and frees what the state points to. Also runs after a failed walk.
     * May be NULL. */
    bool (*finish)(void *state, const mt_walk_options *options, json_t *result, mt_error *error);
    /* With this, the visitor gets a zeroed `part` for each process, on any thread, instead of the
     * state. Parts are added to the state in the order of the processes; this frees what the part
     * points to. Its places are the run's by then, but sites and origins that it has kept need
     * mt_site_in_run and mt_process_run_origin. May be NULL. */
    void (*merge)(void *state, void *part, mt_process *process);
    size_t part_bytes;
} mt_section;

extern const mt_section mt_section_coverage; /* complete, timing, and what was not seen */
extern const mt_section mt_section_reference;
extern const mt_section mt_section_processes; /* processes, program, totals.wall_ns */
extern const mt_section mt_section_traffic;   /* transfers, totals.copies, totals.bytes */
extern const mt_section mt_section_lacks;     /* host_work_unseen; after findings, before gaps */
extern const mt_section mt_section_gaps;
extern const mt_section mt_section_waits;    /* not part of the report */
extern const mt_section mt_section_blocking; /* blocking, waiting; after findings */
extern const mt_section mt_section_imported; /* imported */
extern const mt_section mt_section_findings; /* findings, checked, sites, steady; after processes */
extern const mt_section mt_section_managed;  /* after findings, whose managed rules need it */
extern const mt_section mt_section_allocations;
extern const mt_section mt_section_out_of_memory; /* allocations.failures; after allocations */
extern const mt_section mt_section_failures;      /* failures, and its total; after out_of_memory */

/* The whole report. `extra` may be NULL. The caller owns the result. */
json_t *mt_report_result(const mt_walk_options *options, const mt_section *extra, mt_error *error);

/* The same with several further sections. */
json_t *mt_extended_result(const mt_walk_options *options, const mt_section *const *extras,
                           size_t extra_count, mt_error *error);

/* Only these sections, in this order. */
json_t *mt_partial_result(const mt_walk_options *options, const mt_section *const *sections,
                          size_t section_count, mt_error *error);

#endif
