#include "trace/reader.h"

#include "trace/codec.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Reading is faster than writing, so a reader that starts this far ahead of the reuse of
     * chunks stays ahead. It covers the start and two removals. */
    HELD_BYTES = 96 << 20,
    /* Each attempt is short, and fails only if a removal falls into it. */
    OPEN_ATTEMPTS = 50,
};

static off_t chunk_offset(uint64_t index)
{
    return (off_t)((index + 1) * MT_CHUNK_BYTES);
}

static bool check_header(int fd, const char *path, mt_file_header *header, mt_error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return mt_fail(error, "%s: not a regular file", path);
    ssize_t got = pread(fd, header, sizeof *header, 0);
    if (got < 0)
        return mt_fail(error, "%s: %s", path, strerror(errno));
    if (got == 0)
        return mt_fail(error, "%s: the file is empty; was the disk full when it was written?",
                       path);
    size_t magic_bytes = (size_t)got < sizeof header->magic ? (size_t)got : sizeof header->magic;
    if (memcmp(header->magic, MT_MAGIC, magic_bytes) != 0)
        return mt_fail(error, "%s: not a memtrace trace", path);
    if ((size_t)got < sizeof *header)
        return mt_fail(error, "%s: the trace is cut off inside its header; copy it again", path);
    if (header->version > MT_FORMAT_VERSION)
        return mt_fail(
            error, "%s: trace format %u is newer than this memtrace reads (%d); upgrade memtrace",
            path, header->version, MT_FORMAT_VERSION);
    if (header->version == 0 || header->chunk_bytes != MT_CHUNK_BYTES ||
        header->start_ns > MT_MAX_NS || header->alive_ns > MT_MAX_NS || header->end_ns > MT_MAX_NS)
        return mt_fail(error, "%s: the trace's header is damaged", path);
    return true;
}

static int open_checked(const char *file, const char *path, mt_file_header *header, mt_error *error)
{
    /* O_NONBLOCK: opening a FIFO by mistake must not hang. */
    int fd = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        mt_fail(error, "%s: %s", path, strerror(errno));
    } else if (!check_header(fd, path, header, error)) {
        close(fd);
        fd = -1;
    }
    return fd;
}

