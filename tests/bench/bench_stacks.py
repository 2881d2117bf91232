"""What `run --stacks` costs PyTorch's CUDA build, on the simulated GPU."""

from __future__ import annotations

from typing import Iterator

from bench_inputs import Inputs
from bench_support import BUILD, REPOSITORY, Home, Json, Result, Unavailable, at_most, printed, require, size_of, spread

PYTHON = REPOSITORY / ".deps/frameworks/bin/python"
SCRIPT = REPOSITORY / "tests/frameworks/scripts/launch_cost.py"
SIMULATED = BUILD / "simulated_gpu"
STAND_INS = ("libcudart.so.12", "libcupti.so.12", "libsimulated-cublas.so.12")
VARIABLES = {"LD_LIBRARY_PATH": SIMULATED, "LD_PRELOAD": ":".join(str(SIMULATED / name) for name in STAND_INS),
             "TORCH_CUDNN_SDPA_DEPRIORITIZED": 1, "OMP_NUM_THREADS": 1, "PYTHONDONTWRITEBYTECODE": 1}
STEPS = 1000


def measure(steps: int, *options: str) -> Json:
    with Home() as home:
        variables = (f"--env={name}={value}" for name, value in VARIABLES.items())
        [figures] = printed(home.kernwire("run", "--quiet", "--strict", *variables, *options, PYTHON, SCRIPT, steps)[1])
        [counts] = home.query("""
            SELECT count(*) AS launches, count(stack) AS with_stack, max(frames) AS frames
            FROM (SELECT DISTINCT correlation, stack FROM gpu_work JOIN api_calls USING (correlation))
            LEFT JOIN (SELECT stack, count(*) AS frames FROM frames GROUP BY 1) USING (stack)""")
        require(counts["with_stack"], counts["launches"] if options else 0, "launches with a stack")
        home.wait_until_sealed()
        return {**figures, **counts, "bytes": size_of(home.store / "segments")}


def stacks(inputs: Inputs) -> Iterator[Result]:
    """What --stacks adds to a launch from PyTorch"""
    if not PYTHON.exists() or not (SIMULATED / STAND_INS[-1]).exists():
        raise Unavailable("for want of PyTorch's CUDA build. Run scripts/test --frameworks first")
    steps = max(inputs.scaled(STEPS), 4)
    rounds = [(measure(steps), measure(steps, "--stacks")) for _ in range(inputs.rounds)]

    def added(figure: str) -> list[float]:
        return [stacked[figure] - plain[figure] for plain, stacked in rounds]

    last = rounds[-1][1]
    in_a_step = (last["launches"] - last["operators"]) / steps
    yield at_most(f"to a tiny operator of {spread([plain['operator_ns'] / 1000 for plain, _ in rounds], ' µs')}",
                  [ns / 1000 for ns in added("operator_ns")], 2, " µs")
    yield at_most(f"to each of a training step's {in_a_step:.0f} launches",
                  [ns / 1000 / in_a_step for ns in added("step_ns")], 2, " µs")
    yield at_most(f"stored, for each of {last['launches']:,} launches with up to {last['frames']} frames",
                  [size / last["launches"] for size in added("bytes")], 2, " bytes")
