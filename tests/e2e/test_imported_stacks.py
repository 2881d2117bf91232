"""The stacks and CPU samples of other profilers' files, and their export."""

import gzip
import json
import random
import re
import shutil
from collections import Counter, defaultdict

from harness import KernwireTest
from readers import output_of, read_with_pyarrow, require
from sample_databases import KIND, nsys_stack_tables, write_database
from stack_files import nsys_chains, nsys_rows, stacks_by_external_ids, stacks_by_parent_ids, stacks_by_times
from test_export import Exporting

SAXPY = "nsys/2022.2-a100-mpi-saxpy.sqlite"
BERT = "kineto/h100-bert-small.json.gz"


def event(category, name, start, duration, tid=11, **args):
    return {"ph": "X", "cat": category, "name": name, "pid": 10, "tid": tid, "ts": start, "dur": duration,
            "args": {key.replace("_", " "): value for key, value in args.items()}}


def frame(name, start, duration, tid=11):
    return event("python_function", name, start, duration, tid)


def operator(start, duration, sequence, tid=11, forward_thread=0):
    return event("cpu_op", "op", start, duration, tid, Sequence_number=sequence, Fwd_thread_id=forward_thread)


def flow(phase, number, time, tid):
    return {"ph": phase, "cat": "fwdbwd", "name": "fwdbwd", "id": number, "pid": 10, "tid": tid, "ts": time}


def launch(correlation, start, tid=11):
    return [event("cuda_runtime", "cudaLaunchKernel", start, 1, tid, correlation=correlation),
            event("kernel", "k", start + 1, 1, stream=7, device=0, correlation=correlation)]


class ReadingStacks:
    def stacks(self):
        """By process and number. No stack is an empty one."""
        stacks = defaultdict(tuple)
        for process, stack, *place in self.rows(
                "SELECT process, stack, function, file, line, library FROM frames ORDER BY process, stack, depth"):
            stacks[process, stack] += (tuple(place),)
        return stacks

    def calls(self):
        """Each call's own stack and its forward one, by correlation."""
        stacks = self.stacks()
        return {correlation: (stacks[process, own], stacks[process, forward])
                for correlation, process, own, forward in self.rows(
                    "SELECT correlation, process, stack, forward_stack "
                    "FROM api_calls LEFT JOIN stacks USING (process, stack) ORDER BY start_ns")}

    def functions(self):
        return {correlation: tuple(" ".join(place[0] for place in stack) for stack in pair)
                for correlation, pair in self.calls().items()}

    def assert_same(self, found, expected):
        """unittest would take minutes to show how two large dictionaries differ."""
        self.assertEqual(found.keys(), expected.keys())
        for key, value in expected.items():
            self.assertEqual(found[key], value, key)


