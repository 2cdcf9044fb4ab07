/* The managed allocation at an address, and what has happened to each of its pages. One thread at a
 * time. It owns its regions; one is valid until the next call that adds or expires any. */
#ifndef MEMTRACE_REPORT_ANALYSIS_PAGES_H
#define MEMTRACE_REPORT_ANALYSIS_PAGES_H

#include "report/load/step.h"

/* The unit in which the host maps managed memory. */
enum {
    MT_PAGE_BYTES = 4096
};

typedef struct {
    uint32_t moves;
    uint32_t turns; /* moves on demand that went elsewhere than the last such move */
    uint16_t home;  /* where the last move went: 1 for the host, else the device plus 2 */
    uint16_t demanded_by;
    bool left_gpu;
    bool evicted; /* and not yet fetched back */
} mt_page;

typedef struct mt_managed mt_managed;
typedef struct mt_region mt_region;

struct mt_region {
    mt_managed *owner; /* at first NULL for memory in no known allocation */
    uint64_t address;
    uint64_t bytes;
    bool is_first; /* of its owner's */
    bool used_by_gpu;
    /* The stretch that moved in one stall, for report/analysis/stalls.h. */
    uint64_t round, low, high;

    /* The module's own. */
    mt_page *pages;
    unsigned page_shift;
    bool is_listed;
    uint64_t expires_ns;
    mt_region *next_freed;
};

/* Zeroed at first. */
typedef struct {
    void *tree;
    mt_region *first_freed, *last_freed;
    mt_map strays;
} mt_pages;

/* Takes the place of whatever was at these addresses. */
mt_region *mt_pages_add(mt_pages *pages, mt_managed *owner, uint64_t address, uint64_t bytes);

/* A free waits for kernels that may still fault, so the region lasts until it has returned. */
void mt_pages_free_at(mt_pages *pages, mt_region *region, uint64_t end_ns);
void mt_pages_expire(mt_pages *pages, uint64_t now_ns);

/* Divides a range among the regions in it, and visits each with its piece. The pieces sum to the
 * range: the driver moves whole pages, and their spare bytes go to the nearest region. */
typedef void mt_piece_visitor(void *context, mt_region *region, uint64_t address, uint64_t bytes);
void mt_pages_divide(mt_pages *pages, uint64_t address, uint64_t bytes, mt_piece_visitor *visit,
                     void *context);

/* The region of a faulting address, which may be that of the page. Never NULL. */
mt_region *mt_pages_find(mt_pages *pages, uint64_t address);

const mt_page *mt_region_page(mt_region *region, uint64_t address);

/* Notes a migration of a piece, and gives the highest counts among its pages. */
mt_page mt_region_move(mt_region *region, const mt_paging *move, uint64_t address, uint64_t bytes);

/* After every region has been freed. */
void mt_pages_release(mt_pages *pages);

/* A processor was stalled on the migration, as it is not on a prefetch. */
static inline bool mt_moved_on_demand(const mt_paging *move)
{
    return move->cause == MT_MOVED_FAULT || move->cause == MT_MOVED_SPECULATIVE ||
           move->cause == MT_MOVED_UNKNOWN;
}

#endif
