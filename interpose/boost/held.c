#include "interpose/boost/held.h"

#include "interpose/boost/cache.h"
#include "interpose/boost/capture.h"
#include "interpose/boost/context.h"
#include "interpose/boost/pool_keep.h"
#include "interpose/boost/process.h"

#define HOLDERS (MT_BOOST_BIT(DEVICE_CACHE) | MT_BOOST_BIT(PINNED_CACHE) | MT_BOOST_BIT(POOL_KEEP))

/* A retry is worthwhile even if nothing is held now: another thread may just have given it back. */
bool boost_give_back(void)
{
    if (!boost_is_on(HOLDERS))
        return false;
    CUstreamCaptureMode mode = boost_relax_capture();
    boost_cache_empty();
    boost_pool_trim();
    boost_restore_capture(mode);
    return true;
}

void boost_count_held_as_free(size_t *free_bytes, const size_t *total_bytes)
{
    boost_context context;
    if (!free_bytes || !boost_is_on(HOLDERS) || !boost_current_context(&context))
        return;
    *free_bytes += boost_cache_bytes(context.device) + boost_pool_idle_bytes(context.device);
    if (total_bytes && *free_bytes > *total_bytes)
        *free_bytes = *total_bytes;
}
