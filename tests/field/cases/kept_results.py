# BERT's token embeddings are downloaded into a new tensor for every batch, and all are kept.
# `pinned` downloads into one pinned tensor and keeps copies of it; keeping views would be wrong.
#
# expect rule: cold-pages
# expect gain: pinned
# expect fix: copy-out pinned
# expect says: \.copy\(\)|\.clone\(\)
import numpy as np
import torch
from transformers.models.bert.configuration_bert import BertConfig
from transformers.models.bert.modeling_bert import BertModel

STEPS, BATCH, TOKENS = 10, 64, 256

torch.manual_seed(0)
with torch.device("cuda"):
    model = BertModel(BertConfig(num_hidden_layers=6)).to(torch.bfloat16).eval()
documents = torch.randint(model.config.vocab_size, (STEPS, BATCH, TOKENS))


@torch.no_grad()
def case(run):
    index = []
    with run.timed():
        if run.form_is("pinned"):
            buffer = torch.empty(BATCH, TOKENS, model.config.hidden_size, pin_memory=True)
        for step in run.steps(STEPS):
            embeddings = model(input_ids=documents[step].to("cuda")).last_hidden_state.float()
            if run.form_is("pinned"):
                buffer.copy_(embeddings)
                index.append(buffer.numpy().copy())
            else:
                index.append(embeddings.cpu().numpy())  # site: cause
    return [int(kept.view(np.int32)[:, ::15].sum(dtype=np.int64)) for kept in index]
