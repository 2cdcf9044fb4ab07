#include "interpose/python/viewer.h"

#include <pthread.h>
#include <string.h>

enum {
    /* No page is smaller, so all of an address's block is readable if the address is. */
    BLOCK_BYTES = 4096,
    MAX_BLOCKS = 128,
    INDEX_SLOTS = 2 * MAX_BLOCKS,
    BUFFER_BYTES = 64 << 10,
    /* Copying a block ahead this many times costs about as much as one system call. */
    MAX_IDLE_WALKS = 16,
    /* A thread that finds them all in use reads piece by piece. */
    READ_AHEAD_COUNT = 16,
};

/* Offsets from the start of a block. A piece that starts in a block may end in the next. */
typedef struct {
    uint16_t from;
    uint16_t to;
} span;

typedef struct {
    uintptr_t address;
    span wanted;         /* by recent walks */
    span held;           /* in the buffer */
    uint32_t place;      /* of `held` there */
    uint32_t idle_walks; /* since one wanted it */
} block;

struct mt_read_ahead {
    bool is_taken; /* atomic */
    size_t block_count;
    size_t used_bytes;
    uint8_t index[INDEX_SLOTS]; /* a hash table of places in `blocks`, plus 1 */
    block blocks[MAX_BLOCKS];   /* in the order in which they were first wanted */
    struct iovec pieces[MAX_BLOCKS];
    uint8_t buffer[BUFFER_BYTES];
};

static mt_read_ahead pool[READ_AHEAD_COUNT];

static size_t scatter(uint64_t value)
{
    return value * UINT64_C(0x9e3779b97f4a7c15) >> 48;
}

/* The block's slot, or the empty one where it belongs. */
static uint8_t *slot_of(mt_read_ahead *ahead, uintptr_t address)
{
    size_t at = scatter(address / BLOCK_BYTES) % INDEX_SLOTS;
    while (ahead->index[at] && ahead->blocks[ahead->index[at] - 1].address != address)
        at = (at + 1) % INDEX_SLOTS;
    return &ahead->index[at];
}

static void forget_blocks(mt_read_ahead *ahead)
{
    ahead->block_count = ahead->used_bytes = 0;
    memset(ahead->index, 0, sizeof ahead->index);
}

static block *add_block(mt_read_ahead *ahead, uintptr_t address, span wanted)
{
    *slot_of(ahead, address) = (uint8_t)(ahead->block_count + 1);
    ahead->blocks[ahead->block_count] = (block){.address = address, .wanted = wanted};
    return &ahead->blocks[ahead->block_count++];
}

/* Makes room in the buffer for a part of a block, and returns the piece to copy there. */
static struct iovec hold(mt_read_ahead *ahead, block *in, span part)
{
    size_t size_bytes = (size_t)(part.to - part.from);
    if (ahead->used_bytes + size_bytes > BUFFER_BYTES) {
        for (size_t i = 0; i < ahead->block_count; i++)
            ahead->blocks[i].held = (span){0};
        ahead->used_bytes = 0;
    }
    in->held = part;
    in->place = (uint32_t)ahead->used_bytes;
    ahead->used_bytes += size_bytes;
    return mt_piece(in->address + part.from, size_bytes);
}

void mt_viewer_refresh(mt_viewer *viewer)
{
    mt_read_ahead *ahead = viewer->ahead;
    if (!ahead)
        return;
    size_t old_count = ahead->block_count;
    forget_blocks(ahead);
    for (size_t i = 0; i < old_count; i++) {
        block old = ahead->blocks[i];
        if (old.idle_walks == MAX_IDLE_WALKS ||
            ahead->used_bytes + old.wanted.to - old.wanted.from > BUFFER_BYTES)
            continue;
        block *kept = add_block(ahead, old.address, old.wanted);
        kept->idle_walks = old.idle_walks + 1;
        ahead->pieces[ahead->block_count - 1] = hold(ahead, kept, old.wanted);
    }
    if (ahead->block_count &&
        !mt_peek_pieces(MT_PEEK_GUARDED, ahead->pieces, ahead->block_count, ahead->buffer))
        forget_blocks(ahead);
}

void mt_viewer_open(mt_viewer *viewer, mt_peek_mode mode)
{
    viewer->mode = mode;
    viewer->ahead = NULL;
    if (mode == MT_PEEK_TRUSTED)
        return;
    /* A thread comes back to the same one, unless another is using it. */
    size_t first = scatter((uintptr_t)pthread_self());
    for (size_t i = 0; i < READ_AHEAD_COUNT && !viewer->ahead; i++) {
        mt_read_ahead *ahead = &pool[(first + i) % READ_AHEAD_COUNT];
        if (!__atomic_exchange_n(&ahead->is_taken, true, __ATOMIC_ACQUIRE))
            viewer->ahead = ahead;
    }
    mt_viewer_refresh(viewer);
}

void mt_viewer_close(mt_viewer *viewer)
{
    if (viewer->ahead)
        __atomic_store_n(&viewer->ahead->is_taken, false, __ATOMIC_RELEASE);
}

/* The walk's next pieces are likely to lie near this one, so all of the block is copied. */
static bool fetch(mt_read_ahead *ahead, block *in, span part)
{
    struct iovec piece = hold(ahead, in, (span){0, part.to > BLOCK_BYTES ? part.to : BLOCK_BYTES});
    if (mt_peek_pieces(MT_PEEK_GUARDED, &piece, 1, ahead->buffer + in->place))
        return true;
    /* A bad address must not spoil the next copy of them all. */
    in->held = (span){0};
    in->idle_walks = MAX_IDLE_WALKS;
    return false;
}

const uint8_t *mt_view_guarded(mt_viewer *viewer, uintptr_t address, size_t size_bytes)
{
    mt_read_ahead *ahead = viewer->ahead;
    if (!ahead)
        return mt_peek(MT_PEEK_GUARDED, address, size_bytes, viewer->piece) ? viewer->piece : NULL;
    span part = {address % BLOCK_BYTES, (uint16_t)(address % BLOCK_BYTES + size_bytes)};
    size_t found = *slot_of(ahead, address - part.from);
    if (!found && ahead->block_count == MAX_BLOCKS)
        forget_blocks(ahead);
    block *in = found ? &ahead->blocks[found - 1] : add_block(ahead, address - part.from, part);
    bool is_held = found && part.from >= in->held.from && part.to <= in->held.to && in->held.to;
    if (!is_held && !fetch(ahead, in, part))
        return NULL;
    in->idle_walks = 0;
    in->wanted.from = part.from < in->wanted.from ? part.from : in->wanted.from;
    in->wanted.to = part.to > in->wanted.to ? part.to : in->wanted.to;
    return ahead->buffer + in->place + (part.from - in->held.from);
}
