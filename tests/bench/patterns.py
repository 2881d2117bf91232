"""Makes large inputs out of real traces, by repeating them with jitter."""

from __future__ import annotations

import gzip
import json
import random
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from bench_support import Home

# The columns of feed_pattern.h's Event. A copy's name is CUPTI's number for its direction.
EVENTS = """
SELECT kind, start_ns - min(start_ns) OVER () AS start, start + duration_ns AS finish, name,
       dense_rank() OVER (ORDER BY correlation) AS correlation,
       coalesce(COLUMNS(['lane', 'bytes', 'registers', 'grid_x', 'grid_y', 'grid_z', 'block_x', 'block_y', 'block_z']), 0)
FROM (SELECT 0 AS kind, start_ns, duration_ns, name, correlation, stream AS lane, shared_bytes AS bytes, registers,
             COLUMNS('^(grid|block)_') FROM kernels
      UNION ALL BY NAME SELECT 1 AS kind, start_ns, duration_ns, name, correlation, thread % 4194304 AS lane FROM api_calls
      UNION ALL BY NAME SELECT 2 AS kind, start_ns, duration_ns, correlation, stream AS lane, bytes,
                               CASE direction WHEN 'HtoD' THEN '1' WHEN 'DtoH' THEN '2' ELSE '8' END AS name FROM memcpys
      UNION ALL BY NAME SELECT 3 AS kind, start_ns, duration_ns, correlation, stream AS lane, bytes, '0' AS name FROM memsets
      UNION ALL BY NAME SELECT 4 AS kind, start_ns, host_ns AS duration_ns, '0' AS name FROM steps)
WHERE start_ns IS NOT NULL AND duration_ns IS NOT NULL AND name IS NOT NULL
ORDER BY finish"""
KERNEL, CALL = 0, 1


def write_pattern(trace: Path, path: Path, variants: int = 1) -> Path:
    """For feed_trace. It holds the trace once for each variant of its kernels' names."""
    with Home() as home:
        home.kernwire("import", trace)
        events = [list(row.values()) for row in home.query(EVENTS)]
    period, correlations = (max(event[column] for event in events) for column in (2, 4))
    # Calls come first, since their numbers must be small.
    names = {name: number for number, name in enumerate({event[3] for event in events if event[0] == CALL})}
    lines = []
    for variant in range(variants):
        for kind, start, end, name, correlation, *rest in events:
            if kind == KERNEL:
                name = names.setdefault(f"v{variant}_{name}" if variant else name, len(names))
            row = (kind, start + variant * period, end + variant * period, names[name] if kind == CALL else name,
                   correlation + variant * correlations, *rest)
            lines.append(" ".join(map(str, row)))
    path.write_text("\n".join([*names, "", *lines]))
    return path


def write_kineto(sample: Path, path: Path, copies: int) -> tuple[int, int]:
    """Returns how many events, and how many kernels, it wrote. Each copy is up to 5% slower or faster."""
    document = json.loads(gzip.decompress(sample.read_bytes()) if sample.suffix == ".gz" else sample.read_bytes())
    events = document.pop("traceEvents")
    times = [float(event["ts"]) for event in events if "ts" in event]
    first, period = min(times), 1.1 * (max(times) - min(times))
    text = ",\n".join(json.dumps(event) for event in events).replace("%", "%%")
    pieces = re.split(r'("(?:ts|dur|correlation|id|External id)": )([\d.]+)', text)
    numbers = [(key[1:-3], float(number)) for key, number in zip(pieces[1::3], pieces[2::3])]
    pieces[2::3] = ["%.3f" if key in ("ts", "dur") else "%d" for key, _ in numbers]
    template, chance = "".join(pieces), random.Random(7117)
    with path.open("w") as file:
        file.write(json.dumps(document, indent=1)[:-1] + ', "traceEvents": [\n')
        for copy in range(copies):
            pace = chance.uniform(0.95, 1.05)
            file.write(",\n" * (copy > 0) + template % tuple(
                first + copy * period + (number - first) * pace if key == "ts"
                else number * pace if key == "dur" else number + copy * 10**7 for key, number in numbers))
        file.write("]}")
    return copies * len(events), copies * sum(event.get("cat", "").lower() == "kernel" for event in events)


def write_nsys_export(sample: Path, path: Path, kernels: int) -> None:
    """A copy of the sample with that many kernels, each up to 5% shorter than its original."""
    shutil.copyfile(sample, path)
    table = "CUPTI_ACTIVITY_KIND_KERNEL"
    with closing(sqlite3.connect(path)) as database:
        changed = {"start": "start + copy * period + abs(random() % (1 + (end - start) / 20))",
                   "end": "end + copy * period", "correlationId": "correlationId + copy * correlations"}
        columns = [changed.get(row[1], f'"{row[1]}"') for row in database.execute(f"PRAGMA table_info({table})")]
        database.executescript(f"""
            PRAGMA journal_mode = OFF;
            CREATE TEMP TABLE original AS SELECT * FROM {table};
            CREATE TEMP TABLE extent AS
              SELECT max(end) - min(start) AS period, max(correlationId) AS correlations FROM original;
            DELETE FROM {table};
            WITH RECURSIVE copies(copy) AS (SELECT 0 UNION ALL SELECT copy + 1 FROM copies
                                            LIMIT 1 + {kernels} / (SELECT count(*) FROM original))
            INSERT INTO {table} SELECT {", ".join(columns)}
            FROM extent CROSS JOIN copies CROSS JOIN original LIMIT {kernels};""")
