# A training loop empties the allocator's cache at every step, so the next step allocates all its
# memory again, at many lines (after Transformers issue 31372).
#
# expect rule: alloc-churn
# expect gain: keep_cache
# expect fix: keep-cache keep_cache
# expect once: alloc-churn
import torch

WIDTH, LAYERS = 2048, 6
ON_GPU = {"device": "cuda", "dtype": torch.bfloat16}


def case(run):
    torch.manual_seed(0)
    model = torch.nn.Sequential()
    for _ in range(LAYERS):
        model.extend([torch.nn.Linear(WIDTH, WIDTH, **ON_GPU), torch.nn.GELU()])
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.randn(8192, WIDTH, **ON_GPU)
    losses = torch.zeros(25, device="cuda")
    with run.timed():
        for step in run.steps(len(losses)):
            loss = model(batch).float().square().mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            losses[step] = loss.detach()
            if not run.form_is("keep_cache"):
                torch.cuda.empty_cache()  # site: cause
    return losses.tolist()
