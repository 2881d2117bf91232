"""Reads the commands out of a guide in docs/guides/, with what the guide says that they print.

An `sh` block has a command on each line. A `console` block has each command after a prompt, `$ ` or `HOST$ `, and goes
on with it after `> `. Its other lines are the output, in which `…` stands for any text.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

SESSION_ID = r"\b(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{8}\b(?!\.json)"
TIME = r"\d[\d.]* (?:ns|µs|ms|s)\b"
SHARE = r"[-+±>]?\d[\d.]*%"
THREAD_ID = r"\b\d{4,}\b"
PROCESS_NUMBER = r"(?<=\n {6})\d\b"
BAR = "[█▓▒░]{2,}"

# What a guide may show in one way, and a command print in another.
ALWAYS_VARIES = {"…": ".*?", SESSION_ID: r"\w{8}"}
VARIES_WITH_TIMING = {TIME: TIME, SHARE: SHARE, THREAD_ID: r"\d+", PROCESS_NUMBER: r"\d+", BAR: BAR,
                      # On a busy machine, another finding may come first.
                      r"\b1\.(?= Up to)": r".*?\d\."}


@dataclass
class Command:
    host: str
    line: str
    # None where the guide does not show it.
    output: str | None


def commands_in(guide: str) -> list[Command]:
    commands = []
    for language, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", guide):
        if language == "sh":
            commands += [Command("", line, None) for line in block.splitlines()]
        elif language == "console":
            before, *parts = re.split(r"(?m)^(\w*)\$ (.*(?:\n> .*)*)\n", block)
            if before:
                raise ValueError(f"a console block must begin with a prompt: {before}")
            commands += [Command(host, line.replace("\n> ", "\n"), output)
                         for host, line, output in zip(parts[0::3], parts[1::3], parts[2::3])]
        else:
            raise ValueError(f"a guide's block must be `sh` or `console`, so that it is tested: {block}")
    return commands


def matches(shown: str, printed: str, same_times: bool) -> bool:
    """Blanks and line breaks don't count, since the widths of columns follow their contents."""
    varying = ALWAYS_VARIES if same_times else {**ALWAYS_VARIES, **VARIES_WITH_TIMING}
    # One group for each thing that varies, so that a match's last group tells which it is.
    words = re.finditer("|".join(f"({shown_as})" for shown_as in varying) + r"|\S", shown)
    printed_as = list(varying.values())
    pattern = r"\s*".join(printed_as[word.lastindex - 1] if word.lastindex else re.escape(word[0]) for word in words)
    return re.fullmatch(rf"\s*{pattern}\s*", printed, re.DOTALL) is not None
