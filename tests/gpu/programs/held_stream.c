/* Calls that wait for a host function of 50 ms. Each requires that it was over when it returned. */
#include "kernels/check.h"

#include <cuda.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#define DRIVER(call) REQUIRE((call) == CUDA_SUCCESS)
#define BYTES (8 * MIB)

static atomic_bool is_over;

static void CUDA_CB sleep_a_while(void *unused)
{
    (void)unused;
    usleep(50000);
    is_over = true;
}

static void hold(void)
{
    is_over = false;
    DRIVER(cuLaunchHostFunc(NULL, sleep_a_while, NULL));
}

int main(void)
{
    CUcontext context;
    DRIVER(cuInit(0));
    DRIVER(cuDevicePrimaryCtxRetain(&context, 0));
    DRIVER(cuCtxSetCurrent(context));
    static char pageable[BYTES];
    void *pinned;
    CUdeviceptr device;
    CUevent event;
    DRIVER(cuMemAlloc(&device, BYTES));
    DRIVER(cuMemAllocHost(&pinned, 2 * KIB));
    DRIVER(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    DRIVER(cuMemsetD8(device, 0, BYTES));
    DRIVER(cuMemcpyDtoH(pageable, device, BYTES));
    CUdeviceptr host = (CUdeviceptr)pinned;

    hold();
    DRIVER(cuMemcpyDtoH(pageable, device, BYTES)); // site: waits
    REQUIRE(is_over);
    hold();
    DRIVER(cuMemcpyAsync(host + KIB, host, KIB, NULL)); // site: waits
    REQUIRE(is_over);
    hold();
    DRIVER(cuMemsetD8(host, 0, KIB)); // site: waits
    REQUIRE(is_over);
    hold();
    DRIVER(cuStreamWaitValue32(NULL, device, 0, CU_STREAM_WAIT_VALUE_EQ));
    DRIVER(cuCtxRecordEvent(context, event));
    DRIVER(cuEventSynchronize(event)); // site: waits
    REQUIRE(is_over);
    return 0;
}
