#include "interpose/python/python_code.h"

#include "interpose/utf8.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    /* The start of a bytes or str object, up to the state of a str. */
    HEAD_BYTES = MT_PY_STR_STATE + 1,
    /* How much of a name or a line table goes into an identity, besides its length. */
    SAMPLE_BYTES = 96,
    SAMPLES_PER_CODE = 3,
    /* A function of 100,000 lines has about this much; more is a stale pointer. */
    MAX_LINE_TABLE_BYTES = 4 << 20,
    STR_COMPACT = 1 << 5,
    STR_ASCII = 1 << 6,
};

static size_t at_most(size_t value, size_t limit)
{
    return value < limit ? value : limit;
}

/* Bytes per character: 1, 2 or 4. */
static size_t str_width(const uint8_t *head)
{
    return head[MT_PY_STR_STATE] >> 2 & 7;
}

/* A str that is not compact has a pointer to its characters here, not the characters. */
static uintptr_t str_body(const mt_python_layout *layout, uintptr_t address, const uint8_t *head)
{
    bool ascii = (head[MT_PY_STR_STATE] & STR_COMPACT) && (head[MT_PY_STR_STATE] & STR_ASCII);
    return address + (uintptr_t)(ascii ? layout->ascii_data : layout->compact_data);
}

/* The end of a path tells more than its start. */
static struct iovec str_sample(const mt_python_layout *layout, uintptr_t address,
                               const uint8_t *head)
{
    size_t size_bytes = head[MT_PY_STR_STATE] & STR_COMPACT
                            ? mt_word_at(head, MT_PY_OBJECT_LENGTH) * str_width(head)
                            : sizeof(uintptr_t);
    size_t sample_bytes = at_most(size_bytes, SAMPLE_BYTES);
    return mt_piece(str_body(layout, address, head) + size_bytes - sample_bytes, sample_bytes);
}

/* Before 3.12 nothing but content tells a code object from the one that had its address before,
 * since the allocator hands the same addresses to their names and line tables too. */
static bool mix_in_content(const mt_python_layout *layout, mt_peek_mode mode, mt_python_code *codes,
                           size_t count)
{
    struct iovec pieces[MT_PYTHON_CODE_BATCH * SAMPLES_PER_CODE];
    uint8_t heads[MT_PYTHON_CODE_BATCH * SAMPLES_PER_CODE][HEAD_BYTES];
    uint8_t samples[MT_PYTHON_CODE_BATCH * SAMPLES_PER_CODE * SAMPLE_BYTES];
    for (size_t i = 0, at = 0; i < count; i++) {
        pieces[at++] = mt_piece(codes[i].file, HEAD_BYTES);
        pieces[at++] = mt_piece(codes[i].function, HEAD_BYTES);
        pieces[at++] = mt_piece(codes[i].line_table, HEAD_BYTES);
    }
    if (!mt_peek_pieces(mode, pieces, count * SAMPLES_PER_CODE, heads))
        return false;
    for (size_t i = 0, at = 0; i < count; i++, at += SAMPLES_PER_CODE) {
        size_t table_bytes = mt_word_at(heads[at + 2], MT_PY_OBJECT_LENGTH);
        codes[i].identity += table_bytes;
        pieces[at] = str_sample(layout, codes[i].file, heads[at]);
        pieces[at + 1] = str_sample(layout, codes[i].function, heads[at + 1]);
        pieces[at + 2] =
            mt_piece(codes[i].line_table + MT_PY_BYTES_DATA, at_most(table_bytes, SAMPLE_BYTES));
    }
    if (!mt_peek_pieces(mode, pieces, count * SAMPLES_PER_CODE, samples))
        return false;
    const uint8_t *sample = samples;
    for (size_t i = 0, at = 0; i < count; i++, at += SAMPLES_PER_CODE) {
        size_t size_bytes = pieces[at].iov_len + pieces[at + 1].iov_len + pieces[at + 2].iov_len;
        codes[i].identity ^= XXH3_64bits(sample, size_bytes);
        sample += size_bytes;
    }
    return true;
}

static mt_python_code parse_code(const mt_python_layout *layout, uintptr_t address,
                                 const uint8_t *object)
{
    mt_python_code code = {
        .address = address,
        .file = mt_word_at(object, layout->code_filename),
        .function = mt_word_at(object, layout->code_name),
        .line_table = mt_word_at(object, layout->code_linetable),
        .first_line = mt_int_at(object, layout->code_firstlineno),
    };
    code.prologue_units = INT32_MIN;
    if (layout->code_firsttraceable != MT_PY_ABSENT)
        code.prologue_units = mt_int_at(object, layout->code_firsttraceable);
    uint64_t version = layout->code_version == MT_PY_ABSENT
                           ? 0
                           : (uint32_t)mt_int_at(object, layout->code_version);
    uint64_t marks[] = {address, code.file, version << 32 | (uint32_t)code.first_line};
    code.identity = XXH3_64bits(marks, sizeof marks);
    return code;
}

