"""Copies from Python and from a framework's worker; prints the lines that the trace should name."""
import ctypes
import sys

framework = ctypes.CDLL(sys.argv[1])


def note_line(_):
    print(sys._getframe(1).f_lineno)


def step():
    device = ctypes.c_void_p()
    array = ctypes.create_string_buffer(b"batch", 64)
    framework.cudaMalloc(ctypes.byref(device), ctypes.c_size_t(64))
    note_line(framework.cudaMemcpy(device, array, ctypes.c_size_t(64), 1))
    note_line(framework.framework_put(array))
    note_line(framework.framework_wait())


step()