bool mt_trace_read_header(const char *path, mt_file_header *header, mt_error *error)
{
    int fd = open_checked(path, path, header, error);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

bool mt_chunk_was_reused(int fd, const mt_chunk_entry *chunk)
{
    mt_chunk_header now;
    return pread(fd, &now, sizeof now, chunk_offset(chunk->index)) == (ssize_t)sizeof now &&
           (now.kind != chunk->header.kind || now.sequence != chunk->header.sequence);
}

bool mt_chunk_read(int fd, const mt_chunk_entry *chunk, uint8_t records[MT_CHUNK_CAPACITY_BYTES])
{
    const mt_chunk_header *header = &chunk->header;
    if (chunk->held) {
        memcpy(records, chunk->held, header->used_bytes);
        return true;
    }
    off_t offset = chunk_offset(chunk->index) + (off_t)sizeof *header;
    if (pread(fd, records, header->used_bytes, offset) != (ssize_t)header->used_bytes)
        return false;
    return header->sealed ? mt_checksum(records, header->used_bytes) == header->checksum
                          : !mt_chunk_was_reused(fd, chunk);
}

static bool has_id(uint64_t type)
{
    return type == MT_DEFINE_STRING || type == MT_DEFINE_MODULE || type == MT_DEFINE_STACK;
}

/* Copies the numbers and texts into one allocation, which `numbers` points to. */
static bool keep_definition(mt_trace *trace, mt_definition definition)
{
    mt_definition_list *list = &trace->definitions[definition.type];
    if (list->count == list->capacity) {
        size_t capacity = list->capacity * 2 + 16;
        mt_definition *items = realloc(list->items, capacity * sizeof *items);
        if (!items)
            return false;
        list->items = items;
        list->capacity = capacity;
    }
    uint64_t *numbers = malloc(mt_definition_bytes(&definition));
    if (!numbers)
        return false;
    char *text = mempcpy(numbers, definition.numbers, definition.number_count * sizeof *numbers);
    definition.numbers = numbers;
    for (size_t i = 0; i < MT_MAX_TEXTS; i++) {
        if (i < definition.text_count) {
            char *end = stpcpy(text, definition.texts[i]);
            definition.texts[i] = text;
            text = end + 1;
        } else {
            definition.texts[i] = "";
        }
    }
    list->items[list->count++] = definition;
    return true;
}

/* False only when memory runs out. */
static bool load_definitions(mt_trace *trace, int fd, const mt_chunk_entry *chunk, uint8_t *records)
{
    if (!mt_chunk_read(fd, chunk, records)) {
        trace->damaged_chunks++;
        return true;
    }
    uint64_t numbers[MT_MAX_NUMBERS];
    mt_bytes in = {records, records + chunk->header.used_bytes};
    while (in.at < in.end) {
        mt_definition definition;
        mt_decode_result result = mt_decode_definition(&in, numbers, &definition);
        if (result == MT_MALFORMED || (result == MT_DECODED && definition.number_count == 0)) {
            trace->damaged_chunks += !trace->cut;
            break;
        }
        if (result == MT_DECODED && !keep_definition(trace, definition))
            return false;
    }
    return true;
}

/* Reads a chunk's header, and says whether the chunk has anything to give. */
static bool index_chunk(mt_trace *trace, int fd, off_t file_bytes, mt_chunk_entry *chunk)
{
    mt_chunk_header *header = &chunk->header;
    off_t offset = chunk_offset(chunk->index);
    if (pread(fd, header, sizeof *header, offset) != (ssize_t)sizeof *header) {
        trace->cut = true;
        return false;
    }
    /* A chunk that was allocated and not yet begun is all zero. After a clean end there is none
     * among those counted. */
    if (header->magic == 0 && header->used_bytes == 0) {
        trace->damaged_chunks += trace->header.end_ns && chunk->index < trace->header.chunk_count;
        return false;
    }
    if (header->magic != MT_CHUNK_MAGIC || header->used_bytes > MT_CHUNK_CAPACITY_BYTES ||
        header->last_ns > MT_MAX_NS) {
        trace->damaged_chunks++;
        return false;
    }
    off_t present_bytes = file_bytes - offset - (off_t)sizeof *header;
    if (present_bytes < (off_t)header->used_bytes) {
        trace->cut = true;
        header->used_bytes = present_bytes > 0 ? (uint32_t)present_bytes : 0;
        header->sealed = 0;
    }
    return header->used_bytes > 0;
}

static int compare_chunks(const void *left, const void *right)
{
    const mt_chunk_entry *a = left;
    const mt_chunk_entry *b = right;
    if (a->header.first_ns != b->header.first_ns)
        return a->header.first_ns < b->header.first_ns ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static int compare_ids(const void *left, const void *right)
{
    uint64_t a = ((const mt_definition *)left)->numbers[0];
    uint64_t b = ((const mt_definition *)right)->numbers[0];
    return (a > b) - (a < b);
}

/* Chunks that were begun after the header was read are left out, so that what a running process
 * has written is seen without holes. Other checkpoints are superseded or unfinished. */
static bool is_current(const mt_file_header *file, const mt_chunk_header *chunk)
{
    if (chunk->kind == MT_CHUNK_SUMMARY || chunk->kind == MT_CHUNK_REMOVAL)
        return file->checkpoint && chunk->sequence == file->checkpoint >> MT_CHECKPOINT_COUNT_BITS;
    return chunk->kind == MT_CHUNK_EVENTS &&
           (file->end_ns || !file->limit_bytes || chunk->sequence <= file->sequence);
}

static void load_removal(mt_trace *trace, int fd, const mt_chunk_entry *chunk, uint8_t *records)
{
    if (!mt_chunk_read(fd, chunk, records) ||
        !mt_removal_load(&trace->removal, (mt_bytes){records, records + chunk->header.used_bytes}))
        trace->damaged_chunks++;
}

/* Drops the chunks that a checkpoint has replaced and its writer has not yet freed. */
static void count_events(mt_trace *trace)
{
    size_t kept = 0;
    mt_removal_sort(&trace->removal);
    for (size_t i = 0; i < trace->chunk_count; i++) {
        const mt_chunk_header *header = &trace->chunks[i].header;
        if (header->kind == MT_CHUNK_EVENTS &&
            mt_removal_spans(&trace->removal, header->first_ns) &&
            mt_removal_spans(&trace->removal, header->last_ns) &&
            mt_removal_folded_bytes(&trace->removal, header->sequence) >= header->used_bytes)
            continue;
        trace->event_bytes += header->used_bytes;
        if (header->last_ns > trace->last_ns)
            trace->last_ns = header->last_ns;
        trace->chunks[kept++] = trace->chunks[i];
    }
    trace->chunk_count = kept;
}

static bool load_chunks(mt_trace *trace, int fd)
{
    off_t file_bytes = lseek(fd, 0, SEEK_END);
    uint64_t count = file_bytes > 0 ? (uint64_t)(file_bytes - 1) / MT_CHUNK_BYTES : 0;
    trace->cut = count < trace->header.chunk_count;
    trace->chunks = calloc(count + 1, sizeof *trace->chunks);
    uint8_t *records = malloc(MT_CHUNK_CAPACITY_BYTES);
    bool ok = trace->chunks && records;
    uint64_t checkpoint_chunks = 0;
    for (uint64_t index = 0; ok && index < count; index++) {
        mt_chunk_entry chunk = {.index = index};
        if (!index_chunk(trace, fd, file_bytes, &chunk))
            continue;
        if (chunk.header.kind == MT_CHUNK_DEFINITIONS) {
            ok = load_definitions(trace, fd, &chunk, records);
        } else if (is_current(&trace->header, &chunk.header)) {
            checkpoint_chunks += chunk.header.kind != MT_CHUNK_EVENTS;
            if (chunk.header.kind == MT_CHUNK_REMOVAL)
                load_removal(trace, fd, &chunk, records);
            else
                trace->chunks[trace->chunk_count++] = chunk;
        }
    }
    if (checkpoint_chunks != trace->header.checkpoint % (1U << MT_CHECKPOINT_COUNT_BITS) &&
        !trace->cut && !trace->damaged_chunks)
        trace->damaged_chunks++;
    count_events(trace);
    free(records);
    return ok;
}

/* Reads the oldest chunks now if the trace's process may be about to reuse them. False if it
 * already has, or if it published a checkpoint while the chunks were being listed. */
static bool get_ahead_of_writer(mt_trace *trace, int fd)
{
    const mt_file_header *header = &trace->header;
    if (header->end_ns || !header->limit_bytes)
        return true;
    mt_file_header now;
    if (pread(fd, &now, sizeof now, 0) == (ssize_t)sizeof now &&
        now.checkpoint != header->checkpoint)
        return false;
    if (header->chunk_count < header->limit_bytes / MT_CHUNK_BYTES / 2)
        return true;
    for (size_t i = 0; i < trace->chunk_count && i < HELD_BYTES / MT_CHUNK_BYTES; i++) {
        mt_chunk_entry *chunk = &trace->chunks[i];
        uint8_t *records = malloc(MT_CHUNK_CAPACITY_BYTES);
        if (records && mt_chunk_read(fd, chunk, records)) {
            chunk->held = records;
            continue;
        }
        free(records);
        if (mt_chunk_was_reused(fd, chunk))
            return false;
    }
    return true;
}

static mt_trace *open_once(const char *file, const char *path, bool *overtaken, mt_error *error)
{
    mt_file_header header;
    int fd = open_checked(file, path, &header, error);
    if (fd < 0)
        return NULL;
    mt_trace *trace = calloc(1, sizeof *trace);
    if (trace) {
        trace->header = header;
        trace->path = strdup(path);
        trace->file = strdup(file);
        trace->stand_in = -1;
        trace->last_ns = header.end_ns ? header.end_ns : header.alive_ns;
        if (trace->last_ns < header.start_ns)
            trace->last_ns = header.start_ns;
    }
    bool ok = trace && trace->path && trace->file && load_chunks(trace, fd);
    if (ok) {
        qsort(trace->chunks, trace->chunk_count, sizeof *trace->chunks, compare_chunks);
        *overtaken = !get_ahead_of_writer(trace, fd);
    }
    close(fd);
    if (!ok) {
        mt_fail(error, "%s: out of memory", path);
        mt_trace_close(trace);
        return NULL;
    }
    for (int type = 0; type < MT_DEFINE_COUNT; type++) {
        mt_definition_list *list = &trace->definitions[type];
        if (has_id(type) && list->count)
            qsort(list->items, list->count, sizeof *list->items, compare_ids);
    }
    return trace;
}

mt_trace *mt_trace_open(const char *path, mt_error *error)
{
    for (int attempt = 0; attempt < OPEN_ATTEMPTS; attempt++) {
        bool overtaken = false;
        mt_trace *trace = open_once(path, path, &overtaken, error);
        if (!overtaken)
            return trace;
        mt_trace_close(trace);
    }
    mt_fail(error, "%s: cannot read the trace: %s", path, MT_OVERTAKEN);
    return NULL;
}

mt_trace *mt_trace_open_stand_in(int fd, const char *path, mt_error *error)
{
    char file[32];
    snprintf(file, sizeof file, MT_DESCRIPTOR_PATH, fd);
    bool overtaken = false; /* nothing writes to it any more */
    mt_trace *trace = open_once(file, path, &overtaken, error);
    if (trace)
        trace->stand_in = fd;
    return trace;
}

void mt_trace_close(mt_trace *trace)
{
    if (!trace)
        return;
    for (int type = 0; type < MT_DEFINE_COUNT; type++) {
        mt_definition_list *list = &trace->definitions[type];
        for (size_t i = 0; i < list->count; i++)
            free((void *)list->items[i].numbers);
        free(list->items);
    }
    for (size_t i = 0; i < trace->chunk_count; i++)
        free(trace->chunks[i].held);
    mt_removal_free(&trace->removal);
    free(trace->chunks);
    free(trace->path);
    free(trace->file);
    if (trace->stand_in >= 0)
        close(trace->stand_in);
    free(trace);
}

static const mt_definition *find(const mt_trace *trace, mt_definition_type type, uint64_t id)
{
    const mt_definition_list *list = &trace->definitions[type];
    mt_definition key = {.numbers = &id};
    return list->count ? bsearch(&key, list->items, list->count, sizeof key, compare_ids) : NULL;
}

static const char *find_text(const mt_trace *trace, mt_definition_type type, uint64_t id, int index)
{
    const mt_definition *definition = find(trace, type, id);
    return definition ? definition->texts[index] : "";
}

const char *mt_trace_string(const mt_trace *trace, uint64_t id)
{
    return find_text(trace, MT_DEFINE_STRING, id, 0);
}

const char *mt_trace_module_path(const mt_trace *trace, uint64_t id)
{
    return find_text(trace, MT_DEFINE_MODULE, id, 0);
}

const char *mt_trace_module_build_id(const mt_trace *trace, uint64_t id)
{
    return find_text(trace, MT_DEFINE_MODULE, id, 1);
}

mt_stack mt_trace_stack(const mt_trace *trace, uint64_t id)
{
    const mt_definition *stack = find(trace, MT_DEFINE_STACK, id);
    if (!stack || stack->number_count < 2 || stack->numbers[1] > (stack->number_count - 2) / 2)
        return (mt_stack){0};
    size_t native_count = stack->numbers[1];
    size_t python_at = 2 + 2 * native_count;
    return (mt_stack){native_count, stack->numbers + 2, (stack->number_count - python_at) / 3,
                      stack->numbers + python_at};
}

const char *mt_trace_fact(const mt_trace *trace, int device, const char *key)
{
    const mt_definition_list *facts = &trace->definitions[MT_DEFINE_FACT];
    for (size_t i = facts->count; i-- > 0;) {
        const mt_definition *fact = &facts->items[i];
        if (fact->numbers[0] == (uint64_t)device + 1 && strcmp(fact->texts[0], key) == 0)
            return fact->texts[1];
    }
    return NULL;
}

int64_t mt_trace_fact_number(const mt_trace *trace, int device, const char *key, int64_t fallback)
{
    const char *text = mt_trace_fact(trace, device, key);
    char *end = NULL;
    int64_t value = text ? strtoll(text, &end, 10) : 0;
    return text && end != text && *end == '\0' ? value : fallback;
}
