"""The frame of a scoreboard case in Python: `frame.py CASE.py FORM...`.

The case's top level is its set-up. Its `case(run)` is called once for each FORM, and returns a list
of numbers as the checksum: integers must be equal in all forms, and floats close. Each form is
first run briefly to warm up. Every other run prints "run FORM START_NS END_NS CHECKSUM...".

The case torch_managed.py also needs FIELD_EXAMPLES set to the folder of the example programs.
"""
import contextlib
import ctypes
import gc
import runpy
import sys
import time


def wait_for_gpu():
    """JAX has no such call, so its cases wait for their own results."""
    if "torch" in sys.modules:
        sys.modules["torch"].cuda.synchronize()
    elif "cupy" in sys.modules:
        sys.modules["cupy"].cuda.Device().synchronize()
    elif "numba.cuda" in sys.modules:
        sys.modules["numba.cuda"].synchronize()


def empty_pinned_cache():
    if "torch" in sys.modules:
        sys.modules["torch"]._C._host_emptyCache()
    elif "cupy" in sys.modules:
        sys.modules["cupy"].get_default_pinned_memory_pool().free_all_blocks()


class Run:
    def __init__(self, form, warming_up):
        self.form = form
        self.warming_up = warming_up
        self.form_is_known = form == "slow"
        self.window_ns = None

    def form_is(self, name):
        """Whether this run is of that form. A form that the case never asks about is an error."""
        self.form_is_known |= name == self.form
        return name == self.form

    def steps(self, count):
        """The steps of the case's loop. A warm-up takes only two."""
        return range(min(count, 2) if self.warming_up else count)

    @contextlib.contextmanager
    def timed(self, keep_pinned_cache=False):
        """Times its block. PyTorch and CuPy cache pinned blocks, so an earlier run would pay
        for this run's pinning unless that cache is emptied first."""
        gc.collect()
        wait_for_gpu()
        if not keep_pinned_cache:
            empty_pinned_cache()
        start_ns = time.monotonic_ns()
        yield
        wait_for_gpu()
        self.window_ns = (start_ns, time.monotonic_ns())

    @staticmethod
    def host_work(seconds):
        """Keeps the CPU busy, standing in for a program's own work on the host."""
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            pass

    @staticmethod
    def torch_work(seconds):
        """Keeps PyTorch's stream busy for about that long, on a GPU that runs near 2 GHz."""
        sys.modules["torch"].cuda._sleep(int(seconds * 2e9))

    @staticmethod
    def host_view(address, count):
        """The CPU's view of managed memory, as a NumPy array of 32-bit integers."""
        return sys.modules["numpy"].ctypeslib.as_array(
            (ctypes.c_int32 * count).from_address(address))

    @staticmethod
    def bits(tensor):
        """The sum of a float32 tensor's bit patterns, on its device and without waiting."""
        return tensor.view(sys.modules["torch"].int32).sum()


def main(arguments):
    if len(arguments) < 2:
        sys.exit("usage: frame.py CASE.py FORM...")
    source, *forms = arguments
    case = runpy.run_path(source)["case"]
    gc.freeze()  # Collections then skip the frameworks' many objects.
    for form in dict.fromkeys(forms):
        run = Run(form, warming_up=True)
        case(run)
        if not run.form_is_known:
            sys.exit(f'{source} has no form "{form}"')
    for form in forms:
        run = Run(form, warming_up=False)
        checksum = case(run)
        print("run", form, *run.window_ns, *checksum, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
