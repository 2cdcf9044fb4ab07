# Making a CUDA tensor from a list waits for the stream. The many small launches that follow could
# have been queued while the matrix products ran (after SGLang issue 35106).
#
# expect rule: hidden-sync
# expect gain: non_blocking
# expect fix: make-on-host non_blocking
import torch

SIZE = 8192

torch.manual_seed(0)
left, right, product = torch.randn(3, SIZE, SIZE, device="cuda", dtype=torch.bfloat16)


def case(run):
    results = []
    with run.timed():
        for step in run.steps(40):
            torch.mm(left, right, out=product)
            torch.mm(right, left, out=product)
            if run.form_is("non_blocking"):
                positions = torch.tensor([step, 2 * step]).to("cuda", non_blocking=True)
            else:
                positions = torch.tensor([step, 2 * step], device="cuda")  # site: cause
            for _ in range(400):
                positions = positions + 1
            results.append(positions)
    return torch.cat(results).tolist()
