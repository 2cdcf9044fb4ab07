/* Ties a call to its operations, parts and phases as the joiner meets them. */
#ifndef MEMTRACE_REPORT_LOAD_FAMILY_H
#define MEMTRACE_REPORT_LOAD_FAMILY_H

#include "report/load/step.h"

/* Sets the joiner's `resolved` unless the call waits for operations. */
void mt_family_begin(mt_step *call);

/* Sets it once no more operations can follow. */
void mt_family_add(mt_step *call, mt_step *member);

/* Draws the conclusions that need the whole family. */
void mt_family_finish(mt_step *call);

#endif
