"""What the benchmarks of scripts/bench share."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KERNWIRE_BUILD_DIR", REPOSITORY / "build"))
KERNWIRE = BUILD / "bin/kernwire"
RECORD_TABLES = ("kernels", "api_calls", "memcpys", "memsets", "ranges")

Json = dict[str, Any]


class Wrong(Exception):
    """A count is not what it should be, so no figure of the benchmark means anything."""


class Unavailable(Exception):
    """The benchmark lacks an input."""


@dataclass
class Result:
    text: str
    met: bool | None = None  # None where there is no target, or no peer to hold it against


def require(found: Any, wanted: Any, what: str) -> None:
    if found != wanted:
        raise Wrong(f"{what}: {found}, and not {wanted}")


def spread(values: Sequence[float], unit: str = "") -> str:
    """The median, and the least and greatest."""
    middle = statistics.median(values)
    digits = 0 if middle >= 100 else 1 if middle >= 10 else 2
    text = f"{middle:,.{digits}f}{unit}"
    return text if len(values) == 1 else f"{text} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"


def at_most(what: str, values: Sequence[float], limit: float, unit: str) -> Result:
    return Result(f"{what}: {spread(values, unit)}; target at most {limit:g}{unit}",
                  statistics.median(values) <= limit)


def against(peer: str, ours: Sequence[float], theirs: Sequence[float], unit: str, times: float) -> Result:
    """Compares costs that were measured in turns, round by round."""
    if not theirs:
        return Result(f"{spread(ours, unit)}; {peer} was not found, so there is no ratio")
    ratios = [their / our for our, their in zip(ours, theirs)]
    return Result(f"{spread(ours, unit)}, and {peer} {spread(theirs, unit)}: {spread(ratios)} times faster; "
                  f"target {times:g}", statistics.median(ratios) >= times)


def run(*argv: Any, **how: Any) -> tuple[float, str]:
    """Returns the seconds that it took, and all that it printed."""
    began = time.monotonic()
    done = subprocess.run(list(map(str, argv)), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace", **how)
    if done.returncode != 0:
        raise Wrong(f"{argv} ended with {done.returncode}:\n{done.stdout[-2000:]}")
    return time.monotonic() - began, done.stdout


def printed(output: str) -> list[Json]:
    """The lines of JSON that our programs print, among whatever a profiler adds."""
    return [json.loads(text) for text in re.findall(r'\{".*\}', output)]


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def wait_until_sealed(store: Path) -> None:
    # Path.glob would fail when a folder goes.
    while any(files for _, _, files in os.walk(store / "journal")):
        time.sleep(0.02)


def resident_mib(pid: int) -> float | None:
    try:
        found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    except OSError:
        return None
    return int(found.group(1)) / 1024 if found else None


def children(pid: int) -> list[int]:
    found: list[int] = []
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(OSError):
                found += map(int, Path(f"/proc/{pid}/task/{thread}/children").read_text().split())
    return found


def child_named(parent: int, name: str) -> int:
    while resident_mib(parent) is not None:
        for pid in children(parent):
            with contextlib.suppress(OSError):
                if Path(f"/proc/{pid}/comm").read_text().strip() == name:
                    return pid
        time.sleep(0.005)
    raise Wrong(f"{name} did not start")


def growth(values: Sequence[float]) -> float:
    """From a run's second quarter to its last, by their medians."""
    quarter = max(1, len(values) // 4)
    return statistics.median(values[-quarter:]) - statistics.median(values[quarter:2 * quarter])


@contextlib.contextmanager
def sampling(read: Callable[[], float | None]) -> Iterator[list[float]]:
    """Gives what `read` returns, twenty times a second, while the block runs."""
    values: list[float] = []
    over = threading.Event()

    def sample() -> None:
        while True:
            if (value := read()) is not None:
                values.append(value)
            if over.wait(0.05):
                return

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield values
    finally:
        over.set()
        thread.join()


class Home(contextlib.AbstractContextManager["Home"]):
    """A folder and a local collector of its own."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="kernwire-bench-"))
        self.store = self.folder / "store"
        self.env = {**os.environ, "KERNWIRE_HOME": str(self.folder), "KERNWIRE_SERVER": "local"}

    def __exit__(self, *_: object) -> None:
        self.kernwire("shutdown")
        shutil.rmtree(self.folder)

    def kernwire(self, *args: Any) -> tuple[float, str]:
        return run(KERNWIRE, *args, env=self.env, cwd=self.folder)

    def output(self, *args: Any) -> str:
        """Without what it writes to stderr."""
        done = subprocess.run([KERNWIRE, *args], env=self.env, capture_output=True, text=True)
        require(done.returncode, 0, f"the status of {args}, after {done.stderr}")
        return done.stdout

    def query(self, sql: str, *args: str) -> list[Json]:
        rows: list[Json] = json.loads(self.output("query", "--format", "json", sql, *args))
        return rows

    def require_stored(self, counts: Json) -> None:
        """The last session has just these records, and lost none."""
        wanted = {table: counts.get(table, 0) for table in (*RECORD_TABLES, "losses", "missing_batches")}
        selects = (f"(SELECT count(*) FROM {table}) AS {table}" for table in wanted)
        require(self.query("SELECT " + ", ".join(selects))[0], wanted, "stored")

    def collector(self) -> int:
        return int((self.store / "lock").read_text().split()[1])

    def collector_mib(self) -> float:
        """With its kernwire-sql processes."""
        pid = self.collector()
        return sum(resident_mib(each) or 0 for each in (pid, *children(pid)))

    def wait_until_sealed(self) -> None:
        wait_until_sealed(self.store)

    def wait_until_quiet(self) -> None:
        """Until the collector has also made a large session's summaries."""
        self.wait_until_sealed()
        quiet_since = time.monotonic()
        while time.monotonic() < quiet_since + 0.6:
            time.sleep(0.05)
            if children(self.collector()):
                quiet_since = time.monotonic()

    def forget_summaries(self) -> None:
        shutil.rmtree(self.store / "cache/reports", ignore_errors=True)
