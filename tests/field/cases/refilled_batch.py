# Samples from a replay buffer are gathered into one CPU tensor, which is uploaded and then filled
# again. Pinning that tensor is safe only while the copy stays blocking.
#
# expect rule: pageable
# expect gain: pinned
# expect fix: pin-kept-buffer pinned
# expect says: pin_memory=True
import torch

STEPS, BATCH, WIDTH = 40, 2048, 4096

torch.manual_seed(0)
replay = torch.randn(4 * BATCH, WIDTH)
samples = torch.randint(len(replay), (STEPS, BATCH))
model = torch.nn.Sequential(*(torch.nn.Linear(WIDTH, WIDTH, device="cuda") for _ in range(4)))


@torch.no_grad()
def case(run):
    sums = []
    with run.timed():
        batch = torch.empty(BATCH, WIDTH, pin_memory=run.form_is("pinned"))
        for step in run.steps(STEPS):
            torch.index_select(replay, 0, samples[step], out=batch)
            states = batch.to("cuda")  # site: cause
            sums.append(run.bits(model(states)))
    return torch.stack(sums).tolist()