bool mt_python_read_codes(const mt_python_runtime *runtime, mt_peek_mode mode,
                          const uintptr_t *addresses, size_t count, mt_python_code *codes)
{
    const mt_python_layout *layout = runtime->layout;
    struct iovec pieces[MT_PYTHON_CODE_BATCH];
    uint8_t objects[MT_PYTHON_CODE_BATCH * MT_PY_MAX_CODE_BYTES];
    for (size_t i = 0; i < count; i++)
        pieces[i] = mt_piece(addresses[i], (size_t)layout->code_bytes);
    if (count == 0 || !mt_peek_pieces(mode, pieces, count, objects))
        return count == 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *object = objects + i * (size_t)layout->code_bytes;
        if (mt_word_at(object, MT_PY_OBJECT_TYPE) != runtime->code_type)
            return false;
        codes[i] = parse_code(layout, addresses[i], object);
    }
    return layout->code_version != MT_PY_ABSENT || mix_in_content(layout, mode, codes, count);
}

void mt_python_read_text(const mt_python_layout *layout, mt_peek_mode mode, uintptr_t address,
                         char text[MT_PYTHON_TEXT_BYTES])
{
    enum {
        MAX_CHARACTERS = (MT_PYTHON_TEXT_BYTES - 1) / MT_UTF8_MAX_BYTES
    };
    uint8_t head[HEAD_BYTES];
    uint8_t characters[MAX_CHARACTERS * sizeof(uint32_t)];
    *text = '\0';
    if (!mt_peek(mode, address, sizeof head, head))
        return;
    size_t width = str_width(head);
    size_t length = at_most(mt_word_at(head, MT_PY_OBJECT_LENGTH), MAX_CHARACTERS);
    uintptr_t body = str_body(layout, address, head);
    if (width == 0 || width > sizeof(uint32_t) ||
        (!(head[MT_PY_STR_STATE] & STR_COMPACT) && !mt_peek(mode, body, sizeof body, &body)) ||
        !mt_peek(mode, body, length * width, characters))
        return;
    for (size_t i = 0; i < length; i++) {
        uint32_t point = 0;
        memcpy(&point, characters + i * width, width);
        /* Python's "surrogateescape" keeps a byte that was not UTF-8 in this range. */
        if (point >= 0xdc80 && point <= 0xdcff)
            *text++ = (char)point;
        else
            text = mt_put_utf8(text, point);
    }
    *text = '\0';
}

/* 3.10: pairs of a length in bytes and a signed step in lines. */
static int64_t line_in_pairs(const uint8_t *at, const uint8_t *end, int64_t line, int64_t unit)
{
    for (int64_t covered_bytes = 0; end - at >= 2; at += 2) {
        bool has_line = (int8_t)at[1] != INT8_MIN;
        line += has_line ? (int8_t)at[1] : 0;
        covered_bytes += at[0];
        if (covered_bytes > 2 * unit)
            return has_line ? line : 0;
    }
    return 0;
}

/* Six bits a byte, low ones first; the lowest bit of the number is its sign. */
static int64_t signed_varint(const uint8_t *at, const uint8_t *end)
{
    uint64_t value = 0;
    for (int shift = 0; at < end && shift < 36; shift += 6) {
        value |= (uint64_t)(*at & 0x3f) << shift;
        if (!(*at++ & 0x40))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* From 3.11: only the first byte of an entry has its top bit set. It holds the entry's form and
 * how many instructions it covers. */
static int64_t line_in_locations(const uint8_t *at, const uint8_t *end, int64_t line, int64_t unit)
{
    enum {
        ONE_LINE = 10, /* and the next two: the step is the form's distance from this one */
        NO_COLUMNS = 13,
        NO_LOCATION = 15,
    };
    for (int64_t covered_units = 0; at < end; at++) {
        if (!(*at & 0x80))
            continue;
        int form = *at >> 3 & 15;
        if (form >= NO_COLUMNS && form != NO_LOCATION)
            line += signed_varint(at + 1, end);
        else if (form >= ONE_LINE && form < NO_COLUMNS)
            line += form - ONE_LINE;
        covered_units += (*at & 7) + 1;
        if (covered_units > unit)
            return form == NO_LOCATION ? 0 : line;
    }
    return 0;
}

uint64_t mt_python_read_line(const mt_python_layout *layout, mt_peek_mode mode,
                             const mt_python_code *code, int32_t unit)
{
    if (unit < 0)
        return code->first_line > 0 ? (uint64_t)code->first_line : 0;
    size_t size_bytes = 0;
    if (!mt_peek(mode, code->line_table + MT_PY_OBJECT_LENGTH, sizeof size_bytes, &size_bytes) ||
        size_bytes == 0 || size_bytes > MAX_LINE_TABLE_BYTES)
        return 0;
    int64_t line = 0;
    uint8_t *table = malloc(size_bytes);
    if (table && mt_peek(mode, code->line_table + MT_PY_BYTES_DATA, size_bytes, table)) {
        line = layout->minor == 10
                   ? line_in_pairs(table, table + size_bytes, code->first_line, unit)
                   : line_in_locations(table, table + size_bytes, code->first_line, unit);
    }
    free(table);
    return line > 0 ? (uint64_t)line : 0;
}