class RealStacks(ReadingStacks, KernwireTest):
    def test_python_frames(self):
        # In vLLM's traces, the parent links skip frames that are there and did make the call.
        for name, read in ((BERT, stacks_by_parent_ids), ("kineto/rtx5080-cuda-graph.json", stacks_by_parent_ids),
                           ("serving/rocm-vllm-decode-graph.json.gz", stacks_by_times),
                           ("serving/rocm-vllm-prefill-and-decode.json.gz", stacks_by_times)):
            with self.subTest(name):
                self.kernwire("import", self.corpus() / name)
                expected = read(self.corpus() / name)
                self.assertGreater(sum(map(bool, expected.values())), len(expected) / 2)
                self.assert_same(self.calls(), {key: (stack, ()) for key, stack in expected.items()})

    def test_call_stack_arguments_and_sequence_numbers(self):
        path = self.corpus() / "kineto/v100-resnet50-2021-old-cats.json.gz"
        self.kernwire("import", path)
        expected = stacks_by_external_ids(path)
        self.assertGreater(min(sum(bool(pair[side]) for pair in expected.values()) for side in (0, 1)), 3000)
        self.assert_same(self.calls(), expected)

    def test_a_trace_without_frames_has_no_stacks(self):
        self.kernwire("import", self.corpus() / "kineto/a100-nccl-metadata.json.gz")
        self.assertEqual(self.rows("SELECT count(*), count(stack), (SELECT count(*) FROM stacks) FROM api_calls"),
                         [(8740, 0, 0)])

    def test_nsys_backtraces(self):
        path = self.corpus() / SAXPY
        self.kernwire("import", path)
        chains = nsys_chains(path, "CUDA_CALLCHAINS")
        expected = {correlation: (tuple(place for place in chains[chain] if "libcupti" not in place[3]), ())
                    for correlation, chain in nsys_rows(
                        path, f"SELECT correlationId, max(callchainId) + 1 FROM {KIND}RUNTIME GROUP BY 1")}
        self.assertEqual(sum(bool(own) for own, _ in expected.values()), 38)
        # The file's calls count their chains from 0, and its table from 1. Each stack must hold its own call.
        self.assertEqual(self.value("""SELECT count(DISTINCT correlation) FROM api_calls
            JOIN frames USING (process, stack) WHERE function = name"""), 38)
        self.assert_same(self.calls(), expected)

    def test_nsys_samples_and_the_time_off_a_core(self):
        for name in (SAXPY, "nsys/2026.1-rtx4060ti.sqlite", "nsys/old-schema-rtx6000.sqlite"):
            with self.subTest(name):
                path = self.corpus() / name
                self.kernwire("import", path)
                chains, stacks = nsys_chains(path, "SAMPLING_CALLCHAINS"), self.stacks()
                self.assert_same(
                    {(thread, time): stacks[process, stack] for process, thread, time, stack in self.rows(
                        "SELECT process, thread, time_ns, stack FROM cpu_samples WHERE state = 'running'")},
                    {(thread, time): chains[chain] for thread, time, chain in nsys_rows(
                        path, "SELECT globalTid & 0xffffff, start, id FROM COMPOSITE_EVENTS")})

                stretches = """SELECT sum(length) FROM (
                    SELECT *, lead(start) OVER (PARTITION BY globalTid ORDER BY start) - start AS length
                    FROM SCHED_EVENTS) WHERE isSchedIn = {}"""
                callers = f" AND globalTid IN (SELECT globalTid FROM {KIND}RUNTIME)"
                times = dict(self.rows("SELECT state, sum(period_ns)::BIGINT FROM cpu_samples GROUP BY 1"))
                self.assertAlmostEqual(times["running"], nsys_rows(path, stretches.format(1))[0][0], delta=10_000)
                self.assertAlmostEqual(times.get("blocked", 0), nsys_rows(path, stretches.format(0) + callers)[0][0],
                                       delta=self.value("SELECT max(period_ns) FROM cpu_samples"))


