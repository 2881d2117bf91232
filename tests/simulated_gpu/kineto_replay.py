#!/usr/bin/env python3
"""Turn a Kineto trace (.json or .json.gz) into a file for the simulated GPU's replay program."""

import argparse
import gzip
import json
import re
import sys
from decimal import Decimal
from pathlib import Path
from typing import Any

Event = dict[str, Any]

# Each line type, by Kineto's old and new category names.
LINE_TYPES = {
    "Kernel": "kernel",
    "kernel": "kernel",
    "Memcpy": "copy",
    "gpu_memcpy": "copy",
    "Memset": "memset",
    "gpu_memset": "memset",
    "Runtime": "call",
    "cuda_runtime": "call",
    "cuda_driver": "call",
}

# In the order of CUpti_ActivityMemcpyKind and CUpti_ActivityMemoryKind.
DIRECTIONS = ["", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"]
MEMORY_KINDS = [
    "Unknown",
    "Pageable",
    "Pinned",
    "Device",
    "Array",
    "Managed",
    "Device Static",
    "Managed Static",
]

MAX_STATIC_SHARED_BYTES = 48 * 1024


def read_events(path: Path) -> list[Event]:
    """The events that can be replayed. Times stay decimal: a float would lose nanoseconds."""
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    trace = json.loads(data, parse_float=Decimal)
    events = trace if isinstance(trace, list) else trace["traceEvents"]
    return [event for event in events if event.get("ph") == "X" and event.get("cat") in LINE_TYPES]


def nanoseconds(microseconds: Decimal | int) -> int:
    return round(microseconds * 1000)


def unsigned(value: int | str) -> int:
    """An id as CUPTI's 32 bits. Old traces write thread ids as text, some of them negative."""
    return int(value) & 0xFFFFFFFF


def number_of(name: str, names: list[str]) -> int:
    return names.index(name) if name in names else 0


def kernel_fields(event: Event) -> list[int | str]:
    args = event["args"]
    # Kineto keeps only the sum of static and dynamic shared memory.
    shared = args.get("shared memory", 0)
    return [
        *args.get("grid", [1, 1, 1]),
        *args.get("block", [1, 1, 1]),
        args.get("registers per thread", 0),
        *([shared, 0] if shared <= MAX_STATIC_SHARED_BYTES else [0, shared]),
        event["name"],
    ]


def copy_fields(event: Event) -> list[int | str]:
    match = re.fullmatch(r"Memcpy (\w+)(?: \((.+) -> (.+)\))?", event["name"])
    direction, source, destination = match.groups("") if match else ("", "", "")
    return [
        event["args"].get("bytes", 0),
        number_of(destination, MEMORY_KINDS),
        number_of(source, MEMORY_KINDS),
        number_of(direction, DIRECTIONS),
    ]


def memset_fields(event: Event) -> list[int | str]:
    kind = event["name"].removeprefix("Memset (").removesuffix(")")
    return [event["args"].get("bytes", 0), number_of(kind, MEMORY_KINDS)]


WORK_FIELDS = {"kernel": kernel_fields, "copy": copy_fields, "memset": memset_fields}


def format_line(event: Event, origin: int) -> str:
    line_type = LINE_TYPES[event["cat"]]
    args = event.setdefault("args", {})
    start = nanoseconds(event["ts"]) - origin
    end = start + nanoseconds(event["dur"])
    fields = [line_type, start, end, unsigned(args.get("correlation", 0))]
    if line_type == "call":
        fields += [unsigned(event["tid"]), event["name"]]
    else:
        fields += [
            args.get("device", args.get("inDevice", 0)),
            unsigned(args.get("stream", 0)),
            args.get("graph id", 0),
            args.get("graph node id", 0),
            *WORK_FIELDS[line_type](event),
        ]
    return " ".join(map(str, fields)) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path, metavar="TRACE")
    parser.add_argument("out", type=Path, metavar="OUT")
    options = parser.parse_args()
    try:
        events = read_events(options.trace)
        origin = min((nanoseconds(event["ts"]) for event in events), default=0)
        lines = [format_line(event, origin) for event in events]
        options.out.write_text("".join(lines), encoding="utf-8")
    except OSError as error:
        sys.exit(f"kineto_replay.py: {error}")
    except (EOFError, KeyError, TypeError, ValueError) as error:
        sys.exit(f"kineto_replay.py: {options.trace} is not a Kineto trace: {error!r}")


if __name__ == "__main__":
    main()
