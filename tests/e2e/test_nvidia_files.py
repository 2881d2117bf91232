"""Importing the files of nsys, nvprof and the legacy command-line profiler."""

import csv
import gzip
import io
import os

from harness import KernwireTest
from sample_databases import EPOCH, KIND, PID, TID, nsys_tables, nvprof_tables, write_database

TOTALS = """SELECT count(*), sum(duration_ns), count(DISTINCT name), (SELECT count(*) FROM memcpys),
    (SELECT sum(bytes) FROM memcpys), (SELECT count(*) FROM memsets), (SELECT count(*) FROM api_calls)
    FROM kernels"""
CONTENTS = """SELECT k::VARCHAR FROM (SELECT * EXCLUDE (session, host) FROM kernels) k
    UNION ALL SELECT m::VARCHAR FROM (SELECT * EXCLUDE (session, host) FROM memcpys) m
    UNION ALL SELECT lower(metric) || value FROM counters UNION ALL SELECT name FROM devices
    UNION ALL SELECT code FROM notes ORDER BY 1"""

LEGACY_CSV = """# CUDA_PROFILE_LOG_VERSION 2.0
# CUDA_DEVICE 1 Tesla C2050
# CUDA_CONTEXT 2
gpustarttimestamp,method,gputime,cputime,gridsizeX,gridsizeY,regperthread,occupancy,streamid,branch,memtransfersize,memtransferhostmemtype
11800000000000a0,memcpyHtoDasync,1.250,8.000,,,,,3,,4096,1
11800000000010a0,_Z5scalePfi,1310.241,7.500,64,2,6,0.667,3,2048
"""
LEGACY_FIELDS = LEGACY_CSV[:LEGACY_CSV.index("118000")] + (
    "gpustarttimestamp=[ 11800000000000a0 ] method=[ memcpyHtoDasync ] gputime=[ 1.250 ] cputime=[ 8.000 ] "
    "streamid=[ 3 ] memtransfersize=[ 4096 ] memtransferhostmemtype=[ 1 ] \n"
    "gpustarttimestamp=[ 11800000000010a0 ] method=[ _Z5scalePfi ] gputime=[ 1310.241 ] cputime=[ 7.500 ] "
    "gridsize=[ 64, 2 ] regperthread=[ 6 ]occupancy=[ 0.667 ] streamid=[ 3 ] branch=[ 2048 ] \n")
NVPROF_CSV = """==77== Profiling application: ./app
==77== Profiling result:
"Start","Duration","Grid X","Static SMem","Size","SrcMemType","DstMemType","Device","Context","Stream","Unified Memory","Name","Correlation_ID"
ms,us,,KB,MB,,,,,,KB,,
1.000001,2.250000,,,0.500000,"Pinned","Device","Tesla T4 (1)","1","7",,"[CUDA memcpy HtoD]",11
1.500000,,,,,,,"Tesla T4 (1)",,,"PC 0x4a","[Unified Memory CPU page faults]",
1.600000,1.000000,,,,,,"Tesla T4 (1)",,,"64.000000","[Unified Memory Memcpy HtoD]",
2.000000,1310.241000,64,1.500000,,,,"Tesla T4 (1)","1","7",,"scale(float*, int)",12
"""


def with_semicolons(text):
    """As a spreadsheet saves it where the decimal mark is a comma."""
    rows = list(csv.reader(io.StringIO(text)))
    width = max(map(len, rows))
    saved = io.StringIO()
    csv.writer(saved, delimiter=";").writerows(
        [cell.replace(".", ",") if cell[:1].isdigit() else cell for cell in row] + [""] * (width - len(row))
        for row in rows)
    return saved.getvalue()


class Imports:
    def load(self, contents, name="profile"):
        self.write(name, contents)
        return self.kernwire("import", name)

    def assert_tables(self, expected):
        for sql, rows in expected.items():
            self.assertCountEqual(self.rows("SELECT " + sql), rows, sql)

    def assert_refused(self, contents, *words, name="profile", **how):
        self.write(name, contents)
        error = self.kernwire("import", name, status=1, **how).stderr
        for text in (f"cannot import {name}: ", *words):
            self.assertIn(text, error)
        self.assertEqual(self.json("sessions"), [])


