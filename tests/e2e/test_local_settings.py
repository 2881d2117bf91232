"""The local collector's settings file, and the part of its disk that a collector leaves free."""

import json
import os

from disk import Disk
from harness import STEPS, FleetTest, KernwireTest, matching, wait_until
from hosts import Isolated

GREEDY = "SELECT len(list(i)) FROM range(20000000) AS numbers(i)"
MIB = 1 << 20


class LocalSettings(KernwireTest):
    def settle(self, text):
        return self.write("home/collector.toml", text, 0o600)

    def test_the_error_names_the_key_and_a_change_holds_from_the_next_command(self):
        self.profile(STEPS, "work:3")
        collector = self.local_collector_pid()
        path = self.settle('query-memory = "64MiB"\n')
        self.assertIn(f"raise `query-memory` in {path}.", self.kernwire("query", GREEDY, status=1).stderr)
        self.settle('\ufeff# More\r\nquery-memory = "2GiB"\r\n')
        self.assertEqual(self.value(GREEDY), 20000000)
        self.settle("query-timeout = 0.001\n")
        self.assertIn(f"raise `query-timeout` in {path}.", self.kernwire("query", GREEDY, status=1).stderr)
        path.unlink()
        self.assertEqual((self.kernels(), self.local_collector_pid()), ({"work": 3}, collector))

    def test_by_default_the_file_is_with_the_users_other_settings(self):
        path = self.write("user/.config/kernwire/collector.toml", "quota = 'lots'\n")
        home = {"KERNWIRE_HOME": None, "XDG_CONFIG_HOME": None, "XDG_DATA_HOME": None, "HOME": self.folder / "user"}
        self.assertIn(f"{path}, line 1: ", self.kernwire("sessions", env=home, status=1).stderr)

    def test_a_bad_file_gives_its_line_and_never_stops_the_program(self):
        session = self.profile(STEPS, "work:3")
        for line, cause in (('query-memroy = "8GiB"', "Did you mean 'query-memory'"),
                            ("query-memory = 8GiB", 'key = "value"'), ('quota = "lots"', "'lots' is not a size"),
                            ("keep-size = 500", "needs a clear unit"), ('listen = ":7117"', "The keys are: query-")):
            path = self.settle(f"# Mine\n\n{line}\n")
            message = self.kernwire("sessions", status=1).stderr
            self.assertIn(f"{path}, line 3: ", message)
            self.assertIn(cause, message)
        recorded = self.profile(STEPS, "work:2", "print:ran", "exit:6", options=["--compare", session], status=6)
        self.assertEqual(self.done.stdout, "ran\n")
        self.assertIn("line 3: ", self.done.stderr)
        self.assertIn("has stopped", self.kernwire("shutdown").stderr)
        self.settle("")
        self.assertEqual(self.kernels("--session", f"kernwire-{recorded}.kernwire"), {"work": 2})
        self.assertEqual(self.kernels("--session", session), {"work": 3})

    def test_a_quota_deletes_nothing_and_retention_does_when_asked(self):
        session = self.profile(STEPS, "work:3")
        self.profile(STEPS, "work:1", options=["-o", "more.kernwire"])
        path = self.settle('quota = "1B"\n')
        self.assertIn(f"raise `quota` in {path}.", self.kernwire("import", "more.kernwire", status=1).stderr)
        self.assertEqual(self.kernels("--session", session), {"work": 3})
        self.settle('keep-for = "1s"\n')
        wait_until(lambda: self.json("sessions") == [], "retention")


class OnSmallDisk(Isolated):
    """The disk has 128 MiB, so by default 12.8 MiB of it stay free."""

    def mount(self, name):
        self.disk = Disk(self.folder / name)
        self.addCleanup(self.disk.close)

    def free(self):
        status = os.statvfs(self.disk.root)
        return status.f_bavail * status.f_frsize

    def import_until_refused(self):
        """Returns the sessions, and the refusal."""
        (self.disk.root / "other files").write_bytes(bytes(self.free() - 20 * MIB))
        self.write("noise.json", json.dumps({"traceEvents": [
            {"ph": "X", "cat": "kernel", "name": os.urandom(1000).hex(), "pid": 0, "tid": 7, "ts": i, "dur": 1}
            for i in range(1000)]}))
        sessions = []
        while (done := self.kernwire("import", "noise.json", status=None)).returncode == 0:
            sessions.append(done.stdout.strip())
            wait_until(lambda: len(matching(self.store, "journal/*/*")) <= 1, "sealing")
        self.assertIn("takes no more records", done.stderr)
        self.assertTrue(sessions and 8 * MIB < self.free() < 12.8 * MIB, self.free())
        for session in sessions:
            self.assertEqual(self.value("SELECT count(*) FROM kernels", "--session", session), 1000)
        self.kernwire("report", sessions[0])
        return sessions, done.stderr


class LocalReserve(OnSmallDisk, KernwireTest):
    def test_it_stops_with_room_left_and_loses_nothing(self):
        self.mount("home")
        self.addCleanup(self.kernwire, "shutdown")
        self.store = self.folder / "home/store"
        run = self.begin(STEPS, "work:3", "wait:go", "other:4", "exit:6")
        self.wait_for_kernels(3)
        session = (self.folder / "id").read_text().strip()
        imported, refusal = self.import_until_refused()
        self.assertIn(f"`min-free` in {self.folder}/home/collector.toml", refusal)

        self.touch("go")
        self.finish(run, 6)
        self.assertRegex(self.done.stderr, "(?s)takes no more records.*kernwire import")
        self.kernwire("rm", *imported)
        wait_until(lambda: self.free() > 13 * MIB, "the room")
        self.kernwire("import", f"kernwire-{session}.kernwire")
        self.assertEqual(self.kernels("--session", session), {"work": 3, "other": 4})

        self.write("home/collector.toml", 'min-free = "100MiB"')
        self.assertIn("must leave 100 MiB free", self.kernwire("import", "noise.json", status=1).stderr)
        late = self.profile(STEPS, "work:2")
        self.assertIn("takes no more records", self.done.stderr)
        self.write("home/collector.toml", "min-free = 0")
        self.kernwire("import", f"kernwire-{late}.kernwire")
        self.assertEqual(self.kernels("--session", late), {"work": 2})

    def test_a_temporary_store_may_use_the_reserve(self):
        crowded = ["unshare", "--mount", "sh", "-ec",
                   'mount -t tmpfs -o size=256m none /var/tmp; fallocate -l 232M /var/tmp/other; exec "$@"', "sh"]
        self.kernwire("run", "-o", "run.kernwire", "--", STEPS, "work:3", prefix=crowded,
                      env={"CUDA_PROFILE": "1", "CUDA_PROFILE_LOG": "run.log"})
        self.assertEqual((self.folder / "run.log").read_text().count("gputime=["), 3)


class SharedReserve(OnSmallDisk, FleetTest):
    def start_server(self, *options):
        self.mount("data")
        self.store = self.disk.root
        super().start_server(*options)

    def test_records_wait_in_the_spool_until_rm_makes_room(self):
        run = self.begin(STEPS, "work:3", "wait:go", "other:4")
        self.wait_for_kernels(3)
        session = (self.folder / "id").read_text().strip()
        imported, refusal = self.import_until_refused()
        self.assertIn("the collector's --min-free", refusal)
        self.touch("go")
        wait_until(lambda: "takes no more records" in self.kernwire("show", session).stdout, "a refusal")
        self.kernwire("rm", *imported)
        self.finish(run)
        self.assertEqual((self.kernels(), self.notes()), ({"work": 3, "other": 4}, {}))
