"""`run` as a container runs it: as PID 1, under an unknown user, with next to nothing to write in."""

import os
import signal
import subprocess
import unittest
from pathlib import Path

from harness import KERNWIRE, STEPS, FleetTest, KernwireTest, wait_until
from hosts import descendants

NAMESPACES = ["unshare", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc"]
# It has no entry in /etc/passwd, and no capabilities.
UNKNOWN_USER = ["unshare", "--user", "--map-user=54321", "--map-group=54321"]
# Takes `rw` or `ro` for the working folder and for /dev/shm, and then the command.
CONFINE = """
    echo "container-$(od -An -N4 -tx4 /dev/urandom | tr -d ' ')" >/proc/sys/kernel/hostname
    for folder in /tmp /var/tmp "$PWD"; do mount --rbind "$folder" "$folder"; done
    for folder in / /tmp /var/tmp; do mount -o remount,bind,ro "$folder"; done
    mount -o "remount,bind,$1" "$PWD"
    mount -t tmpfs -o "size=64k,$2" shm /dev/shm
    cd "$PWD"
    shift 2
    exec "$@"
"""
HOMELESS = dict.fromkeys(["HOME", "KERNWIRE_HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME",
                          "XDG_DATA_HOME", "XDG_RUNTIME_DIR"])


def container(folder: str = "rw", shared_memory: str = "rw") -> list:
    return [*NAMESPACES, "sh", "-ec", CONFINE, "confine", folder, shared_memory, *UNKNOWN_USER]


def can_make_containers() -> bool:
    try:
        return subprocess.run([*NAMESPACES, *UNKNOWN_USER, "true"], capture_output=True).returncode == 0
    except OSError:
        return False


needs_containers = unittest.skipUnless(can_make_containers(), "needs root, and namespaces")


@needs_containers
class AsProcessOne(KernwireTest):
    def start(self, *argv, options=("-o", "run.kernwire"), env=HOMELESS):
        """Returns the container, and the CLI's pid out here, once the program has touched `ready`."""
        run = self.spawn(*container(), KERNWIRE, "run", *options, "--", *argv, env=env)
        self.wait_for("ready")
        cli = descendants(run.pid)[0]
        self.assertRegex(Path(f"/proc/{cli}/status").read_text(), r"NSpid:.*\t1\n")
        return run, cli

    def recorded(self):
        return self.kernels("--session", "run.kernwire")

    def test_the_status_is_the_programs(self):
        for step, status in (("exit:0", 0), ("exit:7", 7), ("signal:11", 139)):
            with self.subTest(step):
                self.profile(STEPS, "work:5", "sleep:300", step, options=["-o", "run.kernwire"],
                             prefix=container(), env=HOMELESS, status=status)
                self.assertEqual(self.recorded(), {"work": 5})

    def test_signals_reach_the_program(self):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            with self.subTest(number.name):
                (self.folder / "ready").unlink(missing_ok=True)
                run, cli = self.start(STEPS, "work:5", "sleep:300", "touch:ready", "wait:never")
                os.kill(cli, number)
                self.finish(run, 128 + number)
                self.assertEqual(self.recorded(), {"work": 5})

    def test_orphans_leave_no_zombies(self):
        orphans = "for n in 1 2 3 4 5; do (sh -c 'touch orphan$0' $n &); done"
        run, cli = self.start("sh", "-c", f'{orphans}; exec "$0" work:2 touch:ready wait:go', STEPS)
        # As `docker exec` does: this orphan falls to PID 1 itself, and not to the agent.
        subprocess.run(["nsenter", "--target", str(cli), "--pid", "sh", "-c", "(touch orphan6 &)"],
                       cwd=self.folder, check=True)
        wait_until(lambda: len(list(self.folder.glob("orphan?"))) == 6, "the orphans")
        wait_until(lambda: len(descendants(cli)) == 3, "only the agent, its reader of NVML and the program to be left")
        self.touch("go")
        self.finish(run)
        self.assertEqual(self.recorded(), {"work": 2})

    def test_a_killed_container_keeps_what_was_recorded(self):
        run, cli = self.start(STEPS, "work:5", "touch:ready", "wait:never")
        wait_until(lambda: "work,5" in self.kernwire(
            "query", "SELECT name, count(*) FROM kernels GROUP BY name", "--session", "run.kernwire",
            "--format", "csv", status=None).stdout, "the kernels")
        os.kill(cli, signal.SIGKILL)
        run.communicate()
        self.kernwire("rm", "last")  # the copy that was imported above
        self.assertEqual(self.recorded(), {"work": 5})

    def test_a_store_on_a_volume_outlives_its_containers(self):
        # The local collector dies with PID 1, and each container has another host name.
        volume = {**HOMELESS, "KERNWIRE_HOME": self.folder / "home"}
        for count in (3, 4):
            self.profile(STEPS, f"work:{count}", options=["--strict"], prefix=container(), env=volume)
        self.assertIn("work", self.kernwire("report", prefix=container(), env=volume).stdout)
        self.assertEqual(self.kernels("--all"), {"work": 7})


@needs_containers
class WithNowhereToWrite(KernwireTest):
    def test_with_no_home_the_session_lands_in_the_working_folder(self):
        for home in (None, "/", "/nonexistent"):
            with self.subTest(home=home):
                session = self.profile(STEPS, "work:50000", "exit:3", prefix=container(),
                                       env={**HOMELESS, "HOME": home}, status=3)
                recording = f"kernwire-{session}.kernwire"
                self.assertIn(recording, self.done.stderr)
                self.assertEqual(self.kernels("--session", recording), {"work": 50000})

    def test_a_recording_needs_no_room_in_shared_memory(self):
        for shared_memory, temporary in (("rw", None), ("ro", self.folder)):
            with self.subTest(shared_memory):
                self.profile(STEPS, "work:50000", options=["--strict", "-o", "run.kernwire"],
                             prefix=container(shared_memory=shared_memory),
                             env={**HOMELESS, "TMPDIR": temporary})
                self.assertEqual(self.kernels("--session", "run.kernwire"), {"work": 50000})

    def test_with_no_folder_at_all_the_program_runs_and_the_loss_is_named(self):
        # A job's recordings go in a new folder, so it is making that which fails.
        for shared_memory, options in (("rw", []), ("ro", []), ("rw", ["--job", "a"])):
            with self.subTest(shared_memory, options=options):
                done = self.kernwire("run", *options, "--", STEPS, "work:3", "print:done", "exit:3", status=3,
                                     prefix=container("ro", shared_memory), env=HOMELESS)
                self.assertEqual(done.stdout, "done\n")
                self.assertRegex(done.stderr, "Read-only file system")
                self.assertNotIn("Next:", done.stderr)


@needs_containers
class ContainerToCollector(FleetTest):
    def test_a_shared_collector_needs_no_disk(self):
        self.kernwire("run", "--strict", "--", STEPS, "work:200000", prefix=container("ro"), env=HOMELESS)
        self.assertEqual(self.kernels(), {"work": 200000})
