# A sum and a count are taken over a masked selection, whose size the host has to ask for.
#
# expect rule: hidden-sync
# expect fix: fixed-shape where
import torch

scores = torch.arange(4096, device="cuda") % 61


def case(run):
    sums, counts = [], []
    with run.timed():
        for step in run.steps(50):
            run.torch_work(700e-6)
            mask = scores > step
            if run.form_is("where"):
                sums.append(torch.where(mask, scores, 0).sum())
                counts.append(mask.sum())
            else:
                chosen = scores[mask]  # site: cause
                sums.append(chosen.sum())
                counts.append(len(chosen))
            run.host_work(500e-6)
    return [int(value) for value in sums + counts]
