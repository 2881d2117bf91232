#!/usr/bin/env python3
"""Imports a large PyTorch trace, and checks the CLI's memory and its speed against HTA's.

The large trace is a real one's events, repeated at later times. It fails if a target is missed.
"""

from __future__ import annotations

import argparse
import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(os.environ.get("KERNWIRE_BUILD_DIR", Path(__file__).resolve().parents[2] / "build"))
KERNWIRE = BUILD / "bin/kernwire"
MEMORY_LIMIT_MIB = 300
SPEED_TARGET = 20
# HTA holds a whole trace in memory, so it gets a shorter one.
HTA_BYTES = 60_000_000
HTA_LOAD = """
import sys, time
from hta.trace_analysis import TraceAnalysis
wall, cpu = time.monotonic(), time.process_time()
TraceAnalysis(trace_files={0: sys.argv[1]}, trace_dir="", include_last_profiler_step=True)
print(time.monotonic() - wall, time.process_time() - cpu)
"""


def write_trace(sample: Path, path: Path, size: int) -> tuple[int, int]:
    """Returns how many events, and how many kernels, it wrote."""
    document = json.loads(gzip.decompress(sample.read_bytes()) if sample.suffix == ".gz" else sample.read_bytes())
    events = document.pop("traceEvents")
    times = [int(event["ts"]) for event in events if "ts" in event]
    period = max(times) - min(times) + 1000
    pieces = re.split(r'("(?:ts|correlation|id|External id)": )(\d+)',
                      ",\n".join(json.dumps(event) for event in events).replace("%", "%%"))
    template = "".join("%d" if i % 3 == 2 else piece for i, piece in enumerate(pieces))
    numbers = [(int(number), period if key == '"ts": ' else 10**7) for key, number in zip(pieces[1::3], pieces[2::3])]
    copies = 0
    with path.open("w") as file:
        file.write(json.dumps(document, indent=1)[:-1] + ', "traceEvents": [\n')
        while file.tell() < size:
            file.write(",\n" * (copies > 0) + template % tuple(first + step * copies for first, step in numbers))
            copies += 1
        file.write("]}")
    return copies * len(events), copies * sum(event.get("cat", "").lower() == "kernel" for event in events)


def cpu_seconds(pid: int) -> float:
    """With the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", type=Path, help="a real PyTorch trace")
    parser.add_argument("--bytes", type=int, default=2_000_000_000)
    parser.add_argument("--hta", help="a copy of Holistic Trace Analysis, to compare with")
    parser.add_argument("--hta-python", default=sys.executable, help="a Python that has what HTA needs")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as home:
        env = {**os.environ, "KERNWIRE_HOME": home, "KERNWIRE_SERVER": "local"}
        trace = Path(home, "trace.json")
        events, kernels = write_trace(options.sample, trace, options.bytes)
        size = trace.stat().st_size
        started = time.monotonic()
        # GNU time, since a child of this large process would inherit its peak memory.
        usage = subprocess.run(["time", "-f", "%M %U %S", KERNWIRE, "import", trace], env=env, check=True,
                               capture_output=True, text=True).stderr.split()[-3:]
        seconds = time.monotonic() - started
        collector = cpu_seconds(int(Path(home, "store/lock").read_text().split()[1]))
        stored = json.loads(subprocess.check_output(
            [KERNWIRE, "query", "--format", "json", "SELECT count(*) AS n FROM kernels"], env=env))[0]["n"]
        subprocess.run([KERNWIRE, "shutdown"], env=env, capture_output=True)
        peak_mib, cli = int(usage[0]) / 1024, float(usage[1]) + float(usage[2])
        print(f"       {size / 1e9:.2f} GB, {events:,} events in {seconds:.1f} s: {events / seconds:,.0f} a second")
        print(f"       processor time: CLI {cli:.1f} s, collector {collector:.1f} s")
        results = [(f"{stored:,} kernels stored", stored == kernels),
                   (f"CLI: at most {peak_mib:.0f} MiB", peak_mib < MEMORY_LIMIT_MIB)]
        if options.hta:
            hta_events = write_trace(options.sample, trace, HTA_BYTES)[0]
            wall, cpu = map(float, subprocess.check_output(
                [options.hta_python, "-c", HTA_LOAD, trace], env={**env, "PYTHONPATH": options.hta},
                stderr=subprocess.DEVNULL).split()[-2:])
            ratio = events / seconds / (hta_events / wall)
            results.append((f"{ratio:.1f} times HTA, which loads {hta_events / wall:,.0f} events a second "
                            f"({events / (cli + collector) / (hta_events / cpu):.1f} times by processor time)",
                            ratio >= SPEED_TARGET))
    for text, met in results:
        print("ok    " if met else "MISSED", text)
    return 0 if all(met for _, met in results) else 1


if __name__ == "__main__":
    sys.exit(main())
