"""Types each guide's commands into a shell, and checks that they print what the guide shows."""

from __future__ import annotations

import os
import shutil
import signal
import socket
import subprocess
import time

from guide_text import Command, commands_in, matches
from harness import BUILD, PATIENCE, REPOSITORY, STEPS, KernwireTest, needs_simulation, wait_until

GUIDES = REPOSITORY / "docs/guides"
# These would build the checkout again.
NOT_RUN = ("scripts/quickstart", "scripts/build ")
# The reader's own script. Its steps are queued far ahead of the GPU, so a busy host does not change their times.
TRAINING = f"#!/bin/sh\nexec {STEPS} init spin:200 {'push:step spin:5 pop ' * 40} sync\n"


class Following:
    """Gives each host in a guide a shell and a home. All share one working folder, which looks like a checkout."""

    def setUp(self):
        super().setUp()
        self.shells = {}
        (self.folder / "build").symlink_to(BUILD)
        (self.folder / "scripts").symlink_to(REPOSITORY / "scripts")
        self.write("own/python", TRAINING)
        self.path = f"{self.folder}/own:{BUILD}/bin:{self.env['PATH']}"

    def shell_on(self, host):
        if host not in self.shells:
            desktop = dict.fromkeys(["BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "SSH_CONNECTION"])
            shell = self.spawn("bash", stdin=subprocess.PIPE, start_new_session=True, env={
                "HOME": self.folder, "KERNWIRE_HOME": self.folder / (host or "home"), "KERNWIRE_BUILD_DIR": BUILD,
                "PATH": self.path, "TZ": "UTC", **desktop})
            self.addCleanup(os.killpg, shell.pid, signal.SIGKILL)
            self.shells[host] = shell
        return self.shells[host]

    def type_in(self, command: Command):
        """Returns the exit status, and the file to which the command prints."""
        output, status = (self.folder / f"{time.monotonic_ns()}.{kind}" for kind in ("output", "status"))
        print(f"(exit ${{last:-0}}); {{ {command.line}\n}} </dev/null >{output} 2>&1; last=$?; echo $last >{status}",
              file=self.shell_on(command.host).stdin, flush=True)
        return int(wait_until(lambda: status.exists() and status.read_text(), command.line)), output

    def check(self, command: Command, may_fail: bool, same_times: bool):
        def as_shown():
            return command.output is None or matches(command.output, output.read_text("utf-8"), same_times)

        status, output = self.type_in(command)
        deadline = time.monotonic() + PATIENCE
        # A reader waits for a daemon's first lines, and looks at a running job again.
        while command.line.endswith("&") and not as_shown() and time.monotonic() < deadline:
            time.sleep(0.05)
        while command.line.startswith("kernwire show") and not as_shown() and time.monotonic() < deadline:
            status, output = self.type_in(command)
        story = f"\n$ {command.line}\n{output.read_text('utf-8')}[{status}]\nThe guide shows:\n{command.output}"
        self.assertTrue(as_shown() and (status == 0 or may_fail), story)

    def follow(self, name, same_times=False, replacing=None):
        text = (GUIDES / name).read_text("utf-8")
        for theirs, ours in (replacing or {}).items():
            self.assertIn(theirs, text)
            text = text.replace(theirs, ours)
        commands = [command for command in commands_in(text) if not command.line.startswith(NOT_RUN)]
        self.assertGreater(len(commands), 5)
        for command, following in zip(commands, [*commands[1:], None]):
            shows_status = following is not None and following.line == "echo $?"
            self.check(command, shows_status, same_times)


@needs_simulation
class GuidesOnExamples(Following, KernwireTest):
    def test_first_profile(self):
        self.path = self.env["PATH"]
        self.follow("first-profile.md")
        self.assertEqual(self.json("sessions"), [])

    def test_hang(self):
        self.addCleanup(self.kernwire, "cancel", "stuck", status=None)
        self.follow("hang.md")

    def test_ci_gate(self):
        self.follow("ci-gate.md")

    def test_team_collector(self):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            address = f"127.0.0.1:{unused.getsockname()[1]}"
        as_root = " --user root" if os.geteuid() == 0 else ""
        self.follow("team-collector.md", replacing={
            "hub:7117": address, "--listen :7117": f"--listen {address}", "/data/job": str(self.folder),
            "--allow-user ada": f"--allow-user ada --spool spool{as_root}"})


class GuidesOnRealTraces(Following, KernwireTest):
    def setUp(self):
        super().setUp()
        (self.folder / "ranks").mkdir()
        for name, source in {"resnet50.json.gz": "kineto/v100-resnet50-2021-old-cats.json.gz",
                             "resnet50-older.json.gz": "kineto/resnet50-earliest-kineto.json.gz",
                             "ranks/sampled_rank-0.json.gz": "kineto/sampled-nccl-rank0.json.gz",
                             "ranks/sampled_rank-1.json.gz": "kineto/sampled-nccl-rank1.json.gz",
                             "saxpy.sqlite": "nsys/2022.2-a100-mpi-saxpy.sqlite"}.items():
            shutil.copyfile(self.corpus() / source, self.folder / name)

    def test_slow_step(self):
        self.follow("slow-step.md", same_times=True)

    def test_find_the_line(self):
        self.follow("find-the-line.md", same_times=True)


class GuideChecks(KernwireTest):
    def test_every_guide_is_followed(self):
        for guide in GUIDES.glob("*.md"):
            test = "test_" + guide.stem.replace("-", "_")
            self.assertTrue(hasattr(GuidesOnExamples, test) or hasattr(GuidesOnRealTraces, test), f"add {test}")

    def test_only_ids_and_simulated_times_may_differ(self):
        shown = "session t55n2k48 took 351 ms (61%): 100 kernels\n…\nNext"
        printed = "session abcdefgh took 1.20 s (7.5%):  100 kernels\nmore\nlines\nNext\n"
        self.assertTrue(matches(shown, printed, same_times=False))
        self.assertFalse(matches(shown, printed, same_times=True))
        for right, wrong in (("100", "99"), ("kernels", "copies"), ("Next\n", "Next\nan error")):
            self.assertFalse(matches(shown, printed.replace(right, wrong), same_times=False), wrong)
