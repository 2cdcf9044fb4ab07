/* Gives a selection the fixes that libmemtrace-boost.so offers. They are priced in the same reading
 * of the trace as the others, but added only once the selection stands, so that they change no
 * finding that has a fix of its own. One thread at a time.
 *
 * Where no other fix pays, as for large buffers that are copied once, a firm remedy that gains
 * enough makes a finding by itself. */
#ifndef MEMTRACE_REPORT_RESULT_BOOST_FIXES_H
#define MEMTRACE_REPORT_RESULT_BOOST_FIXES_H

#include "report/result/selection.h"

/* Before the first reading: asks what each remedy saves in the whole process, and what the lines
 * save for which a remedy is the only fix. */
void mt_boost_fixes_request(mt_selection *selection);

/* Appends each group's boost fix, and shows the groups that only this makes worth showing. */
void mt_boost_fixes_add(mt_selection *selection);

#endif
