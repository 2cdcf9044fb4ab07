#include "report/load/arena.h"

#include <stdlib.h>

enum {
    BLOCK_STEPS = 256
};

struct mt_arena_block {
    mt_arena_block *next;
    uint64_t end_number; /* its steps are below this; known once it has a successor */
    uint64_t pinned_until;
    char steps[];
};

static void add_block(mt_arena *arena, size_t step_bytes, uint64_t number)
{
    mt_arena_block *block = arena->spare;
    if (!block)
        block = mt_allocate(sizeof *block + MT_CACHE_LINE_BYTES +
                            (BLOCK_STEPS + MT_PREFETCH_STEPS) * step_bytes);
    arena->spare = block->next;
    block->next = NULL;
    if (arena->newest) {
        arena->newest->next = block;
        arena->newest->end_number = number;
    } else {
        arena->oldest = arena->unpinned = block;
    }
    arena->newest = block;
    arena->next = block->steps + -(uintptr_t)block->steps % MT_CACHE_LINE_BYTES;
    arena->end = arena->next + BLOCK_STEPS * step_bytes;
}

mt_slot *mt_arena_take(mt_arena *arena, size_t step_bytes, uint64_t number)
{
    if (arena->next == arena->end)
        add_block(arena, step_bytes, number);
    void *step = arena->next;
    mt_prefetch_later_step(step, step_bytes);
    arena->next += step_bytes;
    return step;
}

void mt_arena_pin(mt_arena *arena, uint64_t number, uint64_t until)
{
    while (arena->unpinned != arena->newest && arena->unpinned->end_number <= number) {
        arena->unpinned->pinned_until = until;
        arena->unpinned = arena->unpinned->next;
    }
}

void mt_arena_release(mt_arena *arena, uint64_t number)
{
    while (arena->oldest != arena->unpinned && arena->oldest->pinned_until <= number) {
        mt_arena_block *block = arena->oldest;
        arena->oldest = block->next;
        block->next = arena->spare;
        arena->spare = block;
    }
}

static void free_blocks(mt_arena_block *block)
{
    for (mt_arena_block *next = NULL; block; block = next) {
        next = block->next;
        free(block);
    }
}

void mt_arena_free(mt_arena *arena)
{
    free_blocks(arena->oldest);
    free_blocks(arena->spare);
}
