"""What a check adds to the report besides passing or failing."""

from __future__ import annotations

from typing import Iterable, Sequence

facts: dict[str, str] = {}
sections: list[str] = []


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def add_section(title: str, *paragraphs: str) -> None:
    sections.append("\n\n".join([f"## {title}", *paragraphs]))
