/* The result's `boost`: the remedies that the run had, and what others would save in all of it. */
#ifndef MEMTRACE_REPORT_RESULT_BOOST_SUMMARY_H
#define MEMTRACE_REPORT_RESULT_BOOST_SUMMARY_H

#include "interpose/boost/remedies.h"
#include "report/result/selection.h"
#include "report/result/values.h"

/* Zeroed at first. Closing it frees what it holds. */
typedef struct {
    struct {
        bool was_active;
        bool is_bound;
        mt_parallel saving;
    } remedies[MT_BOOST_REMEDY_COUNT];
} mt_boost_summary;

void mt_boost_summary_add(mt_boost_summary *summary, const mt_process *process,
                          const mt_selection *selection);
void mt_boost_summary_close(mt_boost_summary *summary, json_t *result);

#endif
