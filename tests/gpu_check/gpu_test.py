"""The base class of the check_*.py modules."""

from __future__ import annotations

import json

from harness import KernwireTest
from machine import find_pytorch, on_simulated_gpu


def printed_json(output: str) -> dict:
    """The line of JSON that a test program prints, among whatever a profiler adds."""
    lines = [line[line.index('{"'):] for line in output.splitlines() if '{"' in line]
    if not lines:
        raise ValueError(f"the program printed no result: {output[-300:]!r}")
    return json.loads(lines[-1])


class GpuTest(KernwireTest):
    def record(self, *argv: object) -> str:
        """Profiles a program, losing nothing, and returns its output."""
        self.profile(*map(str, argv), options=["--strict"])
        return self.done.stdout

    def require_pytorch(self) -> tuple[str, str]:
        if on_simulated_gpu():
            self.skipTest("this needs cuDNN, and times from a real GPU")
        found = find_pytorch()
        if not found:
            self.skipTest("no Python on the PATH has a PyTorch that can use the GPU")
        return found

    def column(self, sql: str) -> list:
        return [row[0] for row in self.rows(sql)]
