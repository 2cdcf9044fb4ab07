# A pageable upload that is too large to be queued as it is waits for the step's first kernel.
#
# expect rule: hidden-sync
# expect fix: queue-through-pinned queued
import torch

torch.set_num_threads(1)
host = torch.zeros(32 << 10, dtype=torch.int32)


def case(run):
    sums = []
    with run.timed():
        for step in run.steps(50):
            run.torch_work(700e-6)
            host.numpy()[-1] = step
            if run.form_is("queued"):
                batch = host.pin_memory().to("cuda", non_blocking=True)
            else:
                batch = host.to("cuda")  # site: cause
            sums.append(batch.sum())
            run.host_work(500e-6)
    return torch.stack(sums).tolist()
