#!/usr/bin/env python3
"""Times the timeline on a made-up session that comes through `import`: by HTTP, then in Chromium.

By HTTP, a time runs from sending the request to having its JSON parsed. It fails if a target is
missed, or if a view's counts are wrong. The collector is restarted before each part, so it has
nothing in memory.
"""

from __future__ import annotations

import argparse
import http.client
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Iterator
from urllib.parse import parse_qs, urlsplit

from bench_support import KERNWIRE, resident_mib, size_of, wait_until_sealed

GENERATOR = KERNWIRE.parents[1] / "tests/bench/training_recording"
WIDTH = 1600
TRACKS_ON_SCREEN = 40
FIRST_PICTURE_MS = 1000
PAN_OR_ZOOM_MS = 150
CLOSEST_SPAN_NS = 2000

Json = dict[str, Any]
Window = tuple[int, int]


class Page:
    def __init__(self, link: str) -> None:
        address = urlsplit(link.strip())
        self.connection = http.client.HTTPConnection(address.netloc)
        self.token = ""
        self.token = self.call("SignIn", code=parse_qs(address.fragment)["code"][0])["token"]
        self.milliseconds = 0.0

    def call(self, method: str, **request: Any) -> Json:
        began = time.monotonic()
        self.connection.request("POST", f"/api/v1/{method}", json.dumps(request), {
            "Content-Type": "application/json", "Authorization": f"Bearer {self.token}"})
        reply = json.load(self.connection.getresponse())
        self.milliseconds = 1000 * (time.monotonic() - began)
        if "error" in reply:
            sys.exit(f"{method}: {reply['error']['message']}")
        return reply

    def view(self, window: Window, tracks: list[str]) -> Json:
        return self.call("TimelineView", from_ns=window[0], until_ns=window[1], width=WIDTH,
                         tracks=tracks)


def kernwire(env: dict[str, str], *args: Any) -> str:
    return subprocess.run([KERNWIRE, *args], env=env, check=True, stdout=subprocess.PIPE,
                          text=True).stdout


