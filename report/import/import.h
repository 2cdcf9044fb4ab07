/* Tells what kind of input a file is, by its content, and opens any kind as traces. One thread at a
 * time. */
#ifndef MEMTRACE_REPORT_IMPORT_IMPORT_H
#define MEMTRACE_REPORT_IMPORT_IMPORT_H

#include "report/containers.h"
#include "trace/reader.h"

/* The application id of memtrace's own SQLite exports, which are no input: "mtrc". */
enum {
    MT_DATABASE_ID = 0x6d747263
};

/* All but the first two may be gzipped. */
typedef enum {
    MT_INPUT_OTHER, /* a plain trace, or nothing that memtrace knows */
    MT_INPUT_NSYS_REPORT,
    MT_INPUT_GZIPPED_TRACE,
    MT_INPUT_SQLITE,
    MT_INPUT_CHROME_JSON,
} mt_input_kind;

/* Reads only the file's start. Of a gzipped trace it gives the header, unchecked. */
mt_input_kind mt_input_kind_of(const char *path, mt_file_header *header);

typedef struct {
    MT_ARRAY(mt_trace *) traces;
    MT_ARRAY(char *) notes; /* the user must be told each */
} mt_opened;

/* A trace for each process in the file. The caller owns the lists and their items, and they are
 * empty on failure. */
bool mt_input_open_traces(const char *path, mt_opened *opened, mt_error *error);

#endif
