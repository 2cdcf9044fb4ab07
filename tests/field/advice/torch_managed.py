# A tensor comes from an allocator of managed memory, and the CPU works on it between two kernels.
#
# expect rule: managed-faults
# expect fix: unmanaged-memory ordinary
import os

import numpy as np
import torch

COUNT = 16 << 20

torch.cuda.init()
allocator = torch.cuda.memory.CUDAPluggableAllocator(
    f"{os.environ['FIELD_EXAMPLES']}/advice-allocator.so", "allocate_managed", "free_managed")


def case(run):
    ordinary, sums = run.form_is("ordinary"), []
    pool = torch.cuda.MemPool(allocator.allocator())
    with run.timed():
        if ordinary:
            grid = torch.empty(COUNT, dtype=torch.int32, device="cuda")
            host = np.empty(COUNT, np.int32)
        else:
            with torch.cuda.use_mem_pool(pool):
                grid = torch.empty(COUNT, dtype=torch.int32, device="cuda")  # site: cause
            host = run.host_view(grid.data_ptr(), COUNT)
        host.fill(1)
        for phase in range(2):
            host[0] = phase
            if ordinary:
                grid.copy_(torch.from_numpy(host))
            grid *= 3
            if ordinary:
                torch.from_numpy(host).copy_(grid)
            torch.cuda.synchronize()
            sums.append(int(host[::1024].sum()))
    del grid  # The pool can then free its memory.
    return sums
