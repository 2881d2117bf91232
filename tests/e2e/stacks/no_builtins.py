"""A thread makes its first launch while the main thread runs code that has no builtins, as a namedtuple's does."""

import threading

from driver import arguments, cuda

spinning, launched = [], []


def launch():
    while not spinning:
        pass
    cuda.cuLaunchKernel(*arguments(1))
    launched.append(True)


threading.Thread(target=launch).start()
exec("spinning.append(True)\nwhile not launched: pass\nfor _ in rounds: pass",
     {"__builtins__": {}, "spinning": spinning, "launched": launched, "rounds": range(3_000_000)})
print("done")
