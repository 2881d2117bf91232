"""Where things are, in a checkout and in an unpacked bundle alike."""

import os
from pathlib import Path

CHECKS = Path(__file__).resolve().parent
ROOT = CHECKS.parent.parent
E2E = ROOT / "tests/e2e"
FRAMEWORKS = ROOT / "tests/frameworks"
BUILD = Path(os.environ.get("KERNWIRE_BUILD_DIR") or ROOT / "build").resolve()
PROGRAMS = BUILD / "tests/programs"
