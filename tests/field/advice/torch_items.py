# The scores of many samples are read one by one.
#
# expect rule: small-copies
# expect fix: pack-pieces joined
import torch

scores = (torch.arange(4000, device="cuda") * 7).unbind()


def case(run):
    with run.timed():
        if run.form_is("joined"):
            values = torch.stack(scores).tolist()
        else:
            values = [score.item() for score in scores]  # site: cause
    return [sum(i * value for i, value in enumerate(values))]