class Databases(Imports, KernwireTest):
    def database(self, tables):
        (self.folder / "made").unlink(missing_ok=True)
        return write_database(self.folder / "made", tables).read_bytes()

    def test_nsys(self):
        self.load(gzip.compress(self.database(nsys_tables())))
        self.assert_tables({
            "format, epoch_ns(started_at) FROM sessions": [("nsys", EPOCH)],
            "host, pid, rank, command FROM processes": [("node3", 500, 3, "./app")],
            "device, name, sm_count FROM devices": [(0, "First", 4), (1, "Second", 8)],
            "name, short_name, mangled_name, start_ns, duration_ns, device, grid_x, grid_y FROM kernels":
                [("k(int)", "k", "_Z1ki", 200, 60, 1, 3, None)],
            "direction, bytes, source_kind, destination_kind, stream, correlation FROM memcpys":
                [("HtoD", 64, "pageable", "device", 7, 4), ("DtoH", 4096, "managed", "managed", None, None)],
            "name, thread, duration_ns FROM api_calls": [("cudaLaunchKernel", 501, 10)],
            "kind, waited_stream, waited_correlation FROM syncs": [("stream_wait_event", 9, 6)],
            "domain, name, duration_ns, depth, unfinished FROM ranges":
                [(None, "outer", 100, 0, False), (None, "registered", 20, 1, False),
                 ("net", "request", 194, None, False), (None, "open", None, 0, True)],
            "name, time_ns FROM marks": [("mark", 150)],
            "operation, bytes, memory_kind FROM allocations": [("allocate", 64, "device")],
            "thread, name FROM threads": [(501, "main")],
            "code FROM notes": [("graphs_not_traced",)],
        })

    def test_a_poll_is_no_wait(self):
        nsys, nvprof = nsys_tables(), nvprof_tables()
        nsys["StringIds"].append(dict(id=9, value="cudaEventQuery_v3020"))
        nsys[KIND + "RUNTIME"].append(dict(start=140, end=150, globalTid=TID, correlationId=8, nameId=9))
        poll = dict(start=141, end=149, correlationId=8, syncType=1, eventId=2)
        nsys[KIND + "SYNCHRONIZATION"] = [dict(poll, globalPid=PID), dict(poll, globalPid=600 << 24)]
        self.load(self.database(nsys))
        self.assertEqual(self.rows("SELECT pid FROM syncs JOIN processes USING (process)"), [(600,)])
        span = dict(start=EPOCH + 90, end=EPOCH + 95)
        nvprof[KIND + "RUNTIME"] = [dict(span, cbid=138, correlationId=8), dict(span, cbid=137, correlationId=9)]
        nvprof[KIND + "SYNCHRONIZATION"] = [dict(span, type=1, correlationId=number) for number in (8, 9)]
        self.load(self.database(nvprof))
        self.assertEqual(self.rows("SELECT name FROM syncs JOIN api_calls USING (correlation)"),
                         [("cudaEventSynchronize",)])

    def test_both_of_nsys_numberings_of_syncs(self):
        none = 2**32 - 1
        for numbers in ((4, 1, 3, 2), (1, 2, 3, 4)):
            tables = nsys_tables()
            tables[KIND + "SYNCHRONIZATION"] = [
                dict(globalPid=PID, contextId=1, start=number, end=9, syncType=number, streamId=stream, eventId=event)
                for number, stream, event in zip(numbers, (none, none, 7, 7), (none, 2, none, 2))]
            self.load(self.database(tables))
            self.assertCountEqual(
                self.rows("SELECT kind, stream, event FROM syncs"),
                [("context", None, None), ("event", None, 2), ("stream", 7, None), ("stream_wait_event", 7, 2)])

    def test_nvprof(self):
        self.load(self.database(nvprof_tables()))
        self.assert_tables({
            "format FROM sessions": [("nvprof",)],
            "pid, command FROM processes": [(500, "./app")],
            "name, uuid FROM devices": [("A GPU", "GPU-00010203-0405-0607-0809-0a0b0c0d0e0f")],
            "name, start_ns, duration_ns FROM kernels": [("k(int)", 21, 39), ("k(int)", None, None)],
            "direction, bytes FROM memcpys": [("PtoP", 8)],
            "name, thread FROM api_calls": [("cudaLaunchKernel", 2**32 - 2), ("(runtime call 99999)", 2**32 - 2)],
            "name, thread, duration_ns, depth FROM ranges": [("step", 2**32 - 2, 20, 0)],
            "metric, value FROM samples": [("unified_memory_HtoD_bytes", 4096)],
            "code FROM notes": [("invalid_times",), ("counters_not_imported",)],
        })

    def many_kernels(self):
        tables = nsys_tables()
        kernel = tables[KIND + "KERNEL"][0]
        tables[KIND + "KERNEL"] = [dict(kernel, start=1000 * i, end=1000 * i + 7) for i in range(1, 301)]
        return self.database(tables)

    def test_a_cut_database_gives_its_whole_rows(self):
        self.load(self.many_kernels()[:-2000])
        (count, total, last), = self.rows("SELECT count(*), sum(duration_ns), max(start_ns) FROM kernels")
        self.assertIn(count, range(200, 300))
        self.assertEqual((total, last), (7 * count, 1000 * count))
        self.assertIn("truncated_file", self.notes())

    def test_refusals(self):
        whole = self.many_kernels()
        self.assert_refused(whole[:-2048] + b"\xff" * 512 + whole[-1536:], "corrupt", "KERNEL, after row 2")
        self.assert_refused(whole[:200], "ends at byte 200")
        self.assert_refused(self.database({"recipes": [dict(name="soup")]}), "StringIds", "nsys export")

    def test_no_gpu_work(self):
        self.assertIn("no GPU work", self.load(self.database({"StringIds": [dict(id=0, value="")]})).stderr)

    def test_a_report_goes_through_nsys(self):
        report = b"NVIDIA Tegra Profiler Report 2024@6@2@225"
        path = {"PATH": self.folder / "bin"}
        self.assert_refused(report, "nsys export --type sqlite --output 'my run.sqlite' 'my run.nsys-rep'",
                            name="my run.nsys-rep", env=path)
        self.write("bin/nsys", "#!/bin/sh\necho Version mismatch >&2; exit 3")
        self.assert_refused(report, "status 3", "Version mismatch", env=path)
        self.database(nsys_tables())
        self.write("bin/nsys", '#!/bin/sh\nwhile [ "$1" != --output ]; do shift; done\n'
                               'cmp "$3" profile && cp made "$2"')
        self.kernwire("import", "profile", env={"PATH": f"{self.folder}/bin:{os.environ['PATH']}"})
        self.assertEqual(self.kernels(), {"k(int)": 1})


