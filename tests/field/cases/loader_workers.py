# ResNet-18 is trained from a DataLoader with workers. `pin_memory` has the loader's own thread pin
# each batch, and leaves the copy blocking. The timed epoch is a later one: the workers are running,
# and PyTorch holds some of the pinned blocks that it reuses.
#
# expect rule: pageable
# expect gain: pin_memory
# expect fix: pin-in-loader pin_memory
# expect says: DataLoader
# expect says: persistent_workers
import torch
from torch.utils.data import DataLoader

from images import BATCH, Images, Trainer

dataset = Images(12)
loaders = {pinned: DataLoader(dataset, BATCH, num_workers=6, persistent_workers=True,
                              pin_memory=pinned) for pinned in (False, True)}


def case(run):
    trainer, losses, sums = Trainer(), [], []
    with run.timed(keep_pinned_cache=True):
        for pictures, labels in loaders[run.form_is("pin_memory")]:
            pictures = pictures.to("cuda")  # site: cause
            losses.append(trainer.step(pictures, labels.to("cuda")).item())
            sums.append(run.bits(pictures))
    return losses + torch.stack(sums).tolist()
