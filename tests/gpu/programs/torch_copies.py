"""PyTorch: pageable and pinned uploads, a scalar read-back and a download."""
import torch

batch = torch.ones(1 << 20)
for _ in range(3):
    on_gpu = batch.to("cuda")  # site: first
on_gpu += batch.pin_memory().to("cuda", non_blocking=True)
assert on_gpu.sum().item() == 2 << 20
assert on_gpu.cpu()[0] == 2
