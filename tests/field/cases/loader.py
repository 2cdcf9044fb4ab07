# ResNet-18 is trained from a DataLoader with no workers, on one CPU thread. `one_pinned` builds
# every batch in one pinned tensor. `pin_memory` is the DataLoader's own option, which is no advice
# here: the same thread then has to copy each batch once more.
#
# expect rule: pageable
# expect gain: one_pinned
# expect fix: one-pinned-buffer one_pinned
# expect forms: pin_memory
import torch
from torch.utils.data import DataLoader

from images import BATCH, SHAPE, Images, Trainer

STEPS = 8

torch.set_num_threads(1)
dataset = Images(STEPS)


def collate_into(buffer):
    def collate(samples):
        pictures, labels = zip(*samples)
        return torch.stack(pictures, out=buffer), torch.tensor(labels)
    return collate


def case(run):
    trainer, losses, sums = Trainer(), [], []
    with run.timed():
        collate = None
        if run.form_is("one_pinned"):
            collate = collate_into(torch.empty(BATCH, *SHAPE, pin_memory=True))
        loader = DataLoader(dataset, BATCH, collate_fn=collate,
                            pin_memory=run.form_is("pin_memory"))
        for _, (pictures, labels) in zip(run.steps(STEPS), loader):
            pictures = pictures.to("cuda")  # site: cause
            losses.append(trainer.step(pictures, labels.to("cuda")).item())
            sums.append(run.bits(pictures))
    return losses + torch.stack(sums).tolist()
