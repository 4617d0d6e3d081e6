"""What `check` and `compact` report."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Kind = Literal["file", "user", "derived"]


@dataclass(frozen=True)
class Problem:
    """`kind` says what it takes: a backup for "file", the user's own edit for "user", a repair for "derived"."""

    kind: Kind
    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class CheckReport:
    problems: tuple[Problem, ...] = ()  # those that remain
    repaired: tuple[Problem, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.problems

    def __str__(self) -> str:
        lines = [*(f"Repaired: {problem}" for problem in self.repaired), *(f"Problem: {p}" for p in self.problems)]
        if self.ok:
            lines.append("The catalog is sound.")
        elif any(problem.kind == "derived" for problem in self.problems):
            lines.append("check --repair rebuilds derived data, and changes nothing of yours.")
        return "\n".join(lines)


@dataclass(frozen=True)
class CompactReport:
    bytes_before: int
    bytes_after: int

    def __str__(self) -> str:
        return f"Compacted from {self.bytes_before / 1e6:,.1f} MB to {self.bytes_after / 1e6:,.1f} MB."
