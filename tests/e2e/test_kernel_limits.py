"""Occupancy and the counters' verdicts, on imported traces and as people read them."""

from harness import STEPS, KernwireTest, needs_simulation


class KernelLimits(KernwireTest):
    def imported(self, name):
        return self.kernwire("import", self.corpus() / name).stdout.strip()

    def test_occupancy_agrees_with_what_pytorch_estimated(self):
        """Its estimate is the theoretical figure, or what the grid can fill if that is less.

        It gives 0 to a kernel with over 48 KiB of shared memory.
        """
        for name in ("a100-alexnet-sync.json.gz", "h100-bert-small.json.gz", "rtx5080-cuda-graph.json",
                     "v100-ns-resolution-ddp.json.gz"):
            self.imported(f"kineto/{name}")
            [(kernels, known, compared, difference)] = self.rows("""
                SELECT count(*), count(occupancy), count(*) FILTER (shared_bytes <= 49152),
                       max(abs(estimated_occupancy - least(occupancy, grid_x * grid_y * grid_z / sm_count
                           * ceil(block_x * block_y * block_z / 32) * 32 / max_threads_per_sm)))
                       FILTER (shared_bytes <= 49152)
                FROM kernels JOIN devices USING (host, device)""")
            self.assertEqual(known, kernels, name)
            self.assertGreater(compared, kernels / 2, name)
            self.assertLess(difference, 0.0051, name)

    def test_every_format_with_the_inputs_has_it_and_no_other(self):
        for name, share in (("nsys/2026.1-rtx4060ti.sqlite", 1), ("nvprof/v12-pytorch-nvtx.sql", 1),
                            ("legacy/no-header.log", 1), ("kineto/mi210-rocm-gpu-only.json.gz", 0)):
            self.imported(name)
            self.assertEqual(self.value("SELECT count(occupancy) / count(*) FROM kernels"), share, name)
        self.assertIn("a known NVIDIA architecture", self.kernwire("report", "--section", "occupancy").stderr)

    @needs_simulation
    def test_a_run_is_told_the_block_size_that_would_raise_it(self):
        self.profile(STEPS, "work:3")
        self.assertRegex(self.kernwire("report", "--section", "occupancy").stdout,
                         r"3 +50.0% +block size .* 64 threads: 100% +work")

    def test_a_legacy_log_is_judged_by_its_counters(self):
        self.write("old.csv", "method,gputime,cputime,occupancy,gld_incoherent,gld_coherent\n"
                              "gather,900.5,910,0.667,4096,128\ncopy,30,41,1,0,512\n")
        report = " ".join(self.kernwire("report", "old.csv").stdout.split())
        self.assertIn("gather is limited by uncoalesced access: 97% of global transactions", report)
        self.assertIn("can't tell what limits copy", report)
        self.assertIn("run --counters overview", report)
        self.assertEqual(len(self.json("report", "old.csv")["counters"]), 2)

    def test_a_pytorch_trace_of_counters_gives_its_operations(self):
        self.imported("kineto/cupti-range-counters.json.gz")
        [row] = self.json("report", "--section", "counters", "--kernel", "distribution_elementwise")
        self.assertIn("floating-point operations", row["evidence"])
        self.assertEqual((row["limited_by"], row["collect"]), ("unknown", "overview"))
