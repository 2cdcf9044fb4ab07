# An array comes from malloc_managed, and the CPU works on it between two kernels.
#
# expect rule: managed-faults
# expect fix: unmanaged-memory ordinary
import cupy
import numpy as np

from cupy_words import stir, synchronize

COUNT = 16 << 20


def case(run):
    ordinary, sums = run.form_is("ordinary"), []
    with run.timed():
        if ordinary:
            grid, host = cupy.empty(COUNT, np.int32), np.empty(COUNT, np.int32)
        else:
            with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
                grid = cupy.empty(COUNT, np.int32)  # site: cause
            host = run.host_view(grid.data.ptr, COUNT)
        host.fill(1)
        for phase in range(2):
            host[0] = phase
            if ordinary:
                grid.set(host)
            stir(grid)
            if ordinary:
                grid.get(out=host)
            synchronize()
            sums.append(int(host[::1024].sum()))
    return sums
