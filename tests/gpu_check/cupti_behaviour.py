"""Reduces what the CUPTI witness wrote to what must be the same on any GPU."""

from __future__ import annotations

import json
from pathlib import Path

RESOURCE_EVENTS = {5: "the driver is ready", 1: "a context is created"}


def behaviour(path: Path) -> list[str]:
    """The order of CUDA's start, and then a line for each call that fails or leaves other records."""
    events = [json.loads(line) for line in path.read_bytes().splitlines()]
    start = [RESOURCE_EVENTS[event["id"]] for event in events
             if event["event"] == "resource" and event["id"] in RESOURCE_EVENTS]
    left: dict[int, list[str]] = {}
    calls: dict[int, dict] = {}
    for record in (event for event in events if event["event"] == "record" and "kind" in event):
        if record["kind"] == "call":
            # Where a runtime call and the driver call inside it both have a record, the outer is later.
            calls[record["correlation"]] = record
        else:
            details = (f"{key}={value}" for key, value in record.items()
                       if key not in ("event", "kind", "correlation", "raw"))
            left.setdefault(record["correlation"], []).append(" ".join([record["kind"], *details]))
    return start + [f"{call['name']} = {call['result']}: {'; '.join(sorted(left.get(correlation, [])))}"
                    for correlation, call in sorted(calls.items()) if call["result"] or correlation in left]
