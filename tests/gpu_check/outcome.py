"""How some tests of a module ended."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Outcome:
    name: str = ""
    stage: str = ""
    seconds: float = 0
    passed: int = 0
    not_run: int = 0
    skipped: list[str] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    sections: list[str] = field(default_factory=list)

    def add(self, other: Outcome) -> None:
        self.seconds += other.seconds
        self.passed += other.passed
        self.not_run += other.not_run
        self.skipped += other.skipped
        self.failures += other.failures
        self.facts.update(other.facts)
        self.sections += other.sections
