# A graph downloads into a NumPy array at every launch.
#
# expect rule: pageable
# expect fix: pin-for-graph pinned
import cupy
import cupyx
import numpy as np
from cupy.cuda import runtime

from cupy_words import stir, zeros

COUNT = 64 << 10

stream = cupy.cuda.Stream(non_blocking=True)


def case(run):
    state, ends = zeros(COUNT), 0
    stir(state)  # A kernel cannot be compiled during a capture.
    with run.timed(), stream:
        host = (cupyx.empty_pinned if run.form_is("pinned") else np.empty)(COUNT, np.int32)
        stream.begin_capture()
        stir(state)
        copy = (host.ctypes.data, state.data.ptr, host.nbytes, runtime.memcpyDeviceToHost)
        runtime.memcpyAsync(*copy, stream.ptr)  # site: cause
        graph = stream.end_capture()
        for step in run.steps(1200):
            graph.launch(stream)
            stream.synchronize()
            ends += step * int(host[-1])
    return [ends]
