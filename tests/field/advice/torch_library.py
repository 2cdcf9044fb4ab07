# The schedule of a gradient's limits is on the GPU, and clip_grad_value_ reads each one from there.
#
# expect rule: hidden-sync
# expect fix: library-reads on_cpu
# expect says: clip_grad\.py
import torch

STEPS = 50

schedule = torch.arange(1.0, STEPS + 1, device="cuda")
weight = torch.zeros(256, device="cuda", requires_grad=True)


def case(run):
    sums = []
    with run.timed():
        limits = schedule.tolist() if run.form_is("on_cpu") else schedule
        for step in run.steps(STEPS):
            run.torch_work(700e-6)
            weight.grad = torch.arange(256.0, device="cuda")
            torch.nn.utils.clip_grad_value_([weight], limits[step])  # site: cause
            sums.append(run.bits(weight.grad))
            run.host_work(500e-6)
    return torch.stack(sums).tolist()
