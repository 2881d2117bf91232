"""lightning_ranks.py PLUGIN STRATEGY [early]: trains with Lightning, as two ranks over gloo on one GPU.

Each rank prints its pid and the rank that Lightning gave it. With `early`, the first process uses CUDA
before Lightning has set any variable. With a CPU build of PyTorch, PLUGIN launches the kernels.
"""

import ctypes
import os
import sys

import lightning
import torch
from lightning.pytorch.strategies import DDPStrategy
from torch.utils.data import DataLoader

STEPS = 4


def use_gpu() -> None:
    if torch.cuda.is_available():
        torch.ones(8, device="cuda").sum().item()
    else:
        ctypes.CDLL(sys.argv[1]).run_steps((ctypes.c_char_p * 2)(b"work:1", None))


class Model(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.layer = torch.nn.Linear(8, 1)

    def on_train_start(self) -> None:
        os.write(1, f"pid {os.getpid()} is rank {self.global_rank} of {self.trainer.world_size}\n".encode())

    def training_step(self, batch: torch.Tensor, index: int) -> torch.Tensor:
        if not batch.is_cuda:
            use_gpu()
        return self.layer(batch).square().mean()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), lr=0.1)


def main() -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    if "early" in sys.argv:
        use_gpu()
    # Lightning wants a GPU for each device that it counts, so the two are named outright.
    on_gpu = torch.cuda.is_available()
    strategy = DDPStrategy(parallel_devices=[torch.device("cuda:0" if on_gpu else "cpu")] * 2,
                           process_group_backend="gloo",
                           start_method={"ddp": "popen", "ddp_spawn": "spawn"}[sys.argv[2]])
    trainer = lightning.Trainer(accelerator="cuda" if on_gpu else "cpu", devices=1 if on_gpu else 2, strategy=strategy,
                                max_steps=STEPS, logger=False, enable_checkpointing=False, enable_progress_bar=False,
                                enable_model_summary=False)
    trainer.fit(Model(), DataLoader(torch.ones(2 * STEPS, 8)))


if __name__ == "__main__":
    main()
