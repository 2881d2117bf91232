"""Packs the check, with all that it runs, for a machine that has no build tools."""

from __future__ import annotations

import hashlib
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tar_pieces
from layout import BUILD, ROOT

NAME = "kernwire-gpu-check"
LIMIT_BYTES = 55 << 20
LARGE_BYTES = 3 << 20

SOURCES = ["scripts/gpu-check", "scripts/with-simulated-gpu", "tests/e2e", "tests/frameworks", "tests/gpu_check",
           "tests/simulated_gpu/kineto_replay.py", "docs/gpu-check.md", "LICENSE"]
PROGRAM_FOLDERS = ["examples", "tests/programs", "tests/frameworks", "tests/gpu_check", "simulated_gpu"]
GLIBC = re.compile(r"(ld-linux.*|lib(c|dl|m|pthread|rt|util))\.so\.\d")


def is_elf(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def cuda_runtime() -> Path:
    """The real libcudart that the programs were linked with."""
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    listing = subprocess.check_output(["ldd", BUILD / "examples/saxpy"], env=environment, text=True)
    name, path = re.search(r"(libcudart\S*) => (.*?)(?: \(0x|$)", listing, re.MULTILINE).groups()
    return Path(path if path.startswith("/") else name)


def needs(files: list[Path]) -> tuple[set[str], tuple[int, ...]]:
    """The libraries that these files need besides glibc and each other, and glibc's version."""
    headers = subprocess.check_output(["objdump", "-p", *files], text=True)
    libraries = set(re.findall(r"NEEDED +(\S+)", headers)) - {file.name for file in files}
    versions = [tuple(map(int, v.split("."))) for v in re.findall(r"^ .* GLIBC_(\d[\d.]*)", headers, re.M)]
    return {library for library in libraries if not GLIBC.fullmatch(library)}, max(versions)


def stage(root: Path) -> list[Path]:
    """Lays out the bundle like a built checkout, and returns its programs and libraries."""
    build = root / "build"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", build], check=True,
                   stdout=subprocess.DEVNULL)
    for name in (name for name in SOURCES if (ROOT / name).exists()):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, root / name)
    for folder in PROGRAM_FOLDERS:
        (build / folder).mkdir(parents=True)
        for path in filter(is_elf, (BUILD / folder).glob("*")):
            shutil.copy(path, build / folder, follow_symlinks=False)
    binaries = [path for path in build.rglob("*") if is_elf(path) and not path.is_symlink()]
    subprocess.run(["strip", "--strip-unneeded", *binaries], check=True)

    # The other machine's toolkit may be of another major version.
    runtime = cuda_runtime()
    for folder in ("examples", "tests/programs"):
        binaries.append(Path(shutil.copy(runtime, build / folder)))
    return binaries


def compressed(entries: bytes, cache: Path) -> Path:
    piece = cache / hashlib.sha256(entries).hexdigest()
    if not piece.exists():
        # The long dictionary reaches from one program's copy of gRPC to the next.
        filters = [{"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": 4, "dict_size": 32 << 20}]
        tar_pieces.write_whole(piece, [lzma.compress(entries, filters=filters)])
    return piece


def write_archive(archive: Path, root: Path, binaries: list[Path], cache: Path) -> None:
    """Compresses four groups of files side by side, and only those that changed since the last time."""
    def group_of(path: Path) -> str:
        if path not in binaries:
            return "sources"
        if path.parent.name == "duckdb":
            return "duckdb"
        return "large" if path.stat().st_size > LARGE_BYTES else "small"

    groups: dict[str, dict[str, Path]] = {}
    for path in sorted(root.rglob("*")):
        groups.setdefault(group_of(path), {})[str(path.relative_to(root.parent))] = path
    cache.mkdir(exist_ok=True)
    with ThreadPoolExecutor() as pool:
        # Python tells a changed source by its date.
        pieces = list(pool.map(
            lambda name: compressed(tar_pieces.entries(groups[name], dated=name == "sources"), cache), groups))
    tar_pieces.write_whole(archive, [*map(Path.read_bytes, pieces), tar_pieces.END])
    for stale in set(cache.iterdir()) - set(pieces):
        stale.unlink()


def pack(output: Path) -> int:
    archive = output / f"{NAME}.tar.xz"
    print(f"gpu-check: packing {archive}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, NAME)
        binaries = stage(root)
        libraries, glibc = needs(binaries)
        write_archive(archive, root, binaries, BUILD / "gpu-check-pieces")

    size = archive.stat().st_size
    print(f"{archive}: {size / (1 << 20):.1f} MiB. On a machine with a GPU and glibc "
          f"{'.'.join(map(str, glibc))} or newer:\n"
          f"  python3 -m tarfile -e {archive.name} . && {NAME}/scripts/gpu-check")
    if libraries:
        print(f"gpu-check: that machine also needs {', '.join(sorted(libraries))}", file=sys.stderr)
    if size > LIMIT_BYTES:
        print(f"gpu-check: the archive is over its {LIMIT_BYTES >> 20} MiB limit", file=sys.stderr)
        return 1
    return 0