class MadeUpStacks(ReadingStacks, KernwireTest):
    def import_events(self, *files):
        for number, events in enumerate(files):
            self.write(f"traces/{number}.json", json.dumps({"traceEvents": events}))
        self.kernwire("import", "traces")

    def test_frames_in_any_order_and_form(self):
        self.import_events([
            *launch(1, 12), *launch(2, 31), *launch(3, 12, tid=12), *launch(4, 200), *launch(5, 39.5),
            frame("<built-in method item of Tensor object at 0x7f60>", 11, 5), frame("nn.Module: Linear_0", 10, 10),
            frame("C:\\a (1)\\train.py(7): <module>", 0, 100), frame("<string>(0): f", 30, 10),
            {"ph": "X", "cat": "cuda_runtime", "name": "untimed", "pid": 10, "tid": 11, "args": {"correlation": 6}}])
        module = ("<module>", "C:\\a (1)\\train.py", 7, None)
        self.assertEqual({key: own for key, (own, _) in self.calls().items()}, {
            1: (("<built-in method item of Tensor object>", None, None, None),
                ("nn.Module: Linear_0", None, None, None), module),
            2: (("f", "<string>", None, None), module), 3: (), 4: (), 5: (module,), 6: ()})

    def test_a_backward_launch_leads_to_its_forward_line(self):
        self.import_events([
            frame("t.py(1): main", 0, 1000),
            frame("t.py(2): made_no_node", 10, 5), operator(11, 2, 7),
            frame("t.py(3): layer", 20, 5), operator(21, 2, 7),
            frame("t.py(4): run_backward", 100, 100),
            operator(110, 20, 7, 12, 1), *launch(1, 112, 12), frame("t.py(5): custom", 120, 5, 12), *launch(2, 121, 12),
            operator(140, 10, 6, 12, 1), *launch(3, 142, 12),
            operator(160, 10, 7, 11, 1), *launch(4, 162)])
        self.assertEqual(self.functions(), {1: ("", "layer main"), 2: ("custom", "layer main"), 3: ("", ""),
                                            4: ("", "layer main")})

    def test_only_flows_tell_two_forward_threads_apart(self):
        events = [frame("t.py(1): first", 0, 50), operator(10, 5, 7), frame("t.py(2): second", 0, 50, 12),
                  operator(20, 5, 7, 12),
                  operator(100, 20, 7, 13, 1), operator(101, 10, 7, 13, 1), *launch(1, 102, 13), *launch(2, 115, 13),
                  operator(200, 20, 7, 13, 2), *launch(3, 202, 13)]
        self.import_events(events)
        self.assertEqual(set(self.functions().values()), {("", "")})
        self.import_events([flow("f", 1, 101, 13), flow("f", 2, 200, 13), *events,
                            flow("s", 1, 10, 11), flow("s", 2, 20, 12)])
        self.assertEqual(self.functions(), {1: ("", "first"), 2: ("", "first"), 3: ("", "second")})

    def test_files_of_one_process_keep_their_own_stacks(self):
        self.import_events(*([frame(f"t.py(1): {name}", start, 50), operator(start + 1, 5, 1),
                              *launch(number, start + 2), operator(start + 60, 9, 1, 12, 1),
                              *launch(number + 1, start + 62, 12)]
                             for name, start, number in (("early", 0, 1), ("late", 1000, 3))))
        self.assertEqual(self.value("SELECT count(*) FROM processes"), 1)
        self.assertEqual(self.functions(), {1: ("early", ""), 2: ("", "early"), 3: ("late", ""), 4: ("", "late")})

    def test_more_frames_and_calls_than_are_held_in_memory(self):
        count = 70_000
        events = [item for number in range(count) for item in (
            frame(f"t.py({number % 1000 + 1}): f", 10 * number, 5), launch(number, 10 * number + 1)[0])]
        random.Random(1).shuffle(events)
        self.import_events(events)
        self.assertEqual(self.rows("SELECT count(*), count_if(line = correlation % 1000 + 1)::BIGINT "
                                   "FROM api_calls LEFT JOIN frames USING (process, stack)"), [(count, count)])

    def test_nsys_states_workers_and_chains_in_a_calls_own_row(self):
        self.kernwire("import", write_database(self.folder / "made.sqlite", nsys_stack_tables()))
        self.assertEqual(self.functions(), {5: ("work main", "")})
        self.assertEqual(self.rows("SELECT time_ns, thread, state, function FROM cpu_samples "
                                   "LEFT JOIN frames USING (process, stack) WHERE period_ns = 100 ORDER BY 1"), [
            (50, 501, "running", None), (150, 501, "waiting_for_core", None), (250, 501, "waiting_for_core", None),
            (350, 600, "running", "work"), *((time, 501, "waiting_for_io", None) for time in (450, 550, 650)),
            (750, 501, "blocked", None)])
        self.assertEqual(self.rows("SELECT DISTINCT start_ns, duration_ns FROM windows"), [(500, 10)])


