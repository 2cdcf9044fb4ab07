# Text generation with a small Llama. Transformers reads from the GPU twice for each token, to see
# whether it may stop. The loop is bound by its launches, so those reads cost about a hundredth of
# it, and nothing may be promised for them. There is no fixed form, since they cannot be removed
# from outside without also removing much other work.
#
# expect never-firm: hidden-sync small-copies
import torch
from transformers.models.llama.configuration_llama import LlamaConfig
from transformers.models.llama.modeling_llama import LlamaForCausalLM

torch.manual_seed(0)
torch.backends.cuda.enable_cudnn_sdp(False)  # cuDNN would plan anew for every length.
with torch.device("cuda"):
    model = LlamaForCausalLM(LlamaConfig(hidden_size=1024, intermediate_size=2816,
                                         num_hidden_layers=6, num_attention_heads=8))
model = model.to(torch.bfloat16).eval()
prompts = torch.randint(3, model.config.vocab_size, (4, 32))


def case(run):
    count = 48  # The warm-up is as long, since longer texts use other kernels.
    options = {"min_new_tokens": count, "max_new_tokens": count, "do_sample": False,
               "pad_token_id": 0}
    with run.timed():
        tokens = prompts.to("cuda")
        mask = torch.ones_like(tokens)
        texts = model.generate(tokens, attention_mask=mask, **options)  # site: cause
        texts = texts.tolist()
    return [sum(text) for text in texts]
