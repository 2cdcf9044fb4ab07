# Each step's loss is copied to its own pinned slot. Nothing waits, but every copy has a fixed cost.
#
# expect rule: small-copies
# expect fix: collect-on-device collected
import torch

STEPS = 3000

slots = torch.zeros(STEPS, dtype=torch.int64, pin_memory=True).unbind()


def case(run):
    collected, values = run.form_is("collected"), []
    loss = torch.zeros((), dtype=torch.int64, device="cuda")
    with run.timed():
        for step in run.steps(STEPS):
            loss = loss + step
            if collected:
                values.append(loss.detach())
            else:
                slots[step].copy_(loss, non_blocking=True)  # site: cause
        if collected:
            values = torch.stack(values).tolist()
    return [sum(i * int(value) for i, value in enumerate(values or slots))]
