#include "tests/boost/programs/cases.h"

#include <dirent.h>
#include <sys/wait.h>
#include <unistd.h>

static CUstream new_stream(void)
{
    CUstream stream;
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

CASE(one_round_trip)
{
    round_trip();
}

CASE(few_copies)
{
    CUdeviceptr device = device_block(4 * MIB);
    OK(cuMemcpyHtoD(device, seeded(4 * MIB, 1), 4 * MIB));
    require_seed(device, 4 * MIB, 1);
}

/* Enough of each size for every route to have its trial: one run of bytes, then rows. */
CASE(many_downloads)
{
    round_trip();
    CUdeviceptr device = device_block(8 * MIB);
    char *source = seeded(8 * MIB, 1), *got = seeded(8 * MIB, 2);
    OK(cuMemcpyHtoD(device, source, 8 * MIB));
    for (size_t i = 0; i < 26; i++) {
        OK(cuMemcpyDtoH(got, device + i, MIB + i));
        REQUIRE(memcmp(got, source + i, MIB + i) == 0);
        OK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcXInBytes = i,
                                       .srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                       .srcDevice = device,
                                       .srcPitch = 4096,
                                       .dstMemoryType = CU_MEMORYTYPE_HOST,
                                       .dstHost = got,
                                       .dstPitch = 3001,
                                       .WidthInBytes = 3000,
                                       .Height = 800}));
        for (size_t row = 0; row < 800; row++)
            REQUIRE(memcmp(got + row * 3001, source + row * 4096 + i, 3000) == 0);
    }
}

CASE(bad_copies)
{
    round_trip();
    CUdeviceptr device = device_block(4 * MIB);
    char *host = seeded(8 * MIB, 1);
    OK(cuMemcpyHtoD(device, host, 4 * MIB));
    REQUIRE(cuMemcpyHtoD(device + 1, host + 9, 4 * MIB) == CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuMemcpyDtoH(host, device, 8 * MIB) == CUDA_ERROR_INVALID_VALUE);
    REQUIRE(cuMemcpyHtoD(device, NULL, 4 * MIB) == CUDA_ERROR_INVALID_VALUE);
    require_seed(device, 4 * MIB, 1);
}

CASE(memory_that_is_not_pageable)
{
    void *pinned;
    CUdeviceptr device = device_block(LARGE_BYTES), managed;
    OK(cuMemAllocHost(&pinned, LARGE_BYTES));
    OK(cuMemAllocManaged(&managed, LARGE_BYTES, CU_MEM_ATTACH_GLOBAL));
    OK(cuMemcpyHtoD(device, pinned, LARGE_BYTES));
    OK(cuMemcpy(managed, device, LARGE_BYTES));
    OK(cuMemcpyHtoD(managed, seeded(LARGE_BYTES, 1), LARGE_BYTES));
    require_seed(managed, LARGE_BYTES, 1);
}

CASE(rows_with_an_origin)
{
    const size_t pitch = 8192, width = 5001, rows = 700;
    round_trip();
    char *expected = seeded(8 * MIB, 1), *source = seeded(8 * MIB, 2), *got = seeded(8 * MIB, 3);
    CUdeviceptr device = device_block(8 * MIB);
    OK(cuMemcpyHtoD(device, expected, 8 * MIB));
    OK(cuMemcpy2D(&(CUDA_MEMCPY2D){3, 5, CU_MEMORYTYPE_HOST, .srcHost = source, .srcPitch = 6000,
                                   .dstXInBytes = 7, .dstY = 11,
                                   .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = device,
                                   .dstPitch = pitch, .WidthInBytes = width, .Height = rows}));
    for (size_t row = 0; row < rows; row++)
        memcpy(expected + (11 + row) * pitch + 7, source + (5 + row) * 6000 + 3, width);
    OK(cuMemcpyDtoH(got, device, 8 * MIB));
    REQUIRE(memcmp(got, expected, 8 * MIB) == 0);
}

/* A captured copy reads its source at each launch. */
CASE(capture)
{
    round_trip();
    CUstream stream = new_stream();
    CUdeviceptr device = device_block(4 * MIB);
    char *host = seeded(4 * MIB, 1);
    CUgraph graph;
    CUgraphExec executable;
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuMemcpyHtoDAsync(device, host, 4 * MIB, stream));
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuGraphInstantiate(&executable, graph, 0));
    fill(host, 4 * MIB, 2);
    OK(cuGraphLaunch(executable, stream));
    OK(cuStreamSynchronize(stream));
    require_seed(device, 4 * MIB, 2);
}

