"""Each rule of advice, on a program that has the fault and on the same program mended."""

from harness import EXAMPLES, PROGRAMS, KernwireTest

FAULTS = PROGRAMS / "faults"


def as_two_ranks(*arguments):
    return ["sh", "-c", 'RANK=0 "$@" & RANK=1 "$@"; wait', "sh", FAULTS, *arguments]


class Rules:
    def advice(self, *argv):
        self.profile(*argv, options=["--quiet"])
        return {row["rule"]: row for row in self.json("report", "--section", "advice")}

    def check(self, rule, evidence, command=lambda *arguments: [FAULTS, *arguments]):
        advice = self.advice(*command(rule))
        self.assertIn(rule, advice)
        self.assertRegex(advice[rule]["evidence"], evidence)
        self.assertTrue(advice[rule]["fix"])
        self.assertTrue(0 < advice[rule]["share"] <= 1)
        savings = [row["saving_ns"] for row in advice.values()]
        self.assertEqual(savings, sorted(savings, reverse=True))
        self.assertNotIn(rule, self.advice(*command(rule, "--fixed")))


class HostAdvice(Rules, KernwireTest):
    def test_synchronising(self):
        self.check("cuda_api_sync", "11 times between launches .* cuCtxSynchronize")

    def test_blocking_copies(self):
        self.check("cuda_memcpy_sync", "11 blocking copies moved 44.0 KiB")

    def test_asynchronous_copies_of_pageable_memory(self):
        self.check("cuda_memcpy_async", "11 asynchronous copies of 44.0 KiB in all used pageable")

    def test_blocking_memsets(self):
        self.check("cuda_memset_sync", "11 blocking memsets")

    def test_allocating_in_the_loop(self):
        self.check("hot_allocations", "allocated 11 times and freed 11 times")

    def test_long_gaps(self):
        self.check("gpu_gaps", "2 gaps of 1 ms or more.* the host was in load data")

    def test_low_utilization_does_not_restate_long_gaps(self):
        self.assertNotIn("gpu_time_util", self.advice(FAULTS, "gpu_gaps"))


class GpuAdvice(Rules, KernwireTest):
    def test_slow_launching(self):
        self.check("launch_bound", "more slowly than the GPU ran it")

    def test_tiny_kernels(self):
        self.check("tiny_kernels", "One of them is spin")

    def test_small_grids(self):
        self.check("small_grids", "5 launches had too few blocks.* spin, which ran with 4 blocks")

    def test_copies_that_nothing_overlaps(self):
        self.check("exposed_copies", "8 copies between host and GPU moved 128.0 MiB")

    def test_communication_that_nothing_overlaps(self):
        self.check("exposed_communication", "overlapped 0%")

    def test_a_straggler(self):
        self.check("straggler", "Rank 1 came last to 6 of 6 collectives.* inferred", as_two_ranks)

    def test_the_slow_example_is_told_its_mistake(self):
        self.profile(EXAMPLES / "slow_pipeline")
        report = self.kernwire("report").stdout
        self.assertIn("[cuda_memcpy_sync]", report)
        self.assertIn("50 steps of 'step'", report)
        self.assertLessEqual(len(report.splitlines()), 40)

    def test_a_hung_job_names_the_rank_that_is_missing(self):
        run = self.begin(*as_two_ranks("hang"), variables={"WORLD_SIZE": 4})
        self.wait_for("stuck0")
        self.wait_for("stuck1")
        self.assertIn("use `kernwire cancel`", self.kernwire("report", "--section", "hang").stderr)
        self.kernwire("cancel", "last")
        run.communicate()
        ranks = self.json("report", "--section", "ranks")
        self.assertEqual([(row["rank"], row["collectives"], row["state"]) for row in ranks],
                         [(0, 4, "waiting"), (1, 3, "missing"), (2, 0, "not recorded"),
                          (3, 0, "not recorded")])
        self.assertRegex(self.kernwire("report").stdout,
                         "Collective 4 .* never finished. Waiting in it: 0. Never reached it: 1. "
                         "Not recorded: 2-3. .*inferred")
