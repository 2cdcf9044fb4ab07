#include "trace/codec.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAX_VARINT_BYTES = 10,
    /* An event's first byte is type * MT_CODEC_SLOTS + slot. */
    HEAD_BYTES = 1,
    /* The fields after these usually all stay the same, which one comparison can tell. */
    OFTEN_CHANGED_FIELDS = 6,
};

static uint8_t *put_varint(uint8_t *out, uint64_t value)
{
    while (value >= 0x80) {
        *out++ = (uint8_t)(value | 0x80);
        value >>= 7;
    }
    *out++ = (uint8_t)value;
    return out;
}

static inline bool get_varint(mt_bytes *in, uint64_t *value)
{
    if (in->at >= in->end)
        return false;
    uint64_t byte = *in->at++;
    *value = byte;
    for (unsigned shift = 7; byte >= 0x80; shift += 7) {
        if (in->at >= in->end || shift >= 64)
            return false;
        byte = *in->at++;
        /* The 1 clears the bit of the last byte that announced this one. */
        *value += (byte - 1) << shift;
    }
    return true;
}

static uint64_t zigzag(uint64_t difference)
{
    return (difference << 1) ^ (0 - (difference >> 63));
}

static uint64_t unzigzag(uint64_t value)
{
    return (value >> 1) ^ (0 - (value & 1));
}

/* The body was written two bytes into the record, which leaves room for the usual short length. */
static size_t finish_record(uint8_t *record, const uint8_t *body_end)
{
    uint8_t *body = record + HEAD_BYTES + 1;
    size_t body_bytes = (size_t)(body_end - body);
    if (body_bytes < 0x80) {
        record[HEAD_BYTES] = (uint8_t)body_bytes;
        return (size_t)(body_end - record);
    }
    uint8_t length[MAX_VARINT_BYTES];
    size_t length_bytes = (size_t)(put_varint(length, body_bytes) - length);
    memmove(record + HEAD_BYTES + length_bytes, body, body_bytes);
    memcpy(record + HEAD_BYTES, length, length_bytes);
    return HEAD_BYTES + length_bytes + body_bytes;
}

static inline bool take_record(mt_bytes *in, unsigned *head, mt_bytes *body)
{
    uint64_t length = 0;
    if (in->at >= in->end)
        return false;
    *head = *in->at++;
    if (!get_varint(in, &length) || length > (uint64_t)(in->end - in->at))
        return false;
    *body = (mt_bytes){in->at, in->at + length};
    in->at = body->end;
    return true;
}

/* Any choice decodes; a good one makes the differences small. */
static unsigned choose_slot(const mt_event *event)
{
    switch (event->type) {
    case MT_EVENT_CALL:
        return (event->call.stack + event->call.call_class) % MT_CODEC_SLOTS;
    case MT_EVENT_OP:
        return (event->op.kind == MT_OP_COPY ? event->op.direction : 5 + event->op.kind) %
               MT_CODEC_SLOTS;
    case MT_EVENT_PAGING:
        return event->paging.kind % MT_CODEC_SLOTS;
    default:
        return 0;
    }
}

size_t mt_encode_event(mt_codec *codec, const mt_event *event, uint8_t *out)
{
    unsigned slot = choose_slot(event);
    uint64_t *previous = codec->types[event->type].slots[slot];
    size_t field_count = mt_event_layouts[event->type].field_count;

    if (field_count > OFTEN_CHANGED_FIELDS &&
        memcmp(event->fields + OFTEN_CHANGED_FIELDS, previous + OFTEN_CHANGED_FIELDS,
               (field_count - OFTEN_CHANGED_FIELDS) * sizeof *previous) == 0)
        field_count = OFTEN_CHANGED_FIELDS;
    uint64_t changed = 0;
    for (size_t i = 1; i < field_count; i++)
        changed |= (uint64_t)(event->fields[i] != previous[i]) << (i - 1);

    out[0] = (uint8_t)(event->type * MT_CODEC_SLOTS + slot);
    uint8_t *at = out + HEAD_BYTES + 1;
    at = put_varint(at, zigzag(event->start_ns - codec->types[event->type].start_ns));
    codec->types[event->type].start_ns = event->start_ns;
    at = put_varint(at, changed);
    for (; changed; changed &= changed - 1) {
        int i = __builtin_ctzll(changed) + 1;
        at = put_varint(at, zigzag(event->fields[i] - previous[i]));
        previous[i] = event->fields[i];
    }
    return finish_record(out, at);
}

