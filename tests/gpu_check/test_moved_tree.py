"""The tree that `cmake --install` makes works wherever it is put."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import bundle
from layout import BUILD


def build_has(feature):
    return os.environ.get(feature) in ("ON", "TRUE")


class MovedTree(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name).resolve()
        subprocess.run(["cmake", "--install", BUILD, "--prefix", cls.folder / "installed"],
                       check=True, stdout=subprocess.DEVNULL)
        cls.tree = cls.folder / "moved here"
        (cls.folder / "installed").rename(cls.tree)
        cls.binaries = list(filter(bundle.is_elf, cls.tree.rglob("*")))

    def kernwire(self, *arguments):
        variables = {name: value for name, value in os.environ.items()
                     if not name.startswith("KERNWIRE_")}
        # Through a link, as from /usr/local/bin.
        link = self.folder / "kernwire"
        if not link.exists():
            link.symlink_to(self.tree / "bin/kernwire")
        result = subprocess.run([link, *arguments], capture_output=True, text=True, cwd=self.folder,
                                env={**variables, "KERNWIRE_HOME": str(self.folder / "home")})
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_it_profiles_saxpy(self):
        self.addCleanup(self.kernwire, "shutdown")
        self.kernwire("run", "--strict", "--", BUILD / "examples/saxpy")
        rows = self.kernwire("query", "--format", "json",
                             "SELECT short_name, count(*) AS calls FROM kernels GROUP BY ALL")
        self.assertEqual(json.loads(rows), [{"short_name": "saxpy", "calls": 10}])

    def test_it_uses_its_own_duckdb(self):
        listing = subprocess.check_output(["ldd", self.tree / "lib/kernwire/kernwire-sql"], text=True)
        self.assertIn(f"libduckdb.so => {self.tree}/", listing)

    @unittest.skipUnless(build_has("KERNWIRE_STATIC"), "this build uses shared libraries")
    def test_it_needs_only_glibc(self):
        # DuckDB's needs depend on where set-up found it.
        ours = [path for path in self.binaries if path.parent.name != "duckdb"]
        self.assertEqual(bundle.needs(ours)[0], {"libduckdb.so"})

    @unittest.skipUnless(build_has("KERNWIRE_OLD_GLIBC"), "this build uses the host's glibc")
    def test_an_old_glibc_is_enough(self):
        ours = [path for path in self.binaries if path.parent.name != "duckdb"]
        self.assertLessEqual(bundle.needs(ours)[1], (2, 28))
