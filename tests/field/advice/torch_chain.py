# Every step uploads 16 pinned tensors with blocking copies, and then writes to them again.
#
# expect rule: blocking-chain
# expect fix: queue-copies queued
import torch

host = torch.zeros(16, 300 << 10, dtype=torch.int32, pin_memory=True)
device = torch.zeros_like(host, device="cuda")
pairs = list(zip(device, host))


def case(run):
    queued, sums = run.form_is("queued"), []
    ends, device_ends = host.numpy()[:, -1], device[:, -1]
    with run.timed():
        for step in run.steps(100):
            ends[:] = step
            for target, source in pairs:
                target.copy_(source, non_blocking=queued)  # site: cause
            if queued:
                torch.cuda.synchronize()
            sums.append(device_ends.sum())
    return torch.stack(sums).tolist()
