"""Prints the CPU time of reading a Python stack, in us: python3 python_cost.py libpython_probe.so

The stack is a model's: each layer is an object that is called through __call__ and two wrappers.
"""
import concurrent.futures
import ctypes
import sys

COUNT = 10000
probe = ctypes.CDLL(sys.argv[1])
probe.probe_cost_ns.restype = probe.probe_cost_from_worker_ns.restype = ctypes.c_double


class Module:
    def __init__(self, inner):
        self.inner = inner

    def __call__(self, *arguments):
        return self.call(*arguments)

    def call(self, *arguments):
        return self.forward(*arguments)


def cost_us(frames, measure):
    for _ in range(frames // 3):
        names = {}
        exec("def forward(self, count): return self.inner(count)", names)
        measure = type("Layer", (Module,), names)(measure)
    return min(measure(COUNT) for _ in range(3)) / 1000


with concurrent.futures.ThreadPoolExecutor(1) as pool:
    for frames in 6, 21, 60:
        print(f"{frames} frames: first thread {cost_us(frames, probe.probe_cost_ns):.2f},",
              f"another {pool.submit(cost_us, frames, probe.probe_cost_ns).result():.1f},",
              f"borrowed {cost_us(frames, probe.probe_cost_from_worker_ns):.1f}")
