/* The frame of the cases: small programs linked to the driver, which check what CUDA promises. Each
 * must pass without the boost library too, unless its comment says otherwise. */
#ifndef MEMTRACE_TESTS_BOOST_PROGRAMS_CASES_H
#define MEMTRACE_TESTS_BOOST_PROGRAMS_CASES_H

#include "kernels/check.h"
#include "tests/boost/programs/data.h"
#include "tests/standin/standin.h"

#include <cuda.h>

#define OK(call) REQUIRE((call) == CUDA_SUCCESS)

void add_case(const char *name, void (*run)(void));

/* A case starts with the first device's primary context current. */
#define CASE(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        add_case(#name, name);                                                                     \
    }                                                                                              \
    static void name(void)

/* Large enough that its first copy starts staging. */
#define LARGE_BYTES (33 * MIB + 7)

void use_device(CUdevice device);
CUdeviceptr device_block(size_t bytes);

/* Pageable memory with the bytes of a seed. It lasts until the program ends. */
char *seeded(size_t bytes, uint64_t seed);

/* Downloads the block, and requires that it holds the bytes of the seed. */
void require_seed(CUdeviceptr device, size_t bytes, uint64_t seed);

/* One upload and one download of LARGE_BYTES. */
void round_trip(void);

/* Ends the program on a real driver. */
const standin_controls *standin(void);

#endif
