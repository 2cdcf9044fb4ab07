/* Gathers the findings, dismissals and costs of a run's processes into the result. Ranks that run
 * side by side gain side by side, so their times are not summed. */
#ifndef MEMTRACE_REPORT_RESULT_LEDGER_H
#define MEMTRACE_REPORT_RESULT_LEDGER_H

#include "report/result/selection.h"

#include <jansson.h>

typedef struct mt_ledger mt_ledger;

mt_ledger *mt_ledger_new(void);

void mt_ledger_count(mt_ledger *ledger, const mt_site *site, uint64_t copies, uint64_t bytes);

void mt_ledger_add(mt_ledger *ledger, const mt_process *process, const mt_selection *selection);

/* Writes the result's parts, and frees the ledger. */
void mt_ledger_close(mt_ledger *ledger, json_t *result);

#endif
