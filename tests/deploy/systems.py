"""Throwaway Debian systems, with a loopback-only network. scripts/test-deploy installs their bases,
and removes their folders and control groups.

The checkout and the build are not in them: only the packages, in /mnt/dist, and the simulated GPU
with two programs for it, in /opt/gpu.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import BUILD, EXAMPLES, PATIENCE, REPOSITORY, STEPS, wait_until
from hosts import descendants

CACHE = Path(os.environ["KERNWIRE_DEPLOY_CACHE"])
DIST = Path(os.environ["KERNWIRE_DIST"])
CONTROL_GROUP = Path(os.environ["KERNWIRE_DEPLOY_GROUP"])
ENVIRONMENT = ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "LANG=C.UTF-8",
               "LD_LIBRARY_PATH=/opt/gpu", "DEBIAN_FRONTEND=noninteractive"]
AS_NOBODY = "setpriv --reuid=nobody --regid=nogroup --clear-groups env HOME=/tmp"


class System:
    def __init__(self, base: str, init: str = "bash", mounts: dict[Path, str] | None = None) -> None:
        self.scratch = tempfile.mkdtemp(prefix="kernwire-test-")
        # The system sees this one as its root, and so can touch no other.
        self.group = CONTROL_GROUP / Path(self.scratch).name
        self.group.mkdir()
        pairs = [word for pair in {DIST: "/mnt/dist", **(mounts or {})}.items() for word in pair]
        self.holder = subprocess.Popen(
            ["unshare", "--mount", "--net", "--uts", "--ipc", "--cgroup", "--pid", "--fork", "--kill-child",
             "sh", Path(__file__).with_name("enter.sh"), CACHE / base, self.scratch, init, *pairs],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
            preexec_fn=lambda: (self.group / "cgroup.procs").write_text("0"))
        if self.holder.stdout.readline() != "ready\n":
            raise RuntimeError(f"the system {base} did not start")
        self.pid = descendants(self.holder.pid)[0]
        shutil.copytree(BUILD / "simulated_gpu", self.path("/opt/gpu"), symlinks=True,
                        ignore=lambda _, names: [name for name in names if ".so" not in name])
        for program in (EXAMPLES / "saxpy", STEPS):
            shutil.copy(program, self.path("/opt/gpu"))
        self.run("chmod -R a+rX /opt")

    def close(self) -> None:
        self.holder.kill()
        self.holder.communicate()
        wait_until(lambda: "populated 0" in (self.group / "cgroup.events").read_text(), "the system to end")

    def path(self, inside: str) -> Path:
        return Path(f"/proc/{self.pid}/root{inside}")

    def write(self, inside: str, text: str) -> None:
        self.path(inside).parent.mkdir(parents=True, exist_ok=True)
        self.path(inside).write_text(text)

    def attempt(self, script: str, *arguments: str) -> subprocess.CompletedProcess:
        return subprocess.run(
            ["nsenter", "--target", str(self.pid), "--mount", "--net", "--uts", "--ipc", "--cgroup", "--pid",
             "/usr/bin/env", "-i", "--chdir=/tmp", *ENVIRONMENT,
             "/bin/bash", "-euo", "pipefail", "-c", script, "test", *arguments],
            stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=3 * PATIENCE,
            preexec_fn=self.join_control_group)

    def join_control_group(self) -> None:
        (self.group / "commands").mkdir(exist_ok=True)
        (self.group / "commands/cgroup.procs").write_text("0")

    def run(self, script: str, *arguments: str, status: int = 0) -> str:
        done = self.attempt(script, *arguments)
        if done.returncode != status:
            raise AssertionError(f"status {done.returncode} from: {script}\n{done.stdout}{done.stderr}")
        return done.stdout

    def wait_for(self, script: str) -> None:
        wait_until(lambda: self.attempt(script).returncode == 0, script)

    def install(self, *packages: str) -> str:
        files = " ".join(f"/mnt/dist/{package}_*.deb" for package in packages)
        return self.run(f"apt-get install -y -o Dpkg::Options::=--force-confold {files}")

    def unpack_tarball(self, folder: str) -> None:
        self.run('mkdir -p "$1"; tar -xf /mnt/dist/*.tar.gz --strip-components=1 -C "$1"', folder)

    def kernels(self, kernwire: str = "kernwire", session: str = "last") -> dict[str, int]:
        """Each kernel's calls, as the report gives them."""
        rows = json.loads(self.run(f"{kernwire} report {session} --section kernels --format json"))
        return {row["short_name"]: row["count"] for row in rows}


class SystemTest(unittest.TestCase):
    maxDiff = None

    def start(self, base: str, **options: object) -> System:
        system = System(base, **options)
        self.addCleanup(system.close)
        return system

    def assert_main_job(self, system: System, kernwire: str) -> None:
        """Profiles a program, and then reports on it."""
        system.run(f"{kernwire} run --strict -- /opt/gpu/saxpy")
        self.assertIn("Simulated GPU", system.run(f"{kernwire} report"))
        self.assertEqual(system.kernels(kernwire), {"saxpy": 10})
