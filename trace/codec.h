/* Records to bytes and back. A record is its type, its length and a body. An event's body holds
 * only the fields that differ from an earlier event of the chunk, as signed differences.
 *
 * No function here allocates or locks. An mt_codec belongs to one chunk and one thread. */
#ifndef MEMTRACE_TRACE_CODEC_H
#define MEMTRACE_TRACE_CODEC_H

#include "trace/records.h"

#include <stdbool.h>

enum {
    /* Events of one type are predicted from this many earlier ones, so that calls which alternate
     * in a loop each find their own predecessor. */
    MT_CODEC_SLOTS = 8,
    MT_MAX_EVENT_BYTES = 16 + 10 * MT_MAX_FIELDS,
};

/* All zero at the start of a chunk. */
typedef struct {
    struct {
        uint64_t start_ns;
        uint64_t slots[MT_CODEC_SLOTS][MT_MAX_FIELDS];
    } types[MT_EVENT_TYPE_COUNT];
} mt_codec;

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
} mt_bytes;

typedef enum {
    MT_DECODED,
    MT_SKIPPED, /* a type from a newer writer */
    MT_MALFORMED,
} mt_decode_result;

/* Writes at most MT_MAX_EVENT_BYTES and returns how many. */
size_t mt_encode_event(mt_codec *codec, const mt_event *event, uint8_t *out);

/* Consumes one record. `event` is a whole one, of which only the fields of its type have meaning.
 */
mt_decode_result mt_decode_event(mt_codec *codec, mt_bytes *in, mt_event *event);

/* Consumes one record, and decodes only its type and its start. `starts_ns` has the last start of
 * each type, and is all zero at the start of a chunk. */
mt_decode_result mt_skim_event(uint64_t starts_ns[MT_EVENT_TYPE_COUNT], mt_bytes *in,
                               mt_event_type *type);

/* An upper bound of what mt_encode_definition writes. */
size_t mt_definition_bytes(const mt_definition *definition);
size_t mt_encode_definition(const mt_definition *definition, uint8_t *out);

/* Consumes one record. The texts point into the input, and the numbers into `numbers`. */
mt_decode_result mt_decode_definition(mt_bytes *in, uint64_t numbers[MT_MAX_NUMBERS],
                                      mt_definition *definition);

uint64_t mt_checksum(const void *records, size_t size_bytes);

#endif
