"""Two ranks of DistributedDataParallel under torchrun, on one GPU."""

import re
import unittest

from frameworks import SCRIPTS, TorchProfilerRun, WithFrameworks
from harness import SIMULATED, FleetTest, KernwireTest

# Port 0 is any free one.
TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d",
            "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]


class Ranks(WithFrameworks):
    def train(self, backend):
        reference = TorchProfilerRun(self, SCRIPTS / "train_ranks.py", backend, launcher=TORCHRUN)
        self.record(*TORCHRUN, SCRIPTS / "train_ranks.py", backend, options=["--pytorch", "--strict"])
        self.check_whole()
        with self.subTest("each process has the rank that PyTorch gave it"):
            told = sorted((int(rank), int(pid), 2)
                          for rank, pid in re.findall(r"rank (\d) is pid (\d+)", self.done.stdout))
            self.assertEqual(len(told), 2, self.done.stdout)
            self.assertEqual(
                self.rows("SELECT rank, pid, world_size FROM processes WHERE rank IS NOT NULL ORDER BY 1"), told)
        with self.subTest("steps"):
            self.assertEqual(self.steps(), dict.fromkeys((0, 1), "DDMBO DMBO DMBO DMBO"))
        for rank in (0, 1):
            with self.subTest("torch.profiler sees the same kernels", rank=rank):
                self.assert_same_kernels(self.launches(f"rank = {rank}"), reference.kernels(rank))


class GlooRanks(Ranks, FleetTest):
    def test_through_an_agent(self):
        self.train("gloo")


@unittest.skipIf(SIMULATED, "NCCL's collectives need a real GPU")
class NcclRanks(Ranks, KernwireTest):
    def test_with_collectives(self):
        self.train("nccl")
        with self.subTest("NCCL's kernels are communication, and no others are"):
            self.assertEqual(self.rows("""
                SELECT DISTINCT rank, name LIKE 'nccl%' FROM kernels WHERE is_communication ORDER BY 1"""),
                [(0, True), (1, True)])
        with self.subTest("the communicator's range adopts no later one"):
            ranges = self.rows("SELECT name, depth, count(*) FROM ranges WHERE domain = 'NCCL' GROUP BY ALL")
            self.assertEqual({depth for name, depth, _ in ranges if name == "ncclAllReduce"}, {0}, ranges)
