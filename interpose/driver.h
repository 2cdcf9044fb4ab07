/* What memtrace asks the CUDA driver, if the program has loaded it. Going to the driver leaves the
 * runtime's last error alone. Any thread may call; none of these waits for the GPU. */
#ifndef MEMTRACE_INTERPOSE_DRIVER_H
#define MEMTRACE_INTERPOSE_DRIVER_H

#include "trace/records.h"

#include <cuda.h>
#include <stdbool.h>

typedef CUresult (*mt_parameter_query)(const void *kernel, size_t index, size_t *offset_bytes,
                                       size_t *size_bytes);

/* An older driver lacks some of these, which are then NULL. */
typedef struct {
    CUresult (*version)(int *);
    CUresult (*device_count)(int *);
    CUresult (*current_device)(CUdevice *);
    CUresult (*pointer_attributes)(unsigned, CUpointer_attribute *, void **, CUdeviceptr);
    CUresult (*is_capturing)(CUstream, CUstreamCaptureStatus *);
    CUresult (*array_descriptor)(CUDA_ARRAY3D_DESCRIPTOR *, CUarray);
    CUresult (*device_name)(char *, int, CUdevice);
    CUresult (*device_uuid)(CUuuid *, CUdevice);
    CUresult (*device_memory)(size_t *, CUdevice);
    CUresult (*device_attribute)(int *, CUdevice_attribute, CUdevice);
    CUresult (*device_bus_id)(char *, int, CUdevice);
    CUresult (*managed_variable)(CUdeviceptr *, size_t *, CUlibrary, const char *);
    mt_parameter_query function_parameter;
    mt_parameter_query kernel_parameter;
} mt_driver_functions;

/* Looks for a loaded driver, and never loads one. */
bool mt_driver_find(void);

/* Every function is NULL until the driver has been found. */
const mt_driver_functions *mt_driver(void);

/* As cuDriverGetVersion gives it; 0 if it is not known. */
int mt_driver_version(void);

/* 0 if the thread has none. */
uint64_t mt_driver_current_device(void);

/* A stretch of addresses that are all of one kind, on one device. */
typedef struct {
    uint64_t address;
    uint64_t bytes;
    mt_kind kind; /* MT_KIND_UNKNOWN if the driver cannot say */
    int device;   /* -1 unless it is device memory */
} mt_stretch;

static inline bool mt_stretch_holds(const mt_stretch *stretch, uint64_t address)
{
    return address - stretch->address < stretch->bytes;
}

/* A stretch of that one address. */
mt_stretch mt_driver_memory_at(uint64_t address);

/* Widens it as far as the driver vouches for. */
void mt_driver_widen(mt_stretch *stretch);

#endif