class ExportStacks(ReadingStacks, Exporting, KernwireTest):
    def pprof(self, *arguments):
        require(shutil.which("go"), "Go, for its pprof")
        return output_of("go", "tool", "pprof", "-symbolize=none", *arguments, cwd=self.folder,
                         env=self.environment({"GOCACHE": self.folder / "go"})).decode()

    def pprof_stacks(self, path):
        """The sample types, and the sums of the values by state and by (function, file, line) of each frame."""
        _, types, samples, locations = re.split(r"^Samples:\n(.*)\n((?:.*\n)*?)Locations\n", self.pprof("-raw", path),
                                                flags=re.MULTILINE)
        places = {number: (name, file, int(line)) for number, name, file, line in re.findall(
            r"^ *(\d+): 0x0 M=\d+ (.*) (\S*):(\d+)(?::\d+)? s=0", locations, flags=re.MULTILINE)}
        counts, times = Counter(), Counter()
        for count, time, numbers, state in re.findall(r"(\d+) +(\d+): ([\d ]+)\n(?: +state:\[(\w+)\])?", samples):
            key = state, tuple(places[number] for number in numbers.split())
            counts[key] += int(count)
            times[key] += int(time)
        return types, counts, times

    def folded(self, *options):
        weights = Counter()
        for line in self.kernwire("export", "--to", "folded", "-o", "-", *options).stdout.splitlines():
            stack, weight = line.rsplit(" ", 1)
            weights[stack] += int(weight)
        return weights

    @staticmethod
    def as_exported(stack):
        return tuple((function or f"[{library.split('/')[-1]}]", file or "", line or 0)
                     for function, file, line, library in stack) or (("[no stack]", "", 0),)

    def test_pprof_and_folded_have_the_gpu_time_of_each_stack(self):
        self.kernwire("import", self.corpus() / BERT)
        stacks, counts, times = stacks_by_parent_ids(self.corpus() / BERT), Counter(), Counter()
        for correlation, time in self.rows(" UNION ALL ".join(
                f"SELECT correlation, duration_ns FROM {table}" for table in ("kernels", "memcpys", "memsets"))):
            counts["", self.as_exported(stacks[correlation])] += 1
            times["", self.as_exported(stacks[correlation])] += time
        self.kernwire("export", "-o", "gpu.pprof")
        self.assertTrue(gzip.decompress((self.folder / "gpu.pprof").read_bytes()))
        self.assertEqual(self.pprof_stacks("gpu.pprof"), ("launches/count gpu/nanoseconds[dflt]", counts, times))
        self.assertIn(f"of {sum(times.values())}ns total", self.pprof("-top", "-unit=ns", "gpu.pprof"))
        self.assertEqual(self.folded(), {
            ";".join(f"{name} ({file}:{line})" if file else name for name, file, line in reversed(stack)): time
            for (_, stack), time in times.items()})

    def test_pprof_and_folded_have_the_samples_of_each_stack(self):
        path = self.corpus() / "nsys/2026.1-rtx4060ti.sqlite"
        self.kernwire("import", path)
        chains = nsys_chains(path, "SAMPLING_CALLCHAINS")
        counts = Counter(("running", self.as_exported(stack)) for stack in chains.values())
        blocked = self.value("SELECT count(*) FROM cpu_samples WHERE state = 'blocked'")
        counts["blocked", self.as_exported(())] = blocked
        self.assertIn("CPU samples", self.kernwire("export", "-o", "cpu.pprof").stderr)
        types, found, times = self.pprof_stacks("cpu.pprof")
        self.assertEqual((types, found), ("samples/count[dflt] time/nanoseconds", counts))
        self.assertEqual(sum(times.values()), self.value("SELECT sum(period_ns)::BIGINT FROM cpu_samples"))
        folded = self.folded("--weight", "cpu")
        self.assertEqual((sum(folded.values()), folded["[no stack];[blocked]"]), (sum(counts.values()), blocked))
        self.assertIn("--stacks", self.kernwire("export", "-o", "x.pprof", "--weight", "gpu", status=1).stderr)

    def test_parts_backward_stacks_and_odd_names(self):
        self.import_traces(
            [frame("t.py(1): a;b\n\x1b", 0, 50), operator(1, 5, 1), *launch(1, 2),
             operator(60, 9, 1, 12, 1), *launch(2, 62, 12)],
            [frame("u.py(2): other", 0, 50), *launch(1, 2), *launch(2, 70)])
        odd = r"a,b\n\x1b (t.py:1)"
        self.assertEqual(self.folded(),
                         {odd: 1000, f"{odd};backward": 1000, "other (u.py:2)": 1000, "[no stack]": 1000})
        self.assertEqual(self.folded("--ranks", "0", "--from", "30us"), {f"{odd};backward": 1000})
        for status, evidence, *args in (
                (1, "that part of the session has no stacks", "-o", "x.folded", "--from", "10us", "--until", "20us"),
                (1, "has no CPU samples", "-o", "x.folded", "--weight", "cpu"),
                (2, "--weight goes with", "-o", "x.json", "--weight", "cpu"),
                (2, "not a folder", "--to", "pprof", "-o", "x/")):
            self.assertIn(evidence, self.kernwire("export", *args, status=status).stderr)
        self.assertEqual(list(self.folder.glob("x*")), [])

    def test_recordings_parquet_and_csv_carry_stacks_and_samples(self):
        self.kernwire("import", self.corpus() / SAXPY, self.corpus() / BERT)
        self.assert_round_trip()
        for form in ("parquet", "csv"):
            folder = self.export(form, f"{form}/")
            for table, columns in (("frames", "process, stack, depth, function, file, line, library"),
                                   ("cpu_samples", "thread, time_ns, stack, state"), ("api_calls", "start_ns, stack")):
                [rows] = read_with_pyarrow(folder / f"{table}.{form}")
                expected = Counter(self.rows(f"SELECT {columns} FROM {table}"))
                self.assertGreater(len(expected), 100)
                self.assertEqual(Counter(tuple(row[name] for name in columns.split(", ")) for row in rows), expected)

    def test_a_part_of_a_recording_keeps_its_stacks(self):
        self.kernwire("import", self.corpus() / BERT)
        whole = self.calls()
        self.kernwire("import", self.export("kernwire", "part.kernwire", "--from", "3ms"))
        part = self.calls()
        self.assertTrue(0 < len(part) < len(whole))
        self.assertEqual(part, {correlation: whole[correlation] for correlation in part})
