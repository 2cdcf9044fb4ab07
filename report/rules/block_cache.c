#include "report/rules/block_cache.h"

/* The caches are bounded, that of pinned memory to this. A line that holds more may miss. */
#define SURELY_KEPT_BYTES (UINT64_C(512) << 20)

/* Notes the size. A block is handed out again only for the very same one. */
static bool is_known_size(mt_block_cache *cache, uint64_t bytes)
{
    for (size_t i = 0; i < MT_MIN(cache->size_count, MT_REMEMBERED_SIZES); i++) {
        if (cache->sizes[i] == bytes)
            return true;
    }
    cache->sizes[cache->size_count++ % MT_REMEMBERED_SIZES] = bytes;
    return false;
}

static bool is_cacheable(const mt_call *allocation)
{
    return allocation->bytes > 0 &&
           (allocation->dst_kind == MT_KIND_DEVICE || allocation->dst_kind == MT_KIND_PINNED) &&
           !(allocation->flags & (MT_FLAG_ASYNC | MT_FLAG_PHYSICAL));
}

void mt_block_cache_observe(mt_check *check, mt_block_cache *cache, const mt_step *step)
{
    const mt_call *call = &step->event.call;
    if (step->sort == MT_CALL_ALLOC) {
        cache->last_was_hit = is_cacheable(call) && is_known_size(cache, call->bytes);
        cache->hits += cache->last_was_hit;
        cache->largest_bytes = MT_MAX(cache->largest_bytes, call->bytes);
    }
    /* While allocations miss, each free has to release an older block. */
    if (cache->last_was_hit)
        *MT_AT(&check->cached, step->ordinal / 64) |= UINT64_C(1) << (step->ordinal % 64);
}

void mt_block_cache_absorb(mt_block_cache *cache, const mt_block_cache *other)
{
    cache->hits += other->hits;
    cache->largest_bytes = MT_MAX(cache->largest_bytes, other->largest_bytes);
}

/* A cached free is a synchronise: it waits as it did. */
static bool edit_cached(const mt_finding *finding, const mt_step *call, mt_timing *timing)
{
    if (!mt_call_set_has(&finding->check->cached, call->ordinal))
        return true;
    if (call->sort == MT_CALL_FREE)
        timing->own_ns = MT_MIN(timing->own_ns, finding->check->process->machine.sync_ns);
    else
        mt_timing_drop(timing);
    timing->locks = false;
    return true;
}

void mt_block_cache_offer(mt_finding *finding, const mt_block_cache *cache, const char *advice,
                          uint64_t peak_live)
{
    bool may_overflow = cache->largest_bytes > SURELY_KEPT_BYTES / MT_MAX(peak_live, 1);
    if (cache->hits >= MT_MIN_REPEATS)
        mt_finding_offer(finding, (mt_offer){advice, edit_cached, .is_bound = may_overflow});
}
