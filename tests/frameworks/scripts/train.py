"""An ordinary training script, which knows of no profiler: two epochs of five batches."""

import torch
from torch.utils.data import DataLoader

from transformer import LanguageModel, loss_of, sentences

torch.manual_seed(0)
model = LanguageModel().cuda()
optimizer = torch.optim.AdamW(model.parameters())
loader = DataLoader(sentences(40), batch_size=8, shuffle=True, num_workers=2, pin_memory=True)
for epoch in range(2):
    for tokens, targets in loader:
        loss = loss_of(model, tokens.cuda(non_blocking=True), targets.cuda(non_blocking=True))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    print(f"epoch {epoch}: loss {loss.item():.1f}")
