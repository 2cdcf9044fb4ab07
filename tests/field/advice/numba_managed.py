# The CPU works on a managed array between two kernels.
#
# expect rule: managed-faults
# expect fix: unmanaged-memory ordinary
import numpy as np
from numba import cuda

COUNT = 16 << 20

# Numba's compiler still names a function that newer NumPy has dropped.
np.row_stack = np.vstack


@cuda.jit
def triple(grid):
    grid[cuda.grid(1)] *= 3


def case(run):
    ordinary, sums = run.form_is("ordinary"), []
    with run.timed():
        if ordinary:
            host = np.empty(COUNT, np.int32)
        else:
            host = cuda.managed_array(COUNT, np.int32)  # site: cause
        host.fill(1)
        for phase in range(2):
            host[0] = phase
            grid = cuda.to_device(host) if ordinary else host
            triple[COUNT // 256, 256](grid)
            if ordinary:
                grid.copy_to_host(host)
            cuda.synchronize()
            sums.append(int(np.asarray(host)[::1024].sum()))
    del host, grid
    cuda.current_context().memory_manager.deallocations.clear()  # Numba puts frees off.
    return sums
