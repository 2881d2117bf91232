"""Exits while daemon threads are in the midst of launches, and one thread lists the libraries with
the loader's lock held and the GIL wanted, as threadpoolctl does."""

import atexit
import ctypes
import threading

from driver import arguments, cuda, cuda_with_gil


def launch_for_ever(depth, started):
    if depth:
        launch_for_ever(depth - 1, started)
    while True:
        cuda.cuLaunchKernel(*arguments(1))
        started.set()


def list_libraries():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)(lambda *_: 0)
    for _ in range(5):
        ctypes.CDLL(None).dl_iterate_phdr(callback, None)


lister = threading.Thread(target=list_libraries)
lister.start()
while lister.is_alive():
    cuda_with_gil.cuLaunchKernel(*arguments(2))

atexit.register(lambda: cuda.cuLaunchKernel(*arguments(3)))
for _ in range(3):
    event = threading.Event()
    threading.Thread(target=launch_for_ever, args=(500, event), daemon=True).start()
    event.wait()
print("done")
