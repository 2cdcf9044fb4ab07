# Each batch is uploaded from one pinned tensor only when the last has been computed.
#
# expect rule: no-overlap
# expect fix: pipeline pipelined
import torch

host = torch.zeros(4 << 20, dtype=torch.int32, pin_memory=True)
words = host.numpy()
side = torch.cuda.Stream()


def upload_beside(step):
    side.synchronize()
    words[-1] = step
    with torch.cuda.stream(side):
        return host.to("cuda", non_blocking=True)


def case(run):
    pipelined, steps, sums = run.form_is("pipelined"), run.steps(100), []
    with run.timed():
        upcoming = upload_beside(0) if pipelined else None
        for step in steps:
            if pipelined:
                batch = upcoming
                torch.cuda.current_stream().wait_stream(side)
                batch.record_stream(torch.cuda.current_stream())
            else:
                words[-1] = step
                batch = host.to("cuda")  # site: cause
            first = batch[-16:].sum()
            run.torch_work(250e-6)
            sums.append(first + batch[-16:].sum())
            if pipelined and step + 1 in steps:
                upcoming = upload_beside(step + 1)
    return torch.stack(sums).tolist()