def fill_store(home: Path, env: dict[str, str], records: int, ranks: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        counts = subprocess.check_output([GENERATOR, folder, str(records), str(ranks)], text=True)
        began = time.monotonic()
        kernwire(env, "import", folder)
    wait_until_sealed(home / "store")
    print(f"imported and sealed in {time.monotonic() - began:.0f} s", flush=True)
    (home / "counts").write_text(counts)


def totals_of(view: Json) -> tuple[int, int]:
    """How many records begin in the view, and their summed duration."""
    count = total = 0
    for row in (row for row in view["tracks"] if "events" in row):
        durations = [duration for start, duration
                     in zip(row["events"]["start_ns"], row["events"]["duration_ns"])
                     if start >= view["from_ns"]]
        count += len(durations) + sum(row["density"]["count"])
        total += sum(durations) + sum(row["density"]["total_ns"])
    return count, total


def dive(whole: Window, chance: random.Random) -> Iterator[Window]:
    """Zooms in on a new place by halves, pans by half a screen at each scale, and zooms out."""
    centre = chance.randrange(*whole)
    spans = [(whole[1] - whole[0]) >> halvings
             for halvings in range(1, int(math.log2((whole[1] - whole[0]) / CLOSEST_SPAN_NS)))]
    for span in spans:
        yield centre - span // 2, centre + span // 2
        side = chance.choice((-1, 1)) * span // 2
        yield centre + side - span // 2, centre + side + span // 2
    for span in spans[::-2]:
        yield centre - span // 2, centre + span // 2


def jump(whole: Window, chance: random.Random) -> Iterator[Window]:
    """To any place at any scale, as by a link."""
    span = int(math.exp(chance.uniform(math.log(CLOSEST_SPAN_NS), math.log(whole[1] - whole[0]))))
    start = chance.randrange(whole[0], whole[1] - span + 1)
    yield start, start + span


def report(what: str, times: list[float], target: float | None) -> bool:
    times = sorted(times)
    p95 = times[math.ceil(0.95 * len(times)) - 1]
    met = target is None or p95 <= target
    figures = f"{p95:.0f} ms" if len(times) == 1 else (
        f"median {times[len(times) // 2]:.0f} ms, 95th percentile {p95:.0f} ms, "
        f"worst {times[-1]:.0f} ms, of {len(times)}")
    print(f"{'      ' if target is None else 'ok    ' if met else 'MISSED'} {what}: {figures}",
          flush=True)
    return met


def check_counts(page: Page, views: list[Json]) -> bool:
    """Against SQL over the public tables."""
    for view in views:
        ids = [row["id"] for row in view["tracks"]]
        table = page.call("TimelineSummary", from_ns=view["from_ns"], until_ns=view["until_ns"],
                          tracks=ids)["tables"][0]
        wanted = tuple(sum(row[table["columns"].index(column)] for row in table["rows"])
                       for column in ("count", "total_ns"))
        if table["truncated"] or totals_of(view) != wanted:
            print(f"WRONG  from {view['from_ns']} to {view['until_ns']}: {totals_of(view)}, "
                  f"where SQL has {wanted}")
            return False
    print(f"ok     {len(views)} of those views have SQL's counts and total times")
    return True


def time_lookups(page: Page, whole: Window, tracks: list[str]) -> None:
    middle = sum(whole) // 2
    for what, method, request in [
            ("an event's details", "TimelineEvent",
             {"track": tracks[0], "from_ns": middle, "until_ns": middle + 10**8}),
            ("a summary of 1 s", "TimelineSummary",
             {"tracks": tracks, "from_ns": middle, "until_ns": middle + 10**9}),
            ("the next match of a name", "TimelineSearch", {"text": "allreduce", "from_ns": middle}),
            ("a name that is absent", "TimelineSearch", {"text": "absent"}),
            ("a kernel's histogram", "KernelHistogram", {"name": "ncclDevKernel_AllReduce_made_up"})]:
        page.call(method, **request)
        report(what, [page.milliseconds], None)


def measure(home: Path, env: dict[str, str], dives: int) -> bool:
    counts = {table: int(count) for table, count
              in map(str.split, (home / "counts").read_text().splitlines())}
    records = sum(counts.values())
    print(f"{records:,} made-up records: {size_of(home / 'store/segments') / records:.2f} bytes "
          f"each in segments, and {size_of(home / 'store/cache') / records:.2f} in the index")
    kernwire(env, "shutdown")
    page = Page(kernwire(env, "ui", "--no-browser"))
    listing = page.call("TimelineTracks")
    first = page.milliseconds
    whole = listing["from_ns"], listing["until_ns"]
    tracks = [track["id"] for track in listing["tracks"]]
    page.view(whole, tracks[:TRACKS_ON_SCREEN])
    results = [report("first picture", [first + page.milliseconds], FIRST_PICTURE_MS)]

    drawn = sum(totals_of(page.view(whole, [track]))[0] for track in tracks)
    results.append(drawn == records - counts["allocations"] - counts["samples"] and
                   sum(track["count"] for track in listing["tracks"]) == records)
    print(f"{'ok    ' if results[-1] else 'WRONG '} the whole view counts {drawn:,} events")

    chance = random.Random(7117)
    views = []
    for what, gesture, rounds in (("pan or zoom", dive, dives), ("jump", jump, 10 * dives)):
        times = []
        for _ in range(rounds):
            top = chance.randrange(max(1, len(tracks) - TRACKS_ON_SCREEN))
            for window in gesture(whole, chance):
                view = page.view(window, tracks[top:top + TRACKS_ON_SCREEN])
                times.append(page.milliseconds)
                if len(views) < 12 and len(times) % 5 == 0 and window[1] - window[0] < 10**10:
                    views.append(view)
        results.append(report(what, times, PAN_OR_ZOOM_MS if gesture is dive else None))
    results.append(check_counts(page, views))
    time_lookups(page, whole, tracks[:TRACKS_ON_SCREEN])
    collector = int((home / "store/lock").read_text().split()[1])
    print(f"       the collector's memory: {resident_mib(collector):.0f} MiB")
    return all(results)


def measure_in_browser(env: dict[str, str]) -> bool:
    kernwire(env, "shutdown")
    script = Path(__file__).resolve().parent / "page_speed.mjs"
    return subprocess.run(["node", script], env=env).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000_000)
    parser.add_argument("--ranks", type=int, default=8)
    parser.add_argument("--dives", type=int, default=12)
    parser.add_argument("--home", type=Path, help="keep the store here, or use the one kept")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        home = (options.home or Path(temporary)).resolve()
        env = {**os.environ, "KERNWIRE_HOME": str(home), "KERNWIRE_SERVER": "local"}
        try:
            if not (home / "counts").exists():
                fill_store(home, env, options.records, options.ranks)
            results = [measure(home, env, options.dives), measure_in_browser(env)]
            return 0 if all(results) else 1
        finally:
            kernwire(env, "shutdown")


if __name__ == "__main__":
    sys.exit(main())
