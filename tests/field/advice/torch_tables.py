# Six CPU tensors are changed and uploaded in every round.
#
# expect rule: pageable
# expect fix: pin-each-buffer pinned
import torch

torch.set_num_threads(1)


def case(run):
    tables, sums = [torch.full((1 << 20,), i, dtype=torch.int32) for i in range(6)], []
    with run.timed():
        if run.form_is("pinned"):
            tables = [table.pin_memory() for table in tables]
        for step in run.steps(40):
            for table in tables:
                table.numpy()[-1] = step
                sums.append(table.to("cuda").sum())  # site: cause
    return torch.stack(sums).tolist()
