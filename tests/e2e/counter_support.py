"""Whether this machine lets tests use hardware counters."""

import functools
import re
from pathlib import Path

from harness import BUILD, SIMULATED


@functools.lru_cache(maxsize=None)
def real_cupti():
    """The toolkit's CUPTI, if the build found one with a range profiler."""
    cache = BUILD / "CMakeCache.txt"
    values = dict(re.findall(r"^(\w+):\w+=(.*)$", cache.read_text() if cache.exists() else "", re.M))
    return Path(values["KERNWIRE_REAL_CUPTI"]) if values.get("SIMULATED_GPU_HAS_COUNTERS") == "ON" else None


def require_counters(test):
    if SIMULATED:
        if real_cupti() is None:
            test.skipTest("needs a toolkit with CUPTI 12.6 Update 2 or newer")
        return
    (check,) = [row for row in test.json("doctor", status=None) if row["check"] == "counters"]
    # Any other fault may be ours, and is for the test to find.
    if "[counters_denied]" in check["detail"]:
        test.skipTest(check["detail"])
