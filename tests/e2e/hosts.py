"""Several hosts on one machine, made of namespaces."""

from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import unittest
import uuid
from pathlib import Path

from harness import PROGRAMS, REPOSITORY, SIMULATED, process_status

DAEMONS = REPOSITORY / ".deps/daemons/usr"
CLONE_FS, CLONE_NEWNS, CLONE_NEWNET = 0x200, 0x20000, 0x40000000
LIBC = ctypes.CDLL(None, use_errno=True)


def command(*argv: object, **options: object) -> None:
    subprocess.run([str(word) for word in argv], check=True, text=True, **options)


def require(test: unittest.TestCase, found: str | None, what: str) -> str:
    """Without it the test skips, or fails in CI."""
    if not found:
        test.assertFalse(os.environ.get("CI"), f"{what} is missing")
        test.skipTest(f"needs {what}, which scripts/setup --tests installs")
    return found


def tool(test: unittest.TestCase, name: str) -> str:
    path = f"{DAEMONS}/sbin:{DAEMONS}/bin:{os.environ['PATH']}"
    return require(test, shutil.which(name, path=path), name)


def faked_clock(test: unittest.TestCase, setting: str) -> list[str]:
    """What to start a command under, so that libfaketime gives it another clock."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), "")
    preload = f"{PROGRAMS / 'drifting_clock.so'}:{require(test, str(library), 'libfaketime')}"
    return ["env", "LD_PRELOAD=" + preload, "DONT_FAKE_MONOTONIC=1", "FAKETIME_FORCE_MONOTONIC_FIX=0", setting]


def descendants(pid: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for entry in Path("/proc").glob("[0-9]*"):
        for parent in process_status(entry.name)[1:2]:
            children.setdefault(int(parent), []).append(int(entry.name))
    found = list(children.get(pid, []))
    for each in found:
        found += children.get(each, [])
    return found


def send(number: int, *pids: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


class Host:
    """Has a name, a boot and temporary folders of its own, and shares all other files."""

    def __init__(self, name: str, folder: Path, own_network: bool = False) -> None:
        self.name = name
        runtime = f"/tmp/kernwire-{os.geteuid()}"
        script = f"""
            echo {name} >/proc/sys/kernel/hostname
            mkdir -p -m 700 {runtime}
            mount -t tmpfs -o mode=700 none {runtime}
            for each in /var/tmp /dev/shm /run; do mount -t tmpfs none $each; done
            echo {uuid.uuid4()} >/run/boot_id
            mount --bind /run/boot_id /proc/sys/kernel/random/boot_id
            echo ready
            exec cat"""
        spaces = ["--uts", "--mount", *(["--net"] if own_network else [])]
        self.holder = subprocess.Popen(["unshare", *spaces, "sh", "-ec", script],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if self.holder.stdout.readline() != b"ready\n":
            raise RuntimeError(f"could not make the host {name}")
        # Runs the rest of a command line there.
        self.prefix = ["nsenter", *spaces, "--target", str(self.holder.pid), "env", "-C", str(folder)]

    def run(self, *argv: object, **options: object) -> None:
        command(*self.prefix, *argv, **options)

    def processes(self) -> list[int]:
        ours = os.readlink(f"/proc/{self.holder.pid}/ns/uts")
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(entry / "ns/uts") == ours and int(entry.name) != self.holder.pid:
                    found.append(int(entry.name))
        return found

    def kill_everything(self) -> None:
        """All at once, so that none sees another die."""
        while pids := self.processes():
            send(signal.SIGSTOP, *pids)
            send(signal.SIGKILL, *pids)

    def close(self) -> None:
        self.kill_everything()
        self.holder.communicate()


class Isolated:
    """Runs a test with mounts of its own, on a network that has only loopback."""

    def setUp(self) -> None:
        if not SIMULATED:
            self.skipTest("needs the simulated GPU")
        if not shutil.which("ip") or subprocess.run(["unshare", "--net", "--mount", "true"],
                                                    capture_output=True).returncode:
            self.skipTest("needs iproute2, and the right to make namespaces")
        self.addCleanup(self.return_to, os.getcwd(),
                        [os.open(f"/proc/self/ns/{space}", os.O_RDONLY) for space in ("mnt", "net")])
        self.assertEqual(LIBC.unshare(CLONE_NEWNS | CLONE_NEWNET), 0)
        command("mount", "--make-rprivate", "/")
        # Without a second address, look-ups with AI_ADDRCONFIG find nothing.
        command("ip", "-batch", "-", input="link set lo up\naddr add 127.0.0.2/8 dev lo")
        super().setUp()

    def return_to(self, folder: str, namespaces: list[int]) -> None:
        LIBC.unshare(CLONE_FS)
        for namespace in namespaces:
            self.assertEqual(LIBC.setns(namespace, 0), 0)
            os.close(namespace)
        os.chdir(folder)

    def new_host(self, name: str, own_network: bool = False) -> Host:
        host = Host(name, self.folder, own_network)
        self.addCleanup(host.close)
        return host
