"""Lays out all that is shipped: what CMake installs, stripped, with manuals and completions."""

from __future__ import annotations

import re
import shutil
import subprocess
import time
from pathlib import Path

import completions
from help_text import read_programs
from man_pages import man_page, page_name

DEPLOY = Path(__file__).resolve().parents[1]
REPOSITORY = DEPLOY.parent


def write(path: Path, text: str, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    path.chmod(mode)


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if not path.is_dir())


def binaries_in(folder: Path) -> list[Path]:
    def starts_as_elf(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    return list(filter(starts_as_elf, files_in(folder)))


def requirements(folder: Path) -> tuple[str, set[str]]:
    """The glibc that the programs in this folder need, and the other libraries that it lacks."""
    binaries = binaries_in(folder)
    headers = subprocess.check_output(["objdump", "--private-headers", *binaries], text=True)
    # Only the lines of versions that a file needs are indented, not of those that it defines.
    versions = re.findall(r"^ .* GLIBC_(\d[\d.]*)", headers, re.M)
    glibc = max(versions, key=lambda text: [*map(int, text.split("."))])
    needed = re.findall(r"NEEDED +(?!ld-linux|lib(?:c|dl|m|pthread|rt|util)\.so)(\S+)", headers)
    return glibc, set(needed) - {binary.name for binary in binaries}


def version_of(tree: Path) -> str:
    return subprocess.check_output([tree / "bin/kernwire", "--version"], text=True).split()[-1]


def write_manuals(programs: Path, share: Path, version: str, date: str) -> None:
    for program in read_programs(programs):
        write(share / f"bash-completion/completions/{program.name}", completions.bash(program))
        write(share / f"zsh/site-functions/_{program.name}", completions.zsh(program))
        write(share / f"fish/vendor_completions.d/{program.name}.fish", completions.fish(program))
        for command in program.walk():
            write(share / f"man/man1/{page_name(command.words)}.1", man_page(command, version, date))


def make_tree(build: Path, tree: Path, timestamp: int) -> None:
    subprocess.run(["cmake", "--install", build, "--prefix", tree], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["strip", "--strip-unneeded", "--remove-section=.comment", *binaries_in(tree)], check=True)
    for library in tree.rglob("*.so*"):
        library.chmod(0o644)
    date = time.strftime("%Y-%m-%d", time.gmtime(timestamp))
    write_manuals(tree / "bin", tree / "share", version_of(tree), date)

    documents = tree / "share/doc/kernwire"
    for folder in ("docs", "deploy/container", "deploy/kubernetes", "deploy/slurm", "deploy/systemd"):
        for source in files_in(REPOSITORY / folder):
            target = documents / source.relative_to(REPOSITORY)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            target.chmod(0o755 if source.stat().st_mode & 0o100 else 0o644)
