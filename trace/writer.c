#include "trace/writer.h"

#include "trace/codec.h"
#include "trace/extents.h"
#include "trace/retention.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Room for the longest command lines and template names that are worth reading. */
    MAX_TEXT_BYTES = 16384,
    /* MADV_POPULATE_WRITE, which older headers lack and older kernels refuse. */
    POPULATE_WRITE = 23,
    /* Lanes beyond these belong to a pool of threads, most of which record little. */
    FIRST_LANES = 8,
};

struct mt_lane {
    mt_writer *writer;
    mt_chunk_header *chunk;
    mt_lane *next;      /* of all lanes */
    mt_lane *next_idle; /* of the released ones */
    bool may_stay_idle; /* so its first chunk takes memory only as it is filled */
    mt_codec codec;
};

struct mt_writer {
    mt_file_header *header;
    bool stopped; /* atomic; published after the next two */
    mt_error stop_reason;
    int stop_cause; /* an errno */

    pthread_mutex_t file_lock; /* taken last; guards what follows */
    mt_extents file;
    mt_retention *retention;
    mt_lane *lanes;
    mt_lane *idle_lanes;
    size_t lane_count;

    pthread_mutex_t shared_lock; /* guards what follows */
    mt_chunk_header *definitions;
    uint64_t last_ids[MT_DEFINE_COUNT];
    mt_lane shared_lane;
};

static uint8_t *records_of(mt_chunk_header *chunk)
{
    return (uint8_t *)(chunk + 1);
}

static bool is_stopped(const mt_writer *writer)
{
    return __atomic_load_n(&writer->stopped, __ATOMIC_ACQUIRE);
}

static void unmap_block(void *block)
{
    if (block)
        munmap(block, MT_CHUNK_BYTES);
}

/* Mapped pages count as the program's memory, so a finished chunk is unmapped at once. */
static void seal_chunk(mt_chunk_header **place)
{
    mt_chunk_header *chunk = *place;
    if (!chunk)
        return;
    chunk->checksum = mt_checksum(records_of(chunk), chunk->used_bytes);
    __atomic_store_n(&chunk->sealed, 1, __ATOMIC_RELEASE);
    unmap_block(chunk);
    *place = NULL;
}

