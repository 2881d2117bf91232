"""The memory section, the note `out_of_memory` and the finding `memory_leak`."""

import json
import random

from harness import STEPS, KernwireTest
from sample_databases import KIND, TID, nsys_tables, write_database

MIB = 1 << 20
GIB = 1 << 30
STEP_US = 1000


class Trace:
    """A PyTorch trace in the making, with the allocator behind it. Times are in microseconds."""

    def __init__(self, addresses=True, totals=True, rank=0):
        self.addresses, self.totals, self.rank = addresses, totals, rank
        self.events = []
        self.blocks = {}
        self.now = 0

    def held(self, device):
        return sum(size for (its_device, _), size in self.blocks.items() if its_device == device)

    def instant(self, name, device, size, address=None):
        args = {"Device Type": int(device >= 0), "Device Id": device, "Bytes": size}
        if self.addresses and address:
            args["Addr"] = address
        if self.totals:
            args.update({"Total Allocated": self.held(device), "Total Reserved": 16 * GIB if device >= 0 else 0})
        self.events.append({"ph": "i", "name": name, "pid": 9, "tid": 9, "ts": self.now, "args": args})

    def take(self, size, device=0, after=1):
        self.now += after
        block = next((device, at) for at in range(512, GIB, 512) if (device, at) not in self.blocks)
        self.blocks[block] = size
        self.instant("[memory]", device, size, block[1])
        return block

    def free(self, block, after=1):
        self.now += after
        self.instant("[memory]", block[0], -self.blocks.pop(block), block[1])

    def older(self, size, device=0):
        """A tensor from before the trace."""
        block = self.take(size, device, after=0)
        self.events.pop()
        return block

    def span(self, category, name, start, duration, **args):
        self.events.append(
            {"ph": "X", "cat": category, "name": name, "pid": 9, "tid": 9, "ts": start, "dur": duration, "args": args}
        )

    def steps(self, count):
        """Each step keeps the GPU busy, and has a temporary tensor."""
        for step in range(count):
            self.now = start = step * STEP_US
            self.span("user_annotation", f"ProfilerStep#{step}", start, STEP_US)
            self.span("cuda_runtime", "cudaLaunchKernel", start, 1, correlation=step + 1)
            self.span("kernel", "gemm", start + 2, STEP_US - 2, device=0, stream=7, correlation=step + 1)
            temporary = self.take(GIB)
            yield step
            self.free(temporary)

    def windows(self, *steps):
        """A trace for each (first, end) range of steps, as a schedule that repeats writes them."""
        traces = [Trace(rank=self.rank) for _ in steps]
        for trace, (first, end) in zip(traces, steps):
            trace.events = [event for event in self.events if first <= event["ts"] // STEP_US < end]
        return traces

    def text(self):
        return json.dumps(
            {
                "deviceProperties": [{"id": device, "totalGlobalMem": 20 * GIB} for device in (0, 1)],
                "distributedInfo": {"rank": self.rank},
                "traceEvents": self.events,
            }
        )


class Reading:
    def load(self, *traces):
        self.kernwire("import", *(self.write(f"{i}.json", trace.text()) for i, trace in enumerate(traces)))

    def section(self, name, columns, *options):
        rows = self.json("report", "--section", name, *options)
        return [tuple(row[column] for column in columns.split()) for row in rows]

    def memory(self, columns, *options):
        return self.section("memory", columns, *options)


class MemoryPeaks(Reading, KernwireTest):
    def test_frees_without_addresses_are_matched_by_size(self):
        trace = Trace(addresses=False, totals=False)
        older = trace.older(7 * GIB)
        for step in trace.steps(5):
            blocks = [trace.take(100 * MIB) for _ in range(2)] + [trace.take(100 * MIB, device) for device in (1, -1)]
            if step == 0:
                trace.free(older)
            for block in blocks:
                trace.free(block)
        self.load(trace)
        self.assertEqual(
            self.memory("device memory_kind peak_bytes live_at_exit_bytes frees reserved_bytes recorded_only"),
            [
                (0, "device", GIB + 200 * MIB, 0, 15, None, True),
                (1, "device", 100 * MIB, 0, 5, None, True),
                (None, "pageable", 100 * MIB, 0, 5, None, True),
            ],
        )
        self.assertIn("only what was allocated while recording", self.kernwire("report", "--section=memory").stdout)

    def test_older_tensors_count_though_the_first_event_frees_one(self):
        trace = Trace()
        trace.older(6 * GIB)
        trace.free(trace.older(4 * GIB))
        trace.take(GIB)
        self.load(trace)
        self.assertEqual(
            self.memory("peak_bytes reserved_bytes held_at_start_bytes held_at_end_bytes live_at_exit_bytes"),
            [(10 * GIB, 16 * GIB, 10 * GIB, 7 * GIB, GIB)],
        )
        self.assertRegex(self.kernwire("report", "--section=memory").stdout, r"10\.0 GiB .* 16\.0 GiB")

    def test_filters_choose_when_to_look(self):
        for totals in (True, False):
            trace = Trace(totals=totals)
            trace.take(2 * GIB)
            trace.free(trace.take(8 * GIB))
            trace.span("user_annotation", "late", 100, 50)
            trace.free(trace.take(GIB, after=110))
            trace.take(3 * GIB, after=100)
            self.load(trace)
            self.assertEqual(self.memory("peak_bytes allocations"), [(10 * GIB, 4)])
            self.assertEqual(self.memory("peak_bytes allocations", "--from=50us"), [(5 * GIB, 2)])
            self.assertEqual(self.memory("peak_bytes allocations", "--range=late"), [(3 * GIB, 1)])

    def test_any_allocator_is_followed_though_events_share_an_instant(self):
        for totals in (True, False):
            traces, expected = [], []
            for seed in range(12):
                dice = random.Random(seed)
                trace = Trace(addresses=seed % 2 == 0, totals=totals, rank=seed)
                live = [trace.older(GIB)] if totals else []
                peak = trace.held(0)
                trace.take(MIB)
                for _ in range(100):
                    # An instant has some frees, and then some allocations.
                    trace.now += 1
                    peak = max(peak, trace.held(0))
                    for _ in range(min(len(live), dice.randrange(3))):
                        trace.free(live.pop(dice.randrange(len(live))), after=0)
                    live += [trace.take(dice.choice((1, 2, 5)) * MIB, after=0) for _ in range(dice.randrange(3))]
                traces.append(trace)
                expected.append((seed, max(peak, trace.held(0)), trace.held(0)))
            self.load(*traces)
            at_end = "held_at_end_bytes" if totals else "live_at_exit_bytes"
            self.assertCountEqual(self.memory(f"rank peak_bytes {at_end}"), expected)

    def test_a_block_that_is_freed_in_the_instant_of_its_allocation_is_not_live(self):
        for addresses in (True, False):
            trace = Trace(addresses, totals=False)
            for _ in range(3):
                trace.free(trace.take(GIB), after=0)
            self.load(trace)
            self.assertEqual(self.memory("peak_bytes live_at_exit frees"), [(GIB, 0, 3)])

    def test_an_address_that_is_used_again_was_freed_unseen(self):
        trace = Trace(totals=False)
        for _ in range(30):
            del trace.blocks[trace.take(GIB)]
        self.load(trace)
        self.assertEqual(self.memory("peak_bytes live_at_exit allocations frees"), [(GIB, 1, 30, 0)])

    def test_what_may_have_been_freed_in_a_pause_does_not_add_up(self):
        window = ["push:hot", "gpu-memory:100", "work:1", "pop", "sleep:10"]
        self.profile(STEPS, "init", *window * 3, options=["--capture-range=nvtx:hot"])
        self.assertEqual(self.memory("peak_bytes allocations live_at_exit"), [(100 * MIB, 3, 1)])

    def test_the_windows_of_a_worker_do_not_add_up(self):
        for addresses, totals in ((True, True), (True, False), (False, False)):
            trace = Trace(addresses, totals)
            for step in trace.steps(6):
                if step % 2 == 0:
                    block = trace.take(8 * GIB)
                else:
                    trace.free(block)
            self.load(*trace.windows((0, 1), (2, 3), (4, 5)))
            self.assertEqual(self.memory("peak_bytes live_at_exit_bytes"), [(9 * GIB, 8 * GIB)])

    def test_exports_keep_the_totals_and_the_failure(self):
        trace = Trace()
        trace.older(5 * GIB)
        for _ in trace.steps(6):
            trace.take(MIB, after=0)
            trace.free(trace.take(MIB, -1))
        trace.now += 1
        trace.instant("[OutOfMemory]", 0, 80 * GIB)
        self.load(trace)

        def read():
            return self.json("report", "--section=memory"), self.notes()["out_of_memory"].split(": ", 1)[1]

        before = read()
        self.kernwire("export", "--to=chrome", "-o", "all.json")
        self.kernwire("export", "--to=kernwire", "-o", "part.kernwire", "--ranks=0")
        for name in ("all.json", "part.kernwire"):
            self.kernwire("import", name)
            self.assertEqual(read(), before, name)
        self.assertEqual(len(self.json("sessions")), 3)

    def test_real_traces(self):
        for name, peak in (("v100-resnet50-2021-old-cats", 2791636480), ("h100-bert-small", 101305344)):
            self.kernwire("import", self.corpus() / f"kineto/{name}.json.gz")
            self.assertEqual(self.memory("device peak_bytes live_at_exit")[0], (0, peak, 0))
            self.assertNotIn(("memory_leak",), self.section("advice", "rule"))


class OutOfMemory(Reading, KernwireTest):
    def test_a_trace_says_what_was_asked_for(self):
        for request, words in ((80 * GIB, "smaller batch"), (2 * GIB, "fragmented")):
            trace = Trace()
            trace.older(6 * GIB, 1)
            trace.instant("[OutOfMemory]", 1, request)
            self.load(trace)
            report = self.kernwire("report").stdout
            self.assertEqual(report.count("[out_of_memory]"), 1)
            self.assertRegex(report, rf"{request // GIB}\.0+ GiB on GPU 1 failed.* 6\.00 GiB.* 16\.0 GiB.*{words}")
            self.assertEqual(self.memory("device peak_bytes"), [(1, 6 * GIB)])

    def test_a_bare_event_is_enough(self):
        trace = Trace()
        trace.events.append({"ph": "i", "name": "[OutOfMemory]", "pid": 9, "tid": 9, "ts": 1})
        self.load(trace)
        self.assertIn("[out_of_memory]", self.kernwire("report").stdout)

    def test_a_run_says_whether_a_later_call_succeeded(self):
        self.profile(STEPS, "gpu-memory:1", "work:1", options=["--strict"])
        self.assertNotIn("out_of_memory", self.kernwire("report").stdout)
        self.profile(STEPS, "gpu-memory:9000000", "gpu-memory:1", "work:1", options=["--strict"])
        self.assert_note("out_of_memory", "1 allocation call failed", "cuMemAlloc", "A later one succeeded")
        self.profile(STEPS, "gpu-memory:1", "work:1", "gpu-memory:9000000", "gpu-memory:9000000")
        self.assert_note("out_of_memory", "2 allocation calls failed", "No later one")
        self.assertEqual(self.kernwire("report").stdout.count("[out_of_memory]"), 1)
        self.kernwire("export", "--to=chrome", "-o", "run.json")
        self.kernwire("import", "run.json")
        self.assertIn("2 allocation calls failed", self.notes()["out_of_memory"])

    def test_a_failed_call_in_a_file_of_nsys(self):
        tables = nsys_tables()
        tables["StringIds"].append({"id": 90, "value": "cudaMalloc_v3020"})
        call = {"start": 1, "end": 5, "globalTid": TID, "correlationId": 8, "nameId": 90, "returnValue": 2}
        tables[KIND + "RUNTIME"] = [call]
        self.kernwire("import", write_database(self.folder / "t.sqlite", tables))
        self.assertIn("failed for lack of memory (cudaMalloc)", self.notes()["out_of_memory"])


class MemoryLeaks(Reading, KernwireTest):
    def leaks(self, *options):
        return [row for row in self.json("report", "--section=advice", *options) if row["rule"] == "memory_leak"]

    def test_a_leak_leads_the_findings(self):
        for addresses, totals in ((True, True), (True, False), (False, False)):
            trace = Trace(addresses, totals)
            trace.older(4 * GIB)
            for _ in trace.steps(8):
                trace.take(64 * MIB)
            self.load(trace)
            self.assertEqual(self.section("findings", "rule saving_ns"), [("memory_leak", 0)])
            report = " ".join(self.kernwire("report").stdout.split())
            self.assertIn("1. Memory grows [memory_leak]: Memory on GPU 0 grew by 64 MiB a step", report)
            self.assertEqual("full within 248 steps" in report, totals)
        self.assertEqual(self.leaks("--until=3ms"), [])

    def test_steps_that_were_not_recorded_do_not_raise_the_rate(self):
        for totals in (True, False):
            trace = Trace(totals=totals)
            for _ in trace.steps(23):
                trace.take(64 * MIB)
            self.load(*trace.windows((0, 3), (10, 13), (20, 23)))
            self.assertIn("grew by 64 MiB a step", self.leaks()[0]["evidence"])

    def test_the_worst_rank_is_named_and_batches_may_differ(self):
        traces = [Trace(rank=rank) for rank in range(3)]
        for trace, leak in zip(traces, (20 * MIB, 50 * MIB, 0)):
            dice, batch = random.Random(1), trace.older(MIB)
            for _ in trace.steps(60):
                trace.free(batch)
                batch = trace.take(dice.randrange(1, 60) * MIB)
                if leak:
                    trace.take(leak)
        self.load(*traces)
        self.assertEqual([(row["rank"], row["ranks"]) for row in self.leaks()], [(1, 2)])

    def test_a_run_whose_pool_grows_every_other_step(self):
        step = ["push:step", "work:1", "pop"]
        self.profile(STEPS, "init", *(["push:step", "gpu-memory:20", "work:1", "pop", *step] * 11))
        self.assertIn("grew by 10 MiB a step", self.leaks()[0]["evidence"])

    def test_healthy_jobs_have_none(self):
        def warms_up(trace):
            for step in trace.steps(8):
                if step < 5:
                    trace.take(GIB)

        def levels_off(trace):
            for step in trace.steps(8):
                trace.take(GIB >> step)

        def replaces_older_tensors(trace):
            queue = [trace.older(64 * MIB) for _ in range(20)]
            for _ in trace.steps(12):
                trace.free(queue.pop())
                trace.take(64 * MIB)

        def collects_garbage(trace):
            garbage = []
            for step in trace.steps(20):
                while step == 10 and garbage:
                    trace.free(garbage.pop())
                garbage.append(trace.take(64 * MIB))

        def grows_a_cache(trace):
            cache = trace.older(MIB)
            for step in trace.steps(12):
                larger = trace.take((step + 2) * MIB)
                trace.free(cache)
                cache = larger

        def keeps_its_losses(trace):
            for _ in trace.steps(12):
                trace.take(512)

        def has_uneven_batches(trace):
            dice, batch = random.Random(trace.rank), trace.older(MIB)
            for _ in trace.steps(6 + trace.rank):
                trace.free(batch)
                batch = trace.take(dice.randrange(1, 500) * MIB)

        jobs = [warms_up, levels_off, replaces_older_tensors, collects_garbage, grows_a_cache, keeps_its_losses]
        for totals in (True, False):
            traces = []
            for rank, job in enumerate(jobs + [has_uneven_batches] * 20):
                traces.append(Trace(totals=totals, rank=rank))
                job(traces[-1])
            self.load(*traces)
            self.assertEqual(self.leaks(), [])
