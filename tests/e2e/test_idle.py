"""Pauses, and the profiler's own time, in live runs and in NVIDIA's files."""

import struct

from harness import STEPS, KernwireTest
from sample_databases import EPOCH, KIND, PID, TID, write_database

MS = 1_000_000


class IdleTime(KernwireTest):
    def causes(self):
        return {row["cause"]: row["total_ns"] for row in self.json("report", "--section", "idle")}

    def test_a_pause_takes_no_finding_away(self):
        section = ("profiler-start", "work:1", "push:load data", "sleep:30", "pop", "work:1", "profiler-stop")
        self.profile(STEPS, "init", *section, "sleep:2500", *section, options=["--capture-range", "cudaProfilerApi"])
        report = self.json("report", "--section", "findings,utilization")
        finding, (gpu,) = report["findings"][0], report["utilization"]
        self.assertEqual(finding["rule"], "gpu_gaps")
        self.assertGreater(gpu["excluded_ns"], 2400 * MS)
        self.assertAlmostEqual(finding["share"], finding["saving_ns"] / (gpu["span_ns"] - gpu["excluded_ns"]))

    def test_a_longer_pause_is_not_more_idle_time_to_diff(self):
        section = ("profiler-start", "spin:100", "sync", "profiler-stop")
        base, new = (self.profile(STEPS, *section, f"sleep:{pause}", *section,
                                  options=["--capture-range", "cudaProfilerApi"]) for pause in (10, 1500))
        self.assertNotIn("more_idle", [note["code"] for note in self.json("diff", base, new)["notes"]])

    def test_overhead_in_an_nsys_export(self):
        names = ["k", "cudaLaunchKernel", "CUPTI Buffer flush", "Lazy function loading"]
        launches = list(enumerate((MS, 51 * MS), 1))
        self.kernwire("import", write_database(self.folder / "a.sqlite", {
            "StringIds": [{"id": number, "value": name} for number, name in enumerate(names)],
            KIND + "KERNEL": [{"start": at, "end": at + MS, "globalPid": PID, "deviceId": 0, "contextId": 1,
                               "streamId": 7, "correlationId": number, "shortName": 0} for number, at in launches],
            KIND + "RUNTIME": [{"start": at - 10, "end": at, "globalTid": TID, "correlationId": number, "nameId": 1}
                               for number, at in launches],
            "PROFILER_OVERHEAD": [{"start": 2 * MS, "end": 42 * MS, "globalTid": TID, "nameId": 2}],
            KIND + "OVERHEAD": [{"start": 42 * MS, "end": 50 * MS, "globalTid": TID, "nameId": 3}],
        }))
        self.assertEqual(self.causes(), {"profiler": 40 * MS, "host_late": 9 * MS})

    def test_overhead_and_migrations_in_an_nvprof_database(self):
        launches = list(enumerate((EPOCH + MS, EPOCH + 51 * MS), 1))
        self.kernwire("import", write_database(self.folder / "a.nvvp", {
            "StringTable": [{"_id_": 1, "value": "k"}],
            KIND + "CONCURRENT_KERNEL": [{"start": at, "end": at + MS, "deviceId": 0, "contextId": 1, "streamId": 7,
                                          "correlationId": number, "name": 1} for number, at in launches],
            KIND + "RUNTIME": [{"start": at - 10, "end": at, "threadId": 1, "correlationId": number, "cbid": 211}
                               for number, at in launches],
            KIND + "OVERHEAD": [{"overheadKind": 1 << 17, "objectKind": 1, "objectId": struct.pack("<3I", 500, 0, 0),
                                 "start": EPOCH - 900 * MS, "end": EPOCH + 42 * MS}],
            KIND + "UNIFIED_MEMORY_COUNTER": [{"counterKind": 1, "value": 4096, "dstId": 0, "start": EPOCH + 40 * MS,
                                               "end": EPOCH + 51 * MS}],
        }))
        self.assertEqual(self.causes(), {"profiler": 40 * MS, "migration": 9 * MS})
        self.assertEqual(self.value("SELECT min(start_ns) FROM api_calls"), 0)
        self.assertEqual(self.json("report", "--section", "advice"), [])
