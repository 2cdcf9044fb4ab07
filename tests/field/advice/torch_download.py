# Every step downloads into a new tensor. It is over 32 MiB, so malloc always maps fresh pages.
#
# expect rule: cold-pages
# expect fix: download-to-pinned pinned
# expect fix: huge-heap huge_heap
# expect form-settings: huge_heap THP_MEM_ALLOC_ENABLE=1
import torch


def case(run):
    run.form_is("huge_heap")  # Only its setting differs.
    pinned, ends = run.form_is("pinned"), []
    state = torch.zeros(9 << 20, dtype=torch.int32, device="cuda")
    with run.timed():
        if pinned:
            buffer = torch.empty(state.shape, dtype=state.dtype, pin_memory=True)
        for _ in run.steps(5):
            state += 1
            result = buffer.copy_(state) if pinned else state.cpu()  # site: cause
            ends.append(result[-4:].clone())
            del result
    return torch.cat(ends).tolist()
