"""Runs a unittest module in a process of its own, within a time limit.

As a program, it is that process: modules.py MODULE_FILE RESULT_FILE.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from dataclasses import asdict, dataclass, field
from pathlib import Path

import findings
from layout import BUILD, E2E

CLEAN_UP_SECONDS = 10


@dataclass
class Outcome:
    name: str
    seconds: float = 0
    passed: int = 0
    skipped: list[str] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    sections: list[str] = field(default_factory=list)


def run_module(module: Path, limit_seconds: float) -> Outcome:
    if limit_seconds < 1:
        return Outcome(module.stem, failures=[(module.stem, "No time was left to run it.")])
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        result, log = Path(folder, "result.json"), Path(folder, "log")
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, __file__, module, result], cwd=module.parent,
                env={**os.environ, "KERNWIRE_BUILD_DIR": str(BUILD)},
                stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            process.wait(limit_seconds)
        except subprocess.TimeoutExpired:
            pass
        finally:
            stop(process)
        if result.exists():
            outcome = Outcome(**json.loads(result.read_text()))
        else:
            text = f"{log.read_text(errors='replace')}\nIt ended with status {process.returncode}."
            outcome = Outcome(module.stem, failures=[(module.stem, text)])
    outcome.seconds = time.monotonic() - start
    return outcome


def stop(process: subprocess.Popen) -> None:
    if process.poll() is not None:
        return
    process.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(CLEAN_UP_SECONDS)
    process.kill()
    process.wait()


class CountingResult(unittest.TestResult):
    passed = 0

    def addSuccess(self, test: unittest.TestCase) -> None:
        self.passed += 1


def run_here(module: Path) -> Outcome:
    result = CountingResult()

    # Failing the test in progress lets it clean up, and shows where it was.
    def out_of_time(*_: object) -> None:
        result.stop()
        raise RuntimeError("out of time; the module's remaining tests did not run")

    signal.signal(signal.SIGTERM, out_of_time)
    sys.path[:0] = [str(module.parent), str(E2E)]
    unittest.defaultTestLoader.loadTestsFromName(module.stem).run(result)
    failures = [(test.id(), text) for test, text in result.failures + result.errors]
    failures += [(test.id(), "It passed unexpectedly.") for test in result.unexpectedSuccesses]
    if result.shouldStop and not failures:
        failures.append((module.stem, "It ran out of time."))
    return Outcome(module.stem, passed=result.passed, failures=failures,
                   skipped=[reason for _, reason in result.skipped],
                   facts=findings.facts, sections=findings.sections)


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(asdict(run_here(Path(sys.argv[1])))))
