"""Importing PyTorch traces and recordings, and writing recordings with `run -o`."""

import gzip
import json
import os
import signal
import struct
import tarfile

from harness import STEPS, KernwireTest, parent_of, wait_until


def event(category, name, ts, dur, pid=40, tid=41, **args):
    return {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur,
            "args": {key.replace("_", " "): value for key, value in args.items()}}


def kernel(name, ts, dur=2, **args):
    return event("kernel", name, ts, dur, 1, 7, device=1, context=1, stream=7, **args)


def trace(*events, **properties):
    return json.dumps({"schemaVersion": 1, "traceEvents": events, **properties}, indent=1)


class Traces(KernwireTest):
    def test_a_poll_is_no_wait(self):
        events = []
        for number, name in enumerate(("cudaEventQuery", "cudaEventSynchronize", "cudaStreamQuery_ptsz",
                                       "cuEventQuery", "cuStreamQuery", "cuStreamSynchronize"), 1):
            pair = [event("cuda_sync", "Event Sync", 10 * number, 2, 1, -1, correlation=number),
                    event("cuda_runtime", name, 10 * number, 3, correlation=number)]
            events += pair if number % 2 else reversed(pair)
        # A trace that was merged from several may use a correlation twice.
        events.append(event("cuda_sync", "Event Sync", 500, 2, 1, -1, correlation=1))
        many = [event("cuda_sync", "Stream Sync", 600 + i, 1, 1, 7, correlation=100 + i) for i in range(20_000)]
        self.write("t.json", trace(*events, *many))
        self.kernwire("import", "t.json")
        self.assertEqual(self.rows("SELECT correlation, start_ns FROM syncs WHERE kind = 'event' ORDER BY 2"),
                         [(2, 10_000), (6, 50_000), (1, 490_000)])
        self.assertEqual(self.value("SELECT count(DISTINCT correlation) FROM syncs WHERE kind = 'stream'"), 20_000)
        self.assertEqual(self.value("SELECT count(*) FROM api_calls"), 6)

    def test_every_kind_of_event(self):
        wait = event("cuda_sync", "Stream Wait Event", 30, 1, 1, 9, device=1, stream=9, correlation=8)
        wait["args"].update(wait_on_stream=7, wait_on_cuda_event_record_corr_id=6, wait_on_cuda_event_id=2)
        self.write("t.json", trace(
            event("cpu_op", "aten::mm", 11, 5), event("user_annotation", "step", 10, 40),
            event("python_function", "train.py(3): main", 10.5, 50),
            event("gpu_user_annotation", "step", 20, 9, 1, 7),
            event("cuda_driver", "cuLaunchKernel", 12, 1.5, correlation=5),
            kernel("ncclDevKernel_AllGather", 20.001, correlation=5, grid=[8, 1, 1], block=[64, 2, 1],
                   shared_memory=96, registers_per_thread=32, Collective_name="allgather", dtype="BFloat16",
                   In_msg_nelems=10, Out_msg_nelems=80, Group_size=8, Process_Group_Name="3", Seq=17),
            event("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", 25, 1, 1, 7, bytes=512),
            event("gpu_memcpy", "CopyHostToDevice", 26, 1, 1, 7),
            event("gpu_memset", "Memset (Device)", 27, 1, 1, 7, bytes=16), wait,
            event("cuda_sync", "Context Sync", 31, 1, 1, -1, device=1, stream=2**32 - 1),
            event("cuda_profiler_range", "fill()", 33, 1, 1, 0, flops=1.5),
            {"ph": "i", "name": "[memory]", "pid": 40, "tid": 41, "ts": 13,
             "args": {"Bytes": -256, "Addr": 4096, "Device Id": 1, "Device Type": 1}},
            {"ph": "i", "name": "[OutOfMemory]", "pid": 40, "tid": 41, "ts": 14},
            {"ph": "C", "name": "Queue", "pid": 1, "ts": 15, "args": {"7": -2.5}},
            {"ph": "M", "name": "thread_name", "pid": 40, "tid": 41, "args": {"name": "main"}},
            {"ph": "M", "name": "process_name", "pid": 40, "args": {"name": "python"}},
            deviceProperties=[{"id": 1, "name": "H100", "numSms": 132, "computeMajor": 9, "computeMinor": 0}],
            distributedInfo={"rank": 3, "world_size": 8}, host_name="node3",
            baseTimeNanoseconds=1_700_000_000_000_000_000))
        self.kernwire("import", "t.json")
        for sql, expected in {
            "name, format, state, epoch_ns(started_at), duration_ns FROM sessions":
                [("t.json", "kineto", "finished", 1_700_000_000_000_010_000, 50500)],
            "host, pid, rank, world_size, command FROM processes": [("node3", 40, 3, 8, "python")],
            "device, name, sm_count, compute_capability FROM devices": [(1, "H100", 132, "9.0")],
            "start_ns, duration_ns FROM windows": [(0, 50500)],
            "start_ns, duration_ns, device, stream, grid_x, block_y, registers, shared_bytes, "
            "static_shared_bytes FROM kernels": [(10001, 2000, 1, 7, 8, 2, 32, 96, None)],
            "operation, bytes, group_name, group_size, sequence, rank, correlation FROM collectives":
                [("allgather", 160, "3", 8, 17, 3, 5)],
            "direction, bytes, source_kind, destination_kind FROM memcpys":
                [("DtoH", 512, "device", "pinned"), ("HtoD", None, None, None)],
            "bytes, memory_kind FROM memsets": [(16, "device")],
            "kind, stream, event, waited_stream, waited_correlation FROM syncs":
                [("stream_wait_event", 9, 2, 7, 6), ("context", None, None, None, None)],
            "name, thread, duration_ns, correlation FROM api_calls": [("cuLaunchKernel", 41, 1500, 5)],
            "kind, name, depth FROM ranges":
                [("annotation", "step", 0), ("operator", "aten::mm", 1), ("python", "train.py(3): main", 0)],
            "device, operation, address, bytes FROM allocations": [(1, "free", 4096, 256)],
            "name, time_ns FROM marks": [("[OutOfMemory]", 4000)],
            "kernel, metric, value FROM counters": [("fill()", "flops", 1.5)],
            "device, metric, value FROM samples": [(1, "Queue", -2.5)],
            "thread, name FROM threads": [(41, "main")],
            "code FROM notes": [],
        }.items():
            self.assertCountEqual(self.rows("SELECT " + sql), expected, sql)

    def test_a_folder_of_ranks_is_one_session_on_one_clock(self):
        self.write("job/b.json", trace(kernel("k", 5), distributedInfo={"rank": 0}, baseTimeNanoseconds=10**18 + 7))
        self.write("job/a.json.gz", gzip.compress(
            trace(kernel("k", 1), distributedInfo={"rank": 1}, baseTimeNanoseconds=10**18).encode()))
        self.write("job/worker_rank-2.json", trace(kernel("k", 10**15 + 2)))
        self.write("job/config.json", '{"rate": 0.1}')
        done = self.kernwire("import", "job/", "job/b.json", "--name", "three")
        self.assertIn("config.json", done.stderr)
        self.assertEqual(self.rows("SELECT session, rank, start_ns FROM kernels ORDER BY process", "--session", "three"),
                         [(done.stdout.strip(), *row) for row in [(0, 4007), (1, 0), (2, 1000)]])

    def test_a_folder_says_what_it_lost_or_has_twice_and_takes_no_strays(self):
        whole = trace(kernel("k", 10), distributedInfo={"rank": 0}).encode()
        self.write("d/a.json", "")
        self.write("d/a.json.gz", gzip.compress(whole))
        self.write("d/b.json", whole)
        self.write("d/rank2.json.gz", gzip.compress(whole)[:14])
        self.write("d/results.json", "[]")
        self.write("d/other.db", b"SQLite format 3\0" + bytes(4080))
        log = self.write("old.log", "method=[ k ] gputime=[ 1.0 ] cputime=[ 2.0 ]\n" * 2)
        with tarfile.open(self.folder / "d/logs.tgz", "w:gz") as archive:
            archive.add(log, "old.log")
        report = self.kernwire("report", "d")
        self.assertIn("2 processes, 2 kernels, incomplete", report.stdout)
        self.assertCountEqual(self.notes(), ["files_skipped", "duplicate_rank"])
        self.assertEqual((report.stdout + report.stderr).count("both of rank 0"), 1)
        self.assertIn("Unpack it first", self.kernwire("import", "d/logs.tgz", status=1).stderr)

    def test_a_file_named_as_a_session_is_imported_once_for_its_contents(self):
        self.write("t.json", trace(kernel("first", 1)))
        self.assertIn("first", self.kernwire("report", "t.json").stdout)
        self.assertEqual(self.kernels("--session", "./t.json"), {"first": 1})
        self.assertEqual(len(self.json("sessions")), 1)
        self.write("t.json", trace(kernel("other", 1)))
        self.assertEqual(self.kernels("--session", "t.json"), {"other": 1})
        self.assertEqual(len(self.json("sessions")), 2)
        self.assertIn("no file or session 'u.json'", self.kernwire("report", "u.json", status=1).stderr)
        self.assertEqual(self.query("SELECT name FROM kernels", "--session", "/dev/stdin",
                                    input=trace(kernel("piped", 1))), [{"name": "piped"}])

    def test_a_session_wins_over_a_file_of_its_name(self):
        self.profile(STEPS, "work:2", options=["--name", "app"])
        self.write("app", "#!/bin/sh")
        self.assertEqual(self.kernels("--session", "app"), {"work": 2})

    def test_a_bad_file_leaves_no_session(self):
        good = trace(kernel("k", 1), kernel("k", 2))
        self.write("good.json", good)
        packed = gzip.compress(good.encode())
        for name, contents, cause in [
                ("junk", b"\x00\x01 junk", "no format that Kernwire knows"), ("empty", b"", "it is empty"),
                ("bad.json", good.replace('"ts": 2', '"ts" 2'), "line 24, column 9"),
                ("bad.gz", packed[:-8] + bytes(8), "gzip data is damaged")]:
            self.write(name, contents)
            error = self.kernwire("import", "good.json", name, status=1).stderr
            self.assertIn(f"cannot import {name}: ", error)
            self.assertIn(cause, error)
        self.assertEqual(self.json("sessions"), [])

    def test_notes_tell_of_a_cut_file_bad_times_and_no_gpu_work(self):
        whole = trace(kernel("k", 10), kernel("k", 0, 0), kernel("k", 20, -1), kernel("cut", 30))
        self.write("cut.json", whole[:whole.index("cut")])
        self.assertIn("cut short", self.kernwire("import", "cut.json").stderr)
        self.assertCountEqual(self.rows("SELECT start_ns, duration_ns FROM kernels"),
                              [(0, 2000), (None, None), (10000, None)])
        self.assertCountEqual(self.notes(), ["truncated_file", "invalid_times"])
        self.write("cpu.json", trace(*(event("cuda_runtime", "cudaFree", 1, 1, pid) for pid in (40, 50))))
        self.assertIn("no GPU work", self.kernwire("report", "cpu.json").stdout)
        self.assertCountEqual(self.notes(), ["no_kernels", "processes_merged"])


