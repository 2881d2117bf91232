"""Other profilers' files: their size in our store, and the time to report on them."""

from __future__ import annotations

import csv
import gzip
from typing import Iterator

from bench_inputs import Inputs
from bench_support import KERNWIRE, RECORD_TABLES, Home, Result, against, at_most, require, run, size_of
from patterns import write_kineto, write_nsys_export

NAME_TABLES = ("names", "kernel_names")
ALL_TABLES = (*RECORD_TABLES, "syncs", "marks", "allocations", "collectives", "counters", "samples")


def size(inputs: Inputs) -> Iterator[Result]:
    """Stored size, of each trace with over 10,000 records"""
    for path in inputs.profiles():
        with Home() as home:
            home.kernwire("import", path)
            records = home.query("SELECT " + " + ".join(f"(SELECT count(*) FROM {t})" for t in ALL_TABLES) + " AS n")[0]["n"]
            if records <= 10_000:
                continue
            home.wait_until_sealed()
            whole, index = size_of(home.store / "segments"), size_of(home.store / "cache/timeline")
            each = (whole - sum(size_of(home.store / "segments" / table) for table in NAME_TABLES)) / records
        gzipped = path.stat().st_size if path.suffix == ".gz" else len(gzip.compress(path.read_bytes()))
        yield Result(f"{path.name}: {records:,} records, {each:.2f} bytes each besides names; {whole / gzipped:.0%} of "
                     f"the gzipped file, or {(whole + index) / gzipped:.0%} with the timeline's cache",
                     each <= 8 and whole < gzipped)


def kernel_rows(output: str) -> list[tuple[int, int, float]]:
    """Each kernel's total, count and median."""
    return sorted((int(row[1]), int(row[2]), float(row[4])) for row in csv.reader(output.splitlines())
                  if len(row) == 9 and row[1].isdigit())


def summary(inputs: Inputs) -> Iterator[Result]:
    """cuda_gpu_kern_sum of 10,000,000 kernels"""
    kernels = inputs.scaled(10_000_000)
    command = ("report", "--section", "cuda_gpu_kern_sum", "--format", "csv")
    ours, theirs = [], []
    with Home() as home:
        export = home.folder / "export.sqlite"
        write_nsys_export(inputs.export(), export, kernels)
        imported = home.kernwire("import", export)[0]
        home.wait_until_quiet()
        for _ in range(min(3, inputs.rounds)):
            seconds, table = home.kernwire(*command)
            ours.append(seconds)
            rows = kernel_rows(table)
            require(sum(row[1] for row in rows), kernels, "kernels in the summary")
            if inputs.nsys:
                seconds, their_table = inputs.run_nsys("stats", "-q", "-r", "cuda_gpu_kern_sum", "-f", "csv", export)
                theirs.append(seconds)
                their_rows = kernel_rows(their_table)
                require([row[:2] for row in rows], [row[:2] for row in their_rows], "our totals and counts")
                require([row for row, its in zip(rows, their_rows) if abs(row[2] - its[2]) > 0.01 * its[2]], [],
                        "our medians that are off by over 1%")
        home.forget_summaries()
        anew = home.kernwire(*command)[0]
    yield against("nsys", ours, theirs, " s", 30)
    yield Result(f"importing nsys's file first took {imported:.1f} s; with no summaries, the report takes {anew:.2f} s")


def kineto(inputs: Inputs) -> Iterator[Result]:
    """Importing a PyTorch trace and making the default report with its findings, for each event"""
    ours, theirs, peaks = [], [], []
    with Home() as files:
        large, small = files.folder / "large.json", files.folder / "small.json"
        events, kernels = write_kineto(inputs.trace(), large, max(1, inputs.scaled(50)))
        # HTA holds a whole trace in memory, so it gets a shorter one.
        fewer_events = write_kineto(inputs.trace(), small, max(1, inputs.scaled(5)))[0]
        for _ in range(min(3, inputs.rounds)):
            with Home() as home:
                # GNU time, since a child of this large process would inherit its peak memory.
                seconds, output = run("time", "-f", "%M", KERNWIRE, "report", large, env=home.env)
                advice = home.kernwire("report", "--section", "advice", "--format", "csv")[1]
            require(f" {kernels:,} kernels" in output, True, "the report has every kernel")
            for finding in list(csv.DictReader(advice.splitlines()))[:1]:
                require(f"[{finding['rule']}]" in output, True, "the report has the first finding")
            ours.append(seconds / events * 1e6)
            peaks.append(int(output.split()[-1]) / 1024)
            if inputs.hta:
                theirs.append(inputs.hta_seconds(small) / fewer_events * 1e6)
        yield Result(f"{events:,} events in {large.stat().st_size / 1e9:.2f} GB, and {fewer_events:,} for HTA")
    yield against("HTA", ours, theirs, " µs", 30)
    yield at_most("the memory of the CLI or its reader", peaks, 300, " MiB")
