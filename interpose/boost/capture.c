#include "interpose/boost/capture.h"

static atomic_int open_captures;

void boost_capture_began(void)
{
    open_captures++;
}

/* The capture may have begun through a call that is not wrapped. */
void boost_capture_ended(void)
{
    int count = open_captures;
    while (count > 0 && !atomic_compare_exchange_weak(&open_captures, &count, count - 1))
        continue;
}

bool boost_any_capture(void)
{
    return open_captures > 0;
}

bool boost_is_captured(CUstream stream)
{
    CUstreamCaptureStatus status;
    return DRIVER(cuStreamIsCapturing)(stream, &status) != CUDA_SUCCESS ||
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

CUstreamCaptureMode boost_relax_capture(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    DRIVER(cuThreadExchangeStreamCaptureMode)(&mode);
    return mode;
}

void boost_restore_capture(CUstreamCaptureMode mode)
{
    DRIVER(cuThreadExchangeStreamCaptureMode)(&mode);
}
