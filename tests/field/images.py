"""The data and the training step that the DataLoader cases share."""
import torch
from torchvision.models import resnet18

BATCH, SHAPE = 128, (3, 224, 224)


class Images(torch.utils.data.Dataset):
    """A prime number of pictures is repeated, so that neighbouring batches differ."""

    def __init__(self, batches):
        self.count = batches * BATCH
        self.pictures = torch.randn(61, *SHAPE, generator=torch.Generator().manual_seed(0))

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.pictures[index % len(self.pictures)], index % 1000


class Trainer:
    def __init__(self):
        torch.manual_seed(0)
        with torch.device("cuda"):
            self.model = resnet18().to(memory_format=torch.channels_last)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-5)

    def step(self, pictures, labels):
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(self.model(pictures), labels)
        self.optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()
        return loss
