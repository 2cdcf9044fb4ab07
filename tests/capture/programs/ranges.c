/* Uploads inside NVTX ranges. */
#include "tests/capture/programs/scenario.h"

#include <nvtx3/nvToolsExt.h>

SCENARIO(ranges)
{
    nvtxRangePushA("epoch");
    buffers m = make_buffers();
    nvtxRangePushA("load");
    upload(&m, 1, 64);
    nvtxRangePop();
    upload(&m, 1, 64);
    nvtxRangePop();
    upload(&m, 1, 64);
}

SCENARIO(ranges_without_cuda)
{
    nvtxRangePushA("parse");
    nvtxRangePop();
}
