/* Streams, events, and graphs made by stream capture. All streams share the one engine. */
#include "tests/standin/driver/driver.h"

enum {
    FIRST_STREAM_ID = 13,
    MAX_STREAMS = 1024,
    MAX_EVENTS = 1024,
    MAX_GRAPHS = 16,
    MAX_NODES = 16,
};

struct CUgraph_st {
    standin_work nodes[MAX_NODES];
    size_t node_count;
    bool invalidated;
};

struct CUstream_st {
    uint32_t id;
    unsigned flags;
    CUgraph capture;
};

static struct CUstream_st streams[MAX_STREAMS];
static struct CUgraph_st graphs[MAX_GRAPHS];
static char events[MAX_EVENTS];
static atomic_uint stream_count;
static atomic_uint graph_count;
static atomic_uint event_count;
static atomic_uint next_stream_id = FIRST_STREAM_ID;

static CUstream resolve(CUstream stream)
{
    static struct CUstream_st legacy = {.id = STANDIN_LEGACY_STREAM_ID};
    static _Thread_local struct CUstream_st own;
    if (!stream || stream == CU_STREAM_LEGACY)
        return &legacy;
    if (stream == CU_STREAM_PER_THREAD) {
        if (!own.id)
            own.id = next_stream_id++;
        return &own;
    }
    if (stream < streams || stream >= streams + MAX_STREAMS)
        standin_abort("a stream handle that the driver never gave out");
    return stream;
}

uint32_t standin_stream_id(CUstream stream)
{
    return resolve(stream)->id;
}

static CUresult create(CUstream *stream, unsigned flags)
{
    *stream = &streams[stream_count++ % MAX_STREAMS];
    **stream = (struct CUstream_st){next_stream_id++, flags, NULL};
    standin_notify_resource(CUPTI_CBID_RESOURCE_STREAM_CREATED, standin_context(), *stream);
    return CUDA_SUCCESS;
}

