/* Kinds of evidence that memtrace's own traces can hold and other tools' profiles may not. An
 * importer marks what its trace lacks, and each rule declares what it needs. Any thread. */
#ifndef MEMTRACE_REPORT_IMPORT_EVIDENCE_H
#define MEMTRACE_REPORT_IMPORT_EVIDENCE_H

#include "trace/reader.h"
#include "trace/writer.h"

/* The name in traces and in JSON, and the words for a sentence. */
#define MT_EVIDENCE(X)                                                                             \
    X(ADDRESSES, "addresses", "the addresses of copies")                                           \
    X(ALLOCATIONS, "allocations", "the sizes of allocations")                                      \
    X(CONTENT, "content", "hashes of the data")                                                    \
    X(ROWS, "rows", "the rows of 2D copies")                                                       \
    X(FAULTS, "faults", "the host's page faults")                                                  \
    X(PAGING, "paging", "unified memory's faults")                                                 \
    X(ARGUMENTS, "arguments", "kernels' arguments")                                                \
    X(MACHINE, "machine", "the host's memory and NUMA nodes")                                      \
    X(MODULES, "modules", "the program's libraries")                                               \
    X(OPERATORS, "operators", "the framework's own stack")                                         \
    X(TRACER_COST, "tracer_cost", "the profiler's own cost")

#define MT_EVIDENCE_INDEX(NAME, name, words) MT_EVIDENCE_##NAME,
enum {
    MT_EVIDENCE(MT_EVIDENCE_INDEX) MT_EVIDENCE_COUNT
};

/* Sets of evidence are made of these bits. */
#define MT_NEEDS(NAME) (1U << MT_EVIDENCE_##NAME)
#define MT_ALL_EVIDENCE ((1U << MT_EVIDENCE_COUNT) - 1)

const char *mt_evidence_name(int index);
const char *mt_evidence_words(int index);

void mt_evidence_mark_lacking(mt_writer *writer, unsigned lacks);

/* 0 for a trace of memtrace's own. */
unsigned mt_evidence_lacking(const mt_trace *trace);

#endif
