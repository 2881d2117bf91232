#!/usr/bin/env python3
"""Has real agents stream to three collectors on real PostgreSQL and MinIO, and measures what that costs.

Run it under scripts/with-simulated-gpu, after scripts/setup --integration. It fails if a count is
wrong, or with no collector lost, if a record takes over 15 s to be safe. See docs/sizing.md.
"""

from __future__ import annotations

import argparse
import os
import sys
import time
import unittest
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / folder) for folder in ("e2e", "integration")]

from bench_support import children, resident_mib
from harness import PROGRAMS, process_status, wait_until
from pool import PoolTest

SAFE_WITHIN_SECONDS = 15
# Every file that is listed, and when. Compaction's are later ones of the same last batch.
WATCH = """
    CREATE TABLE listed AS SELECT source, segment, last_sequence, until_ns, bytes, now_ns() AS at_ns FROM segment_files;
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      INSERT INTO listed VALUES (NEW.source, NEW.segment, NEW.last_sequence, NEW.until_ns, NEW.bytes, now_ns());
      RETURN NULL;
    END $$;
    CREATE TRIGGER note AFTER INSERT ON segment_files FOR EACH ROW EXECUTE FUNCTION note()"""
# A segment's oldest record was made when the segment before it ended, or when its session began.
WAITS = """
    WITH sealed AS (SELECT source, min(until_ns) AS until_ns, min(at_ns) AS at_ns FROM listed GROUP BY source, last_sequence)
    SELECT (at_ns - origin_ns - lag(until_ns, 1, 0) OVER (PARTITION BY source ORDER BY at_ns)) / 1e9 AS seconds
    FROM sealed JOIN sources ON key = source JOIN sessions ON sessions.id = session ORDER BY 1"""


def family(pid: int) -> list[int]:
    return [pid, *(each for child in children(pid) for each in family(child))]


def processor_seconds(pids: list[int]) -> float:
    """With their children's, be those running or gone."""
    ticks = sum(sum(map(int, process_status(each)[11:15])) for pid in pids for each in family(pid))
    return ticks / os.sysconf("SC_CLK_TCK")


class PoolLoad(PoolTest):
    options: argparse.Namespace
    pool_options = ()

    def number(self, sql: str) -> float:
        return float(self.catalogue_column(sql)[0])

    def costs(self) -> list[float]:
        return [processor_seconds([server.pid for server in self.servers.values()]),
                processor_seconds([self.postgres.pid]), processor_seconds([self.minio.pid]),
                self.number("SELECT xact_commit FROM pg_stat_database WHERE datname = current_database()")]

    def test_load(self) -> None:
        agents, rate, seconds = self.options.agents, self.options.rate, self.options.seconds
        for number in range(agents):
            self.start_agent(f"load{number}", "--label", "load=yes", knows=self.collectors)
        self.postgres.sql(self.catalogue, WATCH)
        self.where = ("--on", "load=yes", "--count", "all", "--cwd", self.folder)
        before, began, peak = self.costs(), time.monotonic(), 0.0
        self.profile(PROGRAMS / "launch_storm", str(rate * seconds), str(rate), options=["--detach"])
        while self.number("SELECT count(*) FROM sources WHERE source_end IS NULL"):
            time.sleep(2)
            if self.options.lose_one and len(self.servers) == 3 and time.monotonic() - began > seconds / 2:
                self.destroy("b")
            peak = max(peak, *(sum(resident_mib(pid) or 0 for pid in family(server.pid)) for server in self.servers.values()))
        took = time.monotonic() - began
        wait_until(lambda: time.sleep(6) or not self.number(
            "SELECT count(*) FROM listed WHERE at_ns > now_ns() - 5000000000"), "compaction")
        collectors, postgres, minio, transactions = (b - a for a, b in zip(before, self.costs()))

        launches = agents * rate * seconds
        kernels, calls, lost = self.rows("""SELECT count(*), (SELECT count(*) FROM api_calls WHERE name = 'cuLaunchKernel'),
            (SELECT count(*) FROM losses) + (SELECT count(*) FROM missing_batches) FROM kernels""")[0]
        waits = [float(each) for each in self.catalogue_column(WAITS)]
        files, written = self.number("SELECT count(*) FROM listed"), self.number("SELECT sum(bytes) FROM listed")
        kept, kept_files = self.number("SELECT sum(bytes) FROM segment_files"), self.number("SELECT count(*) FROM segment_files")
        print(f"{agents} agents at {rate:,} launches a second for {took:.0f} s, on the simulated GPU.\n"
              f"stored      {kernels:,} kernels and {calls:,} launch calls, of {launches:,}\n"
              f"safe after  {waits[len(waits) // 2]:.1f} s for the median segment's oldest record, {waits[-1]:.1f} s at most\n"
              f"written     {len(waits):,} seals, {files:,.0f} objects, {written / 2**20:.1f} MiB\n"
              f"kept        {kept_files:,.0f} objects, {kept / 2**20:.1f} MiB")
        if not self.options.lose_one:
            print(f"processors  {collectors:.1f} s in the collectors, {postgres:.1f} s in PostgreSQL, {minio:.1f} s in MinIO\n"
                  f"catalogue   {transactions:,.0f} transactions\n"
                  f"memory      {peak:.0f} MiB at most for a collector with its SQL processes")
            self.assertLess(waits[-1], SAFE_WITHIN_SECONDS)
        self.assertEqual((kernels, calls, lost), (launches, launches, 0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=64)
    parser.add_argument("--rate", type=int, default=100, help="launches a second, on each")
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--lose-one", action="store_true", help="destroy a collector and its disk half-way")
    PoolLoad.options = parser.parse_args()
    unittest.main(argv=sys.argv[:1], defaultTest="PoolLoad")
