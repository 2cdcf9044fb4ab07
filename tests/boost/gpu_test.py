"""The boost library on a real GPU. Usage: BUILD=FOLDER gpu_test.py [unittest's arguments]

SEEDS chooses the random mixes, with commas. Without a GPU this exits with status 77.
"""
import ctypes
import os
import sys
import unittest

from boosted import ALL, BUILD, DEEDS, OnAnyDriver, run

EXAMPLES = BUILD / "libexec/memtrace/examples"


def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


class OnGpu(OnAnyDriver, unittest.TestCase):
    def case(self, name, remedies):
        return run([EXAMPLES / "boost-cases", name], remedies)

    def mix(self, form):
        for seed in os.environ.get("SEEDS", "1").split(","):
            command = [EXAMPLES / f"boost-mix-{form}", seed, 150]
            self.check_mix(lambda remedies: run(command, remedies), [*DEEDS, ALL])

    def test_mix_with_static_cudart(self):
        self.mix("static")

    def test_mix_with_shared_cudart(self):
        self.mix("shared")

    def test_mix_with_per_thread_streams(self):
        self.mix("per-thread")


if __name__ == "__main__":
    if not has_gpu():
        sys.exit(77)
    unittest.main()
