"""JAX: uploads and downloads."""
import jax
import numpy

batch = numpy.ones(1 << 20, dtype=numpy.float32)
for _ in range(3):
    on_gpu = jax.device_put(batch).block_until_ready()  # site: first
    assert numpy.asarray(on_gpu)[0] == 1
