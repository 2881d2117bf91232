"""Ranks that a program numbers itself, as Lightning does. test_jobs.py has the launchers."""

import sys
from pathlib import Path

from harness import PROGRAMS, STEPS, FleetTest, KernwireTest

LIGHTNING = (sys.executable, Path(__file__).resolve().with_name("like_lightning.py"), PROGRAMS / "steps_plugin.so")
BATCH_SCRIPT = {"SLURM_JOB_ID": 7, "SLURM_PROCID": 0, "SLURM_NTASKS": 1}


class Places:
    def assert_ranks(self, ranks, world_size):
        self.assertEqual(self.rows("""SELECT k.rank, world_size, count(*) FROM kernels k JOIN processes USING (process)
                                      GROUP BY ALL ORDER BY ALL"""), [(rank, world_size, rank + 1) for rank in ranks])


class LocalRanks(Places, KernwireTest):
    def test_one_node(self):
        for inherited in ({}, BATCH_SCRIPT, {"RANK": 0}):
            for when in ("late", "early"):
                with self.subTest(inherited=inherited, when=when):
                    self.profile(*LIGHTNING, "1", "3", when, env=inherited)
                    self.assert_ranks(range(3), 3)

    def test_a_later_node_counts_its_processes(self):
        # Twelve ranks could as well be on nodes of four or six. The second is as in a Kubeflow pod.
        for inherited in ({"NODE_RANK": 1}, {"NODE_RANK": 1, "RANK": 1, "WORLD_SIZE": 12}):
            for when in ("late", "early"):
                with self.subTest(inherited=inherited, when=when):
                    self.profile(*LIGHTNING, "4", "3", when, env=inherited)
                    self.assert_ranks([3, 4, 5], 12)

    def test_children_that_start_one_by_one(self):
        self.profile(*LIGHTNING, "2", "4", "staggered", env={"NODE_RANK": 1})
        self.assert_ranks([4, 5, 6, 7], 8)

    def test_pods_that_start_several_ranks_each_lack_no_task(self):
        meeting = {"MASTER_ADDR": "n1", "MASTER_PORT": 29500, "WORLD_SIZE": 4}
        runs = [self.begin(*LIGHTNING, "2", "2", env={**meeting, "RANK": node, "NODE_RANK": node}) for node in range(2)]
        for run in runs:
            self.finish(run)
        self.assert_ranks(range(4), 4)
        self.assertEqual(self.notes(), {})

    def test_workers_that_torchrun_started_again_are_named(self):
        worker = f'TORCHELASTIC_RUN_ID=a RANK=0 WORLD_SIZE=1 TORCHELASTIC_RESTART_COUNT=$attempt "{STEPS}" work:1'
        self.profile("sh", "-c", f"for attempt in 0 1; do {worker}; done")
        self.assert_note("duplicate_rank", "restarted")

    def test_only_some_ranks(self):
        for node, wanted, recorded in ((0, "1", [1]), (0, "0,2", [0, 2]), (1, "3,5", [3, 5]), (1, "0", [])):
            self.profile(*LIGHTNING, "2", "3", "early", options=["--ranks", wanted], env={"NODE_RANK": node})
            self.assert_ranks(recorded, 6)

    def test_a_rank_that_nothing_tells_is_unknown(self):
        self.profile("sh", "-c", f'LOCAL_RANK=1 "{STEPS}" work:1; true', env={"NODE_RANK": 1, "WORLD_SIZE": 12})
        self.assertEqual(self.rows("SELECT rank FROM kernels"), [(None,)])

    def test_nodes_that_were_started_by_hand_join(self):
        meeting = {"MASTER_ADDR": "n1", "MASTER_PORT": 29500}
        runs = [self.begin(*LIGHTNING, "2", "2", env={**meeting, "NODE_RANK": node}) for node in range(2)]
        for run in runs:
            self.finish(run)
        self.assert_ranks(range(4), 4)


class RanksOnAgents(Places, FleetTest):
    def test_each_agent_is_a_node(self):
        self.start_agent("node18")
        self.profile("env", "-u", "LOCAL_RANK", *LIGHTNING, "2", "3", "early", options=["--on", "node18"])
        self.assert_ranks(range(6), 6)