mt_decode_result mt_decode_event(mt_codec *codec, mt_bytes *in, mt_event *event)
{
    unsigned head = 0;
    mt_bytes body;
    if (!take_record(in, &head, &body))
        return MT_MALFORMED;
    unsigned type = head / MT_CODEC_SLOTS;
    if (type >= MT_EVENT_TYPE_COUNT)
        return MT_SKIPPED;

    uint64_t *fields = codec->types[type].slots[head % MT_CODEC_SLOTS];
    size_t field_count = mt_event_layouts[type].field_count;
    uint64_t value = 0;
    uint64_t changed = 0;
    if (!get_varint(&body, &value) || !get_varint(&body, &changed))
        return MT_MALFORMED;
    /* Copying first and then changing both is faster than copying what was just written. */
    if (type == MT_EVENT_CALL)
        memcpy(event->fields, fields, sizeof(mt_call));
    else
        memcpy(event->fields, fields, sizeof(mt_op));
    event->type = (mt_event_type)type;
    event->start_ns = codec->types[type].start_ns += unzigzag(value);
    /* Fields from a newer writer come last, so leaving them unread is enough. */
    changed &= (UINT64_C(1) << (field_count - 1)) - 1;
    for (; changed; changed &= changed - 1) {
        if (!get_varint(&body, &value))
            return MT_MALFORMED;
        size_t i = (size_t)__builtin_ctzll(changed) + 1;
        event->fields[i] = fields[i] += unzigzag(value);
    }
    return MT_DECODED;
}

mt_decode_result mt_skim_event(uint64_t starts_ns[MT_EVENT_TYPE_COUNT], mt_bytes *in,
                               mt_event_type *type)
{
    unsigned head = 0;
    uint64_t value = 0;
    mt_bytes body;
    if (!take_record(in, &head, &body))
        return MT_MALFORMED;
    if (head / MT_CODEC_SLOTS >= MT_EVENT_TYPE_COUNT)
        return MT_SKIPPED;
    if (!get_varint(&body, &value))
        return MT_MALFORMED;
    *type = (mt_event_type)(head / MT_CODEC_SLOTS);
    starts_ns[*type] += unzigzag(value);
    return MT_DECODED;
}

size_t mt_definition_bytes(const mt_definition *definition)
{
    size_t size_bytes = HEAD_BYTES + MAX_VARINT_BYTES * (2 + definition->number_count);
    for (size_t i = 0; i < definition->text_count; i++)
        size_bytes += strlen(definition->texts[i]) + 1;
    return size_bytes;
}

size_t mt_encode_definition(const mt_definition *definition, uint8_t *out)
{
    out[0] = (uint8_t)definition->type;
    uint8_t *at = put_varint(out + HEAD_BYTES + 1, definition->number_count);
    for (size_t i = 0; i < definition->number_count; i++)
        at = put_varint(at, definition->numbers[i]);
    for (size_t i = 0; i < definition->text_count; i++)
        at = (uint8_t *)stpcpy((char *)at, definition->texts[i]) + 1;
    return finish_record(out, at);
}

mt_decode_result mt_decode_definition(mt_bytes *in, uint64_t numbers[MT_MAX_NUMBERS],
                                      mt_definition *definition)
{
    unsigned type = 0;
    uint64_t count = 0;
    mt_bytes body;
    if (!take_record(in, &type, &body))
        return MT_MALFORMED;
    if (type >= MT_DEFINE_COUNT)
        return MT_SKIPPED;
    if (!get_varint(&body, &count) || count > MT_MAX_NUMBERS)
        return MT_MALFORMED;

    *definition = (mt_definition){.type = type, .number_count = count, .numbers = numbers};
    for (size_t i = 0; i < count; i++) {
        if (!get_varint(&body, &numbers[i]))
            return MT_MALFORMED;
    }
    while (body.at < body.end && definition->text_count < MT_MAX_TEXTS) {
        const uint8_t *nul = memchr(body.at, 0, (size_t)(body.end - body.at));
        if (!nul)
            return MT_MALFORMED;
        definition->texts[definition->text_count++] = (const char *)body.at;
        body.at = nul + 1;
    }
    return MT_DECODED;
}

uint64_t mt_checksum(const void *records, size_t size_bytes)
{
    return XXH3_64bits(records, size_bytes);
}
