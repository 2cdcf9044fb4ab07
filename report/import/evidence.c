#include "report/import/evidence.h"

#include "report/containers.h"
#include "report/symbols/patterns.h"

#include <stdlib.h>

#define ROW(NAME, name, words) {name, words},
static const struct {
    const char *name, *words;
} kinds[MT_EVIDENCE_COUNT] = {MT_EVIDENCE(ROW)};

const char *mt_evidence_name(int index)
{
    return kinds[index].name;
}

const char *mt_evidence_words(int index)
{
    return kinds[index].words;
}

void mt_evidence_mark_lacking(mt_writer *writer, unsigned lacks)
{
    char *names = mt_format("%s", "");
    for (int i = 0; i < MT_EVIDENCE_COUNT; i++) {
        if (lacks >> i & 1)
            mt_append(&names, "%s%s", *names ? " " : "", kinds[i].name);
    }
    mt_writer_fact(writer, MT_PROCESS, MT_FACT_LACKS, names);
    free(names);
}

unsigned mt_evidence_lacking(const mt_trace *trace)
{
    const char *names = mt_trace_fact(trace, MT_PROCESS, MT_FACT_LACKS);
    unsigned lacks = 0;
    for (int i = 0; names && i < MT_EVIDENCE_COUNT; i++)
        lacks |= (unsigned)mt_matches_any(names, kinds[i].name) << i;
    return lacks;
}
