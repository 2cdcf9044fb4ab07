# GPT-2 is fine-tuned, and the loss is read for the log at every step. The GPU then idles while the
# CPU prepares the next batch. `read_later` keeps the losses on the GPU until the loop has ended.
#
# expect rule: hidden-sync
# expect gain: read_later
# expect fix: read-later read_later
import torch
from transformers.models.gpt2.configuration_gpt2 import GPT2Config
from transformers.models.gpt2.modeling_gpt2 import GPT2LMHeadModel

STEPS, BATCH, TOKENS = 6, 16, 1024
TOKENISING_S = 0.015

torch.manual_seed(0)
with torch.device("cuda"):
    model = GPT2LMHeadModel(GPT2Config(n_layer=6)).train()
first_weights = {name: value.clone() for name, value in model.state_dict().items()}
corpus = torch.randint(model.config.vocab_size, (STEPS, BATCH, TOKENS))


def case(run):
    torch.manual_seed(0)
    model.load_state_dict(first_weights)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    losses, inputs = [], []
    with run.timed():
        for step in run.steps(STEPS):
            run.host_work(TOKENISING_S)
            tokens = corpus[step].to("cuda")
            with torch.autocast("cuda", torch.bfloat16):
                loss = model(input_ids=tokens, labels=tokens).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            inputs.append(tokens)
            if run.form_is("read_later"):
                losses.append(loss.detach())
            else:
                losses.append(loss.item())  # site: cause
    return [float(loss) for loss in losses] + [int(tokens.sum()) for tokens in inputs]
