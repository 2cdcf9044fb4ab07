# A blocking upload from a pinned tensor waits for the step's first kernel.
#
# expect rule: hidden-sync
# expect fix: queue-pinned-upload queued
import torch

host = torch.zeros(8 << 10, dtype=torch.int32, pin_memory=True)


def case(run):
    queued, uploaded, sums = run.form_is("queued"), torch.cuda.Event(), []
    with run.timed():
        for step in run.steps(50):
            run.torch_work(700e-6)
            if queued:
                uploaded.synchronize()
            host.numpy()[-1] = step
            batch = host.to("cuda", non_blocking=queued)  # site: cause
            if queued:
                uploaded.record()
            sums.append(batch.sum())
            run.host_work(500e-6)
    return torch.stack(sums).tolist()
