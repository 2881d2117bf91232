"""What the tests of real frameworks share. They run on the simulated GPU, or on a real one."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from harness import BUILD, PATIENCE, REPOSITORY, SIMULATED

SCRIPTS = Path(__file__).resolve().parent / "scripts"
# Preloaded, because conda's libraries name their own folder before LD_LIBRARY_PATH.
STAND_INS = ["libcudart.so.12", "libcupti.so.12", "libsimulated-cublas.so.12"]
LETTERS = {"data loading": "D", "backward": "B", "optimizer": "O"}


def find_python():
    """The first that has PyTorch, or None. Importing it would take seconds."""
    if "KERNWIRE_TEST_PYTHON" in os.environ:
        return os.environ["KERNWIRE_TEST_PYTHON"]
    has_torch = "import importlib.util; raise SystemExit(not importlib.util.find_spec('torch'))"
    for python in filter(None, map(shutil.which, [str(REPOSITORY / ".deps/frameworks/bin/python"), "python3"])):
        if subprocess.run([python, "-c", has_torch]).returncode == 0:
            return python
    return None


PYTHON = find_python()


def function_of(kernel):
    """Its name up to the template arguments, which no two demanglers spell alike."""
    return re.split("[<(]", kernel.replace("(anonymous namespace)", ""))[0].split(" ")[-1]


class TorchProfilerRun:
    """The same command under torch.profiler and without us. It runs beside ours, to save time."""

    def __init__(self, test, *argv, launcher=()):
        self.test, self.folder = test, test.folder / "torch-profiler"
        self.folder.mkdir()
        self.log = self.folder / "log"
        with self.log.open("w") as log:
            self.process = test.spawn(
                PYTHON, *launcher, SCRIPTS / "under_torch_profiler.py", self.folder, *argv,
                env=test.variables(self.folder), stdout=log, stderr=log)

    def kernels(self, rank=0):
        """Names and shapes, in the order in which they ran."""
        self.test.assertEqual(self.process.wait(PATIENCE), 0, self.log.read_text())
        events = json.loads((self.folder / f"{rank}.json").read_bytes())["traceEvents"]
        kernels = sorted((e for e in events if e.get("cat") == "kernel"), key=lambda e: e["ts"])
        self.test.assertTrue(kernels, f"torch.profiler recorded no kernel\n{self.log.read_text()}")
        return [(k["name"], *k["args"]["grid"], *k["args"]["block"]) for k in kernels]


class WithFrameworks:
    """A test makes one run, which takes seconds, and checks it in several subtests."""

    def setUp(self):
        if PYTHON is None:
            self.assertFalse(os.environ.get("CI"), "PyTorch's CUDA build is missing")
            self.skipTest("needs PyTorch's CUDA build, which scripts/test --frameworks installs")
        super().setUp()

    def variables(self, folder):
        """For a run that may write in this folder."""
        variables = {"PYTHONDONTWRITEBYTECODE": 1, "OMP_NUM_THREADS": 1, "GLOO_SOCKET_IFNAME": "lo",
                     "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": 1, "NCCL_DEBUG": "WARN",
                     "TORCHINDUCTOR_CACHE_DIR": folder / "inductor", "TRITON_CACHE_DIR": folder / "triton"}
        if SIMULATED:
            variables.update(
                LD_PRELOAD=":".join(str(BUILD / "simulated_gpu" / name) for name in STAND_INS),
                SIMULATED_GPU_LAUNCH_LOG=folder / "launches",
                TORCH_CUDNN_SDPA_DEPRIORITIZED=1)
        return variables

    def record(self, *argv, options=("--pytorch",)):
        self.profile(PYTHON, *argv, options=options, variables=self.variables(self.folder))

    def launches(self, where="true"):
        """As TorchProfilerRun.kernels."""
        return self.rows(f"""SELECT name, grid_x, grid_y, grid_z, block_x, block_y, block_z
                             FROM kernels WHERE {where} ORDER BY start_ns""")

    def steps(self):
        """For each rank, a word for each step: Data loading, Module, Backward, Optimizer."""
        ranks = {}
        for rank, name in self.rows("""
                SELECT rank, name FROM ranges r JOIN processes USING (process)
                WHERE domain = 'pytorch' AND depth <= 1 AND thread = pid ORDER BY r.start_ns, depth"""):
            ranks[rank] = ranks.get(rank, "") + (" " if name == "step" else LETTERS.get(name, "M"))
        return {rank: letters.strip() for rank, letters in ranks.items()}

    def kernels_by_step(self, where="true"):
        return [count for _, count in self.rows(f"""
            SELECT step, count(*) FROM step_work WHERE kind = 'compute' AND {where} GROUP BY 1 ORDER BY 1""")]

    def assert_same_counts(self, ours, theirs, source):
        ours, theirs = Counter(ours), Counter(theirs)
        differences = [f"{ours[key]:6} {theirs[key]:6}  {key}" for key in {**ours, **theirs}
                       if ours[key] != theirs[key]]
        totals = f"we have {sum(ours.values())} kernels, and {source} has {sum(theirs.values())}"
        self.assertTrue(ours and not differences, "\n".join([totals, "  ours theirs", *differences[:40]]))
        print(totals, file=sys.stderr)

    def assert_same_kernels(self, ours, theirs, by_shape=True):
        # torch.profiler leaves very long names mangled.
        demangled = dict(self.rows("SELECT DISTINCT mangled_name, name FROM kernels"))

        def keys(kernels):
            return [(function_of(demangled.get(name, name)), *(shape if by_shape else ()))
                    for name, *shape in kernels]

        self.assert_same_counts(keys(ours), keys(theirs), "torch.profiler")

    def check_against_the_driver(self):
        """The simulated driver lists each kernel that it runs, without CUPTI."""
        if SIMULATED:
            with self.subTest("the driver ran the same kernels"):
                log = (self.folder / "launches").read_text().splitlines()
                ours = self.rows("SELECT pid, mangled_name FROM kernels JOIN processes USING (process)")
                self.assert_same_counts([f"{pid} {name}" for pid, name in ours], log, "the driver")

    def check_whole(self, notes=()):
        """What holds for every run that went well."""
        self.check_against_the_driver()
        with self.subTest("no false note"):
            self.assertEqual(list(self.notes()), list(notes), self.done.stderr)
        with self.subTest("nothing is lost or left open"):
            self.assertEqual(self.rows("SELECT cause, records FROM losses"), [])
            self.assertEqual(self.rows("""
                SELECT name, count(*) FROM (SELECT name, duration_ns FROM ranges
                                            UNION ALL SELECT name, duration_ns FROM gpu_work)
                WHERE duration_ns IS NULL GROUP BY 1"""), [])
        with self.subTest("each kernel has its launch call"):
            self.assertEqual(self.rows("""
                SELECT short_name, count(*) FROM kernels ANTI JOIN api_calls USING (process, correlation)
                GROUP BY 1"""), [])

    def launched_in(self):
        """How many kernels were launched inside the ranges of each name."""
        return dict(self.rows("""
            SELECT r.name, count(*)
            FROM (SELECT process, thread, min(c.start_ns) AS start_ns
                  FROM kernels JOIN api_calls c USING (process, correlation) GROUP BY process, thread, correlation) c
            JOIN ranges r USING (process, thread)
            WHERE c.start_ns BETWEEN r.start_ns AND r.start_ns + r.duration_ns GROUP BY 1"""))
