"""Reads the stacks in PyTorch's and nsys's files, in other ways than Kernwire does.

A frame is (function, file, line, library), and a stack is a tuple of frames, innermost first.
"""

import gzip
import json
import re
import sqlite3
from collections import defaultdict
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any, Dict, List, Optional, Tuple

Frame = Tuple[Optional[str], Optional[str], Optional[int], Optional[str]]
Stack = Tuple[Frame, ...]
Event = Dict[str, Any]


def events_of(path: Path) -> List[Event]:
    data = path.read_bytes()
    trace = json.loads(gzip.decompress(data) if path.suffix == ".gz" else data, parse_float=Decimal)
    return [event for event in trace["traceEvents"] if event.get("ph") == "X"]


def python_frame(text: str) -> Frame:
    found = re.fullmatch(r"(.*)\((-?\d+)\): (.*)", text)
    if not found:
        return re.sub(r" at 0x[0-9a-f]+>$", ">", text), None, None, None
    return found[3], found[1], int(found[2]) if int(found[2]) > 0 else None, None


def holds(outer: Event, inner: Event) -> bool:
    return bool(outer["ts"] <= inner["ts"] and inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"]
                and outer["tid"] == inner["tid"])


def stacks_by_parent_ids(path: Path) -> Dict[int, Stack]:
    """By correlation. From the shortest frame around a call, it follows the frames' own links."""
    events = events_of(path)
    frames = {event["args"]["Python id"]: event for event in events if event["cat"] == "python_function"}
    stacks = {}
    for call in (event for event in events if event["cat"] in ("cuda_runtime", "cuda_driver")):
        frame = min((frame for frame in frames.values() if holds(frame, call)),
                    key=lambda frame: frame["dur"], default=None)
        stack = []
        while frame:
            stack.append(python_frame(frame["name"]))
            frame = frames.get(frame["args"]["Python parent id"])
        stacks[call["args"]["correlation"]] = tuple(stack)
    return stacks


def stacks_by_times(path: Path) -> Dict[int, Stack]:
    """By correlation. It tries every frame against every call."""
    events = events_of(path)
    frames = sorted((event for event in events if event["cat"] == "python_function"), key=lambda frame: frame["dur"])
    return {call["args"]["correlation"]: tuple(python_frame(frame["name"]) for frame in frames if holds(frame, call))
            for call in events if call["cat"] in ("cuda_runtime", "cuda_driver")}


def stacks_by_external_ids(path: Path) -> Dict[int, Tuple[Stack, Stack]]:
    """A call's own stack and its forward one, by correlation, in a trace with "Call stack" arguments."""
    events = events_of(path)
    operators = sorted((event for event in events if event.get("cat") == "Operator"), key=lambda event: event["ts"])
    by_id = {operator["args"]["External id"]: operator for operator in operators}
    numbered = [operator for operator in operators if "Sequence number" in operator["args"]]
    backward = [operator for operator in numbered if operator["args"]["Fwd thread id"]]
    forward = {operator["args"]["Sequence number"]: operator for operator in numbered
               if not operator["args"]["Fwd thread id"]}

    def stack_of(operator: Optional[Event]) -> Stack:
        text = operator["args"].get("Call stack", "") if operator else ""
        return tuple(python_frame(frame) for frame in text.split(";") if frame)

    stacks = {}
    for call in (event for event in events if event.get("cat") == "Runtime"):
        node = next((operator for operator in backward if holds(operator, call)), None)
        stacks[call["args"]["correlation"]] = (
            stack_of(by_id.get(call["args"]["external id"])),
            stack_of(node and forward.get(node["args"]["Sequence number"])))
    return stacks


def nsys_rows(path: Path, sql: str) -> List[Tuple[Any, ...]]:
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
        return database.execute(sql).fetchall()


def nsys_chains(path: Path, table: str) -> Dict[int, Stack]:
    chains: Dict[int, Stack] = defaultdict(tuple)
    for chain, function, library, unresolved in nsys_rows(path, f"""
            SELECT c.id, s.value, m.value, unresolved FROM {table} c
            JOIN StringIds s ON s.id = symbol JOIN StringIds m ON m.id = module ORDER BY c.id, stackDepth"""):
        chains[chain] += ((None if unresolved else function, None, None, None if library == function else library),)
    return chains
