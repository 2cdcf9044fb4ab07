/* Reads each call's mt_measured off the trace: its own time apart from its waits and from the
 * tracer's cost. Give it every step of a process in order, and each call then to mt_meter_advance.
 * One thread at a time. */
#ifndef MEMTRACE_REPORT_ANALYSIS_METER_H
#define MEMTRACE_REPORT_ANALYSIS_METER_H

#include "report/analysis/order.h"
#include "report/analysis/timing.h"

typedef struct mt_meter mt_meter;

/* The meter borrows the order, and keeps it up to date. */
mt_meter *mt_meter_new(const mt_process *process, mt_order *order);
void mt_meter_free(mt_meter *meter);

/* Fills a call's `measured`. A synchronise that completes a copy gets that copy's `owner`. */
void mt_meter_measure(mt_meter *meter, mt_step *step);

/* What the call last measured waits for. */
const mt_awaited *mt_meter_awaited(const mt_meter *meter);

/* Sets the observed side of `op_end`, and passes it on to the order if the call `has_op`. */
void mt_meter_advance(mt_meter *meter, const mt_step *call, mt_moment *op_end, bool has_op);

#endif
