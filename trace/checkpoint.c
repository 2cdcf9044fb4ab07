#include "trace/checkpoint.h"

#include "trace/fold.h"
#include "trace/removal.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    /* The start that is kept: an eighth of the file, up to 16 MiB or half a million copies. */
    START_SHARE = 8,
    MAX_START_CHUNKS = 256,
    /* How many chunks are looked at before their pages are dropped from the process again. */
    SURVEY_BATCH = 64,
};

typedef struct {
    uint32_t *items;
    size_t count;
} index_list;

struct mt_checkpointer {
    mt_file_header *header;
    mt_chunk_pool pool;
    uint8_t *view;
    size_t slot_count;
    size_t begun_count;
    mt_slot *slots;
    index_list chosen;
    index_list current; /* the chunks of the published checkpoint */
    index_list fresh;   /* of the one being written */
    mt_summary *summary;
    uint64_t from_ns;
    uint64_t to_ns;
    uint64_t generation;

    mt_chunk_header *chunk; /* being written */
    bool out_of_room;
    mt_codec codec;
};

static size_t view_bytes(const mt_checkpointer *self)
{
    return (self->slot_count + 1) * MT_CHUNK_BYTES;
}

mt_checkpointer *mt_checkpointer_new(int fd, mt_file_header *header, size_t slot_count,
                                     const mt_chunk_pool *pool)
{
    mt_checkpointer *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->header = header;
    self->pool = *pool;
    self->slot_count = slot_count;
    self->slots = calloc(slot_count, sizeof *self->slots);
    self->chosen.items = calloc(slot_count, sizeof(uint32_t));
    self->current.items = calloc(slot_count, sizeof(uint32_t));
    self->fresh.items = calloc(slot_count, sizeof(uint32_t));
    void *view = mmap(NULL, view_bytes(self), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    self->view = view == MAP_FAILED ? NULL : view;
    if (!self->slots || !self->chosen.items || !self->current.items || !self->fresh.items ||
        !self->view) {
        mt_checkpointer_free(self);
        return NULL;
    }
    madvise(view, view_bytes(self), MADV_DONTFORK);
    madvise(view, view_bytes(self), MADV_DONTDUMP);
    /* Looking at a header must not read the megabytes around it from disk. */
    madvise(view, view_bytes(self), MADV_RANDOM);
    return self;
}

void mt_checkpointer_free(mt_checkpointer *self)
{
    if (!self)
        return;
    if (self->view)
        munmap(self->view, view_bytes(self));
    mt_summary_free(self->summary);
    free(self->slots);
    free(self->chosen.items);
    free(self->current.items);
    free(self->fresh.items);
    free(self);
}

static void drop_pages(const mt_checkpointer *self)
{
    madvise(self->view, view_bytes(self), MADV_DONTNEED);
}

/* In the reverse of the order in which the chunk's writer stores. */
static void read_header(const mt_chunk_header *chunk, mt_slot *slot)
{
    bool sealed = __atomic_load_n(&chunk->sealed, __ATOMIC_ACQUIRE);
    uint32_t used_bytes = __atomic_load_n(&chunk->used_bytes, __ATOMIC_ACQUIRE);
    if (used_bytes == 0)
        return;
    bool events = chunk->kind == MT_CHUNK_EVENTS;
    slot->settled = sealed || !events;
    slot->used_bytes = events ? used_bytes : 0;
    slot->sequence = chunk->sequence;
    slot->first_ns = __atomic_load_n(&chunk->first_ns, __ATOMIC_RELAXED);
    slot->last_ns = __atomic_load_n(&chunk->last_ns, __ATOMIC_RELAXED);
}

static void read_headers(mt_checkpointer *self)
{
    self->begun_count = __atomic_load_n(&self->header->chunk_count, __ATOMIC_ACQUIRE);
    for (size_t i = 0, touched = 0; i < self->begun_count; i++) {
        if (self->slots[i].settled)
            continue;
        read_header(mt_chunk_in_view(self->view, i), &self->slots[i]);
        if (++touched % SURVEY_BATCH == 0)
            drop_pages(self);
    }
    drop_pages(self);
}

static int by_first(const void *left, const void *right, void *slots)
{
    const mt_slot *a = (const mt_slot *)slots + *(const uint32_t *)left;
    const mt_slot *b = (const mt_slot *)slots + *(const uint32_t *)right;
    if (a->first_ns != b->first_ns)
        return a->first_ns < b->first_ns ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static int by_last(const void *left, const void *right, void *slots)
{
    uint64_t a = ((const mt_slot *)slots)[*(const uint32_t *)left].last_ns;
    uint64_t b = ((const mt_slot *)slots)[*(const uint32_t *)right].last_ns;
    return (a > b) - (a < b);
}

static void choose(mt_checkpointer *self, bool (*wanted)(const mt_checkpointer *, const mt_slot *))
{
    self->chosen.count = 0;
    for (uint32_t i = 0; i < self->begun_count; i++) {
        if (self->slots[i].used_bytes && wanted(self, &self->slots[i]))
            self->chosen.items[self->chosen.count++] = i;
    }
}

static void sort_chosen(mt_checkpointer *self, int (*order)(const void *, const void *, void *))
{
    qsort_r(self->chosen.items, self->chosen.count, sizeof(uint32_t), order, self->slots);
}

/* Counting from 1; the last if there are fewer. There is at least one. */
static const mt_slot *nth_chosen(mt_checkpointer *self,
                                 int (*order)(const void *, const void *, void *), size_t place)
{
    const index_list *chosen = &self->chosen;
    sort_chosen(self, order);
    return &self->slots[chosen->items[(place < chosen->count ? place : chosen->count) - 1]];
}

static bool is_removable(const mt_checkpointer *self, const mt_slot *slot)
{
    return slot->settled && slot->first_ns >= self->from_ns;
}

/* Every chunk that begins in the start stays for good, and with many threads those are many more
 * than the ones that end in it. Still, it lasts until the first chunk was full. */
static uint64_t end_of_start(mt_checkpointer *self)
{
    size_t count = self->slot_count / START_SHARE;
    count = count < MAX_START_CHUNKS ? count : MAX_START_CHUNKS;
    uint64_t enough_ns = nth_chosen(self, by_last, count)->last_ns;
    uint64_t least_ns = self->slots[self->chosen.items[0]].last_ns;
    uint64_t most_ns = nth_chosen(self, by_first, 2 * count)->first_ns;
    most_ns = most_ns > least_ns ? most_ns : least_ns;
    return enough_ns < most_ns ? enough_ns : most_ns;
}

size_t mt_checkpointer_survey(mt_checkpointer *self)
{
    read_headers(self);
    if (!self->summary) {
        self->from_ns = 0;
        choose(self, is_removable);
        if (self->chosen.count)
            self->from_ns = end_of_start(self);
    }
    choose(self, is_removable);
    return self->chosen.count;
}

static void seal(mt_checkpointer *self)
{
    if (!self->chunk)
        return;
    self->chunk->checksum = mt_checksum(self->chunk + 1, self->chunk->used_bytes);
    __atomic_store_n(&self->chunk->sealed, 1, __ATOMIC_RELEASE);
    madvise(self->chunk, MT_CHUNK_BYTES, MADV_DONTNEED);
    self->chunk = NULL;
}

/* Where the next record of a chunk of this kind goes; NULL if the file has no chunk to spare. */
static uint8_t *room_for_record(mt_checkpointer *self, mt_chunk_kind kind)
{
    if (self->chunk && (self->chunk->kind != kind ||
                        self->chunk->used_bytes + MT_MAX_EVENT_BYTES > MT_CHUNK_CAPACITY_BYTES))
        seal(self);
    if (!self->chunk) {
        uint32_t index = 0;
        self->out_of_room = self->out_of_room || !self->pool.take(self->pool.context, &index);
        if (self->out_of_room)
            return NULL;
        self->fresh.items[self->fresh.count++] = index;
        self->chunk = mt_chunk_in_view(self->view, index);
        self->chunk->sequence = self->generation;
        __atomic_store_n(&self->chunk->kind, kind, __ATOMIC_RELEASE);
        __atomic_store_n(&self->chunk->magic, MT_CHUNK_MAGIC, __ATOMIC_RELEASE);
        self->codec = (mt_codec){0};
    }
    return (uint8_t *)(self->chunk + 1) + self->chunk->used_bytes;
}

static void write_event(void *context, const mt_event *event)
{
    mt_checkpointer *self = context;
    uint8_t *at = room_for_record(self, MT_CHUNK_SUMMARY);
    if (!at)
        return;
    mt_chunk_header *chunk = self->chunk;
    if (chunk->used_bytes == 0 || event->start_ns < chunk->first_ns)
        chunk->first_ns = event->start_ns;
    if (MT_END_NS(event) > chunk->last_ns)
        chunk->last_ns = MT_END_NS(event);
    chunk->used_bytes += (uint32_t)mt_encode_event(&self->codec, event, at);
}

static void write_note(void *context, const mt_definition *note)
{
    mt_checkpointer *self = context;
    uint8_t *at = room_for_record(self, MT_CHUNK_REMOVAL);
    if (at)
        self->chunk->used_bytes += (uint32_t)mt_encode_definition(note, at);
}

static bool write_checkpoint(mt_checkpointer *self)
{
    self->generation++;
    mt_summary_write(self->summary, self->to_ns, &(mt_summary_sink){self, write_event, write_note});
    for (size_t i = 0; i < self->begun_count; i++) {
        const mt_slot *slot = &self->slots[i];
        uint64_t numbers[] = {slot->sequence, slot->folded_bytes};
        if (slot->folded_bytes && slot->last_ns >= self->from_ns)
            write_note(self, &(mt_definition){
                                 .type = MT_NOTE_FOLDED, .number_count = 2, .numbers = numbers});
    }
    seal(self);
    return !self->out_of_room;
}

/* The exchange hides the chunk from readers before the stores ready it for its next writer. */
static void free_chunk(mt_checkpointer *self, uint32_t index)
{
    mt_chunk_header *chunk = mt_chunk_in_view(self->view, index);
    (void)__atomic_exchange_n(&chunk->kind, MT_CHUNK_FREE, __ATOMIC_ACQ_REL);
    chunk->used_bytes = chunk->sealed = 0;
    chunk->sequence = chunk->first_ns = chunk->last_ns = chunk->checksum = 0;
    madvise(chunk, MT_CHUNK_BYTES, MADV_DONTNEED);
    self->slots[index] = (mt_slot){0};
    self->pool.give(self->pool.context, index);
}

static void publish(mt_checkpointer *self)
{
    __atomic_store_n(&self->header->checkpoint,
                     self->generation << MT_CHECKPOINT_COUNT_BITS | self->fresh.count,
                     __ATOMIC_SEQ_CST);
    for (uint32_t i = 0; i < self->begun_count; i++) {
        const mt_slot *slot = &self->slots[i];
        if (slot->used_bytes && is_removable(self, slot) && slot->last_ns < self->to_ns)
            free_chunk(self, i);
    }
    index_list old = self->current;
    for (size_t i = 0; i < old.count; i++)
        free_chunk(self, old.items[i]);
    self->current = self->fresh;
    self->fresh = (index_list){old.items, 0};
}

static bool may_have_more(const mt_checkpointer *self, const mt_slot *slot)
{
    return slot->folded_bytes < slot->used_bytes || slot->last_ns >= self->to_ns;
}

static bool fold_until(mt_checkpointer *self, uint64_t to_ns)
{
    /* Now that to_ns is in the past, a second look finds every call that returned before it. */
    read_headers(self);
    choose(self, may_have_more);
    index_list *chosen = &self->chosen;
    sort_chosen(self, by_first);
    while (chosen->count && self->slots[chosen->items[chosen->count - 1]].first_ns >= to_ns)
        chosen->count--;
    mt_fold_job job = {self->view,  self->slots, chosen->items,       chosen->count,
                       self->to_ns, to_ns,       self->pool.cancelled};
    if (!mt_fold(&job, self->summary))
        return false;
    for (size_t i = 0; i < chosen->count; i++)
        self->slots[chosen->items[i]].folded_bytes = self->slots[chosen->items[i]].used_bytes;
    self->to_ns = to_ns;
    return true;
}

bool mt_checkpointer_remove(mt_checkpointer *self, size_t chunk_count, mt_error *error)
{
    uint64_t to_ns = nth_chosen(self, by_last, chunk_count)->last_ns + 1;
    if (!self->summary)
        self->summary = mt_summary_new(self->from_ns);
    if (!self->summary || !fold_until(self, to_ns > self->to_ns ? to_ns : self->to_ns))
        return mt_fail(error, "its old records could not be summed up");
    if (!write_checkpoint(self))
        return mt_fail(error, "its live allocations and totals do not fit");
    publish(self);
    drop_pages(self);
    return true;
}

size_t mt_checkpointer_size(const mt_checkpointer *self)
{
    return self->current.count;
}
