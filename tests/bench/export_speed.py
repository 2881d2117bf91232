#!/usr/bin/env python3
"""Exports a short and a long run in every format, and checks that memory does not grow with them.

Run it on a GPU, or under scripts/with-simulated-gpu. It fails if a target is missed.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sustained_run import KERNWIRE, STORM, resident_mib

FORMATS = ("perfetto", "chrome", "parquet", "csv", "legacy", "legacy-csv", "kernwire")
CLI_LIMIT_MIB = 64
ENGINE_LIMIT_MIB = 512


def engine_mib(collector: int) -> float:
    try:
        return max((resident_mib(int(pid)) or 0 for children in
                    Path(f"/proc/{collector}/task").glob("*/children")
                    for pid in children.read_text().split()), default=0)
    except OSError:
        return 0


def measure(form: str, home: Path, env: dict[str, str]) -> bool:
    collector = int((home / "store/lock").read_text().split()[1])
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        cli = engine = 0.0
        export = subprocess.Popen([KERNWIRE, "export", "--to", form, "-o", folder], env=env,
                                  stderr=subprocess.DEVNULL)
        while export.poll() is None:
            cli = max(cli, resident_mib(export.pid) or 0)
            engine = max(engine, engine_mib(collector))
            time.sleep(0.05)
        seconds = time.monotonic() - began
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
    met = export.returncode == 0 and cli < CLI_LIMIT_MIB and engine < ENGINE_LIMIT_MIB
    print(f"{'ok    ' if met else 'MISSED'} {form:10} {seconds:5.1f} s {size / 2**20:7.1f} MiB written;"
          f" peaks: CLI {cli:.0f} MiB, engine {engine:.0f} MiB", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launches", type=int, nargs="+", default=[500_000, 2_000_000])
    results = []
    for launches in parser.parse_args().launches:
        with tempfile.TemporaryDirectory() as home:
            env = {**os.environ, "KERNWIRE_HOME": home, "KERNWIRE_SERVER": "local"}
            subprocess.run([KERNWIRE, "run", "--strict", "--", STORM, str(launches), "200000"],
                           env=env, check=True, capture_output=True)
            print(f"{launches:,} kernels and their launch calls" +
                  (", from the simulated GPU" if "SIMULATED_GPU" in env else ""))
            results += [measure(form, Path(home), env) for form in FORMATS]
            subprocess.run([KERNWIRE, "shutdown"], env=env, capture_output=True)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