/* Waiting for, or asking about, a stream under capture spoils the capture. */
static CUresult wait_for(CUstream stream, bool poll)
{
    CUgraph capture = resolve(stream)->capture;
    if (capture) {
        capture->invalidated = true;
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    return poll && !standin_gpu_idle() ? CUDA_ERROR_NOT_READY : standin_wait();
}

void standin_add_node(CUgraph graph, const standin_work *work)
{
    if (graph->node_count == MAX_NODES)
        standin_abort("too many nodes in a graph");
    graph->nodes[graph->node_count++] = *work;
}

bool standin_capture(CUstream stream, const standin_work *work)
{
    CUgraph graph = resolve(stream)->capture;
    if (graph)
        standin_add_node(graph, work);
    return graph != NULL;
}

static CUresult create_graph(CUgraph *graph)
{
    *graph = &graphs[graph_count++ % MAX_GRAPHS];
    **graph = (struct CUgraph_st){0};
    return CUDA_SUCCESS;
}

static CUresult begin_capture(CUstream stream)
{
    if (stream == CU_STREAM_LEGACY)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return create_graph(&resolve(stream)->capture);
}

static CUresult end_capture(CUstream stream, CUgraph *graph)
{
    *graph = resolve(stream)->capture;
    resolve(stream)->capture = NULL;
    return *graph && !(*graph)->invalidated ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

static CUresult get_capture_status(CUstream stream, CUstreamCaptureStatus *status)
{
    *status =
        resolve(stream)->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

static CUresult exchange_mode(CUstreamCaptureMode *mode)
{
    static _Thread_local CUstreamCaptureMode current;
    CUstreamCaptureMode before = current;
    current = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

static CUresult launch_graph(CUgraphExec executable, CUstream stream)
{
    CUgraph graph = (CUgraph)executable;
    for (size_t i = 0; i < graph->node_count; i++) {
        standin_work work = graph->nodes[i];
        work.activity.graph = (uint32_t)(graph - graphs) + 1;
        standin_submit(stream, work, false);
    }
    return CUDA_SUCCESS;
}

/* Of CUDA 13.2, so the headers may have no callback id for it. */
STANDIN_EXPORT CUresult host_function_v2(CUstream stream, CUhostFn function, void *data,
                                         unsigned mode) __asm__("cuLaunchHostFunc_v2");
CUresult host_function_v2(CUstream stream, CUhostFn function, void *data, unsigned mode)
{
    (void)mode;
    return cuLaunchHostFunc(stream, function, data);
}

/* clang-format off */
API(cuStreamCreate, (CUstream *phStream, unsigned Flags), (phStream, Flags),
    create(phStream, Flags))
API(cuStreamDestroy_v2, (CUstream hStream), (hStream), CUDA_SUCCESS)
TWINS(cuStreamGetFlags, _ptsz, (CUstream hStream, unsigned *flags), (hStream, flags),
      (*flags = resolve(ON(hStream))->flags, CUDA_SUCCESS))
TWINS(cuStreamGetId, _ptsz, (CUstream hStream, unsigned long long *streamId), (hStream, streamId),
      (*streamId = resolve(ON(hStream))->id, CUDA_SUCCESS))
TWINS(cuStreamGetCtx, _ptsz, (CUstream hStream, CUcontext *pctx), (hStream, pctx),
      (*pctx = standin_context(), CUDA_SUCCESS))
TWINS(cuStreamSynchronize, _ptsz, (CUstream hStream), (hStream), wait_for(ON(hStream), false))
TWINS(cuStreamQuery, _ptsz, (CUstream hStream), (hStream), wait_for(ON(hStream), true))
TWINS(cuStreamWaitEvent, _ptsz, (CUstream hStream, CUevent hEvent, unsigned Flags),
      (hStream, hEvent, Flags), CUDA_SUCCESS)

/* Host functions run within the call, and a value is always there already. */
TWINS(cuLaunchHostFunc, _ptsz, (CUstream hStream, CUhostFn fn, void *userData),
      (hStream, fn, userData), (fn(userData), CUDA_SUCCESS))
TWINS(cuStreamAddCallback, _ptsz,
      (CUstream hStream, CUstreamCallback callback, void *userData, unsigned flags),
      (hStream, callback, userData, flags), (callback(hStream, CUDA_SUCCESS, userData), CUDA_SUCCESS))
TWINS(cuStreamWaitValue32_v2, _ptsz,
      (CUstream stream, CUdeviceptr addr, cuuint32_t value, unsigned flags),
      (stream, addr, value, flags), CUDA_SUCCESS)
API(cuCtxRecordEvent, (CUcontext hCtx, CUevent hEvent), (hCtx, hEvent), CUDA_SUCCESS)
API(cuCtxWaitEvent, (CUcontext hCtx, CUevent hEvent), (hCtx, hEvent), CUDA_SUCCESS)

API(cuEventCreate, (CUevent *phEvent, unsigned Flags), (phEvent, Flags),
    (*phEvent = (CUevent)&events[event_count++ % MAX_EVENTS], CUDA_SUCCESS))
TWINS(cuEventRecord, _ptsz, (CUevent hEvent, CUstream hStream), (hEvent, hStream), CUDA_SUCCESS)
API(cuEventSynchronize, (CUevent hEvent), (hEvent), wait_for(NULL, false))
API(cuEventQuery, (CUevent hEvent), (hEvent), wait_for(NULL, true))

TWINS(cuStreamBeginCapture_v2, _ptsz, (CUstream hStream, CUstreamCaptureMode mode), (hStream, mode),
      begin_capture(ON(hStream)))
TWINS(cuStreamEndCapture, _ptsz, (CUstream hStream, CUgraph *phGraph), (hStream, phGraph),
      end_capture(ON(hStream), phGraph))
TWINS(cuStreamIsCapturing, _ptsz, (CUstream hStream, CUstreamCaptureStatus *captureStatus),
      (hStream, captureStatus), get_capture_status(ON(hStream), captureStatus))
API(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode *mode), (mode), exchange_mode(mode))
API(cuGraphCreate, (CUgraph *phGraph, unsigned flags), (phGraph, flags), create_graph(phGraph))
API(cuGraphInstantiateWithFlags,
    (CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags),
    (phGraphExec, hGraph, flags), (*phGraphExec = (CUgraphExec)hGraph, CUDA_SUCCESS))
TWINS(cuGraphLaunch, _ptsz, (CUgraphExec hGraphExec, CUstream hStream), (hGraphExec, hStream),
      launch_graph(hGraphExec, ON(hStream)))
/* clang-format on */
