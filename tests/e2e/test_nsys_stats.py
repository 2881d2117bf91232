"""Our nsys reports against the real ones. Set NSYS to an nsys command to run this.

nsys may send usage data, so give it a wrapper that has no network. NSYS_FILES adds a folder of
SQLite exports to the corpus's.
"""

import csv
import io
import os
import shutil
import subprocess
import sys
import unittest
from collections import Counter
from pathlib import Path

from harness import KernwireTest

REPORTS = ["cuda_gpu_kern_sum", "cuda_api_sum", "cuda_gpu_mem_time_sum", "cuda_gpu_mem_size_sum",
           "cuda_gpu_trace", "cuda_kern_exec_sum", "nvtx_sum", "nvtx_gpu_proj_sum"]


def rows_of(text):
    """Rows that tie have no order. The columns of a migration that nsys makes up are left out."""
    header, *rows = csv.reader(io.StringIO(text))
    for row in rows:
        if header[0] == "Start (ns)" and row[-1].startswith("[CUDA memcpy Unified"):
            for column in ("CorrId", "SrcMemKd", "DstMemKd"):
                row[header.index(column)] = ""
    return header, Counter(map(tuple, rows))


@unittest.skipUnless(os.environ.get("NSYS"), "needs NSYS")
class NsysStats(KernwireTest):
    def real_reports(self, export):
        copy = shutil.copyfile(export, self.folder / "copy.sqlite")
        for report in REPORTS:
            said = subprocess.run([os.environ["NSYS"], "stats", "-q", "-r", report, "-f", "csv", copy],
                                  capture_output=True, text=True).stdout.strip()
            if said.count("\n") > 0 and "," in said.partition("\n")[0]:
                yield report, said

    def test_every_table_that_nsys_gives(self):
        exports = sorted((self.corpus() / "nsys").glob("*.sqlite"))
        if "NSYS_FILES" in os.environ:
            exports += sorted(Path(os.environ["NSYS_FILES"]).resolve().glob("*.sqlite"))
        compared = Counter()
        for export in exports:
            for report, said in self.real_reports(export):
                with self.subTest(file=export.name, report=report):
                    header, rows = rows_of(said)
                    our_header, our_rows = rows_of(
                        self.kernwire("report", export, "--section", report, "--format", "csv").stdout)
                    self.assertEqual(our_header, header)
                    self.assertEqual(sorted(our_rows - rows)[:5], sorted(rows - our_rows)[:5])
                    compared[report] += 1
        self.assertCountEqual(compared, REPORTS)
        print(f"{sum(compared.values())} tables of {len(exports)} files are equal", file=sys.stderr)
