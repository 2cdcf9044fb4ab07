"""Usage: profile_case.py CASE.py PROFILE.json. Runs a field case under torch.profiler."""
import gc
import runpy
import sys

from frame import Run
from torch.profiler import ProfilerActivity, profile

case = runpy.run_path(sys.argv[1])["case"]
gc.freeze()
case(Run("slow", warming_up=True))
with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA], with_stack=True) as profiler:
    case(Run("slow", warming_up=False))
profiler.export_chrome_trace(sys.argv[2])
