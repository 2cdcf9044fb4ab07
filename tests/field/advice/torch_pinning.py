# Every batch is built in a new pinned tensor, and PyTorch's cache of those is emptied at each step.
#
# expect rule: pin-churn
# expect fix: keep-pinned kept
import torch

COUNT = 1 << 20


def case(run):
    keeps, sums = run.form_is("kept"), []
    with run.timed():
        kept = torch.empty(COUNT, dtype=torch.int32, pin_memory=True) if keeps else None
        for step in run.steps(40):
            if keeps:
                batch = kept
            else:
                batch = torch.empty(COUNT, dtype=torch.int32, pin_memory=True)  # site: cause
            batch.numpy().fill(step)
            sums.append(batch.to("cuda").sum())
            del batch
            torch._C._host_emptyCache()
    return torch.stack(sums).tolist()