/* One failure is final: a trace that ends is easier to trust than one with holes. */
static mt_chunk_header *begin_chunk(mt_writer *writer, mt_chunk_kind kind, int advice)
{
    if (is_stopped(writer))
        return NULL;
    pthread_mutex_lock(&writer->file_lock);
    mt_chunk_header *chunk =
        is_stopped(writer) ? NULL : mt_retention_take(writer->retention, &writer->stop_reason);
    /* Before the first touch, which would otherwise bring in the pages around it too. */
    if (chunk && advice == MADV_RANDOM)
        madvise(chunk, MT_CHUNK_BYTES, advice);
    if (chunk) {
        chunk->sequence = writer->header->sequence + 1;
        __atomic_store_n(&chunk->kind, kind, __ATOMIC_RELEASE);
        __atomic_store_n(&chunk->magic, MT_CHUNK_MAGIC, __ATOMIC_RELEASE);
        __atomic_store_n(&writer->header->sequence, chunk->sequence, __ATOMIC_RELEASE);
    } else if (!is_stopped(writer)) {
        writer->stop_cause = errno;
        __atomic_store_n(&writer->stopped, true, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&writer->file_lock);
    if (chunk && advice == POPULATE_WRITE)
        madvise(chunk, MT_CHUNK_BYTES, advice);
    return chunk;
}

static bool has_room(const mt_chunk_header *chunk, size_t size_bytes)
{
    return chunk && size_bytes <= MT_CHUNK_CAPACITY_BYTES - chunk->used_bytes;
}

static void publish(mt_chunk_header *chunk, size_t size_bytes)
{
    __atomic_store_n(&chunk->used_bytes, chunk->used_bytes + (uint32_t)size_bytes,
                     __ATOMIC_RELEASE);
}

static bool count_loss(mt_writer *writer)
{
    mt_writer_count_lost(writer, 1);
    return false;
}

/* `fd` is -1 to create the file. */
static mt_writer *open_writer(const char *path, int fd, const mt_writer_options *options,
                              mt_error *error)
{
    mt_writer *writer = calloc(1, sizeof *writer);
    mt_retention *retention = writer ? mt_retention_new(&writer->file) : NULL;
    if (!retention) {
        free(writer);
        mt_fail(error, "cannot create %s: out of memory", path);
        return NULL;
    }
    pthread_mutex_init(&writer->file_lock, NULL);
    pthread_mutex_init(&writer->shared_lock, NULL);
    writer->retention = retention;
    writer->shared_lane.writer = writer;
    bool created = fd < 0 && mt_extents_create(&writer->file, path, options->limit_bytes, error);
    bool adopted = fd >= 0 && mt_extents_adopt(&writer->file, fd, error);
    writer->header = created || adopted ? mt_extents_take(&writer->file, error) : NULL;
    if (!writer->header) {
        int cause = errno;
        if (created)
            unlink(path);
        mt_writer_close(writer);
        errno = cause;
        return NULL;
    }
    *writer->header = (mt_file_header){.version = MT_FORMAT_VERSION,
                                       .chunk_bytes = MT_CHUNK_BYTES,
                                       .run_id = options->run_id,
                                       .pid = options->pid,
                                       .start_ns = options->start_ns,
                                       .wall_ns = options->wall_ns,
                                       .alive_ns = options->start_ns};
    mt_retention_begin(retention, writer->header);
    memcpy(writer->header->magic, MT_MAGIC, sizeof writer->header->magic);
    return writer;
}

mt_writer *mt_writer_create(const char *path, const mt_writer_options *options, mt_error *error)
{
    return open_writer(path, -1, options, error);
}

mt_writer *mt_writer_adopt(int fd, const mt_writer_options *options, mt_error *error)
{
    return open_writer("a trace", fd, options, error);
}

static bool define_locked(mt_writer *writer, const mt_definition *definition)
{
    size_t size_bytes = mt_definition_bytes(definition);
    if (size_bytes > MT_CHUNK_CAPACITY_BYTES)
        return count_loss(writer);
    if (!has_room(writer->definitions, size_bytes)) {
        mt_chunk_header *fresh = begin_chunk(writer, MT_CHUNK_DEFINITIONS, MADV_NORMAL);
        if (!fresh)
            return count_loss(writer);
        seal_chunk(&writer->definitions);
        writer->definitions = fresh;
    }
    mt_chunk_header *chunk = writer->definitions;
    publish(chunk, mt_encode_definition(definition, records_of(chunk) + chunk->used_bytes));
    return true;
}

bool mt_writer_define(mt_writer *writer, const mt_definition *definition)
{
    pthread_mutex_lock(&writer->shared_lock);
    bool ok = define_locked(writer, definition);
    pthread_mutex_unlock(&writer->shared_lock);
    return ok;
}

/* `id` is the definition's first number. It is returned only once the definition is in the file,
 * so no event can be published ahead of what it refers to. */
static uint64_t define_with_id(mt_writer *writer, const mt_definition *definition, uint64_t *id)
{
    pthread_mutex_lock(&writer->shared_lock);
    *id = writer->last_ids[definition->type] + 1;
    bool ok = define_locked(writer, definition);
    writer->last_ids[definition->type] += ok;
    pthread_mutex_unlock(&writer->shared_lock);
    return ok ? *id : 0;
}

/* Points `*text` at a shorter copy if it is too long. The caller frees the result. */
static char *cut_text(const char **text)
{
    if (strnlen(*text, MAX_TEXT_BYTES) < MAX_TEXT_BYTES)
        return NULL;
    char *copy = strndup(*text, MAX_TEXT_BYTES);
    *text = copy ? copy : "";
    return copy;
}

uint64_t mt_writer_string(mt_writer *writer, const char *text)
{
    uint64_t id = 0;
    char *copy = cut_text(&text);
    id = define_with_id(writer, &(mt_definition){MT_DEFINE_STRING, 1, &id, 1, {text}}, &id);
    free(copy);
    return id;
}

uint64_t mt_writer_module(mt_writer *writer, const char *path, const char *build_id)
{
    uint64_t id = 0;
    mt_definition module = {MT_DEFINE_MODULE, 1, &id, 2, {path, build_id}};
    return define_with_id(writer, &module, &id);
}

uint64_t mt_writer_stack(mt_writer *writer, const uint64_t *native, size_t native_count,
                         const uint64_t *python, size_t python_count)
{
    uint64_t numbers[MT_MAX_NUMBERS];
    if (2 + 2 * native_count + 3 * python_count > MT_MAX_NUMBERS)
        return count_loss(writer);
    size_t count = 2;
    numbers[1] = native_count;
    for (size_t i = 0; i < 2 * native_count; i++)
        numbers[count++] = native[i];
    for (size_t i = 0; i < 3 * python_count; i++)
        numbers[count++] = python[i];
    mt_definition stack = {.type = MT_DEFINE_STACK, .number_count = count, .numbers = numbers};
    return define_with_id(writer, &stack, &numbers[0]);
}

bool mt_writer_fact(mt_writer *writer, int device, const char *key, const char *value)
{
    uint64_t owner = (uint64_t)device + 1;
    char *copy = cut_text(&value);
    mt_definition fact = {MT_DEFINE_FACT, 1, &owner, 2, {key, value}};
    bool ok = mt_writer_define(writer, &fact);
    free(copy);
    return ok;
}

mt_lane *mt_lane_take(mt_writer *writer)
{
    pthread_mutex_lock(&writer->file_lock);
    mt_lane *lane = writer->idle_lanes;
    if (lane) {
        writer->idle_lanes = lane->next_idle;
    } else if ((lane = calloc(1, sizeof *lane)) != NULL) {
        lane->writer = writer;
        lane->may_stay_idle = writer->lane_count++ >= FIRST_LANES;
        lane->next = writer->lanes;
        writer->lanes = lane;
    }
    pthread_mutex_unlock(&writer->file_lock);
    return lane;
}

void mt_lane_release(mt_lane *lane)
{
    mt_writer *writer = lane->writer;
    pthread_mutex_lock(&writer->file_lock);
    lane->next_idle = writer->idle_lanes;
    writer->idle_lanes = lane;
    pthread_mutex_unlock(&writer->file_lock);
}

bool mt_lane_needs_chunk(const mt_lane *lane)
{
    return !has_room(lane->chunk, MT_MAX_EVENT_BYTES);
}

bool mt_lane_add(mt_lane *lane, const mt_event *event)
{
    if (mt_lane_needs_chunk(lane)) {
        seal_chunk(&lane->chunk);
        /* One call now is cheaper than a page fault in every few hundredth record. */
        lane->chunk = begin_chunk(lane->writer, MT_CHUNK_EVENTS,
                                  lane->may_stay_idle ? MADV_RANDOM : POPULATE_WRITE);
        if (!lane->chunk)
            return count_loss(lane->writer);
        if (!lane->may_stay_idle) /* or else it is new, and all zero */
            memset(&lane->codec, 0, sizeof lane->codec);
        lane->may_stay_idle = false;
    }
    mt_chunk_header *chunk = lane->chunk;
    size_t size_bytes = mt_encode_event(&lane->codec, event, records_of(chunk) + chunk->used_bytes);
    if (event->start_ns < chunk->first_ns || chunk->used_bytes == 0)
        chunk->first_ns = event->start_ns;
    if (MT_END_NS(event) > chunk->last_ns)
        chunk->last_ns = MT_END_NS(event);
    publish(chunk, size_bytes);
    return true;
}

bool mt_writer_add(mt_writer *writer, const mt_event *event)
{
    pthread_mutex_lock(&writer->shared_lock);
    bool ok = mt_lane_add(&writer->shared_lane, event);
    pthread_mutex_unlock(&writer->shared_lock);
    return ok;
}

void mt_writer_count_lost(mt_writer *writer, uint64_t records)
{
    __atomic_fetch_add(&writer->header->lost_records, records, __ATOMIC_RELAXED);
}

uint64_t mt_writer_lost(const mt_writer *writer)
{
    return __atomic_load_n(&writer->header->lost_records, __ATOMIC_RELAXED);
}

void mt_writer_mark_alive(mt_writer *writer, uint64_t now_ns)
{
    __atomic_store_n(&writer->header->alive_ns, now_ns, __ATOMIC_RELAXED);
}

bool mt_writer_has_removed(const mt_writer *writer)
{
    return __atomic_load_n(&writer->header->checkpoint, __ATOMIC_RELAXED) != 0;
}

const char *mt_writer_stop_reason(const mt_writer *writer)
{
    return is_stopped(writer) ? writer->stop_reason.text : NULL;
}

const char *mt_writer_stop_remedy(const mt_writer *writer)
{
    switch (is_stopped(writer) ? writer->stop_cause : 0) {
    case EMFILE:
    case ENFILE:
        return "The program closed memtrace's descriptor and left none free; raise `ulimit -n`";
    case EACCES:
    case EPERM:
        return "The program closed memtrace's descriptor and may not open the file again; set "
               "MEMTRACE_OUTPUT and the umask so that the user it changes to can write there";
    case ENOENT:
    case ESTALE:
        return "Leave the file where it is until the program has ended";
    case ENOMEM:
        return "The program has used up its address space or its mappings";
    default:
        return "Make room, or set MEMTRACE_OUTPUT or MEMTRACE_MAX_SIZE";
    }
}

void mt_writer_finish(mt_writer *writer, uint64_t end_ns)
{
    pthread_mutex_lock(&writer->shared_lock);
    pthread_mutex_lock(&writer->file_lock);
    if (!is_stopped(writer)) {
        mt_fail(&writer->stop_reason, "%s is finished", writer->file.path);
        __atomic_store_n(&writer->stopped, true, __ATOMIC_RELEASE);
    }
    for (mt_lane *lane = writer->idle_lanes; lane; lane = lane->next_idle)
        seal_chunk(&lane->chunk);
    seal_chunk(&writer->shared_lane.chunk);
    seal_chunk(&writer->definitions);
    mt_retention_stop(writer->retention);
    mt_extents_trim(&writer->file);
    mt_writer_mark_alive(writer, end_ns);
    __atomic_store_n(&writer->header->end_ns, end_ns, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&writer->file_lock);
    pthread_mutex_unlock(&writer->shared_lock);
}

void mt_writer_close(mt_writer *writer)
{
    if (!writer)
        return;
    mt_retention_free(writer->retention);
    for (mt_lane *lane = writer->lanes, *next = NULL; lane; lane = next) {
        next = lane->next;
        unmap_block(lane->chunk);
        free(lane);
    }
    unmap_block(writer->shared_lane.chunk);
    unmap_block(writer->definitions);
    unmap_block(writer->header);
    mt_extents_close(&writer->file);
    pthread_mutex_destroy(&writer->file_lock);
    pthread_mutex_destroy(&writer->shared_lock);
    free(writer);
}
