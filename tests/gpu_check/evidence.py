"""The archive beside the report, from which a failure can be mended with no GPU.

Each process of the check compresses what it has into a shared folder. The archive is as many of
those pieces as fit.
"""

from __future__ import annotations

import lzma
import os
import re
from pathlib import Path
from typing import Mapping
from urllib.parse import quote, unquote

import tar_pieces

NAME = "gpu-check-evidence"
LIMIT_BYTES = 15 << 20
# Of a failed test's folder, before compression.
FOLDER_LIMIT_BYTES = 32 << 20
LOG_LIMIT_BYTES = 256 << 10

# What gets room first.
TEXTS, KEPT, FOLDERS = range(3)


def files_in(folder: Path) -> list[Path]:
    paths = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
    return [path for path in paths if not path.is_symlink() and path.is_file() and os.access(path, os.R_OK)]


def end_of(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - LOG_LIMIT_BYTES))
        return file.read().decode(errors="replace")


class Evidence:
    def __init__(self, pieces: Path) -> None:
        self.pieces = pieces
        self.written: list[Path] = []

    def add(self, rank: int, name: str, files: Mapping[str, Path | str]) -> None:
        entries = tar_pieces.entries({f"{NAME}/{inside}": content for inside, content in files.items()})
        piece = self.pieces / f"{rank}{quote(name, safe='')[-200:]}.xz"
        tar_pieces.write_whole(piece, [lzma.compress(entries, preset=1)])

    def keep(self, name: str, path: Path) -> None:
        if not re.fullmatch(r"\w[\w.+-]*(/\w[\w.+-]*)*", name):
            raise ValueError(f"{name!r} is not a relative path of letters, digits and . _ + -")
        path = path.resolve(strict=True)
        files = {f"kept/{name}/{file.relative_to(path)}": file for file in files_in(path)}
        self.add(KEPT, f"kept/{name}", files if path.is_dir() else {f"kept/{name}": path})

    def add_failure(self, test: str, texts: Mapping[str, str], folder: Path | None = None) -> None:
        """The folder's logs go with the texts, so they stay even if its store has no room."""
        place = f"failures/{test}"
        small = {f"{place}/{name}": text for name, text in texts.items() if text}
        large: dict[str, Path | str] = {}
        room, too_large = FOLDER_LIMIT_BYTES, []
        for file in sorted(files_in(folder) if folder else [], key=lambda file: file.stat().st_size):
            name = f"{place}/folder/{file.relative_to(folder)}"
            if file.suffix == ".log":
                small[name] = end_of(file)
            elif (room := room - file.stat().st_size) >= 0:
                large[name] = file
            else:
                too_large.append(f"{name}\n")
        if too_large:
            small[f"{place}/too-large.txt"] = "".join(too_large)
        self.add(TEXTS, place, small)
        if large:
            self.add(FOLDERS, f"{place}/folder", large)

    def write(self, archive: Path, limit_bytes: int = LIMIT_BYTES) -> list[str]:
        """Makes no archive if there is nothing to keep. Returns what had no room."""
        chosen, left_out, room = [], [], limit_bytes - len(tar_pieces.END)
        for piece in sorted(self.pieces.glob("*.xz"), key=lambda piece: (piece.name[0], piece.stat().st_size)):
            if piece.stat().st_size <= room:
                chosen.append(piece)
                room -= piece.stat().st_size
            else:
                left_out.append(unquote(piece.stem[1:]))
        if not chosen:
            archive.unlink(missing_ok=True)
        elif chosen != self.written:
            tar_pieces.write_whole(archive, [*map(Path.read_bytes, chosen), tar_pieces.END])
        self.written = chosen
        return left_out
