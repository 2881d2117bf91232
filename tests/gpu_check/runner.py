"""Runs the parts of the check in order, alone or side by side, within their time limits."""

from __future__ import annotations

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

from evidence import Evidence, end_of
from layout import BUILD
from outcome import Outcome
from plan import WORKER, Part
from stages import STAGE_SECONDS

PART_SECONDS = 240
CLEAN_UP_SECONDS = 10


class Process:
    def __init__(self, part: Part, evidence: Evidence, deadline: float) -> None:
        self.part, self.evidence = part, evidence
        self.start = time.monotonic()
        self.deadline = min(deadline, self.start + PART_SECONDS)
        self.asked_to_stop = False
        folder = Path(tempfile.mkdtemp(dir=evidence.pieces))
        self.result, self.log = folder / "result.json", folder / "log"
        with self.log.open("wb") as output:
            self.child = subprocess.Popen(
                [*WORKER, "run", part.module.path, self.result, evidence.pieces, *part.tests],
                cwd=part.module.path.parent, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                env={"TEST_PATIENCE_SECONDS": str(part.module.stage.patience_seconds), **os.environ,
                     "KERNWIRE_BUILD_DIR": str(BUILD)})

    def has_ended(self, stop: bool) -> bool:
        now = time.monotonic()
        if not self.asked_to_stop and (stop or now > self.deadline):
            self.asked_to_stop, self.deadline = True, now + CLEAN_UP_SECONDS
            self.child.terminate()
        elif now > self.deadline:
            self.child.kill()
        return self.child.poll() is not None

    def so_far(self) -> Outcome:
        outcome = Outcome(not_run=len(self.part.tests))
        if self.result.exists():
            outcome = Outcome(**json.loads(self.result.read_text()))
        outcome.seconds = time.monotonic() - self.start
        return outcome

    def finish(self) -> Outcome:
        outcome, log = self.so_far(), end_of(self.log)
        name = f"{self.part.module.path.stem}.{self.part.tests[0]}"
        if self.child.returncode != 0:
            log += f"\nThe process that began with this test ended with status {self.child.returncode}.\n"
            outcome.failures.append((name, log))
        if outcome.failures and log:
            self.evidence.add_failure(f"{name}.output", {"output.txt": log})
        return outcome


class Runner:
    def __init__(self, parts: list[Part], jobs: int, evidence: Evidence) -> None:
        self.parts, self.jobs, self.evidence = parts, jobs, evidence
        self.running: dict[Part, Process] = {}
        self.ended: dict[Part, Outcome] = {}
        self.signal = 0

    def interrupt(self, number: int, _frame: object = None) -> None:
        self.signal = number

    def outcomes(self) -> list[Outcome]:
        """One for each module, as things stand."""
        modules: dict[str, Outcome] = {}
        for part in self.parts:
            outcome = self.ended.get(part) or Outcome(not_run=len(part.tests))
            if part in self.running:
                outcome = self.running[part].so_far()
            modules.setdefault(part.module.name, Outcome(part.module.name, part.module.stage.name)).add(outcome)
        return list(modules.values())

    def run(self, time_limit: float | None, on_progress: Callable[[], None]) -> None:
        start = time.monotonic()
        on_progress()
        try:
            for stage, parts in itertools.groupby(self.parts, lambda part: part.module.stage):
                began = time.monotonic()
                deadline = began + STAGE_SECONDS if time_limit is None else start + time_limit
                self.run_stage(list(parts), deadline, on_progress)
                print(f"gpu-check: stage {stage.name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
        finally:
            for process in self.running.values():
                process.child.terminate()

    def has_room_for(self, part: Part) -> bool:
        shared = not any(other.module.alone for other in [part, *self.running])
        return len(self.running) < (self.jobs if shared else 1)

    def run_stage(self, waiting: list[Part], deadline: float, on_progress: Callable[[], None]) -> None:
        stopping = False
        while waiting or self.running:
            if not stopping and (self.signal or time.monotonic() > deadline):
                stopping, waiting = True, []
                on_progress()  # SIGKILL may follow before the tests have cleaned up
            while waiting and self.has_room_for(waiting[0]):
                part = waiting.pop(0)
                self.running[part] = Process(part, self.evidence, deadline)
            time.sleep(0.02)
            ended = [part for part, process in self.running.items() if process.has_ended(stopping)]
            for part in ended:
                self.ended[part] = self.running.pop(part).finish()
                self.announce(part)
            if ended:
                on_progress()

    def announce(self, part: Part) -> None:
        for test, text in self.ended[part].failures:
            last_lines = "\n".join(line[:300] for line in text.strip().splitlines()[-3:])
            print(f"gpu-check: FAILED {test}\n{last_lines}", file=sys.stderr)
        if all(other in self.ended for other in self.parts if other.module == part.module):
            [o] = [outcome for outcome in self.outcomes() if outcome.name == part.module.name]
            print(f"gpu-check: {o.name}: {o.passed} passed, {len(o.failures)} failed, {len(o.skipped)} skipped "
                  f"in {o.seconds:.0f} s", file=sys.stderr)
