"""The PyTorch workloads of tools/bench: workloads.py NAME [profiled] on-request.

It prints "ready PID", and then does one turn of the work and prints its time for each line of its
input. With `profiled` it runs under torch.profiler.
"""
import contextlib
import os
import sys
import time

import torch

WARM_UP_TURNS = 2


def resnet():
    """Four training steps of ResNet-18, each with an upload of its batch."""
    from torchvision.models import resnet18
    images, labels = torch.rand(64, 3, 224, 224), torch.randint(1000, (64,))
    model = resnet18().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def turn():
        for _ in range(4):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images.cuda()), labels.cuda()).backward()
            optimizer.step()
    return turn


def generate():
    """16 tokens from a small Llama, through Transformers."""
    from transformers.models.llama.configuration_llama import LlamaConfig
    from transformers.models.llama.modeling_llama import LlamaForCausalLM
    torch.backends.cuda.enable_cudnn_sdp(False)  # cuDNN would plan anew for every length.
    with torch.device("cuda"):
        model = LlamaForCausalLM(LlamaConfig(hidden_size=1024, intermediate_size=2816,
                                             num_hidden_layers=6, num_attention_heads=8))
    model = model.to(torch.bfloat16).eval()
    prompts = torch.randint(3, model.config.vocab_size, (4, 32))

    def turn():
        tokens = prompts.cuda()
        model.generate(tokens, attention_mask=torch.ones_like(tokens), min_new_tokens=16,
                       max_new_tokens=16, do_sample=False, pad_token_id=0).tolist()
    return turn


def detection():
    """Mask R-CNN on one image. torchvision reads from the GPU about 1,500 times."""
    from torchvision.models.detection import maskrcnn_resnet50_fpn
    model = maskrcnn_resnet50_fpn(weights=None, weights_backbone=None, box_score_thresh=0.0,
                                  min_size=640, max_size=640).eval().cuda()
    image = torch.rand(3, 640, 640)
    return torch.no_grad()(lambda: model([image.cuda()])[0]["boxes"].cpu())


def tiny_layers():
    """100 passes through 20 small layers, so that a launch is all that a layer costs."""
    model = torch.nn.Sequential(*(layer for _ in range(10)
                                  for layer in (torch.nn.Linear(64, 64), torch.nn.ReLU()))).cuda()
    inputs = torch.rand(8, 64, device="cuda")

    @torch.no_grad()
    def turn():
        for _ in range(100):
            model(inputs)
    return turn


def timed_ms(turn):
    start = time.perf_counter()
    turn()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e3


def main(name, *options):
    torch.manual_seed(0)
    turn = {"resnet": resnet, "generate": generate, "detection": detection,
            "tiny-layers": tiny_layers}[name]()
    for _ in range(WARM_UP_TURNS):
        timed_ms(turn)
    with torch.profiler.profile() if "profiled" in options else contextlib.nullcontext():
        print("ready", os.getpid(), flush=True)
        for _ in sys.stdin:
            print(f"{name} {timed_ms(turn):.3f} ms", flush=True)
        if "profiled" in options:
            os._exit(0)  # Closing the profile takes longer than the work, and is not timed.


if __name__ == "__main__":
    main(*sys.argv[1:])
