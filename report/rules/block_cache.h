/* The fix that libmemtrace-boost.so's caches give to a line that allocates in a loop. */
#ifndef MEMTRACE_REPORT_RULES_BLOCK_CACHE_H
#define MEMTRACE_REPORT_RULES_BLOCK_CACHE_H

#include "report/rules/rule.h"

enum {
    MT_REMEMBERED_SIZES = 16
};

/* What a cache would have done for one line. Zeroed at first. */
typedef struct {
    uint64_t sizes[MT_REMEMBERED_SIZES]; /* the latest different ones */
    uint64_t size_count;
    uint64_t hits;
    uint64_t largest_bytes;
    bool last_was_hit;
} mt_block_cache;

/* Takes each allocation of the line, and the free of each. */
void mt_block_cache_observe(mt_check *check, mt_block_cache *cache, const mt_step *step);

/* For a finding that stands for another line too. */
void mt_block_cache_absorb(mt_block_cache *cache, const mt_block_cache *other);

/* Offers the advice if the cache would have hit. `peak_live` is a count of blocks. */
void mt_block_cache_offer(mt_finding *finding, const mt_block_cache *cache, const char *advice,
                          uint64_t peak_live);

#endif