def frames(recording):
    """The preamble with the header, then each batch."""
    ends = [12]
    while ends[-1] + 16 <= len(recording):
        ends.append(ends[-1] + 16 + struct.unpack_from("<I", recording, ends[-1] + 4)[0])
    return [recording[start:end] for start, end in zip([0] + ends[1:], ends[1:])]


class Recordings(KernwireTest):
    def record(self, *steps):
        self.profile(STEPS, *steps, options=["-o", "r.kernwire"])
        return (self.folder / "r.kernwire").read_bytes()

    def test_run_writes_one_with_no_collector(self):
        self.record("work:1")
        session = self.profile(STEPS, "work:3", "exit:5", options=["-o", "r.kernwire", "--strict"], status=5)
        self.assertIn("recorded 3 kernels in r.kernwire", self.done.stderr)
        self.assertFalse((self.folder / "home/store").exists())
        self.write("r.gz", gzip.compress((self.folder / "r.kernwire").read_bytes()))
        for name in ("r.gz", "r.kernwire"):
            self.assertEqual(self.kernwire("import", name).stdout, session + "\n")
        self.assertEqual(self.kernels(), {"work": 3})
        self.assertEqual(self.rows("SELECT state, exit_code, format FROM sessions"), [("failed", 5, None)])

    def test_run_replaces_nothing_else(self):
        self.write("train.py", "precious")
        self.assertIn("left alone", self.kernwire("run", "-o", "train.py", "--", "true", status=125).stderr)
        self.assertEqual((self.folder / "train.py").read_text(), "precious")
        self.begin(STEPS, "wait:never", options=["-o", "busy"])
        self.assertIn("another run", self.kernwire("run", "-o", "busy", "--", "true", status=125).stderr)

    def test_a_folder_gets_one_for_each_run(self):
        sessions = [self.profile(STEPS, "work:1", options=["-o", "out/"]) for _ in range(2)]
        self.assertCountEqual(self.kernwire("import", "out").stdout.split(), sessions)
        self.assertIn("2 separate runs", self.kernwire("report", "out", status=1).stderr)

    def test_one_cut_short_by_a_kill_opens(self):
        run = self.begin("sh", "-c", f"echo $$ > new; mv new pid; exec {STEPS} work:4 sync wait:never",
                         options=["-o", "r.kernwire"])
        count = ["SELECT count(duration_ns) FROM kernels", "--session", "r.kernwire"]
        wait_until(lambda: self.value(*count) == 4, "the kernels")
        os.kill(parent_of(int((self.folder / "pid").read_text())), signal.SIGKILL)
        self.touch("never")
        self.finish(run)
        self.assertIn("[agent_died]", self.done.stderr)
        self.assertEqual(self.value(*count), 4)
        self.assertIn("truncated_file", self.notes())
        self.kernwire("shutdown")
        self.assertEqual(self.value("SELECT state FROM sessions"), "interrupted")

    def test_the_rest_of_a_cut_one_can_be_added(self):
        whole = self.record("work:2")
        self.write("cut", whole[:-5])
        self.assertIn("cut short at byte", self.kernwire("import", "cut").stderr)
        self.assertIn("truncated_file", self.notes())
        self.kernwire("import", "r.kernwire")
        self.assertEqual((self.notes(), self.kernels()), ({}, {"work": 2}))

    def test_parts_out_of_order_are_never_lost_in_silence(self):
        header, *batches = frames(self.record("work:2"))
        self.write("early", b"".join([header, *batches[:-1]]))
        self.write("late", header + batches[-1])
        self.kernwire("import", "late")
        self.assertIn("upload_incomplete", self.notes())
        self.assertIn("kernwire rm", self.kernwire("import", "early", status=1).stderr)
        self.kernwire("rm", "last")
        self.kernwire("import", "late", "early")
        self.assertEqual((self.notes(), self.kernels()), ({}, {"work": 2}))

    def test_one_file_holds_several_sources(self):
        first, second = self.record("work:1"), self.record("work:2")
        self.write("both", first + second[12:])
        sessions = self.kernwire("import", "both").stdout.split()
        self.assertEqual([self.kernels("--session", s) for s in sessions], [{"work": 1}, {"work": 2}])

    def test_a_damaged_header_is_refused(self):
        first, second = self.record("work:1"), self.record("work:2")
        for contents in (first[:20], first[:30] + b"?" + first[31:], first + second[12:30] + b"?" + second[31:]):
            self.write("bad", contents)
            self.assertIn("what run it is from", self.kernwire("import", "bad", status=1).stderr)
        self.assertEqual(self.json("sessions"), [])
