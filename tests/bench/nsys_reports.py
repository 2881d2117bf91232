#!/usr/bin/env python3
"""Times the import of made-up nsys exports, and each of nsys's reports on them, at two sizes."""

import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import KERNWIRE
from test_nsys_stats import REPORTS

# Each launch is in a range of its own, inside one for every 10, every 1,000 and all of them.
EXPORT = """
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);
CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {0}) SELECT i FROM n;
INSERT INTO StringIds SELECT i, 'name number ' || i FROM n LIMIT 200;
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS
  SELECT 1000 * i + 200 AS start, 1000 * i + 300 AS end, 16777217 AS globalTid, i + 1 AS correlationId,
         0 AS nameId FROM n;
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS
  SELECT 1000 * i + 900 AS start, 1000 * i + 1000 + i % 700 AS end, 16777216 AS globalPid, 0 AS deviceId,
         i + 1 AS correlationId, i % 100 AS demangledName FROM n;
CREATE TABLE NVTX_EVENTS AS
  SELECT 1000 * i + 100 AS start, 1000 * (i + width) AS end, 59 AS eventType, 16777217 AS globalTid,
         100 + (i + width) % 100 AS textId
  FROM n, (SELECT 1 AS width UNION SELECT 10 UNION SELECT 1000 UNION SELECT {0}) WHERE i % width = 0;
"""


def seconds(*args: str) -> float:
    start = time.monotonic()
    subprocess.run([KERNWIRE, *args], check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(KERNWIRE_HOME=folder, KERNWIRE_SERVER="local")
        for launches in (500_000, 2_000_000):
            export = f"{folder}/{launches}.sqlite"
            with closing(sqlite3.connect(export)) as database:
                database.executescript(EXPORT.format(launches))
            print(f"{launches:,} launches\n  import: {seconds('import', export):.1f} s")
            for report in REPORTS:
                print(f"  {report}: {seconds('report', '--section', report, '--limit', '100'):.1f} s", flush=True)
        seconds("shutdown")


if __name__ == "__main__":
    main()
