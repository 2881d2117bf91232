"""A man page for each program and subcommand."""

from __future__ import annotations

import re

from help_text import PROGRAMS, Command, Parameter


def page_name(words: list[str]) -> str:
    return "-".join(words)


def escape(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("~", r"\(ti")
    text = re.sub(r"[^\x00-\x7f]", lambda match: rf"\[u{ord(match[0]):04X}]", text)
    text = re.sub(r"`([^`]*)`", r"\\fB\1\\fR", text)
    return r"\&" + text if text.startswith(".") else text


def describe(parameter: Parameter) -> list[str]:
    names = ", ".join(rf"\fB{escape(name)}\fR" for name in parameter.names)
    value = rf"\fI{escape(parameter.value)}\fR" if parameter.value else ""
    sentences = [parameter.description.rstrip(".")]
    if parameter.default:
        sentences.append(f"By default, {parameter.default}")
    if parameter.required:
        sentences.append("Required")
    return [".TP", f"{names} {value}".strip(), escape(". ".join(sentences) + ".")]


def man_page(command: Command, version: str, date: str) -> str:
    name = page_name(command.words)
    lines = [f'.TH {escape(name.upper())} 1 {date} "Kernwire {version}" "Kernwire manual"', ".ad l", ".nh"]

    def section(title: str, body: list[str]) -> None:
        if body:
            lines.extend([f".SH {title}", *body])

    section("NAME", [rf"{escape(name)} \- {escape(command.summary.split('. ')[0].rstrip('.'))}"])
    section("SYNOPSIS", [escape(f"`{command.name}`{command.usage[len(command.name):]}")])
    section("DESCRIPTION", [escape(command.summary.rstrip(".") + ".")])
    section("ARGUMENTS", [line for argument in command.arguments for line in describe(argument)])
    section("OPTIONS", [line for option in command.options for line in describe(option)])
    section("COMMANDS", [line for subcommand in command.subcommands for line in (
        ".TP", f".BR {escape(page_name(subcommand.words))} (1)", escape(subcommand.summary + "."))])
    for title, text in (("NOTES", command.notes), ("EXAMPLES", command.example)):
        if text:
            section(title, [".nf", *map(escape, text), ".fi"])
    related = [page_name(command.words[:-1])] if len(command.words) > 1 else PROGRAMS
    section("SEE ALSO", [", ".join(rf"\fB{escape(page)}\fR(1)" for page in related if page != name),
                         ".PP", r"The full manual is installed in \fIshare/doc/kernwire/docs/\fR."])
    return "\n".join(lines) + "\n"
