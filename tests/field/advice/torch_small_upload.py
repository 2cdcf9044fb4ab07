# PyTorch follows a small upload with a synchronise, so the host waits for the step's first kernel.
#
# expect rule: hidden-sync
# expect fix: queue-upload queued
import torch

host = torch.zeros(1024, dtype=torch.int32)


def case(run):
    queued, sums = run.form_is("queued"), []
    with run.timed():
        for step in run.steps(50):
            run.torch_work(700e-6)
            host.numpy()[-1] = step
            sums.append(host.to("cuda", non_blocking=queued).sum())  # site: cause
            run.host_work(500e-6)
    return torch.stack(sums).tolist()
