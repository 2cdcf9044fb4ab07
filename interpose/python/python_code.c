#include "interpose/python/python_code.h"

#include "interpose/utf8.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    /* The start of a bytes or str object, up to the state of a str. */
    HEAD_BYTES = MT_PY_STR_STATE + sizeof(int32_t),
    /* How much of a name or a line table goes into an identity, besides its length. */
    SAMPLE_BYTES = 96,
    /* A function of 100,000 lines has about this much; more is a stale pointer. */
    MAX_LINE_TABLE_BYTES = 4 << 20,
    STR_WIDTH = 7,
    STR_COMPACT = 1 << 3,
    STR_ASCII = 1 << 4,
};

typedef struct {
    size_t length;
    size_t width;    /* bytes per character: 1, 2 or 4 */
    bool is_compact; /* if not, `body` holds a pointer to the characters */
    uintptr_t body;
} str;

static size_t at_most(size_t value, size_t limit)
{
    return value < limit ? value : limit;
}

static bool read_str(const mt_python_layout *layout, mt_viewer *viewer, uintptr_t address, str *out)
{
    const uint8_t *head = mt_view(viewer, address + (uintptr_t)layout->object_start, HEAD_BYTES);
    if (!head)
        return false;
    uint32_t state = (uint32_t)mt_int_at(head, MT_PY_STR_STATE) >> layout->str_kind_bit;
    bool is_ascii = (state & STR_COMPACT) && (state & STR_ASCII);
    *out = (str){mt_word_at(head, MT_PY_OBJECT_LENGTH), state & STR_WIDTH, state & STR_COMPACT,
                 address + (uintptr_t)(is_ascii ? layout->ascii_data : layout->compact_data)};
    return true;
}

static bool mix_in(mt_viewer *viewer, uintptr_t address, size_t size_bytes, uint64_t *hash)
{
    const uint8_t *bytes = mt_view(viewer, address, size_bytes);
    if (bytes)
        *hash = XXH3_64bits_withSeed(bytes, size_bytes, *hash);
    return bytes != NULL;
}

/* The end of a path tells more than its start. */
static bool mix_in_str(const mt_python_layout *layout, mt_viewer *viewer, uintptr_t address,
                       uint64_t *hash)
{
    str text;
    if (!read_str(layout, viewer, address, &text))
        return false;
    size_t size_bytes = text.is_compact ? text.length * text.width : sizeof(uintptr_t);
    size_t sample_bytes = at_most(size_bytes, SAMPLE_BYTES);
    return mix_in(viewer, text.body + size_bytes - sample_bytes, sample_bytes, hash);
}

/* Before 3.12 nothing but content tells a code object from the one that had its address before,
 * since the allocator hands the same addresses to their names and line tables too. */
static bool mix_in_content(const mt_python_layout *layout, mt_viewer *viewer, mt_python_code *code)
{
    const uint8_t *length = mt_view(viewer, code->line_table + MT_PY_OBJECT_LENGTH, sizeof(size_t));
    if (!length)
        return false;
    size_t table_bytes = mt_word_at(length, 0);
    code->identity += table_bytes;
    return mix_in(viewer, code->line_table + MT_PY_BYTES_DATA, at_most(table_bytes, SAMPLE_BYTES),
                  &code->identity) &&
           mix_in_str(layout, viewer, code->file, &code->identity) &&
           mix_in_str(layout, viewer, code->function, &code->identity);
}

bool mt_python_read_code(const mt_python_runtime *runtime, mt_viewer *viewer, uintptr_t address,
                         mt_python_code *code)
{
    const mt_python_layout *layout = runtime->layout;
    const uint8_t *object = mt_view(viewer, address, (size_t)layout->code_bytes);
    if (!object ||
        mt_word_at(object, layout->object_start + MT_PY_OBJECT_TYPE) != runtime->code_type)
        return false;
    code->address = address;
    code->file = mt_word_at(object, layout->code_filename);
    code->function = mt_word_at(object, layout->code_name);
    code->line_table = mt_word_at(object, layout->code_linetable);
    code->first_line = mt_int_at(object, layout->code_firstlineno);
    code->prologue_units = layout->code_firsttraceable == MT_PY_ABSENT
                               ? INT32_MIN
                               : mt_int_at(object, layout->code_firsttraceable);
    bool has_version = layout->code_version != MT_PY_ABSENT;
    uint64_t version = has_version ? (uint32_t)mt_int_at(object, layout->code_version) : 0;
    uint64_t marks[] = {address, code->file, version << 32 | (uint32_t)code->first_line};
    code->identity = XXH3_64bits(marks, sizeof marks);
    return has_version || mix_in_content(layout, viewer, code);
}

void mt_python_read_text(const mt_python_layout *layout, mt_peek_mode mode, uintptr_t address,
                         char text[MT_PYTHON_TEXT_BYTES])
{
    enum {
        MAX_CHARACTERS = (MT_PYTHON_TEXT_BYTES - 1) / MT_UTF8_MAX_BYTES
    };
    uint8_t characters[MAX_CHARACTERS * sizeof(uint32_t)];
    mt_viewer viewer = {.mode = mode};
    str from;
    *text = '\0';
    if (!read_str(layout, &viewer, address, &from))
        return;
    size_t length = at_most(from.length, MAX_CHARACTERS);
    if (from.width == 0 || from.width > sizeof(uint32_t) ||
        (!from.is_compact && !mt_peek(mode, from.body, sizeof from.body, &from.body)) ||
        !mt_peek(mode, from.body, length * from.width, characters))
        return;
    for (size_t i = 0; i < length; i++) {
        uint32_t point = 0;
        memcpy(&point, characters + i * from.width, from.width);
        /* Python's "surrogateescape" keeps a byte that was not UTF-8 in this range. */
        if (point >= 0xdc80 && point <= 0xdcff)
            *text++ = (char)point;
        else
            text = mt_put_utf8(text, point);
    }
    *text = '\0';
}

/* 3.9: pairs of a step in bytes and a signed step in lines. */
static int64_t line_in_steps(const uint8_t *at, const uint8_t *end, int64_t line, int64_t unit)
{
    for (int64_t start_bytes = 0; end - at >= 2; at += 2) {
        start_bytes += at[0];
        if (start_bytes > 2 * unit)
            break;
        line += (int8_t)at[1];
    }
    return line;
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
    uintptr_t object = code->line_table + (uintptr_t)layout->object_start;
    size_t size_bytes = 0;
    if (!mt_peek(mode, object + MT_PY_OBJECT_LENGTH, sizeof size_bytes, &size_bytes) ||
        size_bytes > MAX_LINE_TABLE_BYTES)
        return 0;
    int64_t line = 0;
    /* In 3.9, the table of a one-line function is empty. */
    uint8_t *table = malloc(size_bytes + 1);
    if (table && mt_peek(mode, object + MT_PY_BYTES_DATA, size_bytes, table)) {
        const uint8_t *end = table + size_bytes;
        line = layout->minor == 9    ? line_in_steps(table, end, code->first_line, unit)
               : layout->minor == 10 ? line_in_pairs(table, end, code->first_line, unit)
                                     : line_in_locations(table, end, code->first_line, unit);
    }
    free(table);
    return line > 0 ? (uint64_t)line : 0;
}
