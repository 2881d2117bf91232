"""The sandboxed program that reads the CLI's files."""

import ctypes
import errno
import json
import os
import shutil
import signal
import struct
import subprocess
from pathlib import Path

from harness import BUILD, KERNWIRE, PATIENCE, KernwireTest, is_alive, matching, wait_until
from test_import import kernel, trace

# More than the reader looks at to tell the format.
BEGINNING = '{"traceEvents": [' + " " * 200_000


def readers_of(process):
    return [int(pid) for children in matching(f"/proc/{process.pid}/task", "*/children")
            for pid in children.read_text().split()
            if os.path.realpath(f"/proc/{pid}/exe").endswith("/kernwire-import")]


def hide_seccomp():
    """From here on, prctl and seccomp answer as they do on a kernel without filters."""
    load, if_equal, answer, fail, allow = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000
    prctl, seccomp, set_seccomp, no_new_privileges, as_filter = 157, 317, 22, 38, 2
    steps = [(load, 0, 0, 0), (if_equal, 3, 0, seccomp), (if_equal, 0, 3, prctl), (load, 0, 0, 16),
             (if_equal, 0, 1, set_seccomp), (answer, 0, 0, fail | errno.EINVAL), (answer, 0, 0, allow)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc, none = ctypes.CDLL(None), ctypes.c_ulong(0)
    assert libc.prctl(no_new_privileges, ctypes.c_ulong(1), none, none, none) == 0
    assert libc.prctl(set_seccomp, ctypes.c_ulong(as_filter), program) == 0


class OwnReader(KernwireTest):
    def stalled_reading(self):
        """Returns the CLI's process and its reader's pid, in the middle of a pipe."""
        cli = self.spawn(KERNWIRE, "import", "/dev/stdin", stdin=subprocess.PIPE)
        cli.stdin.write(BEGINNING)
        cli.stdin.flush()
        [reader] = readers_of(cli)
        return cli, reader

    def test_it_is_confined_and_its_death_leaves_nothing(self):
        cli, reader = self.stalled_reading()
        process = Path(f"/proc/{reader}")
        self.assertRegex((process / "status").read_text(), r"(?s)NoNewPrivs:\s1\n.*Seccomp:\s2\n")
        self.assertEqual((process / "environ").read_bytes(), b"")
        for fd in (process / "fd").iterdir():
            self.assertRegex(os.readlink(fd), "^socket:" if fd.name == "0" else "^/dev/null$|^pipe:|/kernwire-import-")
        os.kill(reader, signal.SIGKILL)
        self.finish(cli, status=1)
        self.assertIn("the reader of these files stopped", self.done.stderr)
        self.assertEqual(self.json("sessions"), [])

    def test_it_ends_with_the_cli(self):
        cli, reader = self.stalled_reading()
        cli.kill()
        cli.wait(PATIENCE)
        wait_until(lambda: not is_alive(reader), "the reader's end")

    def test_a_terminal_shows_its_progress_until_ctrl_c(self):
        os.mkfifo(self.folder / "pipe")
        self.write("beginning", BEGINNING)
        self.spawn("sh", "-c", "exec > pipe; cat beginning; while echo; do sleep 0.02; done")
        status, screen = self.on_terminal("import", "pipe", dialogue=[("Reading ", "\x03")])
        self.assertNotEqual(status, 0)
        self.assertNotIn("kernwire:", screen)
        self.assertEqual(self.json("sessions"), [])

    def test_it_needs_no_seccomp(self):
        self.json("sessions")
        self.kernwire("import", self.write("t.json", trace(kernel("k", 1))), preexec_fn=hide_seccomp)
        self.assertEqual(self.kernels(), {"k": 1})

    def test_a_file_is_read_again_once_after_the_reader_has_changed(self):
        self.write("t.json", trace(kernel("k", 1)))
        first = self.value("SELECT session FROM sessions", "--session", "t.json")
        for name in ("bin/kernwire", "bin/kernwire-server", "lib/kernwire/kernwire-import"):
            (self.folder / "new" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(BUILD / name, self.folder / "new" / name)

        def sessions_after_a_look():
            self.finish(self.spawn(self.folder / "new/bin/kernwire", "show", "t.json"))
            return [session["session"] for session in self.json("sessions")]

        self.assertEqual(sessions_after_a_look(), [first])
        with open(self.folder / "new/lib/kernwire/kernwire-import", "ab") as program:
            program.write(b"changed")
        both = sessions_after_a_look()
        self.assertEqual((len(both), sessions_after_a_look()), (2, both))
        self.assertEqual(self.kernels("--session", first), {"k": 1})

    def test_every_part_of_a_large_file_decides_whether_it_is_new(self):
        padding = " " * (5 << 20)
        for names in ("abc", "xbc", "axc", "abx", "abc"):
            events = (json.dumps(kernel(name, 1)) for name in names)
            self.write("t.json", '{"traceEvents": [' + f",{padding}".join(events) + "]}")
            self.assertEqual(self.kernels("--session", "t.json"), dict.fromkeys(names, 1))
        self.assertEqual(len(self.json("sessions")), 4)
