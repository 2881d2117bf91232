"""Launches from Python frames of many kinds, and prints what `traceback` says of each launch."""

import asyncio
import ctypes
import json
import threading
import traceback

from driver import arguments, cuda, cuda_with_gil

SECRET = "a value that must not be stored"
stacks = []


def note_stack():
    stacks.append([[frame.name, frame.filename, frame.lineno] for frame in traceback.extract_stack()[:-1]])
    return arguments(len(stacks))


def launch(library=cuda):
    library.cuLaunchKernel(*note_stack())


def generator():
    for _ in range(2):
        yield launch()


def delegating():
    yield from generator()


async def coroutine():
    await asyncio.sleep(0)
    launch()


class Thing:
    def __init__(self):
        launch()

    def __getitem__(self, index):
        launch()

    @property
    def value(self):
        launch()

    def __del__(self):
        launch()


def recurse(depth):
    return recurse(depth - 1) if depth else launch()


def after_error():
    try:
        raise ValueError(SECRET)
    except ValueError:
        launch()
    finally:
        launch()


def größe_測定_𐐷():
    launch()


def over_several_lines():
    return [1,
            launch(),
            str(
                launch(
                ))]


def compare(left, right):
    launch()
    return 0


def through_native_code():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)


def generated(number):
    """Each is freed before the next is made, which then gets its address."""
    source = "def made():" + "\n" * (1 + number * 37) + "    launch()\nmade()"
    exec(compile(source, f"<made {number // 2}>", "exec"), {"launch": launch})


# Often enough for the interpreter to specialise its instructions.
for _ in range(70):
    list(delegating())
    Thing()[0]
    _ = Thing().value
    [launch() for _ in range(1)]
    sorted([1], key=lambda _: launch())
launch(cuda_with_gil)
asyncio.run(coroutine())
recurse(700)
after_error()
größe_測定_𐐷()
over_several_lines()
for number in range(20):
    generated(number)
thread = threading.Thread(target=launch)
thread.start()
thread.join()
through_native_code()
cuda.cuCtxSynchronize()
print(json.dumps(stacks))
