"""A training step that PyTorch captures in a CUDA graph, and replays."""

from frameworks import SCRIPTS, TorchProfilerRun, WithFrameworks
from harness import KernwireTest


class Graphs(WithFrameworks, KernwireTest):
    def test_each_replay_has_the_captured_kernels(self):
        reference = TorchProfilerRun(self, SCRIPTS / "train_graph.py")
        self.record(SCRIPTS / "train_graph.py", options=["--pytorch", "--strict"])
        self.check_whole()
        with self.subTest("torch.profiler sees the same kernels"):
            self.assert_same_kernels(self.launches(), reference.kernels())
        with self.subTest("five launches of one graph"):
            replays = self.rows("""
                SELECT c.name, graph, count(*), count(DISTINCT graph_node)
                FROM kernels JOIN api_calls c USING (process, correlation)
                WHERE graph IS NOT NULL GROUP BY correlation, c.name, graph""")
            self.assertEqual(replays, replays[:1] * 5)
            call, _, kernels, nodes = replays[0]
            self.assertEqual((call, kernels), ("cudaGraphLaunch", nodes))
            self.assertGreater(kernels, 10)
