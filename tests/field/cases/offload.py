# Accelerate keeps a checkpoint's weights on the CPU, and uploads each one for every forward pass.
# `pinned` pins the weights first, which is timed.
#
# expect rule: pageable
# expect gain: pinned
# expect fix: pin-weights pinned
# expect says: pin_memory\(\)
# expect never-says: DataLoader
import tempfile

import torch
from accelerate import cpu_offload
from transformers.models.llama.configuration_llama import LlamaConfig
from transformers.models.llama.modeling_llama import LlamaForCausalLM

PASSES, VOCABULARY = 20, 8000

torch.manual_seed(0)
checkpoint = tempfile.TemporaryDirectory()
with torch.device("cuda"):
    original = LlamaForCausalLM(LlamaConfig(vocab_size=VOCABULARY, hidden_size=2048,
                                            intermediate_size=5632, num_hidden_layers=2,
                                            num_attention_heads=16))
original.to(torch.bfloat16).save_pretrained(checkpoint.name)
del original
prompts = torch.randint(3, VOCABULARY, (PASSES, 4, 128)).to("cuda")


@torch.no_grad()
def case(run):
    model = LlamaForCausalLM.from_pretrained(checkpoint.name, dtype=torch.bfloat16).eval()
    chosen = []
    with run.timed():
        if run.form_is("pinned"):
            for parameter in model.parameters():
                parameter.data = parameter.data.pin_memory()
        cpu_offload(model, execution_device=torch.device("cuda"))
        for step in run.steps(PASSES):
            logits = model(input_ids=prompts[step]).logits  # site: cause
            chosen += logits[:, -1].argmax(-1).tolist()
    return chosen
