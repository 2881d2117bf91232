"""A small file system that can fill up, and lose power."""

from __future__ import annotations

import contextlib
import os
import random
import shutil
import subprocess
from pathlib import Path

from harness import PROGRAMS
from hosts import command


class Disk:
    """It is a tmpfs, which never reuses an inode's number. tests/programs/sync_witness.cc keeps its notes."""

    def __init__(self, root: Path) -> None:
        self.root, self.notes = root, root.with_name(root.name + ".notes")
        for folder, size in ((self.root, "128m"), (self.notes, "1g")):
            folder.mkdir(exist_ok=True)
            command("mount", "-t", "tmpfs", "-o", f"size={size},mode=700", "none", folder)
        # What a process is started under, so that its syncs are noted.
        self.prefix = ["env", f"LD_PRELOAD={PROGRAMS}/sync_witness.so", f"WITNESSED_DISK={self.root}",
                       f"WITNESS_NOTES={self.notes}"]

    def close(self) -> None:
        command("umount", "--lazy", self.root, self.notes)

    def fill(self, spare_pages: int) -> None:
        for _ in range(100):
            status = os.statvfs(self.root)
            # It fails if more has been written meanwhile. A size of 0 would be no limit.
            with contextlib.suppress(subprocess.CalledProcessError):
                return self.resize(max(1, status.f_blocks - status.f_bfree + spare_pages) * status.f_frsize)
        raise RuntimeError(f"could not fill {self.root}")

    def make_room(self) -> None:
        self.resize(128 << 20)

    def resize(self, size: int) -> None:
        command("mount", "-o", f"remount,size={size}", self.root, capture_output=True)

    def set_trap(self, points: int, start_at: str) -> None:
        (self.notes / "new trap").write_text(f"{points} {start_at}")
        (self.notes / "new trap").rename(self.notes / "trap")

    def clear_trap(self) -> None:
        (self.notes / "trap").unlink(missing_ok=True)

    def cut_power(self, chance: random.Random, share_kept: float) -> None:
        """Undoes what was not synced, but for a share that the disk happened to write anyway.

        Nothing may be using the disk.
        """
        present = {path.lstat().st_ino: path for path in (self.root, *self.root.rglob("*"))}

        def synced(inode: int) -> bytes:
            note = self.notes / str(inode)
            return note.read_bytes() if note.exists() else b""

        def file(inode: int) -> bytes:
            old = synced(inode)
            if inode not in present or chance.random() >= share_kept:
                return old
            new = present[inode].read_bytes()
            is_torn = len(new) > len(old) and new.startswith(old) and chance.random() < 0.5
            return new[:chance.randint(len(old), len(new))] if is_torn else new

        def folder(inode: int) -> dict:
            lines = (line.split(" ", 2) for line in synced(inode).decode().splitlines())
            old = {name: (int(number), kind == "d") for number, kind, name in lines}
            new = old if inode not in present else {
                entry.name: (entry.inode(), entry.is_dir()) for entry in os.scandir(present[inode])}
            entries = {name: (new if chance.random() < share_kept else old).get(name) for name in sorted({*old, *new})}
            return {name: (folder if entry[1] else file)(entry[0]) for name, entry in entries.items() if entry}

        survivors = folder(self.root.stat().st_ino)
        for path in (*self.root.iterdir(), *self.notes.iterdir()):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        self.write_synced(self.root, survivors)

    def write_synced(self, path: Path, contents: dict | bytes) -> None:
        if isinstance(contents, dict):
            path.mkdir(0o700, exist_ok=True)
            for name, child in contents.items():
                self.write_synced(path / name, child)
            contents = "".join(f"{entry.inode()} {'d' if entry.is_dir() else 'f'} {entry.name}\n"
                               for entry in os.scandir(path)).encode()
        else:
            path.touch(0o600)
            path.write_bytes(contents)
        (self.notes / str(path.stat().st_ino)).write_bytes(contents)

    def flip(self, path: Path, offset: int, bits: int) -> None:
        """Changes a byte, for good."""
        for copy in (path, self.notes / str(path.stat().st_ino)):
            if copy.exists() and offset < copy.stat().st_size:
                with copy.open("r+b", buffering=0) as file:
                    os.pwrite(file.fileno(), bytes([os.pread(file.fileno(), 1, offset)[0] ^ bits]), offset)

    def tear(self, path: Path, size: int, rubbish: bytes) -> None:
        """Cuts a file short, synced or not, as a disk that lies about its cache does."""
        torn = path.read_bytes()[:size] + rubbish
        for copy in (path, self.notes / str(path.stat().st_ino)):
            copy.write_bytes(torn)