class TextLogs(Imports, KernwireTest):
    def test_legacy_logs_in_both_forms(self):
        for form, text in [("legacy-csv", LEGACY_CSV), ("legacy", LEGACY_FIELDS)]:
            self.load(text)
            self.assert_tables({
                "format FROM sessions": [(form,)],
                "device, name FROM devices": [(1, "Tesla C2050")],
                "name, start_ns, duration_ns, device, context, stream, grid_x, grid_y, registers, occupancy "
                "FROM kernels": [("scale(float*, int)", 4096, 1310241, 1, 2, 3, 64, 2, 6, 0.667)],
                "direction, bytes, source_kind, duration_ns FROM memcpys": [("HtoD", 4096, "pinned", 1250)],
                "kernel, metric, value FROM counters": [("scale(float*, int)", "branch", 2048)],
                "kind, start_ns, duration_ns FROM ranges": [("cputime", None, 8000), ("cputime", None, 7500)],
                "code FROM notes": [],
            })

    def test_joined_logs_with_no_start_times(self):
        log = "# OPENCL_DEVICE {} GT 240\nmethod,gputime,ndrangesizeX\nmemcpy_rows,2.5,8\nmemset32,1\n"
        self.load(log.format(0) + log.format(1) + "Done.\n")
        self.assert_tables({
            "name, device, start_ns, duration_ns, grid_x FROM kernels":
                [("memcpy_rows", device, None, 2500, 8) for device in (0, 1)],
            "count(*) FROM memsets": [(2,)],
            "code FROM notes": [("no_start_times",), ("lines_skipped",)],
        })

    def test_the_programs_output_among_legacy_rows_is_no_kernel(self):
        for row in ("method=[ k ] gputime=[ 1.000 ] cputime=[ 2.000 ]\n", "k,1.000,2.000\n"):
            self.write("a.log", f"method,gputime,cputime\n{row}Elapsed ms, 4200\n{row}")
            self.kernwire("import", "a.log")
            self.assertEqual(self.kernels(), {"k": 2})
            self.assertIn("lines_skipped", self.notes())
        self.assertIn("no timeline", self.kernwire("export", "-o", "a.pftrace", status=1).stderr)
        self.assertFalse((self.folder / "a.pftrace").exists())

    def test_nvprof_csv(self):
        self.load(NVPROF_CSV + '\n==77== Unified Memory profiling result:\n"Device","Count"\n"T4",1\n'
                  + NVPROF_CSV.replace("==77==", "==78=="))
        self.assert_tables({
            "pid, command FROM processes": [(77, "./app"), (78, "./app")],
            "device, name FROM devices": [(1, "Tesla T4")],
            "name, start_ns, duration_ns, static_shared_bytes, correlation FROM kernels":
                [("scale(float*, int)", 2000000, 1310241, 1536, 12)] * 2,
            "start_ns, bytes, source_kind, destination_kind FROM memcpys":
                [(1000001, 524288, "pinned", "device")] * 2,
            "metric, value FROM samples": [("unified_memory_HtoD_bytes", 65536)] * 2,
            "code FROM notes": [],
        })

    def test_ordinary_variants_read_the_same(self):
        for clean in (LEGACY_CSV, LEGACY_FIELDS, NVPROF_CSV):
            self.load(clean)
            expected = self.rows(CONTENTS)
            header = next(line for line in clean.splitlines() if "gputime" in line or "Start" in line)
            variants = {
                "Windows": clean.replace("\n", "\r\n").rstrip().encode("utf-16"),
                "typed": ("Run of Monday, 2nd try\n[==>  ] 50%\r[=====] 100%\n1,2,3\n"
                          + clean.replace(header, header.upper()).replace("\n", "\n\n")).encode("utf-8-sig"),
                "spreadsheet": with_semicolons(clean) if clean != LEGACY_FIELDS else clean.replace("\n", "\r"),
            }
            for name, contents in variants.items():
                self.load(contents)
                self.assertEqual(self.rows(CONTENTS), expected, f"{name}: {header}")

    def test_grouped_digits_and_a_column_of_remarks(self):
        self.load("method;gputime;branch;Remarks\nk;1\u00a0310,241;4.194.304;checked\n")
        self.assert_tables({"duration_ns FROM kernels": [(1310241,)],
                            "metric, value FROM counters": [("branch", 4194304)]})

    def test_a_cut_row_is_left_out(self):
        for text, cut_at in [(LEGACY_CSV, "0.241"), (LEGACY_FIELDS, "0.241"), (LEGACY_FIELDS, "branch=["),
                             (NVPROF_CSV, " int)")]:
            self.assertIn("cut short in line", self.load(text[:text.index(cut_at)]).stderr)
            self.assertEqual(self.rows(TOTALS)[0][:4], (0, None, 0, 1))

    def test_no_gpu_work(self):
        for text in [LEGACY_CSV[:LEGACY_CSV.index("118000")], "==1== Profiling result:\nNo kernels were profiled.\n"]:
            self.assertIn("no GPU work", self.load(text).stderr)

    def test_refusals(self):
        self.assert_refused(LEGACY_CSV.replace("1.250", "1.2x0"), "line 5", "gputime is '1.2x0'")
        self.assert_refused(LEGACY_CSV.replace("11800000000000a0", "1.18E+15"), "line 5", "spreadsheet")
        self.assert_refused(LEGACY_CSV.replace("11800000000000a0", "#N/A"), "line 5", "#N/A")
        self.assert_refused(LEGACY_CSV.replace("method,", ""), "line 4", "lacks `method`")
        self.assert_refused(LEGACY_FIELDS.replace("1.250 ]", "1.250"), "line 5")
        self.assert_refused(LEGACY_CSV + "x" * 2**21 + "\n", "line 7", "limit")
        self.assert_refused(NVPROF_CSV.replace("ms,us", "ms,"), "line 5", "unit")
        self.assert_refused("==1== Profiling result:\n  Type  Time(%)  Name\n", "--print-gpu-trace --csv")
        self.write("project/run_Session1_Context_0.csv", LEGACY_CSV)
        self.assert_refused("<project/>", "kernwire import project/run_Session1_Context_0.csv",
                            name="project/run.cvp")


