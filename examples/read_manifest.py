#!/usr/bin/env python3
"""Prints a session's kernels by name as CSV, read with pandas straight from a pool's store.

No collector is asked: the session's manifest lists its files. The AWS_ variables give the keys,
the region and the endpoint.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import zlib

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.fs import S3FileSystem


class Session:
    def __init__(self, store: str, session: str) -> None:
        self.s3 = S3FileSystem(region=os.environ.get("AWS_REGION"),
                               endpoint_override=os.environ.get("AWS_ENDPOINT_URL"))
        self.root = store[len("s3://"):].rstrip("/")
        self.manifest = json.loads(self.read(f"manifests/session={session}/manifest.json"))
        if self.manifest["format"] != 1:
            raise ValueError(f"the manifest has format {self.manifest['format']}, and this reads format 1")

    def read(self, key: str) -> bytes:
        with self.s3.open_input_file(f"{self.root}/{key}") as file:
            return file.read()

    def table(self, name: str, columns: list[str]) -> pd.DataFrame:
        """Only the listed files count. Others in the same folder may hold the same rows again."""
        parts = []
        for file in self.manifest["tables"].get(name, []):
            data = self.read(file["key"])
            if (len(data), zlib.crc32(data)) != (file["bytes"], file["crc32"]):
                raise ValueError(f"{file['key']} is damaged")
            # Arrow's types keep a column with a NULL in it from becoming floating point.
            parts.append(pq.ParquetFile(pa.BufferReader(data)).read(columns).to_pandas(types_mapper=pd.ArrowDtype))
        return pd.concat(parts) if parts else pd.DataFrame(columns=columns)

    def kernels(self) -> pd.DataFrame:
        """A stored kernel has the id of its launch shape, which has the id of its name."""
        return (self.table("kernels", ["start_ns", "duration_ns", "shape"])
                .merge(self.table("shapes", ["shape", "kernel_name"]), on="shape")
                .merge(self.table("kernel_names", ["kernel_name", "name", "short_name"]), on="kernel_name"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", help="s3://bucket/prefix")
    parser.add_argument("session", help="the session's id")
    arguments = parser.parse_args()
    if not arguments.store.startswith("s3://"):
        parser.error(f"{arguments.store} does not start with s3://")
    try:
        session = Session(arguments.store, arguments.session)
        durations = session.kernels().groupby("short_name")["duration_ns"]
    except FileNotFoundError as error:
        sys.exit(f"read_manifest: {error}\nThere is no such session, or its files have just been replaced.")
    except (OSError, ValueError) as error:
        sys.exit(f"read_manifest: {error}")
    if not session.manifest["complete"]:
        print("read_manifest: the session is not complete, so more may come", file=sys.stderr)
    totals = pd.DataFrame({"count": durations.size(), "total_ns": durations.sum(min_count=1)})
    totals.sort_values(["total_ns", "short_name"], ascending=[False, True]).to_csv(sys.stdout)


if __name__ == "__main__":
    main()
