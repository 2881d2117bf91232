#!/usr/bin/env python3
"""make_samples.py STORE.tar.gz POOL.tar.gz: writes this build's samples of the stored formats.

Each has rows in every public table, made on the simulated GPU, and those rows as JSON. Run it as
root: it hides this machine's name and paths. Never replace a sample that has been released.
"""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "e2e"))

from harness import EXAMPLES, KERNWIRE, PROGRAMS, STEPS, parent_of, wait_until
from pool import PoolTest
from services import installed
from test_import import frames

ELSEWHERE = Path("/opt/kernwire")
TRACE = json.dumps({"traceEvents": [
    {"ph": "M", "name": "thread_name", "pid": 9, "tid": 9, "args": {"name": "trainer"}},
    {"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 9, "tid": 9, "ts": 10, "dur": 2,
     "args": {"correlation": 1}},
    {"ph": "X", "cat": "kernel", "name": "ncclDevKernel_AllReduce", "pid": 0, "tid": 7, "ts": 15, "dur": 5,
     "args": {"device": 0, "stream": 7, "correlation": 1, "Collective name": "allreduce", "dtype": "Float",
              "In msg nelems": 256, "Group size": 2, "Process Group Name": "0"}}]})
# Who owns a session, and whether it still runs, depend on who opens it and when.
LEFT_OUT = {"sessions": " EXCLUDE (owner, state, duration_ns)"}


class Samples(PoolTest):
    collectors = "a"

    def record_everything(self) -> None:
        def run(name: str, *words: object) -> None:
            self.kernwire("run", "--name", name, *words)

        # Only a detached run's output is stored.
        run("output", "--detach", "--tag", "suite=sample", "./steps", "print:hello", "marks:2", "push:open", "work:1", "exit:3")
        self.kernwire("logs", "--follow")
        run("sealed", "./saxpy")
        run("timed", "./timed_kernels")
        run("counted", "--counters", "overview", "./steps", "work:2")
        for task in [self.spawn(KERNWIRE, "run", "--name", "ranks", "--job", "pair", "./steps", "push:step",
                                "collective:2", "pop", "sleep:2500", "work:1", env={"RANK": rank, "WORLD_SIZE": 2})
                     for rank in range(2)]:
            self.finish(task)
        self.write("trace.json", TRACE)
        self.kernwire("import", "--name", "imported", "trace.json")
        self.kernwire("run", "--name", "gap", "-o", "gap.kernwire", "./steps", "work:2")
        header, *batches = frames((self.folder / "gap.kernwire").read_bytes())
        self.kernwire("import", self.write("late", header + batches[-1]))
        self.overflow_a_buffer()

    def overflow_a_buffer(self) -> None:
        lossy = self.begin("./steps", "marks:1", "wait:go", "marks:200000", "touch:done",
                           options=["--name", "lossy", "--buffer-size", "1MiB"])
        agent = parent_of(self.program_pid())
        os.kill(agent, signal.SIGSTOP)
        self.touch("go")
        self.wait_for("done")
        os.kill(agent, signal.SIGCONT)
        self.finish(lossy)

    def pack(self, folder: Path, archive: str) -> None:
        self.kernwire("run", "--name", "recorded", "-o", folder / "recording.kernwire", "./graphs")
        self.kernwire("import", folder / "recording.kernwire")
        tables = [row["name"] for row in self.query("SHOW TABLES")]
        # The marks of the run that lost some are too many to list.
        rows = {table: self.query(f"SELECT *{LEFT_OUT.get(table, '')} FROM {table} ORDER BY ALL LIMIT 2000", "--all")
                for table in tables}
        self.assertTrue(all(rows.values()), [table for table in rows if not rows[table]])
        (folder / "rows.json").write_text(json.dumps(rows))
        self.kernwire("rm", "recorded")
        self.take_store(folder)
        subprocess.run(["tar", "-czf", archive, "--owner=0", "--group=0", "--numeric-owner", "-C", folder,
                        *sorted(os.listdir(folder))], check=True)

    def take_store(self, folder: Path) -> None:
        if self.env["KERNWIRE_SERVER"] == "local":
            self.kernwire("backup", "-o", folder / "store")
            (folder / "store/SHA256SUMS").unlink()
            return
        wait_until(lambda: self.catalogue_column("SELECT max(parts) FROM segment_sizes") != ["1"], "compaction")
        self.wait_until_tidy()
        self.servers["a"].terminate()
        self.servers["a"].wait()
        self.postgres.sql(self.catalogue, "DELETE FROM tokens; DELETE FROM settings WHERE name LIKE 'ca.%'")
        dump = subprocess.check_output([installed("postgresql") / "bin/pg_dump", "--no-owner", "--no-privileges",
                                        self.catalogue], text=True)
        (folder / "catalogue.sql").write_text(dump)
        for key in self.objects():
            self.write(f"{folder}/objects/{key}", self.minio.get(self.prefix + key), 0o644)

    def test_make(self) -> None:
        self.where = ()
        for program in (STEPS, PROGRAMS / "timed_kernels", EXAMPLES / "saxpy", EXAMPLES / "graphs"):
            shutil.copy(program, self.folder)
        for server, archive in zip(("local", self.address("a")), self.archives):
            self.env["KERNWIRE_SERVER"] = server
            for leftover in ("go", "done", "gap.kernwire"):
                (self.folder / leftover).unlink(missing_ok=True)
            self.record_everything()
            if server == "local":
                self.begin("./steps", "work:2", "wait:never", options=["--name", "journalled"])
                self.wait_for_kernels(2)
                os.kill(parent_of(self.program_pid()), signal.SIGSTOP)
            folder = self.folder / Path(archive).name
            folder.mkdir()
            self.pack(folder, archive)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    archives = [os.path.abspath(path) for path in sys.argv[1:]]
    if ELSEWHERE not in HERE.parents:
        hide = 'hostname node17 && mount -t tmpfs none /opt && mkdir "$1" && mount --bind "$0" "$1" && shift && exec "$@"'
        os.execvp("env", ["env", "-i", "PATH=/usr/bin:/bin:/usr/sbin", "unshare", "--uts", "--mount", "--pid", "--fork",
                          "--mount-proc", "sh", "-c", hide, str(HERE.parents[1]), str(ELSEWHERE),
                          f"{ELSEWHERE}/tests/integration/loopback-only", f"{ELSEWHERE}/scripts/with-simulated-gpu",
                          sys.executable, "-B", f"{ELSEWHERE}/tests/integration/make_samples.py", *archives])
    Samples.archives = archives
    unittest.main(argv=sys.argv[:1], defaultTest="Samples")


if __name__ == "__main__":
    main()
