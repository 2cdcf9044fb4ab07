"""CuPy: uploads, a copy on the device and downloads."""
import cupy
import numpy

batch = numpy.ones(1 << 20, dtype=numpy.float32)
for _ in range(3):
    on_gpu = cupy.asarray(batch)  # site: first
assert on_gpu.copy().get()[0] == 1
assert cupy.asnumpy(on_gpu)[-1] == 1
