"""A small model of a host and its GPU, which writes what happens as a PyTorch trace. Times are microseconds."""

from __future__ import annotations

import contextlib
import random
from collections import defaultdict
from typing import Any, Iterator

Event = dict  # of Chrome's trace format

DEVICE = {
    "name": "NVIDIA H100 80GB HBM3", "totalGlobalMem": 80 << 30, "computeMajor": 9, "computeMinor": 0,
    "maxThreadsPerBlock": 1024, "maxThreadsPerMultiprocessor": 2048, "regsPerBlock": 65536,
    "regsPerMultiprocessor": 65536, "warpSize": 32, "sharedMemPerBlock": 49152, "sharedMemPerMultiprocessor": 233472,
    "sharedMemPerBlockOptin": 232448, "numSms": 132,
}
MAIN, COPIES, COLLECTIVES = 7, 13, 20
START = 1_000_000.0


class Rank:
    """One thread launches. A stream runs its work in order, a little after the launch."""

    def __init__(self, number: int, chance: random.Random) -> None:
        self.number = number
        self.chance = chance
        self.now = START
        self.events: list[Event] = []
        self.free_at: dict[int, float] = defaultdict(float)
        self.correlation = 0
        self.allocated = 0

    def record(self, category: str, name: str, start: float, duration: float, args: dict | None = None) -> Event:
        on_gpu = args is not None and "stream" in args
        event = {"ph": "X", "cat": category, "name": name, "pid": self.number if on_gpu else 4000 + self.number,
                 "tid": args["stream"] if args and on_gpu else 4000 + self.number, "ts": round(start, 3),
                 "dur": round(duration, 3), "args": args or {}}
        self.events.append(event)
        return event

    def think(self, duration: float) -> None:
        self.now += duration * self.chance.uniform(0.85, 1.15)

    @contextlib.contextmanager
    def range(self, name: str, category: str = "user_annotation") -> Iterator[None]:
        start = self.now
        self.now += 0.5
        yield
        self.now += 0.5
        self.record(category, name, start, self.now - start)
        self.now += 0.5

    def call(self, name: str, until: float = 0) -> None:
        end = max(self.now, until) + self.chance.uniform(3, 7)
        self.correlation += 1
        self.record("cuda_runtime", name, self.now, end - self.now, {"correlation": self.correlation})
        self.now = end + 0.5

    def next_start(self, stream: int) -> float:
        return max(self.now + self.chance.uniform(2, 6), self.free_at[stream] + self.chance.uniform(0.5, 1.5))

    def run(self, category: str, name: str, stream: int, start: float, duration: float, args: dict) -> None:
        self.free_at[stream] = start + duration
        self.record(category, name, start, duration,
                    {"device": self.number, "context": 1, "stream": stream, "correlation": self.correlation, **args})

    def kernel(self, name: str, duration: float, blocks: int = 1056, threads: int = 256, registers: int = 32,
               in_graph: bool = False) -> None:
        if not in_graph:
            self.call("cudaLaunchKernel")
        self.run("kernel", name, MAIN, self.next_start(MAIN), duration * self.chance.uniform(0.98, 1.02),
                 {"grid": [blocks, 1, 1], "block": [threads, 1, 1], "registers per thread": registers,
                  "shared memory": 0})

    def transfer(self, call: str, name: str, duration: float, stream: int = MAIN, blocks_host: bool = False) -> None:
        start = self.next_start(stream) + (0 if blocks_host else 7)
        self.call(call, start + duration if blocks_host else 0)
        category = "gpu_memset" if name.startswith("Memset") else "gpu_memcpy"
        self.run(category, name, stream, start, duration, {"bytes": int(duration * 20_000)})

    def wait_for(self, waiting: int, other: int) -> None:
        self.call("cudaStreamWaitEvent")
        self.free_at[waiting] = max(self.free_at[waiting], self.free_at[other])

    def synchronize(self, call: str = "cudaStreamSynchronize") -> None:
        self.call(call, max(self.free_at.values(), default=0))

    def allocate(self, address: int, size: int) -> None:
        """A negative size frees."""
        self.allocated += size
        self.now += 0.5
        self.events.append({
            "ph": "i", "cat": "cpu_instant_event", "name": "[memory]", "pid": 4000 + self.number,
            "tid": 4000 + self.number, "ts": round(self.now, 3),
            "args": {"Device Type": 1, "Device Id": self.number, "Addr": address, "Bytes": size,
                     "Total Allocated": self.allocated, "Total Reserved": 70 << 30}})

    def stall_in_profiler(self, duration: float) -> None:
        self.record("overhead", "Activity Buffer Request", self.now, duration).update(pid=-1, tid=0)
        self.now += duration

    def trace(self, world_size: int) -> dict[str, Any]:
        trace = {"schemaVersion": 1, "deviceProperties": [{"id": self.number, **DEVICE}],
                 "baseTimeNanoseconds": 1_700_000_000 * 10**9, "traceEvents": self.events}
        if world_size > 1:
            trace["distributedInfo"] = {"backend": "nccl", "rank": self.number, "world_size": world_size}
        return trace


def all_reduce(ranks: list[Rank], duration: float, elements: int) -> None:
    """It begins on each rank when that rank's computation so far is done, and ends on all together."""
    starts = []
    for rank in ranks:
        rank.wait_for(COLLECTIVES, MAIN)
        rank.call("cudaLaunchKernelExC")
        starts.append(rank.next_start(COLLECTIVES))
    for rank, start in zip(ranks, starts):
        rank.run("kernel", "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)", COLLECTIVES,
                 start, max(starts) + duration - start,
                 {"grid": [24, 1, 1], "block": [544, 1, 1], "Collective name": "allreduce", "In msg nelems": elements,
                  "Out msg nelems": elements, "Group size": len(ranks), "dtype": "BFloat16", "Process Group Name": "0"})
