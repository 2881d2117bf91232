"""Jobs that are drawn from a seed, with one planted fault or none. docs/reports.md describes them."""

from __future__ import annotations

import contextlib
import json
import random
from pathlib import Path

from simulated_ranks import COLLECTIVES, COPIES, MAIN, Rank, all_reduce

# Each fault, and the rule that should lead the findings.
FAULTS = {
    "slow_loader": "gpu_gaps",
    "slow_checkpoint": "gpu_gaps",
    "gpu_taken_by_another_process": "gpu_gaps",
    "sync_in_each_layer": "cuda_api_sync",
    "blocking_copies": "cuda_memcpy_sync",
    "pageable_copies": "cuda_memcpy_async",
    "blocking_memsets": "cuda_memset_sync",
    "allocation_in_each_layer": "hot_allocations",
    "slow_launches": "launch_bound",
    "unfused_optimizer": "tiny_kernels",
    "small_grid": "small_grids",
    "low_occupancy": "low_occupancy",
    "input_on_main_stream": "exposed_copies",
    "late_all_reduce": "exposed_communication",
    "slow_gpu_on_one_rank": "straggler",
    "slow_host_on_one_rank": "straggler",
    "leak": "memory_leak",
}
NEED_RANKS = ("late_all_reduce", "slow_gpu_on_one_rank", "slow_host_on_one_rank")
NEED_EAGER_LAUNCHES = ("sync_in_each_layer", "blocking_copies", "pageable_copies", "blocking_memsets",
                       "allocation_in_each_layer", "slow_launches")
MIB = 1 << 20


