#include "report/analysis/pages.h"

#include <search.h>
#include <stdlib.h>

enum {
    /* Larger regions are followed in larger units, so that each takes bounded memory and time. */
    MAX_PAGES = 1 << 14,
    /* Memory of no known allocation is followed in the driver's own blocks, and only so many. */
    STRAY_BYTES = 2 << 20,
    MAX_STRAYS = 1 << 12,
    /* The driver's clock and the host's differ by less. */
    GRACE_NS = 1000000,
    HOST = 1,
};

/* Keeps sums of addresses and sizes from wrapping. */
#define MAX_ADDRESS (UINT64_C(1) << 62)

static uint64_t end_of(const mt_region *region)
{
    return region->address + region->bytes;
}

/* Regions that overlap are equal, so a search finds any one that overlaps the key. */
static int compare_regions(const void *left, const void *right)
{
    const mt_region *a = left;
    const mt_region *b = right;
    return (a->address >= end_of(b)) - (end_of(a) <= b->address);
}

static mt_region *overlapping(const mt_pages *pages, uint64_t address, uint64_t bytes)
{
    mt_region key = {.address = address, .bytes = bytes};
    mt_region **found = bytes ? tfind(&key, &pages->tree, compare_regions) : NULL;
    return found ? *found : NULL;
}

static void free_region(void *pointer)
{
    mt_region *region = pointer;
    free(region->pages);
    free(region);
}

static void unlist(mt_pages *pages, mt_region *region)
{
    if (region->is_listed)
        tdelete(region, &pages->tree, compare_regions);
    region->is_listed = false;
}

mt_region *mt_pages_add(mt_pages *pages, mt_managed *owner, uint64_t address, uint64_t bytes)
{
    mt_region *region = mt_allocate(sizeof *region);
    region->owner = owner;
    region->address = MT_MIN(address, MAX_ADDRESS);
    region->bytes = MT_MAX(MT_MIN(bytes, MAX_ADDRESS), 1);
    for (mt_region *old = NULL; (old = overlapping(pages, region->address, region->bytes));)
        unlist(pages, old);
    region->is_listed = tsearch(region, &pages->tree, compare_regions) != NULL;
    return region;
}

void mt_pages_free_at(mt_pages *pages, mt_region *region, uint64_t end_ns)
{
    region->expires_ns = end_ns + GRACE_NS;
    *(pages->first_freed ? &pages->last_freed->next_freed : &pages->first_freed) = region;
    pages->last_freed = region;
}

void mt_pages_expire(mt_pages *pages, uint64_t now_ns)
{
    while (pages->first_freed && pages->first_freed->expires_ns <= now_ns) {
        mt_region *region = pages->first_freed;
        pages->first_freed = region->next_freed;
        unlist(pages, region);
        free_region(region);
    }
}

static mt_region *stray_at(mt_pages *pages, uint64_t address)
{
    uint64_t block = address / STRAY_BYTES;
    if (pages->strays.count == MAX_STRAYS && !mt_map_get(&pages->strays, block))
        mt_map_clear(&pages->strays, free_region);
    mt_region *region = mt_map_obtain(&pages->strays, block, sizeof *region);
    region->address = block * STRAY_BYTES;
    region->bytes = STRAY_BYTES;
    return region;
}

/* The lowest region that overlaps a range. */
static mt_region *first_in(const mt_pages *pages, uint64_t from, uint64_t to)
{
    mt_region *first = NULL;
    for (mt_region *found = NULL; from < to && (found = overlapping(pages, from, to - from));) {
        first = found;
        to = found->address;
    }
    return first;
}

void mt_pages_divide(mt_pages *pages, uint64_t address, uint64_t bytes, mt_piece_visitor *visit,
                     void *context)
{
    uint64_t from = MT_MIN(address, MAX_ADDRESS);
    uint64_t to = from + MT_MIN(bytes, MAX_ADDRESS);
    mt_region *region = first_in(pages, from, to);
    if (!region)
        visit(context, stray_at(pages, from), from, to - from);
    while (region) {
        mt_region *next = first_in(pages, end_of(region), to);
        uint64_t until = next ? next->address : to;
        visit(context, region, from, until - from);
        from = until;
        region = next;
    }
}

mt_region *mt_pages_find(mt_pages *pages, uint64_t address)
{
    address = MT_MIN(address, MAX_ADDRESS);
    mt_region *region = first_in(pages, address, (address | (MT_PAGE_BYTES - 1)) + 1);
    return region ? region : stray_at(pages, address);
}

/* An address outside the region counts as its nearest. */
static size_t index_of(mt_region *region, uint64_t address)
{
    if (!region->pages) {
        region->page_shift = __builtin_ctz(MT_PAGE_BYTES);
        while ((region->bytes - 1) >> region->page_shift >= MAX_PAGES)
            region->page_shift++;
        region->pages =
            mt_allocate((((region->bytes - 1) >> region->page_shift) + 1) * sizeof(mt_page));
    }
    uint64_t offset = MT_MAX(address, region->address) - region->address;
    return MT_MIN(offset, region->bytes - 1) >> region->page_shift;
}

const mt_page *mt_region_page(mt_region *region, uint64_t address)
{
    size_t index = index_of(region, address);
    return &region->pages[index];
}

mt_page mt_region_move(mt_region *region, const mt_paging *move, uint64_t address, uint64_t bytes)
{
    uint16_t home = move->kind == MT_PAGING_D2H ? HOST : (uint16_t)(move->device + HOST + 1);
    size_t last = index_of(region, address + MT_MAX(bytes, 1) - 1);
    /* It takes several migrations to move a larger unit once. */
    bool is_exact = (UINT64_C(1) << region->page_shift) == MT_PAGE_BYTES;
    mt_page most = {0};
    for (size_t i = index_of(region, address); i <= last; i++) {
        mt_page *page = &region->pages[i];
        page->moves += is_exact || page->home != home;
        page->home = home;
        page->left_gpu |= move->kind != MT_PAGING_H2D;
        page->evicted = move->cause == MT_MOVED_EVICTION;
        if (mt_moved_on_demand(move)) {
            page->turns += page->demanded_by != home;
            page->demanded_by = home;
        }
        most.moves = MT_MAX(most.moves, page->moves);
        most.turns = MT_MAX(most.turns, page->turns);
    }
    region->used_by_gpu = true;
    return most;
}

void mt_pages_release(mt_pages *pages)
{
    mt_pages_expire(pages, UINT64_MAX);
    mt_map_clear(&pages->strays, free_region);
}
