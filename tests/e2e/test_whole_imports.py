"""Imports that are stopped half way, and the sandbox that reads the page's files."""

import gzip
import http.client
import json
import os
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

from harness import STEPS, FleetTest, is_alive, matching, wait_until
from sample_databases import nsys_tables, nvprof_tables, write_database
from test_http import TRACE, Page
from test_import import frames
from test_nvidia_files import LEGACY_CSV, NVPROF_CSV
from test_reader import readers_of
from whole_imports import KERNELS, LOCAL, RANK_BYTES, StalledImport, WholeImports, write_ranks, write_recording


class OneCollector:
    def catalogue_column(self, sql):
        """From a copy, since the collector locks its own."""
        def read():
            return {path.name: path.read_bytes() for path in matching(self.folder, "data/catalogue.sqlite*")}

        copy = wait_until(lambda: (files := read()) == read() and files, "a catalogue at rest")
        for name, data in copy.items():
            self.write(f"copy/{name}", data)
        with closing(sqlite3.connect(self.folder / "copy/catalogue.sqlite")) as catalogue:
            return [row[0] for row in catalogue.execute(sql)]

    def sources(self):
        return len(self.catalogue_column("SELECT id FROM sources"))

    def crash_collector(self, *options):
        self.server.kill()
        self.server.wait()
        self.start_server(*options)

    def wait_until_tidy(self):
        def is_tidy():
            data = self.folder / "data"
            files = {str(path.relative_to(data / "segments")) for path in matching(data, "segments/*/*/*")}
            journals = {path.name for path in matching(data, "journal/*")}
            return (files == set(self.catalogue_column("SELECT key FROM segment_files"))
                    and journals <= set(self.catalogue_column("SELECT id FROM sources"))
                    and not matching(data, "scratch/import*"))

        wait_until(is_tidy, "the store's files to match its catalogue")


class WholeImportsOnOneCollector(OneCollector, WholeImports, FleetTest):
    def test_one_that_is_refused_half_way_is_absent(self):
        write_ranks(self, "traces", 4)
        self.crash_collector("--quota", f"{int(2.5 * RANK_BYTES)}B")
        self.assertIn("quota", self.kernwire("import", "traces", status=1).stderr)
        self.assertEqual((self.json("sessions"), self.sources()), ([], 0))
        self.wait_until_tidy()


