"""Makes a relocatable tarball and Debian packages. See docs/install.md."""

from __future__ import annotations

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from debs import make_debs
from notices import notices, with_licence_texts
from tree import REPOSITORY, make_tree, requirements, version_of, write


def release_time() -> int:
    """The last commit's, so that the same build always gives the same files."""
    if "SOURCE_DATE_EPOCH" in os.environ:
        return int(os.environ["SOURCE_DATE_EPOCH"])
    try:
        return int(subprocess.check_output(["git", "-C", REPOSITORY, "log", "-1", "--format=%ct"],
                                           stderr=subprocess.DEVNULL))
    except (OSError, subprocess.CalledProcessError):
        return int(time.time())


def duckdb_folder(build: Path) -> Path:
    cache = (build / "CMakeCache.txt").read_text()
    return Path(re.search(r"^KERNWIRE_DUCKDB_DIR:\w+=(.*)", cache, re.MULTILINE)[1])


def make_tarball(tree: Path, output: Path, licences: str, timestamp: int, fast: bool) -> Path:
    name = f"kernwire-{version_of(tree)}-linux-{platform.machine()}"
    archive, copyright_file = output / f"{name}.tar.gz", tree / "share/doc/kernwire/copyright"
    write(copyright_file, with_licence_texts(licences))
    # gzip, since bare hosts and images often have no xz.
    subprocess.run(["tar", "--create", "--file", archive, "--sort=name", f"--mtime=@{timestamp}",
                    "--owner=0", "--group=0", "--numeric-owner", f"--transform=s/^{tree.name}/{name}/",
                    f"--use-compress-program=gzip -n -{1 if fast else 6}",
                    "--directory", tree.parent, tree.name], check=True)
    return archive


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/package", description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=REPOSITORY / "dist", metavar="DIR",
                        help="where they go (default: dist/)")
    parser.add_argument("--build", type=Path, default=os.environ.get("KERNWIRE_BUILD_DIR"), metavar="DIR",
                        help="a finished build to pack (default: bring build/ up to date, and pack that)")
    parser.add_argument("--maintainer", default="Kernwire contributors <kernwire@example.org>",
                        help="the name and address in the Debian packages")
    parser.add_argument("--fast", action="store_true", help="compress little, as for a test")
    arguments = parser.parse_args()
    if arguments.build is None:
        subprocess.run([REPOSITORY / "scripts/build", "programs"], check=True)
    build, output = arguments.build or REPOSITORY / "build", arguments.output.resolve()
    if not (build / "cmake_install.cmake").exists():
        parser.error(f"{build} is not a build folder. Run scripts/build, or leave out --build.")

    os.umask(0o022)
    timestamp = release_time()
    os.environ["SOURCE_DATE_EPOCH"] = str(timestamp)
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="kernwire-package-") as folder:
        tree = Path(folder, "tree")
        make_tree(build, tree, timestamp)
        glibc, libraries = requirements(tree)
        licences = notices(duckdb_folder(build))
        made = [make_tarball(tree, output, licences, timestamp, arguments.fast)]
        made += make_debs(tree, output, licences, arguments.maintainer, timestamp, arguments.fast)
    for path in made:
        print(f"{path.stat().st_size / (1 << 20):6.1f} MiB  {path}")
    print("They need " + ", ".join([f"glibc {glibc} or newer", *sorted(libraries)]) + ".")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"package: {error}")
