/* Streams, events and graphs, whose handles are the driver's own. */
#include "tests/standin/runtime/runtime.h"

/* clang-format off */
API(cudaStreamCreate, v3020, (cudaStream_t *pStream), (pStream), DRIVER(cuStreamCreate)(pStream, 0))
API(cudaStreamCreateWithFlags, v5000, (cudaStream_t *pStream, unsigned flags), (pStream, flags),
    DRIVER(cuStreamCreate)(pStream, flags))
API(cudaStreamCreateWithPriority, v5050, (cudaStream_t *pStream, unsigned flags, int priority),
    (pStream, flags, priority), DRIVER(cuStreamCreate)(pStream, flags))
API(cudaStreamDestroy, v5050, (cudaStream_t stream), (stream), DRIVER(cuStreamDestroy_v2)(stream))
TWINS(cudaStreamSynchronize, v3020, _ptsz, v7000, (cudaStream_t stream), (stream),
      TWIN(cuStreamSynchronize)(stream))
TWINS(cudaStreamQuery, v3020, _ptsz, v7000, (cudaStream_t stream), (stream),
      TWIN(cuStreamQuery)(stream))
TWINS(cudaStreamWaitEvent, v3020, _ptsz, v7000,
      (cudaStream_t stream, cudaEvent_t event, unsigned flags), (stream, event, flags),
      TWIN(cuStreamWaitEvent)(stream, event, flags))
TWINS(cudaLaunchHostFunc, v10000, _ptsz, v10000,
      (cudaStream_t stream, cudaHostFn_t fn, void *userData), (stream, fn, userData),
      TWIN(cuLaunchHostFunc)(stream, fn, userData))
TWINS(cudaStreamAddCallback, v5000, _ptsz, v7000,
      (cudaStream_t stream, cudaStreamCallback_t callback, void *userData, unsigned flags),
      (stream, callback, userData, flags),
      TWIN(cuStreamAddCallback)(stream, (CUstreamCallback)(void (*)(void))callback, userData, flags))

API(cudaEventCreate, v3020, (cudaEvent_t *event), (event), DRIVER(cuEventCreate)(event, 0))
TWINS(cudaEventRecord, v3020, _ptsz, v7000, (cudaEvent_t event, cudaStream_t stream),
      (event, stream), TWIN(cuEventRecord)(event, stream))
TWINS(cudaEventRecordWithFlags, v11010, _ptsz, v11010,
      (cudaEvent_t event, cudaStream_t stream, unsigned flags), (event, stream, flags),
      TWIN(cuEventRecord)(event, stream))
API(cudaEventSynchronize, v3020, (cudaEvent_t event), (event), DRIVER(cuEventSynchronize)(event))
API(cudaEventQuery, v3020, (cudaEvent_t event), (event), DRIVER(cuEventQuery)(event))

TWINS(cudaStreamBeginCapture, v10000, _ptsz, v10000,
      (cudaStream_t stream, enum cudaStreamCaptureMode mode), (stream, mode),
      TWIN(cuStreamBeginCapture_v2)(stream, (CUstreamCaptureMode)mode))
TWINS(cudaStreamEndCapture, v10000, _ptsz, v10000, (cudaStream_t stream, cudaGraph_t *pGraph),
      (stream, pGraph), TWIN(cuStreamEndCapture)(stream, pGraph))
TWINS(cudaStreamIsCapturing, v10000, _ptsz, v10000,
      (cudaStream_t stream, enum cudaStreamCaptureStatus *pCaptureStatus), (stream, pCaptureStatus),
      TWIN(cuStreamIsCapturing)(stream, (CUstreamCaptureStatus *)pCaptureStatus))
API(cudaGraphCreate, v10000, (cudaGraph_t *pGraph, unsigned flags), (pGraph, flags),
    DRIVER(cuGraphCreate)(pGraph, flags))
API(cudaGraphInstantiate, v12000,
    (cudaGraphExec_t *pGraphExec, cudaGraph_t graph, unsigned long long flags),
    (pGraphExec, graph, flags), DRIVER(cuGraphInstantiateWithFlags)(pGraphExec, graph, flags))
TWINS(cudaGraphLaunch, v10000, _ptsz, v10000, (cudaGraphExec_t graphExec, cudaStream_t stream),
      (graphExec, stream), TWIN(cuGraphLaunch)(graphExec, stream))
/* clang-format on */
