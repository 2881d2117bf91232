#!/usr/bin/env python3
"""Has 256 agents stream to one collector at once, and reports on another session meanwhile.

Every agent is a real daemon with its own run, probe, spool and TLS connections. They would be on
other hosts, so they and their programs get only the processor time that the collector leaves.
Run it as root, under scripts/with-simulated-gpu. It fails if a target is missed.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from bench_support import children, resident_mib
from harness import KERNWIRE, PROGRAMS, FleetTest, matching, process_status, wait_until

OTHER_KERNELS = 100_000
MEMORY_LIMIT_MIB = 1024
REPORT_LIMIT_SECONDS = 1
STORM = PROGRAMS / "launch_storm"
DIES_WITH_US = ("setpriv", "--pdeathsig", "KILL")


class FleetLoad(FleetTest):
    options: argparse.Namespace
    server_prefix = DIES_WITH_US

    def mounts_of_own_libraries(self) -> str:
        """With one C library for all, the CLI waits seconds on agents that get no processor time."""
        folder = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, folder)
        libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", KERNWIRE], text=True))
        return "".join(shlex.join(["mount", "--bind", shutil.copy(file, folder), file]) + " && "
                       for file in (*libraries, "/etc/ld.so.cache"))

    def setUp(self) -> None:
        # `nice` would not do, since each run has a session, and with it a share, of its own.
        first_version = Path("/sys/fs/cgroup/cpu")
        group = (first_version if first_version.is_dir() else first_version.parent) / f"kernwire-load-{os.getpid()}"
        group.mkdir()
        self.addCleanup(group.rmdir)
        self.addCleanup(wait_until, lambda: not (group / "cgroup.procs").read_text(), "the agents' end")
        (group / "cpu.idle").write_text("1")
        # As on a host of its own, each sees only its own processes, and they end with it.
        self.agent_prefix = (*DIES_WITH_US, "unshare", "--pid", "--mount-proc", "--kill-child",
                             "sh", "-c", f'{self.mounts_of_own_libraries()}echo 0 >{group}/cgroup.procs && exec "$@"',
                             "sh")
        super().setUp()
        signal.signal(signal.SIGALRM, lambda *_: self.fail(f"it took over {self.options.deadline} s"))
        signal.alarm(self.options.deadline)
        self.addCleanup(signal.alarm, 0)

    def watch_memory(self) -> None:
        while self.server.poll() is None:
            self.peak = max(self.peak, sum(resident_mib(pid) or 0 for pid in (self.server.pid, *children(self.server.pid))))
            time.sleep(0.1)

    def time_report(self, session: str) -> float:
        start = time.monotonic()
        self.assertIn("storm_add", self.kernwire("report", session).stdout)
        return time.monotonic() - start

    def count(self, name: str) -> int:
        return (self.folder / name).read_text().count("\n") if (self.folder / name).exists() else 0

    def launch_all(self) -> None:
        agents, rate = self.options.agents, self.options.rate
        # Opening the pipe lets all go at once.
        os.mkfifo(self.folder / "gate")
        program = f'echo >>ready; true <gate; exec "{STORM}" {rate * self.options.seconds} {rate} >>results'
        places = ([["--on", "load=yes", "--count", "all"]] if self.options.one_session
                  else [["--on", f"load{number}"] for number in range(agents)])
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(lambda on: self.kernwire("run", *on, "--cwd", self.folder, "--detach", "sh", "-c", program),
                          places))
        wait_until(lambda: self.count("ready") == agents, "the programs")
        self.addCleanup(os.close, os.open(self.folder / "gate", os.O_RDWR))

    def streaming(self) -> int:
        running = [s for s in self.json("sessions", "--limit", "100000") if s["state"] == "running" and s["kernels"]]
        return sum(len(s["hosts"]) for s in running)

    def test_load(self) -> None:
        agents, began = self.options.agents, time.monotonic()
        other = self.profile(STORM, str(OTHER_KERNELS), "0")
        for number in range(agents):
            self.start_agent(f"load{number}", "--label", "load=yes")
        quiet = statistics.median(self.time_report(other) for _ in range(3))
        self.peak = 0.0
        threading.Thread(target=self.watch_memory, daemon=True).start()

        self.launch_all()
        reports, at_once = [], 0
        while self.count("results") < agents or matching(self.folder, "data/journal/*/*"):
            time.sleep(2)
            reports.append(self.time_report(other))
            at_once = max(at_once, self.streaming())
            print(f"{time.monotonic() - began:.0f} s: {self.count('results')} programs have ended, "
                  f"{len(matching(self.folder, 'data/journal/*/*'))} journals, {self.peak:.0f} MiB at most, "
                  f"report in {reports[-1]:.2f} s", file=sys.stderr)
        peak = self.peak
        processor_seconds = sum(map(int, process_status(self.server.pid)[11:13])) / os.sysconf("SC_CLK_TCK")
        rate = sum(json.loads(line)["rate_per_second"] for line in (self.folder / "results").read_text().splitlines())
        (counts,) = self.query(f"""
            SELECT count(*) AS kernels, count(DISTINCT (session, process, correlation)) AS different,
                   (SELECT count(*) FROM api_calls WHERE name = 'cuLaunchKernel' AND session != '{other}') AS calls,
                   (SELECT count(*) FROM losses) + (SELECT count(*) FROM missing_batches) AS losses
            FROM kernels WHERE session != '{other}'""", "--all")

        launches = agents * self.options.rate * self.options.seconds
        results = [
            (f"{at_once} agents streamed at once, {rate:,.0f} launches a second in all", at_once == agents),
            (f"{counts['kernels']:,} kernels and {counts['calls']:,} launch calls stored, of {launches:,}",
             counts == {"kernels": launches, "different": launches, "calls": launches, "losses": 0}),
            (f"collector and its kernwire-sql processes: at most {peak:.0f} MiB", peak < MEMORY_LIMIT_MIB),
            (f"report on {OTHER_KERNELS:,} kernels, {len(reports)} times: median {statistics.median(reports):.2f} s, "
             f"at most {max(reports):.2f} s ({quiet:.2f} s with no load)", max(reports) < REPORT_LIMIT_SECONDS)]
        print("The launches were made on the simulated GPU; the probes, agents and collector are real.")
        for text, met in results:
            print("ok    " if met else "MISSED", text)
        print(f"       the collector used {processor_seconds:.0f} s of processor time, its children aside")
        self.assertTrue(all(met for _, met in results))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=256)
    parser.add_argument("--rate", type=int, default=200, help="launches a second, on each")
    parser.add_argument("--seconds", type=int, default=40, help="long enough for all to have started")
    parser.add_argument("--one-session", action="store_true", help="one run on all agents, not one on each")
    parser.add_argument("--deadline", type=int, default=400, help="seconds after which it gives up")
    FleetLoad.options = parser.parse_args()
    unittest.main(argv=sys.argv[:1], defaultTest="FleetLoad")
