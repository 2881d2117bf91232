"""Turns the modules' outcomes into the Markdown report."""

from __future__ import annotations

import os
import platform
import time
from collections import Counter

import evidence
from findings import table
from machine import Gpu
from outcome import Outcome

FAILURES_SHOWN = 10
LINES_OF_EACH_FAILURE = 20


def has_passed(outcomes: list[Outcome]) -> bool:
    return any(o.passed for o in outcomes) and not any(o.failures or o.not_run for o in outcomes)


def render(gpu: Gpu, version: str, outcomes: list[Outcome], seconds: float, left_out: list[str]) -> str:
    verdict = "passed" if has_passed(outcomes) else "FAILED"
    if any(o.not_run for o in outcomes):
        verdict = "FAILED and UNFINISHED" if any(o.failures for o in outcomes) else "UNFINISHED"
    parts = [f"# GPU check: {verdict}" + (" on the SIMULATED GPU" if gpu.simulated else "")]
    if gpu.simulated:
        parts.append("No real GPU took part. This shows only that the check itself runs.")

    cuda = f"{gpu.cuda_version // 1000}.{gpu.cuda_version % 1000 // 10}"
    facts = {
        "GPU": f"{gpu.name} (the first of {gpu.count})" if gpu.count > 1 else gpu.name,
        "Driver": f"{gpu.driver}, for CUDA {cuda}",
        "CUPTI": "unknown: check_accuracy recorded none",
        "System": f"Linux {platform.release()}, {' '.join(platform.libc_ver())}, "
                  f"{len(os.sched_getaffinity(0))} cores",
        "Kernwire": version,
        "Run": f"{time.strftime('%Y-%m-%d', time.gmtime())}, in {seconds:.0f} s",
    }
    for outcome in outcomes:
        facts.update(outcome.facts)
    parts.append("\n".join(f"- **{name}:** {value}" for name, value in facts.items()))
    parts += [section for outcome in outcomes for section in outcome.sections]

    parts += ["## Tests", table(
        ["Stage", "Module", "Passed", "Failed", "Skipped", "Not run", "Seconds"],
        [(o.stage, o.name, o.passed, len(o.failures), len(o.skipped), o.not_run, f"{o.seconds:.0f}")
         for o in outcomes])]
    skipped = Counter(reason for outcome in outcomes for reason in outcome.skipped)
    if skipped:
        parts.append("\n".join(f"- {count} skipped: {why}" for why, count in skipped.most_common()))

    failures = [failure for outcome in outcomes for failure in outcome.failures]
    if failures:
        parts += ["## Failures", f"Their whole texts, logs and stores are in `{evidence.NAME}.tar.xz`."]
    for test, text in failures[:FAILURES_SHOWN]:
        ending = "\n".join(line[:300] for line in text.splitlines()[-LINES_OF_EACH_FAILURE:])
        parts.append(f"`{test}`\n\n```\n{ending}\n```")
    if failures[FAILURES_SHOWN:]:
        parts.append("Also: " + ", ".join(f"`{test}`" for test, _ in failures[FAILURES_SHOWN:]))
    if left_out:
        parts.append(f"`{evidence.NAME}.tar.xz` had no room for " + ", ".join(f"`{name}`" for name in left_out))
    return "\n\n".join(parts) + "\n"