class NvidiaCorpus(KernwireTest):
    def table(self, name, **dialect):
        with (self.corpus() / name).open(newline="") as file:
            return list(csv.DictReader(file, **dialect))

    def test_totals(self):
        rows = [row for row in self.table("expected.tsv", delimiter="\t") if not row["file"].startswith("kineto/")]
        self.assertGreaterEqual(len(rows), 13)
        for row in rows:
            name, *values = row.values()
            with self.subTest(name):
                totals, = self.rows(TOTALS, "--session", self.corpus() / name)
                self.assertEqual([total or 0 for total in totals], [int(value or 0) for value in values])

    def test_backtraces_are_calls_only_in_the_report_of_nsys(self):
        tables = self.json("report", self.corpus() / "nsys/2022.2-a100-mpi-saxpy.sqlite",
                           "--section", "cuda_api_sum,cuda_kern_exec_sum,api_calls")
        self.assertEqual([(row["Name"], row["Total Time (ns)"]) for row in tables["cuda_api_sum"][:2]],
                         [("cudaMemcpy", 374343896), ("cudaMemcpy", 374336827)])
        self.assertEqual([(row["Count"], row["AMax (ns)"]) for row in tables["cuda_kern_exec_sum"]], [(10, 35939)])
        self.assertEqual(sum(row["count"] for row in tables["api_calls"]), 57)

    def test_the_publishers_nsys_summary(self):
        ours = self.kernwire("report", self.corpus() / "nsys/2023.1-v100-julia.sqlite",
                             "--section", "cuda_gpu_kern_sum", "--format", "csv").stdout
        self.assertEqual(list(csv.DictReader(io.StringIO(ours))), self.table("nsys/2023.1-v100-julia.kern-sum.csv"))

    def test_the_publishers_list_of_nvprof_kernels(self):
        truth = self.table("nvprof/v12-pytorch-nvtx.truth-pyprof.csv")
        ours = self.rows("""SELECT name, duration_ns, device, stream, concat_ws(',', block_x, block_y, block_z),
                            concat_ws(',', grid_x, grid_y, grid_z) FROM kernels ORDER BY start_ns""",
                         "--session", self.corpus() / "nvprof/v12-pytorch-nvtx.sql")
        self.assertEqual([[str(value) for value in row[1:]] for row in ours],
                         [[row[key] for key in ("Sil(ns)", "Device", "Stream", "Block", "Grid")] for row in truth])
        for row, published in zip(ours, truth):
            self.assertIn(published["Kernel"], row[0])
