"""`run --pytorch`, with the real PyTorch that scripts/setup --tests installs."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from harness import PATIENCE, PROGRAMS, REPOSITORY, FleetTest, KernwireTest

PYTHON = Path(os.environ.get("KERNWIRE_TEST_PYTHON", REPOSITORY / ".deps/python/bin/python"))
SCRIPTS = Path(__file__).resolve().parent / "pytorch"
PLUGIN = PROGRAMS / "steps_plugin.so"
LETTERS = {"data loading": "D", "backward": "B", "optimizer": "O"}


class WithPyTorch:
    def setUp(self):
        if not PYTHON.exists():
            self.assertFalse(os.environ.get("CI"), f"{PYTHON} is missing")
            self.skipTest("needs PyTorch, which scripts/setup --tests installs with micromamba")
        super().setUp()

    def label(self, *argv, options=()):
        self.profile(PYTHON, *argv, options=["--pytorch", *options])
        self.assertLessEqual(set(self.notes()), {"cuda_unused", "killed"})
        self.assertEqual(self.value("SELECT count(*) - count(duration_ns) FROM ranges"), 0)

    def label_and_compare(self, script):
        """It must print just what it does without us."""
        plain = self.spawn(PYTHON, SCRIPTS / script)
        self.label(SCRIPTS / script, options=["--quiet"])
        output, errors = plain.communicate(timeout=PATIENCE)
        self.assertEqual((plain.returncode, self.done.stdout), (0, output), errors)
        self.assertEqual(self.done.stderr.count("\n"), errors.count("\n"), self.done.stderr)

    def steps(self):
        """For each rank, a word for each step: Data loading, Module, Backward, Optimizer."""
        ranks = {}
        for rank, depth, name in self.rows("""
                SELECT rank, depth, name FROM ranges r JOIN processes USING (process)
                WHERE domain = 'pytorch' AND depth <= 1 ORDER BY r.start_ns, depth"""):
            self.assertEqual(depth == 0, name == "step", name)
            ranks[rank] = ranks.get(rank, "") + (LETTERS.get(name, "M") if depth else " ")
        return {rank: letters.strip() for rank, letters in ranks.items()}


class PyTorchLoops(WithPyTorch, KernwireTest):
    def test_each_loop_has_its_steps_and_its_own_results(self):
        self.label_and_compare("loops.py")
        names = [line.split()[0] for line in self.done.stdout.splitlines()]
        self.assertEqual({names[rank]: steps for rank, steps in self.steps().items()}, {
            "two_epochs": "DDMBO DMBO DDMBO DMBO",
            "accumulation": "DDMBDMBO DMBDMBO",
            "two_optimizers": "MMMBOMMBO MMMBOMMBO",
            "unused_optimizer": "MBOMBO MBO MBO",
            "inference": "MM MM MM",
            "metric_and_validation": "DDMBOM DMBOM DDM DM",
            "no_optimizer": "MB MB",
            "closure": "O O",
            "checkpointing": "MBO MBO",
            "update_in_backward": "MB MB",
            "exceptions": "MMO MBO",
            "loader_workers": "DDMBO DMBO",
            "in_a_thread": "MBO MBO"})
        self.assertEqual(self.value("SELECT count(*) FROM processes"), 1 + len(names))
        self.assertEqual(
            self.rows("""SELECT depth, name FROM ranges r JOIN processes USING (process)
                         WHERE rank = 0 ORDER BY r.start_ns, depth LIMIT 10"""),
            [(0, "step"), (1, "data loading"), (1, "data loading"), (1, "Net"), (2, "body (Sequential)"),
             (3, "body.0 (Linear)"), (3, "body.1 (Dropout)"), (2, "head (Linear)"), (1, "backward"),
             (1, "optimizer")])
        self.assertEqual(self.rows("""
            SELECT name FROM ranges r WHERE depth > 0 AND NOT EXISTS (
              FROM ranges p WHERE p.process = r.process AND p.depth = r.depth - 1
              AND p.start_ns <= r.start_ns AND p.start_ns + p.duration_ns >= r.start_ns + r.duration_ns)"""), [])

    def test_kernels_of_autograds_own_thread_are_in_backward(self):
        self.label(SCRIPTS / "device_thread.py", PLUGIN)
        self.assertEqual(self.rows("""
            SELECT r.name, c.thread = pid, count(*)
            FROM kernels JOIN api_calls c USING (process, correlation) JOIN processes USING (process)
            JOIN ranges r ON r.thread = c.thread AND c.start_ns BETWEEN r.start_ns AND r.start_ns + r.duration_ns
            GROUP BY ALL"""), [("backward", False, 6)])


class PyTorchCompile(WithPyTorch, KernwireTest):
    def test_the_graphs_and_losses_are_the_same(self):
        self.label_and_compare("compiled.py")
        self.assertGreaterEqual(self.done.stdout.count("'output'"), 4)
        # The last loop's optimizer is compiled too.
        self.assertRegex(self.steps()[None], r"^(DD?MBO ){6}(DD?M*BM* ?){3}$")


class PyTorchRemote(WithPyTorch, FleetTest):
    def test_torchruns_workers(self):
        with socket.socket() as spare:
            spare.bind(("127.0.0.1", 0))
            port = spare.getsockname()[1]
        self.label(PYTHON.with_name("torchrun"), "--nproc-per-node=2", "--master-addr=127.0.0.1",
                   f"--master-port={port}", SCRIPTS / "distributed.py", PLUGIN)
        self.assertEqual(self.steps(), {0: "MBO MBO MBO", 1: "MBO MBO MBO"})
        self.assertEqual(self.rows("""
            SELECT rank, count(*) FROM kernels JOIN api_calls c USING (process, correlation)
            JOIN ranges r USING (process, thread)
            WHERE r.name = 'module (Layer)' AND c.start_ns BETWEEN r.start_ns AND r.start_ns + r.duration_ns
            GROUP BY 1 ORDER BY 1"""), [(0, 3), (1, 6)])
        self.assertEqual(sorted(p["kernels"] for p in self.json("show")["processes"]), [0, 3, 6])

    def test_rerun_keeps_the_option(self):
        self.label("-c", "import torch; torch.nn.ReLU()(torch.ones(1))")
        self.kernwire("rerun")
        self.assertEqual(self.steps(), {None: "M"})
        self.assertEqual(len(self.json("sessions")), 2)


class PythonWithoutPyTorch(KernwireTest):
    SURROUNDINGS = ("import sys; print(sys.path, getattr(sys.modules.get('sitecustomize'), '__file__', 0),"
                    " sorted(set(sys.modules) - {'_kernwire'}))")

    def assert_unchanged(self, python, script, **variables):
        plain = subprocess.run([python, "-c", script], cwd=self.folder, env=self.environment(variables),
                               capture_output=True, text=True)
        self.profile(python, "-c", script, options=["--pytorch", "--quiet"], env=variables,
                     status=plain.returncode)
        self.assertEqual((self.done.stdout, self.done.stderr), (plain.stdout, plain.stderr))

    def test_it_has_its_own_path_and_modules(self):
        for python in filter(os.path.exists, (sys.executable, PYTHON)):
            for path in (None, "", "/one:/two"):
                self.assert_unchanged(python, self.SURROUNDINGS, PYTHONPATH=path)

    def test_the_users_sitecustomize_runs_once(self):
        self.write("site/sitecustomize.py", "print('mine')")
        self.assert_unchanged(sys.executable, self.SURROUNDINGS, PYTHONPATH=self.folder / "site")
        self.assertEqual(self.done.stdout.count("mine"), 1)

    def test_a_torch_that_fails_to_import_fails_alike(self):
        self.write("torch/__init__.py", "raise ImportError('broken')")
        self.assert_unchanged(sys.executable, "try: import torch\nexcept ImportError as e: exit(str(e))")

    def test_a_note_says_that_nothing_was_labelled(self):
        self.profile(sys.executable, "-c", "pass", options=["--pytorch"])
        self.assert_note("pytorch_unlabelled", "labelled nothing", "-I")
        self.profile(sys.executable, "-c", "pass")
        self.assertNotIn("pytorch_unlabelled", self.notes())

    def test_a_note_says_why_the_hooks_gave_up(self):
        self.write("torch/__init__.py", "__version__ = '1.13.1'")
        self.profile(sys.executable, "-c", "import torch; print('on')", options=["--pytorch"])
        self.assertEqual(self.done.stdout, "on\n")
        self.assert_note("pytorch_unlabelled", "2.3 or newer", "1.13.1")
