"""like_lightning.py PLUGIN NODES DEVICES [early|staggered]: starts its ranks as Lightning's DDP does.

Each launches one kernel more than its rank. With `early`, the first process uses CUDA before it has
set any variable. With `staggered`, each child uses CUDA before the next one exists.
tests/gpu_check/check_lightning.py runs Lightning itself.
"""

import ctypes
import os
import subprocess
import sys


def run_steps(*steps: str) -> None:
    ctypes.CDLL(sys.argv[1]).run_steps((ctypes.c_char_p * (len(steps) + 1))(*map(str.encode, steps), None))


def main() -> None:
    nodes, devices = map(int, sys.argv[2:4])
    node = int(os.environ.get("NODE_RANK", 0))
    children = []
    if "LOCAL_RANK" not in os.environ:
        if "early" in sys.argv:
            run_steps("init")
        os.environ.update(NODE_RANK=str(node), LOCAL_RANK="0", WORLD_SIZE=str(nodes * devices))
        for local in range(1, devices):
            children.append(subprocess.Popen([sys.executable, *sys.argv], stdin=subprocess.PIPE,
                                             env={**os.environ, "LOCAL_RANK": str(local)}))
            if "staggered" in sys.argv:
                run_steps(f"wait:ready{local}")
    local = int(os.environ["LOCAL_RANK"])
    if "staggered" in sys.argv:
        run_steps("init", f"touch:ready{local}")
    # In place of the rendezvous: no rank begins until all exist, and none ends until all have begun.
    if local > 0:
        sys.stdin.readline()
    for child in children:
        child.stdin.write(b"\n")
        child.stdin.flush()
    name = f"began{os.getppid() if local else os.getpid()}."
    run_steps(f"work:{node * devices + local + 1}", f"touch:{name}{local}",
              *(f"wait:{name}{each}" for each in range(devices)))
    sys.exit(max((child.wait() for child in children), default=0))


if __name__ == "__main__":
    main()
