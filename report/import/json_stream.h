/* Reads a JSON file, plain or gzipped, a piece at a time, and tells a listener of each value with
 * the keys that lead to it. One thread at a time. */
#ifndef MEMTRACE_REPORT_IMPORT_JSON_STREAM_H
#define MEMTRACE_REPORT_IMPORT_JSON_STREAM_H

#include "report/import/profile.h"

enum {
    MT_JSON_KEPT_DEPTH = 4, /* deeper values are passed over */
    MT_JSON_KEY_BYTES = 48, /* longer keys are cut */
};

/* Where a value lies: in {"a": [{"b": 1}]}, the 1 is at depth 3, under "a", "" and "b". */
typedef struct {
    size_t depth;
    char keys[MT_JSON_KEPT_DEPTH][MT_JSON_KEY_BYTES];
} mt_json_path;

typedef struct {
    void *context;
    /* A string or a number, as text of at most MT_MAX_NAME_BYTES. */
    void (*value)(void *context, const mt_json_path *path, const char *text);
    void (*object_ended)(void *context, const mt_json_path *path);
} mt_json_listener;

/* Reads the profile's file to its end, or until the profile fails. */
void mt_json_stream(mt_profile *profile, mt_json_listener listener);

#endif