class Job:
    """A training loop. The seed chooses its size and habits, and how much of a step the fault costs."""

    def __init__(self, seed: int, fault: str | None = None) -> None:
        self.chance = chance = random.Random(seed)
        self.fault = fault
        world_size = chance.choice([2, 3, 4] if fault in NEED_RANKS else [1, 1, 2, 4])
        self.ranks = [Rank(number, chance) for number in range(world_size)]
        self.late_rank = chance.randrange(world_size)
        self.steps = chance.randint(6, 12)
        self.layers = [chance.uniform(500, 2500) for _ in range(chance.randint(8, 16))]
        self.step_time = 1.2 * sum(self.layers)
        self.cost = chance.uniform(0.1, 0.6) * self.step_time
        self.uses_graphs = chance.random() < 0.25 and fault not in NEED_EAGER_LAUNCHES
        self.reads_loss = chance.random() < 0.5
        self.odd_step = chance.randrange(1, self.steps - 1)
        self.profiler_stall = chance.uniform(1, 3) * self.step_time if chance.random() < 0.3 else 0
        self.step_ends: list[list[float]] = []

        if chance.random() < 0.5:
            self.start_up()
        for step in range(self.steps):
            with contextlib.ExitStack() as ranges:
                for rank in self.ranks:
                    ranges.enter_context(rank.range(f"ProfilerStep#{step}"))
                self.step(step)
        for rank in self.ranks:
            rank.synchronize("cudaDeviceSynchronize")

    def write(self, folder: Path) -> Path:
        return write_traces(folder, self.traces())

    def traces(self) -> list[dict]:
        return [rank.trace(len(self.ranks)) for rank in self.ranks]

    def start_up(self) -> None:
        length = self.chance.uniform(0.2, 5) * self.steps * self.step_time
        for rank in self.ranks:
            rank.allocate(1 << 40, 8000 * MIB)
            for _ in self.layers:
                rank.call("cudaMalloc", rank.now + 300)
                rank.transfer("cudaMemcpy", "Memcpy HtoD (Pageable -> Device)", length / 100, blocks_host=True)
                rank.kernel("init_weights", length / 400, blocks=8)
                rank.think(length / len(self.layers))
        if len(self.ranks) > 1:
            all_reduce(self.ranks, length / 10, 1)
        for rank in self.ranks:
            rank.synchronize("cudaDeviceSynchronize")

    def step(self, step: int) -> None:
        for rank in self.ranks:
            self.begin_step(rank, step)
        for index, duration in enumerate(self.layers):
            for rank in self.ranks:
                self.layer(rank, index, duration)
            # The last layers hide the reduction of those before.
            if len(self.ranks) > 1 and index % 3 == 2 and index < len(self.layers) - 2:
                all_reduce(self.ranks, 0.03 * self.step_time, 1_000_000 + index)
        if len(self.ranks) > 1:
            all_reduce(self.ranks, self.cost if self.fault == "late_all_reduce" else 0.004 * self.step_time, 4096)
        for rank in self.ranks:
            self.end_step(rank, step)
        self.step_ends.append([rank.free_at[MAIN] for rank in self.ranks])

    def begin_step(self, rank: Rank, step: int) -> None:
        if step >= 2 and not self.reads_loss:
            rank.call("cudaEventSynchronize", self.step_ends[step - 2][rank.number])
        # A delay shows only after the work that is queued.
        queued = max(0, rank.free_at[MAIN] - rank.now)
        with rank.range("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"):
            rank.think(40)
            if self.fault == "slow_loader":
                rank.now += queued + self.cost
        if self.fault == "slow_host_on_one_rank" and rank.number == self.late_rank:
            rank.now += queued + self.cost
        if self.fault == "gpu_taken_by_another_process":
            rank.free_at[MAIN] = max(rank.now, rank.free_at[MAIN]) + self.cost
        if self.fault == "input_on_main_stream":
            rank.transfer("cudaMemcpyAsync", "Memcpy HtoD (Pinned -> Device)", self.cost)
        rank.allocate(1 << 41, 2000 * MIB)
        if self.uses_graphs:
            rank.call("cudaGraphLaunch")

    def layer(self, rank: Rank, index: int, duration: float) -> None:
        cost = self.cost / len(self.layers)
        if self.fault == "slow_gpu_on_one_rank" and rank.number == self.late_rank:
            duration += cost
        kernels = [(f"sm90_xmma_gemm_bf16_{index % 3}", duration), ("layer_norm_kernel", 0.1 * duration),
                   ("gelu_kernel", 0.1 * duration), ("add_bias", 3)]
        for name, length in kernels:
            self.launch(rank, name, length)
        if index == 1:
            rank.transfer("cudaMemcpyAsync", "Memcpy HtoD (Pinned -> Device)", 300, COPIES)
        if self.fault == "small_grid":
            self.launch(rank, "scan_rows", cost, blocks=self.chance.randint(1, 16))
        elif self.fault == "low_occupancy":
            self.launch(rank, "stencil", 2 * cost, blocks=20_000, registers=200)
        elif self.fault == "slow_launches":
            rank.now = max(rank.now, rank.free_at[MAIN] - 20)
            for _ in range(12):
                rank.think(cost / 12)
                self.launch(rank, "index_select", 8)
        elif self.fault in NEED_EAGER_LAUNCHES:
            self.block(rank)
            rank.think(cost)

    def launch(self, rank: Rank, name: str, duration: float, blocks: int = 1056, registers: int = 32) -> None:
        if self.uses_graphs:
            rank.kernel(name, duration, blocks, registers=registers, in_graph=True)
            return
        with rank.range(f"aten::{name.split('_')[0]}", "cpu_op"):
            rank.think(6)
            rank.kernel(name, duration, blocks, registers=registers)

    def block(self, rank: Rank) -> None:
        if self.fault == "sync_in_each_layer":
            rank.call("cudaStreamSynchronize", rank.free_at[MAIN])
        elif self.fault == "blocking_copies":
            rank.transfer("cudaMemcpy", "Memcpy DtoH (Device -> Pinned)", 20, blocks_host=True)
        elif self.fault == "pageable_copies":
            rank.transfer("cudaMemcpyAsync", "Memcpy DtoH (Device -> Pageable)", 20, blocks_host=True)
        elif self.fault == "blocking_memsets":
            rank.transfer("cudaMemset", "Memset (Pinned)", 10, blocks_host=True)
        else:
            rank.synchronize("cudaFree")
            rank.call("cudaMalloc", rank.now + 100)

    def end_step(self, rank: Rank, step: int) -> None:
        if len(self.ranks) > 1:
            rank.wait_for(MAIN, COLLECTIVES)
        with rank.range("Optimizer.step#AdamW.step"):
            rank.kernel("fused_adam", 0.02 * self.step_time)
            if self.fault == "unfused_optimizer":
                rank.call("cudaGraphLaunch")
                for _ in range(int(self.cost / 4)):
                    rank.kernel("scale_one_tensor", 3, in_graph=True)
        rank.allocate(1 << 41, -2000 * MIB)
        if self.fault == "leak":
            rank.allocate((1 << 42) + (step << 32), int(self.cost / self.step_time * 1000) * MIB)
        if self.reads_loss:
            with rank.range("aten::item", "cpu_op"):
                rank.transfer("cudaMemcpyAsync", "Memcpy DtoH (Device -> Pinned)", 2)
                rank.synchronize()
            rank.think(30)
        if step == self.odd_step:
            if self.profiler_stall:
                rank.stall_in_profiler(self.profiler_stall)
            if self.fault == "slow_checkpoint":
                with rank.range("save_checkpoint"):
                    rank.now = max(rank.now, rank.free_at[MAIN]) + self.cost * self.steps


def write_traces(folder: Path, traces: list[dict]) -> Path:
    folder.mkdir(parents=True)
    for number, trace in enumerate(traces):
        (folder / f"trace{number}.json").write_text(json.dumps(trace))
    return folder