class DroppedFiles(OneCollector, StalledImport, FleetTest):
    def serve_page(self, *options):
        self.env["AWS_SECRET_ACCESS_KEY"] = "secret"
        self.crash_collector("--http", "127.0.0.1:0", *options)
        self.page = Page(self.kernwire("ui", "--no-browser").stdout).sign_in()

    def refusal(self, status, *files):
        found, reply = self.page.drop(files)
        self.assertEqual(found, status, reply)
        return reply["error"]["message"]

    def drop_and_hold(self):
        """Drops four sources, of which another import holds the last. Returns the connection and the reader's pid."""
        files = [write_recording(self, name, ranks).read_bytes() for name, ranks in (("three", 3), ("held", 1))]
        self.holder = self.stalled_import("held.kernwire", after_bytes=RANK_BYTES / 2, sources=1)
        manifest = {"files": [{"name": "a.kernwire", "bytes": len(data)} for data in files]}
        connection = http.client.HTTPConnection(self.page.url.netloc)
        self.addCleanup(connection.close)
        connection.request("POST", "/api/v1/Import", b"".join([json.dumps(manifest).encode(), b"\n", *files]), {
            "Content-Type": "application/octet-stream", "Authorization": f"Bearer {self.page.token}"})
        wait_until(lambda: self.sources() == 4, "three sources of the drop")
        [reader] = readers_of(self.server)
        return connection, reader

    def test_every_format_reads_as_it_does_in_the_cli(self):
        self.serve_page()
        nsys = write_database(self.folder / "nsys", nsys_tables()).read_bytes()
        events = json.loads(TRACE)["traceEvents"]
        # Enough to be read on two threads, and to spill into temporary files.
        events += [{"ph": "X", "cat": category, "name": "Stream Sync", "pid": 9, "tid": 9, "ts": 20 + i, "dur": 1,
                    "args": {"correlation": 2 + i}} for i in range(30_000) for category in ("cuda_sync", "cpu_op")]
        counts = "SELECT " + ", ".join(f"(SELECT count(*) || ' ' || sum(duration_ns) FROM {table}) AS {table}"
                                       for table in ("kernels", "memcpys", "api_calls", "ranges", "syncs"))
        for name, data in {
            "large.json.gz": gzip.compress(json.dumps({"traceEvents": events}).encode()),
            "utf-16.json": TRACE.decode().encode("utf-16"),
            "nsys.sqlite": nsys,
            "nsys.sqlite.gz": gzip.compress(nsys),
            "cut.sqlite": nsys[:-700],
            "nvprof.nvvp": write_database(self.folder / "nvprof", nvprof_tables()).read_bytes(),
            "nvprof.csv": NVPROF_CSV.encode(),
            "legacy.log": LEGACY_CSV.encode(),
        }.items():
            with self.subTest(name):
                status, reply = self.page.drop([(name, data)])
                self.assertEqual(status, 200, reply)
                self.assertEqual(self.json("sessions")[0]["name"], name)
                dropped = self.query(counts), self.notes()
                self.assertTrue(dropped[0][0]["api_calls" if name == "cut.sqlite" else "kernels"])
                self.kernwire("import", self.write(name, data))
                self.assertEqual(dropped, (self.query(counts), self.notes()))

    def test_a_folder_reads_as_it_does_in_the_cli(self):
        self.serve_page()
        files = [("job/rank1.json", TRACE), ("job/rank0.json.gz", gzip.compress(TRACE)), ("job/rank0.json", TRACE),
                 ("job/rank2.json", b""), ("job/config.json", b'{"rate": 0.1}'), ("job/.hidden", TRACE)]
        status, reply = self.page.drop(files)
        self.assertEqual(status, 200, reply)
        self.assertIn("passed over 2 files in job", reply["messages"])
        ranks = "SELECT s.name, rank FROM kernels, sessions s ORDER BY rank"
        dropped = self.rows(ranks), self.notes()
        self.assertEqual((dropped[0], "files_skipped" in dropped[1]), ([("job", 0), ("job", 1)], True))
        for name, data in files:
            self.write(name, data)
        said = self.kernwire("import", "job").stderr
        self.assertEqual((dropped, reply["messages"]),
                         ((self.rows(ranks), self.notes()), said.replace("kernwire: ", "").strip()))
        self.assertIn("the folder job holds no profile", self.refusal(400, files[4]))
        self.assertIn("not a valid file name", self.refusal(400, ("job/deeper/a.json", TRACE)))

    def test_a_recordings_parts_join_and_are_never_lost(self):
        self.serve_page()
        self.where = ()
        session = self.profile(STEPS, "work:2", options=["-o", "r.kernwire"], env=LOCAL)
        header, *batches = frames((self.folder / "r.kernwire").read_bytes())
        early, late = ("early", b"".join([header, *batches[:-1]])), ("late.gz", gzip.compress(header + batches[-1]))
        self.assertEqual(self.page.drop([late])[1]["sessions"], [session])
        self.assertIn("kernwire rm", self.refusal(400, early))
        self.kernwire("rm", session)
        self.assertIn("ends before its run did", self.page.drop([early])[1]["messages"])
        self.page.drop([late, early], is_private=True)
        self.assertEqual((self.notes(), self.kernels()), ({}, {"work": 2}))
        self.assertTrue(self.page.call("GetSession", session=session)["is_private"])

    def test_no_program_is_run_on_a_file_and_a_bad_last_file_leaves_nothing(self):
        self.write("bin/nsys", f"#!/bin/sh\ntouch {self.folder}/ran\n")
        self.env["PATH"] = f"{self.folder}/bin:{self.env['PATH']}"
        self.serve_page()
        ranks = [(f"rank{rank}.json", TRACE) for rank in range(3)]
        self.assertIn("nsys export --type sqlite --output a.sqlite a.nsys-rep",
                      self.refusal(400, *ranks, ("a.nsys-rep", b"NVIDIA Tegra Profiler Report 2.0")))
        self.assertEqual(((self.folder / "ran").exists(), self.sources()), (False, 0))

    def test_reading_has_a_deadline(self):
        self.serve_page("--query-timeout", "1us")
        self.assertIn("--query-timeout", self.refusal(504, ("a.json", TRACE)))

    def test_the_reader_is_confined_and_its_death_leaves_nothing(self):
        self.serve_page("--query-memory", "1GiB")
        connection, reader = self.drop_and_hold()
        process = Path(f"/proc/{reader}")
        self.assertRegex((process / "status").read_text(), r"(?s)NoNewPrivs:\s1\n.*Seccomp:\s2\n")
        self.assertEqual((process / "environ").read_bytes(), b"")
        self.assertEqual((process / "cmdline").read_bytes().count(b"\0"), 1)
        if b"__asan_init" not in (process / "exe").read_bytes():
            self.assertRegex((process / "limits").read_text(), rf"Max data size +{2 << 30} +{2 << 30} ")
        for fd in (process / "fd").iterdir():
            self.assertRegex(os.readlink(fd), "^socket:" if fd.name == "0" else "^/dev/null$|/scratch/import-")
        os.kill(reader, signal.SIGKILL)
        self.holder.kill()
        self.link.heal()
        self.assertIn("the reader of these files stopped", connection.getresponse().read().decode())
        self.assertEqual((self.json("sessions"), self.sources()), ([], 0))
        self.wait_until_tidy()

    def test_a_drop_that_is_given_up_after_three_ranks_is_absent(self):
        self.serve_page()
        connection, reader = self.drop_and_hold()
        self.assertEqual(self.page.call("ListSessions"), {"sessions": []})
        connection.close()
        wait_until(lambda: self.sources() == 1 and not is_alive(reader), "its removal")
        self.link.heal()
        self.finish(self.holder)
        self.assertEqual(self.ranks(), (1, KERNELS))
        self.wait_until_tidy()
