"""Reads each program's --help, the one source of the man pages and the shell completions."""

from __future__ import annotations

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

PROGRAMS = ("kernwire", "kernwire-agent", "kernwire-server")
# CLI11 starts descriptions in this column, or on the next line after a longer name.
DESCRIPTION_COLUMN = 30
# What CLI11 prints after a value's name: its default, and its rules.
ANNOTATIONS = re.compile(r"( \.\.\.| x \d+| REQUIRED| \(Env:.*| Needs:.*| Excludes:.*).*")


@dataclass
class Parameter:
    """An option, or a positional argument, which has no names."""

    names: list[str]
    value: str
    description: str
    default: str = ""
    required: bool = False

    @property
    def choices(self) -> list[str]:
        words = self.value.split("|")
        return words if len(words) > 1 and all(word.islower() for word in words) else []

    @property
    def kind(self) -> str:
        """What a shell can offer for the value: `folder`, `file`, `program` or nothing."""
        if self.value == "DIR":
            return "folder"
        if self.value == "PROGRAM":
            return "program"
        # A session may be a profile file.
        return "file" if re.search("FILE|PATH|SESSION|BASE|NEW|BACKUP", self.value) else ""


@dataclass
class Command:
    words: list[str]
    summary: str
    usage: str
    arguments: list[Parameter] = field(default_factory=list)
    options: list[Parameter] = field(default_factory=list)
    subcommands: list[Command] = field(default_factory=list)
    example: list[str] = field(default_factory=list)
    # The lines of every other part.
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return " ".join(self.words)

    @property
    def argument_kind(self) -> str:
        return next((argument.kind for argument in self.arguments if argument.kind), "")

    def walk(self) -> Iterator[Command]:
        yield self
        for subcommand in self.subcommands:
            yield from subcommand.walk()


def entries(lines: list[str]) -> list[tuple[str, str]]:
    """The two columns of a section."""
    found: list[tuple[str, str]] = []
    for line, following in zip(lines, [*lines[1:], ""]):
        left, right = line[:DESCRIPTION_COLUMN], line[DESCRIPTION_COLUMN:]
        if not left.strip():
            found[-1] = (found[-1][0], f"{found[-1][1]} {right.strip()}".strip())
        elif following.startswith(" " * DESCRIPTION_COLUMN) and not left.endswith("  "):
            found.append((line.strip(), ""))
        else:
            found.append((left.strip(), right.strip()))
    return found


def read_option(left: str, description: str) -> Parameter:
    names, _, rest = left.partition(" ")
    value, default = ANNOTATIONS.sub("", " " + rest).strip(), ""
    # A default has a digit or a small letter, which the VALUE of KEY=VALUE does not.
    if match := re.fullmatch(r"(.*?)(?:=([^A-Z]+)| \[(.*)\])", value):
        value, default = match[1], match[2] or match[3]
    return Parameter(names.split(","), value, description, default, " REQUIRED" in left)


def read_command(folder: Path, words: list[str]) -> Command:
    text = subprocess.check_output([folder / words[0], *words[1:], "--help"], encoding="utf-8")
    summary, _, rest = text.partition("\nUsage: ")
    usage, *sections = re.split(r"\n\n+", rest.strip("\n"))
    command = Command(words, " ".join(summary.split()), usage)
    for section in sections:
        title, *lines = section.split("\n")
        if title.startswith("Example"):
            command.example += [line[2:] for line in lines]
        elif title == "Positionals:":
            command.arguments += [Parameter([], ANNOTATIONS.sub("", left), right) for left, right in entries(lines)]
        elif title == "Subcommands:":
            command.subcommands += [read_command(folder, [*words, left]) for left, _ in entries(lines)]
        elif lines and lines[0].startswith("  -"):
            command.options += [read_option(*entry) for entry in entries(lines)]
        else:
            command.notes += [title, *lines]
    return command


def read_programs(folder: Path) -> list[Command]:
    return [read_command(folder, [program]) for program in PROGRAMS]
