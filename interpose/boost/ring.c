#include "interpose/boost/ring.h"

#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

static boost_ring rings[BOOST_RINGS];
/* Pinning has failed, and trying it for every copy would be slow. */
static atomic_bool cannot_pin;

/* The memory is ours and only registered with the driver. That is faster than cuMemHostAlloc, and a
 * reset cannot unmap it under the workers. */
static char *map_slots(void)
{
    char *area = mmap(NULL, BOOST_RING_BYTES + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        return NULL;
    char *slots = area + -(uintptr_t)area % HUGE_PAGE_BYTES;
    (void)madvise(slots, BOOST_RING_BYTES, MADV_HUGEPAGE);
    (void)madvise(slots, BOOST_RING_BYTES, MADV_DONTFORK);
    return slots;
}

static bool set_up(boost_ring *ring, const boost_context *context)
{
    ring->queue = boost_queue_of((size_t)(ring - rings));
    if (!ring->queue->slots)
        ring->queue->slots = map_slots();
    ring->registered =
        ring->queue->slots &&
        DRIVER(cuMemHostRegister_v2)(ring->queue->slots, BOOST_RING_BYTES, 0) == CUDA_SUCCESS;
    if (!ring->registered)
        cannot_pin = true;
    ring->context_id = context->id;
    ring->broken = false;
    ring->oldest = ring->newest = 0;
    memset(ring->marks, 0, sizeof ring->marks);
    return ring->registered;
}

/* A context that ends takes its registrations and its events with it. */
static bool is_vacant(const boost_ring *ring)
{
    boost_allocation found;
    return !ring->registered ||
           (boost_find_allocation((CUdeviceptr)ring->queue->slots, &found) && !found.type);
}

static bool pass_oldest(boost_ring *ring, CUresult reached)
{
    if (reached == CUDA_SUCCESS)
        ring->crossed = ring->marks[ring->oldest++ % BOOST_SLOTS].end;
    return reached == CUDA_SUCCESS || reached == CUDA_ERROR_NOT_READY;
}

bool boost_ring_poll(boost_ring *ring)
{
    return boost_ring_is_idle(ring) ||
           pass_oldest(ring, DRIVER(cuEventQuery)(ring->marks[ring->oldest % BOOST_SLOTS].event));
}

bool boost_ring_wait(boost_ring *ring)
{
    return pass_oldest(ring,
                       DRIVER(cuEventSynchronize)(ring->marks[ring->oldest % BOOST_SLOTS].event));
}

bool boost_ring_mark(boost_ring *ring, uint64_t end)
{
    CUevent *event = &ring->marks[ring->newest % BOOST_SLOTS].event;
    if (!*event && DRIVER(cuEventCreate)(event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS)
        return false;
    ring->marks[ring->newest++ % BOOST_SLOTS].end = end;
    return DRIVER(cuEventRecord)(*event, ring->stream) == CUDA_SUCCESS;
}

/* Waiting behind another stream's upload would tie together streams that the program keeps apart.
 */
static bool is_ready(boost_ring *ring, const boost_context *context, unsigned long long stream_id)
{
    if (ring->broken || ring->context_id != context->id || is_vacant(ring))
        return false;
    if (!boost_ring_is_idle(ring) &&
        DRIVER(cuEventQuery)(ring->marks[(ring->newest - 1) % BOOST_SLOTS].event) == CUDA_SUCCESS)
        ring->oldest = ring->newest;
    if (boost_ring_is_idle(ring))
        ring->oldest = ring->newest = 0; /* the same few events serve every short copy */
    return boost_ring_is_idle(ring) || ring->stream_id == stream_id;
}

/* The first pass looks for a ring that is ready, and the second makes one. */
boost_ring *boost_ring_claim(const boost_context *context, CUstream stream)
{
    unsigned long long stream_id;
    if (DRIVER(cuStreamGetId)(stream, &stream_id) != CUDA_SUCCESS)
        return NULL;
    for (int pass = 0; pass < 2; pass++) {
        for (boost_ring *ring = rings; ring < rings + BOOST_RINGS; ring++) {
            if (atomic_exchange(&ring->claimed, true))
                continue;
            if (pass == 0 ? is_ready(ring, context, stream_id)
                          : !cannot_pin && is_vacant(ring) && set_up(ring, context)) {
                ring->stream = stream;
                ring->stream_id = stream_id;
                return ring;
            }
            ring->claimed = false;
        }
    }
    return NULL;
}

void boost_ring_release(boost_ring *ring, bool succeeded)
{
    ring->broken = !succeeded;
    ring->claimed = false;
}
