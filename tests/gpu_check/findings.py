"""What a check adds to the report besides passing or failing."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, Sequence

from evidence import Evidence

facts: dict[str, str] = {}
sections: list[str] = []
# None when a module runs under plain unittest.
evidence: Evidence | None = None


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def add_section(title: str, *paragraphs: str) -> None:
    sections.append("\n\n".join([f"## {title}", *paragraphs]))


def keep(name: str, path: Path | str) -> None:
    """Copies a file or a folder, now, to kept/NAME in the archive beside the report."""
    if evidence:
        evidence.keep(name, Path(path))
