"""Imports slow modules once and forks a child for each run of a case: `fork_server.py MODULE...`.

A request is a line of JSON on standard input: {"arguments": for frame.py, "log": a file for the
child's output, "timeout_s"}. The answer is the line "ended PID STATUS".
"""
import contextlib
import ctypes
import importlib
import json
import os
import signal
import sys

import frame

IMPORT_TIMEOUT_S = 180
CUDA_ERROR_NOT_INITIALIZED = 3


def cuda_has_started():
    try:
        driver = ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD | os.RTLD_LAZY)
    except OSError:
        return False
    return driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) != CUDA_ERROR_NOT_INITIALIZED


def import_all(modules):
    """A child cannot use CUDA once its parent has started it. If an import does that, the server
    starts again without that module, and the children import it themselves."""
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # It counts GPUs without starting CUDA.
    signal.alarm(IMPORT_TIMEOUT_S)
    for module in modules:
        with contextlib.suppress(Exception):  # The case that needs the module reports the error.
            importlib.import_module(module)
        if cuda_has_started():
            print(f"importing {module} starts CUDA, so each run imports it", file=sys.stderr)
            others = [other for other in modules if other != module]
            os.execv(sys.executable, [sys.executable, sys.argv[0], *others])
    signal.alarm(0)


def run_as_child(request):
    os.setsid()
    signal.alarm(request["timeout_s"])
    log = os.open(request["log"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(log, 1)
    os.dup2(log, 2)
    frame.main(request["arguments"])
    sys.exit(0)  # An ordinary exit lets the tracer finish its file.


def main():
    import_all(sys.argv[1:])
    for line in sys.stdin:
        sys.stdout.flush()
        child = os.fork()
        if child == 0:
            run_as_child(json.loads(line))
        # The child is reaped last, so that its group's id cannot have passed to another process.
        os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        print("ended", child, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    main()
