"""The process in which a module of the check is imported.

  worker.py list MODULE_FILE                              prints its tests, in groups that can run apart
  worker.py run MODULE_FILE RESULT_FILE PIECES TEST...    runs some, and saves an Outcome after each
"""

from __future__ import annotations

import importlib
import json
import shutil
import signal
import sys
import unittest
from dataclasses import asdict
from pathlib import Path
from types import ModuleType

import findings
import tar_pieces
from evidence import Evidence
from layout import E2E
from outcome import Outcome


def groups_of(module: ModuleType) -> list[list[str]]:
    """Tests stay together only where they share a set-up."""
    groups: dict[str, list[str]] = {}
    for suite in unittest.defaultTestLoader.loadTestsFromModule(module):
        for test in suite:
            kind = type(test)
            name = f"{kind.__name__}.{test.id().rpartition('.')[2]}"
            shares_class = kind.setUpClass.__func__ is not unittest.TestCase.setUpClass.__func__
            key = "" if hasattr(module, "setUpModule") else kind.__name__ if shares_class else name
            groups.setdefault(key, []).append(name)
    return list(groups.values())


class SavingResult(unittest.TestResult):
    def __init__(self, file: Path, evidence: Evidence, count: int) -> None:
        super().__init__()
        self.file, self.evidence, self.count = file, evidence, count
        self.outcome = Outcome(facts=findings.facts, sections=findings.sections)
        self.in_test = False

    def addSuccess(self, test: unittest.TestCase) -> None:
        self.outcome.passed += 1

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self.failures.append((test, "It passed unexpectedly."))

    def startTest(self, test: unittest.TestCase) -> None:
        self.save_failures()
        super().startTest(test)
        self.in_test = True

    def stopTest(self, test: unittest.TestCase) -> None:
        self.in_test = False
        super().stopTest(test)
        self.save_failures(test)
        if hasattr(test, "transcript"):
            shutil.rmtree(test.folder, ignore_errors=True)
        self.save()

    def save_failures(self, test: unittest.TestCase | None = None) -> None:
        """Those with no test are of a class's or a module's set-up."""
        failures = [(failed.id(), text) for failed, text in self.failures + self.errors]
        self.failures, self.errors = [], []
        if not failures:
            return
        self.outcome.failures += failures
        self.save()
        texts = {"failure.txt": "\n".join(f"{name}\n{text}" for name, text in failures),
                 "commands.txt": "\n".join(getattr(test, "transcript", []))}
        self.evidence.add_failure(test.id() if test else failures[0][0], texts,
                                  test.folder if hasattr(test, "transcript") else None)

    def save(self, whole: bool = False) -> None:
        self.outcome.skipped = [reason for _, reason in self.skipped]
        self.outcome.not_run = 0 if whole else self.count - self.testsRun
        tar_pieces.write_whole(self.file, [json.dumps(asdict(self.outcome)).encode()])

    def interrupt(self, *_: object) -> None:
        """Failing the test in progress lets it clean up, and shows where it was."""
        first = not self.shouldStop
        self.stop()
        if first and self.in_test:
            raise RuntimeError("the check was stopped, or ran out of time")


def run(module: ModuleType, file: Path, pieces: Path, tests: list[str]) -> None:
    importlib.import_module("harness").KernwireTest.removes_folder = False
    findings.evidence = Evidence(pieces)
    result = SavingResult(file, findings.evidence, len(tests))
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, result.interrupt)
    loader = unittest.defaultTestLoader
    (loader.loadTestsFromModule(module) if tests == ["*"] else loader.loadTestsFromNames(tests, module)).run(result)
    result.save_failures()
    result.save(whole=not result.shouldStop)


def main(verb: str, path: str, *rest: str) -> None:
    sys.path[:0] = [str(Path(path).parent), str(E2E)]
    module = importlib.import_module(Path(path).stem)
    if verb == "list":
        print(json.dumps(groups_of(module)))
    else:
        run(module, Path(rest[0]), Path(rest[1]), list(rest[2:]))


if __name__ == "__main__":
    main(*sys.argv[1:])
