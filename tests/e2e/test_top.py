"""`top`, on a real terminal and off one."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios

from harness import KERNWIRE, STEPS, FleetTest, KernwireTest, needs_simulation, wait_until

LEAVES_SCREEN = "\033[?1049l"


class Terminal:
    """`kernwire top` on a pty of its own."""

    def __init__(self, test, *arguments):
        self.ours, self.theirs = pty.openpty()
        test.addCleanup(os.close, self.ours)
        test.addCleanup(os.close, self.theirs)
        self.resize(24)
        self.modes = termios.tcgetattr(self.theirs)
        self.output = b""
        self.process = test.spawn(
            KERNWIRE, "top", "--interval=100ms", *arguments, env={"TERM": "xterm"}, start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            stdin=self.theirs, stdout=self.theirs, stderr=self.theirs)

    def resize(self, rows):
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("4H", rows, 80, 0, 0))

    def read(self):
        while select.select([self.ours], [], [], 0)[0]:
            self.output += os.read(self.ours, 65536)
        return self.output.decode(errors="replace")

    def lines(self):
        """Of the latest frame."""
        return re.split(r"\033\[\d+H\033\[K", self.read().rpartition("\033[1H\033[K")[2])

    def wait_for(self, pattern):
        return wait_until(lambda: re.search(pattern, "\n".join(self.lines())), pattern)

    def finish(self):
        """The exit status, whether the terminal is as it was, and what is left on it."""
        wait_until(lambda: self.read() and self.process.poll() is not None, "top to exit")
        _, left, rest = self.read().rpartition(LEAVES_SCREEN)
        return self.process.returncode, bool(left) and termios.tcgetattr(self.theirs) == self.modes, rest


class Top(KernwireTest):
    def test_it_follows_a_run_to_its_end(self):
        run = self.begin(STEPS, "init", "wait:go", "work:40", "wait:end", options=["--name", "a\033[31m"])
        terminal = Terminal(self, "--window=1h")
        terminal.wait_for(r"running.*\n1 process, 0 kernels, nothing dropped")
        self.touch("go")
        terminal.wait_for(r"100\.0 .* 40 +work")
        terminal.resize(5)
        wait_until(lambda: len(terminal.lines()) == 5, "the new size")
        self.touch("end")
        self.finish(run)
        status, restored, rest = terminal.finish()
        self.assertEqual((status, restored), (0, True))
        self.assertRegex(rest, r"(?s)finished.* 40 +work.*is not running")
        self.assertNotIn("\033[31m", terminal.read())

    def test_every_way_out_restores_the_terminal_and_leaves_the_program(self):
        run = self.begin(STEPS, "work:1", "wait:never")
        for way, status in ((b"q", 0), (b"\x03", 0), (signal.SIGTERM, 143)):
            terminal = Terminal(self)
            terminal.wait_for("q quits")
            os.write(terminal.ours, way) if isinstance(way, bytes) else terminal.process.send_signal(way)
            self.assertEqual(terminal.finish()[:2], (status, True))
        self.assertIsNone(run.poll())

    def test_off_a_terminal_it_prints_once(self):
        self.begin(STEPS, "work:5", "wait:never")
        self.wait_for_kernels(5)
        output = self.kernwire("top").stdout
        self.assertRegex(output, "running.*\n1 process, 5 kernels")
        self.assertNotIn("\033", output)
        # Its work goes out of the window.
        wait_until(lambda: self.json("top", "--window=1h")["kernels"], "the work")
        wait_until(lambda: not self.json("top", "--window=100ms")["kernels"], "an idle GPU")
        self.assertEqual(self.json("top", "--window=100ms")["gpus"][0]["busy_share"], 0)

    def test_a_pause_is_not_idleness(self):
        self.begin(STEPS, "work:5", "wait:never", options=["--paused"])
        wait_until(lambda: self.json("top")["session"][0]["paused"], "the pause")
        self.assertIn("not recording", self.kernwire("top").stdout)

    @needs_simulation
    def test_the_figures_are_of_the_window(self):
        self.profile(STEPS, "other:9", "spin:200", "spin:40", "spin:40", "sync")
        view = self.json("top", "--window=100ms")
        self.assertEqual([(k["label"], k["count"], k["share"]) for k in view["kernels"]], [("spin", 3, 1)])
        self.assertAlmostEqual(view["gpus"][0]["busy_share"], 1, places=3)
        self.assertEqual(view["gpus"][0]["launches_per_second"], 20)
        self.assertEqual(view["session"][0]["kernels"], 12)

    @needs_simulation
    def test_it_shows_drops(self):
        self.profile(STEPS, "work:10", variables={"SIMULATED_GPU_FAULTS": "drop=2"})
        self.assertIn("5 kernels, 5 records dropped", self.kernwire("top").stdout)


class TopOfAFleet(FleetTest):
    def test_it_outlasts_the_collectors_restart(self):
        self.begin(STEPS, "work:3", "wait:never")
        terminal = Terminal(self, "--window=1h")
        terminal.wait_for(r" 3 +work")
        self.server.kill()
        terminal.wait_for("Out of date")
        self.start_server()
        terminal.wait_for("q quits")
        self.assertIsNone(terminal.process.poll())
