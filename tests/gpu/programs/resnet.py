"""Trains ResNet-18 on random images: resnet.py [STEPS [WORKERS [pinned]]].

Prints the time of the steps after the first few, which load cuDNN and choose its algorithms.
"""
import sys
import time

import torch
import torchvision

WARM_UP_STEPS = 3
BATCH = 64


def main(steps: int, workers: int, pinned: bool) -> None:
    data = torch.utils.data.TensorDataset(
        torch.rand(BATCH, 3, 224, 224), torch.randint(1000, (BATCH,)))
    loader = torch.utils.data.DataLoader(
        data, batch_sampler=[range(BATCH)] * (WARM_UP_STEPS + steps), num_workers=workers,
        pin_memory=pinned)
    model = torchvision.models.resnet18().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    start = 0.0
    for step, (images, labels) in enumerate(loader):
        if step == WARM_UP_STEPS:
            torch.cuda.synchronize()
            start = time.perf_counter()
        images = images.to("cuda", non_blocking=pinned)  # site: pageable
        labels = labels.to("cuda", non_blocking=pinned)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
    torch.cuda.synchronize()
    print(f"resnet {(time.perf_counter() - start) * 1e3:.3f} ms")


if __name__ == "__main__":
    main(steps=int(sys.argv[1]) if len(sys.argv) > 1 else 40,
         workers=int(sys.argv[2]) if len(sys.argv) > 2 else 4,
         pinned=sys.argv[3:] == ["pinned"])
