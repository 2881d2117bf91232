"""How the check runs its modules and what it keeps, shown with small modules that need no GPU."""

import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import textwrap
import unittest
from pathlib import Path

import bundle
from evidence import Evidence
from layout import BUILD, CHECKS, E2E

sys.path.insert(0, str(E2E))
from harness import wait_until

HEADER = """
import os, time, unittest
from pathlib import Path
import findings
from harness import KernwireTest, wait_until
OUT = Path(os.environ["OUT"])
"""

HANGS = """
class Hanging(unittest.TestCase):
    def test_1_passes(self):
        findings.add_section("Early figures")
    def test_2_hangs(self):
        self.addCleanup((OUT / "cleaned").touch)
        (OUT / "hanging").touch()
        time.sleep(600)
    def test_3_is_never_reached(self):
        pass
"""


class WithFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def contents(self, path):
        with tarfile.open(path) as archive:
            return {entry.name.partition("/")[2]: archive.extractfile(entry).read()
                    for entry in archive if entry.isfile()}


class SmallModules(WithFolder):
    def setUp(self):
        super().setUp()
        self.out, self.tests = self.folder / "out", self.folder / "tests"
        shutil.copytree(CHECKS, self.tests / "gpu_check", ignore=shutil.ignore_patterns("check_*"))
        (self.tests / "e2e").mkdir()
        shutil.copy(E2E / "harness.py", self.tests / "e2e")

    def module(self, name, text):
        (self.tests / name).parent.mkdir(exist_ok=True)
        (self.tests / name).write_text(HEADER + textwrap.dedent(text))

    def start(self, *arguments):
        check = subprocess.Popen(
            [sys.executable, self.tests / "gpu_check/main.py", *arguments], stdout=subprocess.DEVNULL,
            env={**os.environ, "OUT": str(self.out), "KERNWIRE_BUILD_DIR": str(BUILD)})
        self.addCleanup(check.wait)
        self.addCleanup(check.terminate)
        return check

    def report(self):
        return (self.out / "gpu-check-report.md").read_text(encoding="utf-8")

    def kept(self):
        return self.contents(self.out / "gpu-check-evidence.tar.xz")

    def test_untimed_tests_meet_and_a_timed_module_waits_for_them(self):
        self.module("frameworks/test_meeting.py", """
            class Meeting(unittest.TestCase):
                def meet(self, me, other):
                    (OUT / me).touch()
                    wait_until((OUT / other).exists, other)
                    (OUT / f"{me}.pid").write_text(str(os.getpid()))
                def test_a(self):
                    self.meet("a", "b")
                def test_b(self):
                    self.meet("b", "a")""")
        self.module("gpu_check/check_pytorch.py", """
            class Timed(unittest.TestCase):
                def test_alone(self):
                    for name in "ab":
                        self.assertFalse(Path("/proc", (OUT / f"{name}.pid").read_text()).exists())""")
        self.assertEqual(self.start("--jobs=3").wait(), 0, self.report())
        self.assertIn("| frameworks | frameworks/test_meeting | 2 | 0 | 0 | 0 |", self.report())
        self.assertFalse((self.out / "gpu-check-evidence.tar.xz").exists())

    def test_the_report_is_there_meanwhile_and_after_sigterm(self):
        self.module("gpu_check/check_cupti.py", """
            class Keeping(KernwireTest):
                def test_keeps(self):
                    findings.keep("raw/saxpy.bin", self.write("records", "abc"))""")
        self.module("gpu_check/check_accuracy.py", HANGS)
        self.module("gpu_check/check_overhead.py", HANGS)
        check = self.start()
        wait_until((self.out / "hanging").exists, "the second module")
        self.assertIn("# GPU check: UNFINISHED", self.report())
        self.assertIn("| cupti | check_cupti | 1 | 0 | 0 | 0 |", self.report())
        self.assertEqual(self.kept(), {"kept/raw/saxpy.bin": b"abc"})

        check.terminate()
        self.assertEqual(check.wait(), 128 + signal.SIGTERM)
        for text in ("## Early figures", "| check_accuracy | 1 | 1 | 0 | 1 |", "| check_overhead | 0 | 0 | 0 | 3 |"):
            self.assertIn(text, self.report())
        self.assertIn(b"time.sleep(600)", self.kept()["failures/check_accuracy.Hanging.test_2_hangs/failure.txt"])
        self.assertTrue((self.out / "cleaned").exists())

    def test_a_module_that_hangs_fails_at_the_time_limit(self):
        self.module("gpu_check/check_accuracy.py", HANGS)
        self.assertEqual(self.start("--time-limit=3").wait(), 1)
        self.assertIn("# GPU check: FAILED and UNFINISHED", self.report())

    def test_every_kind_of_failure_is_kept_whole(self):
        self.module("e2e/test_broken.py", "import no_such_module")
        self.module("e2e/test_failing.py", """
            class Failing(KernwireTest):
                def test_fails(self):
                    (OUT / "folder").write_text(str(self.folder))
                    self.write("agent.log", "logged")
                    self.write("data/file", "stored")
                    self.spawn("sh", "-c", "echo $((6 * 7)); touch said; exec sleep 600")
                    self.wait_for("said")
                    self.fail("first line" + "\\nmore" * 100)
                def test_passes(self):
                    self.write("unwanted", "")
                def test_crashes(self):
                    self.folder.rmdir()
                    print("last words", flush=True)
                    os._exit(9)
            class Unready(unittest.TestCase):
                @classmethod
                def setUpClass(cls):
                    raise OSError("not ready")
                def test_nothing(self):
                    pass""")
        self.assertEqual(self.start().wait(), 1)
        kept, place = self.kept(), "failures/test_failing.Failing.test_fails"
        self.assertIn(b"AssertionError: first line", kept[f"{place}/failure.txt"])
        self.assertIn(b"\n42\n", kept[f"{place}/commands.txt"])
        self.assertEqual((kept[f"{place}/folder/agent.log"], kept[f"{place}/folder/data/file"]), (b"logged", b"stored"))
        for text in (b"no_such_module", b"last words", b"not ready"):
            self.assertIn(text, b"".join(kept.values()))
        self.assertNotIn("test_passes", "".join(kept))
        self.assertFalse(Path((self.out / "folder").read_text()).exists())


class Archives(WithFolder):
    def test_a_store_with_no_room_is_named_and_its_log_stays(self):
        evidence = Evidence(self.folder)
        for test, size in (("large", 300_000), ("small", 10_000)):
            (self.folder / test).mkdir()
            (self.folder / test / "data").write_bytes(os.urandom(size))
            (self.folder / test / "collector.log").write_text(test)
            evidence.add_failure(test, {}, self.folder / test)
        archive = self.folder / "archive"
        self.assertEqual(evidence.write(archive, 100_000), ["failures/large/folder"])
        self.assertLessEqual(archive.stat().st_size, 100_000)
        self.assertCountEqual(self.contents(archive), [
            "failures/large/folder/collector.log", "failures/small/folder/collector.log", "failures/small/folder/data"])

    def test_a_bundle_that_is_packed_again_has_what_changed(self):
        root, cache, archive = self.folder / "bundle", self.folder / "cache", self.folder / "archive"
        root.mkdir()
        (root / "main.py").write_text("source")
        for version in (b"old", b"new"):
            (root / "program").write_bytes(version)
            bundle.write_archive(archive, root, [root / "program"], cache)
            self.assertEqual(self.contents(archive), {"main.py": b"source", "program": version})
            self.assertEqual(len(list(cache.iterdir())), 2)