/* More resets than there are rings. */
CASE(resets)
{
    for (int i = 0; i < 5; i++) {
        round_trip();
        OK(cuDevicePrimaryCtxReset(0));
        use_device(0);
    }
}

CASE(fork_after_copies)
{
    round_trip();
    CUdeviceptr device = device_block(LARGE_BYTES);
    char *host = seeded(LARGE_BYTES, 1);
    pid_t child = fork();
    if (child == 0) {
        REQUIRE(cuMemcpyHtoD(device, host, LARGE_BYTES) == CUDA_ERROR_NOT_INITIALIZED);
        _exit(0);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    round_trip();
}

CASE(two_devices)
{
    round_trip();
    CUdeviceptr first = device_block(LARGE_BYTES);
    use_device(1);
    round_trip();
    OK(cuMemcpyHtoD(first, seeded(LARGE_BYTES, 1), LARGE_BYTES));
    use_device(0);
    require_seed(first, LARGE_BYTES, 1);
}

/* Needs the library: the stand-in alone reads a pageable source only when the copy runs. The first
 * stream overfills its ring, and the others use up the rest. */
CASE(uploads_behind_a_busy_gpu)
{
    enum {
        COPIES = 8
    };
    const size_t bytes = 5 * MIB + 3;
    round_trip();
    CUstream streams[] = {new_stream(), new_stream(), new_stream(), new_stream()};
    CUdeviceptr device = device_block(COPIES * bytes);
    char *host = seeded(bytes, 0);
    for (size_t i = 0; i < COPIES; i++) {
        standin()->occupy_gpu(100);
        fill(host, bytes, i);
        OK(cuMemcpyHtoDAsync(device + i * bytes, host, bytes, streams[i < 5 ? 0 : i - 4]));
        memset(host, 0, bytes);
    }
    OK(cuCtxSynchronize());
    for (size_t i = 0; i < COPIES; i++)
        require_seed(device + i * bytes, bytes, i);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

static void upload_to_a_busy_stream(CUstream stream)
{
    CUdeviceptr device = device_block(4 * MIB);
    char *host = seeded(4 * MIB, 1);
    standin()->occupy_gpu(500);
    OK(cuMemcpyHtoDAsync(device, host, 4 * MIB, stream));
    OK(cuCtxSynchronize());
}

CASE(upload_behind_a_host_function_of_cuda_13_2)
{
    round_trip();
    CUstream stream = new_stream();
    CUresult (*queue)(CUstream, CUhostFn, void *, unsigned) = NULL;
    OK(cuGetProcAddress("cuLaunchHostFunc", (void **)&queue, 13020, 0, NULL));
    OK(queue(stream, do_nothing, NULL, 0));
    upload_to_a_busy_stream(stream);
}

CASE(upload_behind_a_wait_for_a_value)
{
    round_trip();
    CUstream stream = new_stream();
    OK(cuStreamWaitValue32(stream, device_block(4), 0, 0));
    upload_to_a_busy_stream(stream);
}

CASE(copy_after_a_failed_kernel)
{
    round_trip();
    CUdeviceptr device = device_block(LARGE_BYTES);
    standin()->fail_kernel();
    REQUIRE(cuMemcpyDtoH(seeded(LARGE_BYTES, 1), device, LARGE_BYTES) ==
            CUDA_ERROR_ILLEGAL_ADDRESS);
}

CASE(entry_points_by_name)
{
    __typeof__(cuGetProcAddress) *get;
    __typeof__(cuMemcpyHtoD) *upload;
    CUresult (*old_upload)(void);
    CUdeviceptr device = device_block(LARGE_BYTES);
    char *host = seeded(LARGE_BYTES, 1);
    OK(cuGetProcAddress("cuGetProcAddress", (void **)&get, 12000, 0, NULL));
    for (cuuint64_t flags = 0; flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM; flags++) {
        OK(get("cuMemcpyHtoD", (void **)&upload, 12000, flags, NULL));
        OK(upload(device, host, LARGE_BYTES));
        OK(get("cuMemcpyHtoD", (void **)&old_upload, 3000, 0, NULL));
        REQUIRE((void *)old_upload != (void *)upload);
    }
}

/* Prints how many threads the first staged copy starts. */
CASE(count_workers)
{
    int count = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        DIR *tasks = opendir("/proc/self/task");
        REQUIRE(tasks != NULL);
        while (readdir(tasks))
            count += sign;
        closedir(tasks);
        round_trip();
    }
    printf("%d\n", count);
}

/* Standard error becomes the program's own file, here its standard output. */
CASE(reuse_descriptor_2)
{
    round_trip();
    REQUIRE(dup2(STDOUT_FILENO, STDERR_FILENO) == STDERR_FILENO);
}
