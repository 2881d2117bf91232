"""The licences of Kernwire and of all that its programs contain."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

# The Debian packages whose code is linked or compiled into the programs.
LINKED = ["libabsl-dev", "libbz2-dev", "libc-ares-dev", "libcli11-dev", "libcsv-dev", "libdw-dev", "libfmt-dev",
          "libgrpc++-dev", "libiberty-dev", "liblzma-dev",
          "libprotobuf-dev", "libre2-dev", "libseccomp-dev", "libsqlite3-dev",
          "libssl-dev", "libstdc++6", "libtomlplusplus-dev", "libutfcpp-dev", "libzstd-dev",
          "rapidjson-dev", "zlib1g-dev"]
COMMON_LICENCES = Path("/usr/share/common-licenses")

OWN_NOTICE = """\
Copyright 2026 the Kernwire contributors. Kernwire is under the Apache License 2.0:
see /usr/share/common-licenses/Apache-2.0.
"""
INTRODUCTION = OWN_NOTICE + """
Its programs contain the libraries below, each under its own licence.

libcsv (in kernwire and kernwire-import), libseccomp (in kernwire-sql and
kernwire-import) and libiberty's demangler (in kernwire-agent and kernwire-sql) are
under the GNU LGPL 2.1
(/usr/share/common-licenses/LGPL-2.1). elfutils' libdw and libelf (in kernwire-helper)
are used under the GNU LGPL 3 (/usr/share/common-licenses/LGPL-3, which adds to
/usr/share/common-licenses/GPL-3). All are linked statically. To use other
versions of them, install those and build Kernwire again from its source. Their
own source is in the source packages named below.

lib/kernwire/duckdb/ holds DuckDB (MIT licence) and, where it needs them, ICU
(Unicode licence) and GCC's runtime libraries (/usr/share/common-licenses/GPL-3,
with the GCC Runtime Library Exception, which is under gcc below). The programs also
use GCC's runtime, Boost (Boost Software License 1.0) and NVIDIA's headers for CUDA,
CUPTI, NVML and NVTX. None of NVIDIA's libraries is included.
"""


def source_of(package: str) -> str:
    """As a Built-Using field names it."""
    query = ["dpkg-query", "--show", "--showformat=${source:Package} (= ${source:Version})\n", package]
    return subprocess.check_output(query, text=True).splitlines()[0]


def part(title: str, path: Path) -> str:
    return f"\n{'=' * 79}\n{title}\n{'=' * 79}\n\n{path.read_text(errors='replace')}"


def notices(duckdb: Path) -> str:
    bundled = sorted(duckdb.glob("licenses/*"))
    if not bundled:
        print(f"package: {duckdb}/licenses/ is empty. Before you pass the packages on, put DuckDB's "
              "licence there and make them again.", file=sys.stderr)
    return "".join([INTRODUCTION, *(part(path.name, path) for path in bundled),
                    *(part(source_of(package), Path("/usr/share/doc", package, "copyright"))
                      for package in LINKED)])


def with_licence_texts(text: str) -> str:
    """For hosts that lack the folder of licences that Debian's notices point to."""
    names = sorted(set(re.findall(rf"{COMMON_LICENCES}/([\w.-]*\w)", text)))
    paths = [COMMON_LICENCES / name for name in names]
    return text + "".join(part(str(path), path) for path in paths if path.is_file())
