"""Checks or rewrites the parts of docs/commands.md that come from the programs' --help."""

from __future__ import annotations

import argparse
import difflib
import re
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
sys.path.append(str(REPOSITORY / "deploy/packager"))
from help_text import Command, Parameter, read_programs  # noqa: E402

PAGE = REPOSITORY / "docs/commands.md"
PART = re.compile(r"(<!-- BEGIN generated (.+?) -->\n).*?(<!-- END generated -->)", re.DOTALL)
# The page describes these once, for all commands.
EVERY_PROGRAM_HAS = {"--help", "--version"}
EVERY_SUBCOMMAND_HAS = {"--server"}


def row(parameter: Parameter) -> str:
    typed = f"{', '.join(parameter.names)} {parameter.value}".strip()
    sentences = [parameter.description]
    if parameter.default:
        sentences.append(f"The default is `{parameter.default}`")
    if parameter.required:
        sentences.append("Required")
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{typed}`", ". ".join(sentences))) + " |"


def part_of(command: Command) -> str:
    common = EVERY_PROGRAM_HAS | (EVERY_SUBCOMMAND_HAS if len(command.words) > 1 else set())
    parameters = command.arguments + [option for option in command.options if common.isdisjoint(option.names)]
    paragraphs = [command.summary.rstrip(".") + ".", f"```\n{command.usage}\n```"]
    if parameters:
        paragraphs.append("\n".join(["| Argument or option | Meaning |", "|---|---|", *map(row, parameters)]))
    if command.example:
        paragraphs.append("For example: " + " or ".join(f"`{line}`" for line in command.example))
    return "\n" + "\n\n".join(paragraphs) + "\n\n"


def rewritten(page: str, programs: list[Command]) -> str:
    parts = {command.name: part_of(command)
             for program in programs for command in program.walk() if not command.subcommands}
    marked = {match[2] for match in PART.finditer(page)}
    if missing := sorted(parts.keys() - marked):
        raise SystemExit(f"docs/commands.md lacks `{missing[0]}`. Give it a heading, and under that the lines "
                         f"`<!-- BEGIN generated {missing[0]} -->` and `<!-- END generated -->`.")
    if unknown := sorted(marked - parts.keys()):
        raise SystemExit(f"docs/commands.md describes `{unknown[0]}`, which is not a command. Delete that section.")
    return PART.sub(lambda match: match[1] + parts[match[2]] + match[3], page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("check", "rewrite"))
    parser.add_argument("programs", type=Path, help="the folder that holds the built programs")
    arguments = parser.parse_args()
    before = PAGE.read_text(encoding="utf-8")
    after = rewritten(before, read_programs(arguments.programs))
    if arguments.action == "rewrite":
        PAGE.write_text(after, encoding="utf-8")
    elif after != before:
        sys.stderr.writelines(difflib.unified_diff(before.splitlines(True), after.splitlines(True), "page", "--help"))
        raise SystemExit("docs/commands.md differs from the programs' --help. Run `scripts/build command-docs`.")


if __name__ == "__main__":
    main()
