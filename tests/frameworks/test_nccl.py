"""The NVTX calls of the real libnccl."""

from frameworks import SCRIPTS, WithFrameworks
from harness import KernwireTest


class NcclRanges(WithFrameworks, KernwireTest):
    def test_each_call_is_a_closed_range_of_its_own(self):
        self.record(SCRIPTS / "call_nccl.py", options=())
        self.assertEqual(
            self.rows("SELECT domain, name, depth, unfinished FROM ranges ORDER BY start_ns"),
            [("NCCL", name, 0, False)
             for name in ("ncclGroupStart", "ncclCommSplit", "ncclGroupEnd", "ncclAllReduce", "ncclBroadcast")],
            self.done.stdout)
        notes = self.notes()
        self.assertLessEqual(set(notes), {"no_kernels", "cuda_unused"}, notes)
