"""train_ranks.py BACKEND: a torchrun worker, which trains for four steps. All ranks share GPU 0."""

import os
import sys

import torch
from torch import distributed
from torch.utils.data import DataLoader, DistributedSampler

from transformer import LanguageModel, loss_of, sentences

# NCCL refuses two ranks on one GPU, unless it takes them for two hosts.
os.environ["NCCL_HOSTID"] = f"host-{os.environ['RANK']}"
distributed.init_process_group(sys.argv[1])
torch.manual_seed(0)
model = torch.nn.parallel.DistributedDataParallel(LanguageModel().cuda())
optimizer = torch.optim.AdamW(model.parameters())
data = sentences(32 * distributed.get_world_size())
for tokens, targets in DataLoader(data, batch_size=8, sampler=DistributedSampler(data), pin_memory=True):
    loss_of(model, tokens.cuda(non_blocking=True), targets.cuda(non_blocking=True)).backward()
    optimizer.step()
    optimizer.zero_grad()
torch.cuda.synchronize()
sys.stdout.write(f"rank {distributed.get_rank()} is pid {os.getpid()}\n")
distributed.destroy_process_group()
