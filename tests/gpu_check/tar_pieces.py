"""A .tar.xz file made of pieces that are compressed separately, and then joined as they are."""

from __future__ import annotations

import io
import lzma
import tarfile
import time
from pathlib import Path
from typing import Iterable, Mapping

END = lzma.compress(bytes(2 * tarfile.BLOCKSIZE))


def entries(files: Mapping[str, Path | str], dated: bool = True) -> bytes:
    """Tar entries, with no end mark, for files or texts by their names in the archive."""
    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid = entry.gid = 0
        entry.uname = entry.gname = ""
        entry.mtime = int(entry.mtime) if dated else 0
        return entry

    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for name, content in files.items():
            if isinstance(content, Path):
                tar.add(content, name, recursive=False, filter=anonymous)
            else:
                text = content.encode(errors="backslashreplace")
                entry = tarfile.TarInfo(name)
                entry.size, entry.mtime = len(text), time.time()
                tar.addfile(anonymous(entry), io.BytesIO(text))
        return stream.getvalue()


def write_whole(path: Path, pieces: Iterable[bytes]) -> None:
    """Being killed meanwhile leaves the file as it was."""
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("wb") as file:
        file.writelines(pieces)
    partial.replace(path)
