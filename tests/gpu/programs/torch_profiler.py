"""A program that starts its own CUPTI client, and must still get its GPU events."""
import torch
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

batch = torch.ones(1 << 20)
batch.to("cuda")
with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
    for _ in range(3):
        (batch.to("cuda") * 2).cpu()
batch.to("cuda")
print("gpu events", sum(event.device_type == DeviceType.CUDA for event in profiler.events()))
