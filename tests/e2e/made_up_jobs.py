"""Jobs of several ranks whose collectives behave as real ones do, written as PyTorch traces. Times are in µs."""

import json

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
SEND_RECV = "ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)"


class Job:
    """Each rank runs one kernel after another. Without `arguments`, only kernels' names tell what they do."""

    def __init__(self, ranks, arguments=True):
        self.ranks = range(ranks)
        self.arguments = arguments
        self.now = [0.0] * ranks
        self.kernels = [[] for _ in self.ranks]
        self.waited = [0.0] * ranks

    def run(self, rank, name, until, operation=None, group=None, size=1024):
        group = list(group or self.ranks)
        arguments = {}
        if operation and self.arguments:
            arguments = {"Collective name": operation, "In msg nelems": size, "Out msg nelems": size, "dtype": "Float",
                         "Process Group Name": "-".join(map(str, group)), "Process Group Ranks": str(group)}
        self.kernels[rank].append((name, self.now[rank], until - self.now[rank], arguments))
        self.now[rank] = until

    def compute(self, durations):
        for rank, duration in durations.items() if isinstance(durations, dict) else enumerate(durations):
            self.run(rank, "gemm", self.now[rank] + duration)

    def wait(self, rank, until):
        self.waited[rank] += max(0, until - self.now[rank])
        return max(until, self.now[rank])

    def all_reduce(self, transfer=400, group=None, name=ALL_REDUCE):
        last = max(self.now[rank] for rank in group or self.ranks)
        for rank in group or self.ranks:
            self.run(rank, name, self.wait(rank, last) + transfer, "allreduce", group, size=transfer)

    def from_root(self, operation, root):
        """The message is small, so the root leaves it in a buffer and goes on."""
        sent = self.now[root]
        for rank in self.ranks:
            until = sent + 10 if rank == root else self.wait(rank, sent) + 40
            self.run(rank, f"ncclDevKernel_{operation.title()}_RING_LL(x)", until, operation)

    def to_root(self, operation, root):
        last = max(self.now)
        for rank in self.ranks:
            until = self.wait(rank, last) + 40 if rank == root else self.now[rank] + 10
            self.run(rank, f"ncclDevKernel_{operation.title()}_RING_LL(x)", until, operation,
                     size=4096 if rank == root and operation == "gather" else 1024)

    def send(self, sender, receiver):
        last = max(self.now[sender], self.now[receiver])
        for rank, operation in ((sender, "send"), (receiver, "recv")):
            self.run(rank, SEND_RECV, self.wait(rank, last) + 50, operation)

    def next_step(self, pause=100):
        self.now = [max(self.now) + pause] * len(self.now)

    def write(self, folder, clocks=None, numbers=None, hosts=None):
        """`clocks` is how far each rank's clock is ahead, and `numbers` renumbers the ranks."""
        folder.mkdir()
        for rank in self.ranks:
            number = numbers[rank] if numbers else rank
            events = [{"ph": "X", "cat": "kernel", "name": name, "pid": number, "tid": 7,
                       "ts": round(10**7 + start + (clocks[rank] if clocks else 0), 3), "dur": round(duration, 3),
                       "args": {"device": number, "stream": 7, "correlation": index + 1, "grid": [4, 1, 1],
                                "block": [512, 1, 1], **arguments}}
                      for index, (name, start, duration, arguments) in enumerate(self.kernels[rank])]
            trace = {"distributedInfo": {"rank": number, "world_size": len(self.ranks)}, "traceEvents": events}
            if hosts:
                trace["host_name"] = hosts[rank]
            (folder / f"rank{number}.json").write_text(json.dumps(trace))
        return folder
