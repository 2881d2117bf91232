"""What a release has stored opens whole. Each archive in stored/ has a store, a recording, and their rows."""

import json
import subprocess
from pathlib import Path

from harness import KernwireTest


class Stored(KernwireTest):
    def check_sample(self, name):
        home = self.folder / "home"
        home.mkdir()
        subprocess.run(["tar", "-xzf", Path(__file__).parent / f"stored/{name}.tar.gz", "-C", home,
                        "--no-same-owner"], check=True)
        self.kernwire("import", home / "recording.kernwire")
        for table, rows in json.loads((home / "rows.json").read_text()).items():
            with self.subTest(table):
                if (name, table) == ("version-1", "kernels"):
                    for row in rows:
                        self.assertIsNone(row.pop("occupancy"))  # which is now worked out
                columns = ", ".join(f'"{column}"' for column in rows[0])
                self.assertEqual(self.query(f"SELECT {columns} FROM {table} ORDER BY ALL", "--all"), rows)
        self.assertEqual(self.kernwire("logs", "output").stdout, "hello\n")

    def test_version_1(self):
        self.check_sample("version-1")

    def test_version_2(self):
        self.check_sample("version-2")
