/* What the driver says of contexts, devices and addresses. Any thread.
 *
 * Handles and addresses are reused after a reset, but ids never are. The remedies compare ids
 * before they use anything that they have kept, so they need not see a context end. */
#ifndef MEMTRACE_INTERPOSE_BOOST_CONTEXT_H
#define MEMTRACE_INTERPOSE_BOOST_CONTEXT_H

#include "interpose/boost/driver.h"

typedef struct {
    CUcontext handle;
    unsigned long long id;
    CUdevice device;
} boost_context;

typedef struct {
    unsigned type; /* a CUmemorytype, or 0 for pageable memory */
    unsigned managed;
    int device;
    CUcontext context; /* NULL for a pool's memory and for mapped ranges */
    CUdeviceptr start;
    size_t bytes;
    unsigned long long id;
} boost_allocation;

/* False if this thread has no working context. */
bool boost_current_context(boost_context *context);

void boost_note_context_created(void);

/* False if a second context may have work in flight. */
bool boost_has_one_context(void);

/* The allocation that holds an address. False if the driver cannot say. */
bool boost_find_allocation(CUdeviceptr address, boost_allocation *allocation);

/* Both are 0 if the driver cannot say. */
int boost_device_attribute(CUdevice device, CUdevice_attribute which);
size_t boost_device_bytes(CUdevice device);

/* The most that one remedy may hold of a device's memory. */
size_t boost_max_held_bytes(CUdevice device);

static inline void *boost_pointer(CUdeviceptr address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

#endif
