"""Trains ResNet-18 on random images: resnet.py [STEPS [WORKERS [pinned]]].

Prints the time of STEPS steps, after a few that load cuDNN and choose its algorithms.
"""
import itertools
import sys
import time

import torch
import torchvision

WARM_UP_STEPS = 3
BATCH = 64


def batches(workers, pinned):
    data = torch.rand(BATCH, 3, 224, 224), torch.randint(1000, (BATCH,))
    if workers == 0:
        return itertools.repeat([part.pin_memory() if pinned else part for part in data])
    return iter(torch.utils.data.DataLoader(
        torch.utils.data.TensorDataset(*data), batch_sampler=itertools.repeat(list(range(BATCH))),
        num_workers=workers, pin_memory=pinned))


def main(steps, workers, option):
    pinned = option == "pinned"
    loader = batches(workers, pinned)
    model = torchvision.models.resnet18().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def train(count):
        start = time.perf_counter()
        for images, labels in itertools.islice(loader, count):
            images = images.to("cuda", non_blocking=pinned)  # site: pageable
            labels = labels.to("cuda", non_blocking=pinned)
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e3

    train(WARM_UP_STEPS)
    print(f"resnet {train(steps):.3f} ms", flush=True)


if __name__ == "__main__":
    main(steps=int(sys.argv[1]) if len(sys.argv) > 1 else 40,
         workers=int(sys.argv[2]) if len(sys.argv) > 2 else 4,
         option=sys.argv[3] if len(sys.argv) > 3 else "")
