"""Pauses between CUDA calls in various ways. Usage: pauses.py FRAMEWORK SCENARIO"""
import ctypes
import os
import sys
import threading
import warnings

framework = ctypes.CDLL(sys.argv[1])
device = ctypes.c_void_p()
array = ctypes.create_string_buffer(64)


def copy():
    framework.cudaMemcpy(device, array, ctypes.c_size_t(64), 1)


def wait_for_test():
    print("ready", flush=True)
    sys.stdin.read(1)


def waits():
    wait_for_test()
    copy()


def churn():
    """Runs through code that is freed at once, under stacks that never repeat."""
    for depth in range(3000):
        scope = {}
        exec(f"def f{depth}(n): return f{depth}(n - 1) if n else sum(range(999))", scope)
        scope[f"f{depth}"](depth % 150)


def forks():
    warnings.simplefilter("ignore", DeprecationWarning)  # from 3.12, for a fork beside threads
    for _ in range(20):
        child = os.fork()
        if not child:
            sum(range(99999))
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
    threading.Thread(target=churn, daemon=True).start()
    churn()


def exits_from_c():
    """The interpreter is never finalised, so samples go on while the trace is finished."""
    churn()
    ctypes.CDLL(None).exit(0)


framework.cudaMalloc(ctypes.byref(device), ctypes.c_size_t(64))
copy()
globals()[sys.argv[2]]()
