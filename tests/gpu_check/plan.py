"""Turns what the user chose into parts, each of which runs in a process of its own."""

from __future__ import annotations

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from layout import CHECKS
from stages import STAGES, Module, all_modules, is_wanted, wanted_of

WORKER = [sys.executable, str(CHECKS / "worker.py")]
# Stands for the tests of a module that cannot be imported. Running it reports why.
UNKNOWN = "*"


class NoMatch(Exception):
    pass


@dataclass(frozen=True)
class Part:
    module: Module
    tests: tuple[str, ...]  # each is CLASS.TEST


def list_tests(module: Module) -> list[list[str]]:
    listed = subprocess.run([*WORKER, "list", module.path], cwd=module.path.parent, stdin=subprocess.DEVNULL,
                            capture_output=True, text=True)
    return json.loads(listed.stdout.splitlines()[-1]) if listed.returncode == 0 else [[UNKNOWN]]


def choose(choices: list[str]) -> list[Part]:
    """In the check's order, whatever that of the choices."""
    unmatched = list(choices)
    choices = choices or [stage.name for stage in STAGES if stage.by_default]
    known = all_modules()
    modules = [module for module in known if any(wanted_of(module, choice) for choice in choices)]
    with ThreadPoolExecutor() as pool:
        listings = list(pool.map(list_tests, modules))

    parts = []
    for module, groups in zip(modules, listings):
        patterns = {choice: pattern for choice in choices if (pattern := wanted_of(module, choice))}
        for group in [[test for each in groups for test in each]] if module.alone else groups:
            tests = []
            for test in group:
                matched = [choice for choice in patterns if test == UNKNOWN or is_wanted(test, patterns[choice])]
                unmatched = [choice for choice in unmatched if choice not in matched]
                if matched:
                    tests.append(test)
            if tests:
                parts.append(Part(module, tuple(tests)))
    if unmatched:
        raise NoMatch(f"no test matches '{unmatched[0]}'. `--list MODULE` prints a module's tests.\n"
                      f"The stages are {', '.join(stage.name for stage in STAGES)}.\n"
                      f"The modules are {', '.join(module.name for module in known)}.")
    return parts
