"""Small made-up databases in the layouts of nsys and nvprof. Run it to write them to a folder."""

import sqlite3
import struct
import sys
from contextlib import closing
from pathlib import Path
from typing import Any, Dict, List

Tables = Dict[str, List[Dict[str, Any]]]

EPOCH = 1_700_000_000_000_000_000
PID = (1 << 48) | (500 << 24)
TID = PID | 501
KIND = "CUPTI_ACTIVITY_KIND_"


def write_database(path: Path, tables: Tables) -> Path:
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA page_size = 512")
        for table, rows in tables.items():
            columns = list(dict.fromkeys(column for row in rows for column in row))
            database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})",
                                 [[row.get(column) for column in columns] for row in rows])
    return path


def nsys_tables() -> Tables:
    strings = ["k(int)", "k", "_Z1ki", "cudaLaunchKernel_v7000", "cudaLaunchKernel", "registered"]
    gpu = dict(globalPid=PID, deviceId=0, contextId=1, streamId=7)
    nvtx = dict(globalTid=TID, domainId=0)
    return {
        "StringIds": [dict(id=id, value=text) for id, text in enumerate(strings)],
        "TARGET_INFO_SESSION_START_TIME": [dict(utcEpochNs=EPOCH)],
        "TARGET_INFO_SYSTEM_ENV": [dict(name="Hostname", value="node3")],
        "TARGET_INFO_GPU": [
            dict(id=0, cuDevice=0, busLocation="0000:41:00.0", name="Second", smCount=8),
            dict(id=1, cuDevice=1, busLocation="0000:01:00.0", name="First", smCount=4)],
        "TARGET_INFO_CUDA_DEVICE": [dict(gpuId=0, cudaId=0, pid=500)],
        "PROCESSES": [dict(pid=1, name="init"), dict(pid=500, name="./app")],
        "MPI_RANKS": [dict(globalTid=TID, rank=3)],
        KIND + "RUNTIME": [
            dict(start=110, end=120, eventClass=0, globalTid=TID, correlationId=5, nameId=3),
            dict(start=111, end=119, eventClass=67, globalTid=TID, correlationId=5, nameId=4)],
        KIND + "MEMCPY": [
            dict(gpu, start=10, end=30, correlationId=4, bytes=64, copyKind=1, srcKind=0, dstKind=2),
            dict(gpu, start=40, end=50, contextId=0, streamId=0, correlationId=0, bytes=4096,
                 copyKind=12, srcKind=7, dstKind=7)],
        KIND + "CUDA_EVENT": [dict(gpu, streamId=9, correlationId=6, eventId=2)],
        KIND + "SYNCHRONIZATION": [dict(gpu, start=130, end=131, correlationId=7, syncType=2, eventId=2)],
        KIND + "GRAPH_TRACE": [dict(gpu, start=500, end=600)],
        "CUDA_GPU_MEMORY_USAGE_EVENTS": [
            dict(gpu, start=5, address=4096, bytes=64, memKind=2, memoryOperationType=0)],
        "NVTX_EVENTS": [
            dict(nvtx, start=105, end=125, eventType=59, textId=5),
            dict(nvtx, start=100, end=200, eventType=59, text="outer"),
            dict(nvtx, start=106, end=300, eventType=60, text="request", domainId=1),
            dict(nvtx, start=400, eventType=59, text="open"),
            dict(nvtx, start=150, eventType=34, text="mark"),
            dict(nvtx, start=2, eventType=39, text="main"),
            dict(nvtx, start=1, eventType=75, text="net", domainId=1)],
        KIND + "KERNEL": [
            dict(gpu, start=200, end=260, correlationId=5, demangledName=0, shortName=1, mangledName=2,
                 gridX=3)],
    }


def nsys_stack_tables() -> Tables:
    """A call with a backtrace. Its thread waits for a core, then for I/O, and then sleeps. A worker is sampled too."""
    worker = PID + (1 << 24) | 600
    switches = [(0, 1, 0), (100, 0, 1), (300, 1, 0), (400, 0, 3), (700, 1, 0), (700, 0, 2), (800, 1, 0)]
    return {
        "StringIds": [dict(id=id, value=text) for id, text in enumerate(["cudaFree", "main", "work", "/app"])],
        "TARGET_INFO_SESSION_START_TIME": [dict(utcEpochNs=EPOCH)],
        KIND + "RUNTIME": [dict(start=500, end=510, globalTid=TID, correlationId=5, nameId=0, callchainId=1)],
        "CUDA_CALLCHAINS": [dict(id=1, symbol=1, module=3, stackDepth=1), dict(id=1, symbol=2, module=3, stackDepth=0)],
        "COMPOSITE_EVENTS": [dict(id=1, start=50, globalTid=TID, cpuCycles=1),
                             dict(id=2, start=100, globalTid=TID, cpuCycles=0),
                             dict(id=3, start=350, globalTid=worker, cpuCycles=1)],
        "SAMPLING_CALLCHAINS": [dict(id=3, symbol=2, module=3, stackDepth=0)],
        "SCHED_EVENTS": [dict(start=time, isSchedIn=is_in, threadState=state, globalTid=TID)
                         for time, is_in, state in switches],
    }


def nvprof_tables() -> Tables:
    strings = ["-- null --", "_Z1ki", "A GPU", "step", "./app"]
    gpu = dict(deviceId=0, contextId=1, streamId=7)
    thread = dict(objectId=struct.pack("<III", 500, 2**32 - 2, 0), name=0)
    return {
        "StringTable": [dict(_id_=id, value=text) for id, text in enumerate(strings)],
        KIND + "DEVICE": [dict(id=0, name=2, uuid=bytes(range(16)), numMultiprocessors=4)],
        KIND + "NAME": [dict(thread, objectKind=1, name=4)],
        KIND + "KERNEL": [dict(gpu, start=EPOCH + 21, end=EPOCH + 60, correlationId=5, name=1),
                          dict(gpu, start=0, end=0, correlationId=6, name=1)],
        KIND + "MEMCPY2": [dict(gpu, start=EPOCH + 70, end=EPOCH + 80, copyKind=10, bytes=8)],
        KIND + "RUNTIME": [
            dict(cbid=211, start=EPOCH + 1, end=EPOCH + 9, processId=500, threadId=-2, correlationId=5),
            dict(cbid=99999, start=EPOCH + 10, end=EPOCH + 11, processId=500, threadId=-2)],
        KIND + "MARKER": [dict(thread, flags=4, id=1, timestamp=EPOCH + 20),
                          dict(thread, flags=2, id=1, timestamp=EPOCH, name=3)],
        KIND + "UNIFIED_MEMORY_COUNTER": [dict(counterKind=1, value=4096, start=EPOCH + 30, dstId=0),
                                          dict(counterKind=3, value=2**40, start=EPOCH + 31)],
        KIND + "METRIC": [dict(id=17, value=b"12345678", correlationId=5)],
    }


if __name__ == "__main__":
    for name, sample in [("nsys.sqlite", nsys_tables()), ("nsys-stacks.sqlite", nsys_stack_tables()),
                         ("nvprof.nvvp", nvprof_tables())]:
        target = Path(sys.argv[1], name)
        target.unlink(missing_ok=True)
        write_database(target, sample)
