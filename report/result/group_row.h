/* A group of findings as a row of the result. */
#ifndef MEMTRACE_REPORT_RESULT_GROUP_ROW_H
#define MEMTRACE_REPORT_RESULT_GROUP_ROW_H

#include "report/result/group.h"

#include <jansson.h>

/* A new row of "findings", as for a run of this one process. */
json_t *mt_json_group(const mt_group *group);

/* Why a group is not shown. The caller frees the text. */
char *mt_group_excuse(const mt_group *group, double active_ns);

/* Adds "site", "library" and "label" to an object. */
void mt_json_add_place(json_t *object, const mt_process *process, const mt_place *place);

#endif
