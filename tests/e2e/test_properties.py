"""What must hold of every report, checked on seeded jobs and on every real profile."""

import gzip
import json
import re

from generated_jobs import FAULTS, Job, write_traces
from harness import KernwireTest

SECTIONS = ("advice", "findings", "start_up", "utilization", "busy", "idle", "kernels", "transfers", "api_calls",
            "ranges", "range_totals", "occupancy", "memory", "ranks", "collectives", "devices")
HOUR_US = 3_600_000_000


def shifted(trace, microseconds):
    events = [{**event, "ts": event["ts"] + microseconds} if "ts" in event else event for event in trace["traceEvents"]]
    return {**trace, "traceEvents": events}


def in_two_windows(traces):
    """Cuts each trace at its middle step, and puts an hour between the halves. Gives none without four steps."""
    halves = []
    for trace in traces:
        events = trace["traceEvents"]
        steps = sorted(event["ts"] for event in events if event.get("name", "").startswith("ProfilerStep#")
                       and not event.get("cat", "").startswith("gpu_"))
        if len(steps) < 4:
            return []
        cut = steps[len(steps) // 2]
        launches = {event["args"].get("correlation"): event["ts"] for event in events
                    if re.search("(?i)runtime|driver", event.get("cat", "")) and "args" in event}
        launches.pop(None, None)
        early, late = [], []
        for event in events:
            if event.get("ph") == "M":
                early.append(event)
                late.append(event)
            elif "stream" in event.get("args", {}):
                (late if launches.get(event["args"].get("correlation"), 0) >= cut else early).append(event)
            elif event.get("ts", 0) >= cut:
                late.append(event)
            else:
                early.append({**event, "dur": min(event["dur"], cut - event["ts"])} if "dur" in event else event)
        halves += [{**trace, "traceEvents": early}, shifted({**trace, "traceEvents": late}, HOUR_US)]
    return halves


def renumbered(trace):
    """Reverses the order of the ranks."""
    info = trace["distributedInfo"]
    return {**trace, "distributedInfo": {**info, "rank": info["world_size"] - 1 - info["rank"]}}


class Properties:
    def load(self, traces):
        self.imports = getattr(self, "imports", 0) + 1
        self.kernwire("import", write_traces(self.folder / f"import{self.imports}", traces))

    def checked_findings(self):
        """Checks every section of the last session."""
        report = self.json("report", "--section", ",".join(SECTIONS))
        for name, rows in report.items():
            shares = [value for row in rows for column, value in row.items() if column.endswith("share")]
            self.assertEqual([share for share in shares if not 0 <= (share or 0) <= 1 + 1e-9], [], name)
        for name in ("idle", "kernels", "transfers", "api_calls"):
            self.assertLessEqual(sum(row["share"] or 0 for row in report[name]), 1 + 1e-6, name)
        self.assertLessEqual(sum(row["gpu_share"] or 0 for row in report["ranges"] if row["depth"] == 0), 1 + 1e-6)
        gpus = report["utilization"]
        for gpu in gpus:
            parts = sum(gpu[f"{part}_ns"] for part in ("compute", "communication", "copies", "idle", "excluded"))
            self.assertEqual(parts - gpu["overlap_ns"], gpu["span_ns"])
        self.assertEqual(sum(row["total_ns"] for row in report["idle"]), sum(gpu["idle_ns"] for gpu in gpus))
        sizes = {device["device"]: device["memory_bytes"] for device in report["devices"]}
        for row in report["memory"]:
            if row["memory_kind"] == "device" and sizes.get(row["device"]):
                self.assertLessEqual(row["peak_bytes"] or 0, sizes[row["device"]])
        return report["findings"]

    def assert_same_findings(self, traces, expected, tolerance):
        """A finding that is barely over the threshold of 3% may come or go."""
        self.load(traces)
        found = self.checked_findings()
        before, after = ({row["rule"]: row["share"] or 0 for row in rows} for rows in (expected, found))
        for rule in {*before, *after}:
            delta = tolerance if rule in before and rule in after else tolerance / 10
            self.assertAlmostEqual(before.get(rule, 0.03), after.get(rule, 0.03), delta=delta, msg=(before, after))
        if max(before.values(), default=0) > 0.03 + tolerance / 10:
            self.assertEqual(list(after)[:1], list(before)[:1])
        return found

    def check_rearrangements(self, traces):
        self.load(traces)
        findings = self.checked_findings()
        has_ranks = all("world_size" in trace.get("distributedInfo", {}) for trace in traces)
        moved = [shifted(renumbered(trace) if has_ranks else trace, HOUR_US) for trace in traces]
        found = self.assert_same_findings(moved, findings, 1e-3)
        if has_ranks:
            last = traces[0]["distributedInfo"]["world_size"] - 1
            self.assertEqual([last - row["rank"] for row in found if row["rule"] == "straggler"],
                             [row["rank"] for row in findings if row["rule"] == "straggler"])
        if halves := in_two_windows(traces):
            # The second window lacks the work that the GPU still ran as it opened, which is up to a step's.
            self.assert_same_findings(halves, findings, 0.1)
        return findings


class GeneratedJobs(Properties, KernwireTest):
    def test_a_planted_fault_leads_however_the_session_is_arranged(self):
        for seed, (fault, rule) in enumerate(FAULTS.items()):
            with self.subTest(seed=seed, fault=fault):
                findings = self.check_rearrangements(Job(seed, fault).traces())
                self.assertEqual([row["rule"] for row in findings[:1]], [rule])

    def test_a_job_with_no_fault_has_no_findings(self):
        for seed in range(4):
            with self.subTest(seed=seed):
                self.assertEqual(self.check_rearrangements(Job(seed).traces()), [])


class RealProfiles(Properties, KernwireTest):
    def files(self, pattern):
        return [path for path in sorted(self.corpus().rglob("*"))
                if re.search(pattern, path.name) and ".truth" not in path.name]

    def read(self, path):
        trace = json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
        return trace if isinstance(trace, dict) else {"traceEvents": trace}

    def test_pytorch_traces(self):
        for path in self.files(r"\.json(\.gz)?$"):
            with self.subTest(path.name):
                self.check_rearrangements([self.read(path)])

    def test_two_ranks(self):
        self.check_rearrangements([self.read(path) for path in self.files("^sampled-nccl-rank")])

    def test_nvidia_files(self):
        for path in self.files(r"\.(sqlite|nvvp|sql|log)$|^(gpu-trace|short-rows|streams).*\.csv$"):
            with self.subTest(path.name):
                self.kernwire("import", path)
                self.checked_findings()
