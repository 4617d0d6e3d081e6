"""What imports, decisions, removals and checks report. `str()` of each is for the user."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from facestore.common.words import counted, sample


@dataclass(frozen=True)
class Conflict:
    """An imported name that was not applied."""

    face_id: int
    name: str
    reason: str

    def __str__(self) -> str:
        return f"face {self.face_id} was not named {self.name}: {self.reason}"


@dataclass(frozen=True)
class ImportReport:
    ids: list[int | None] = field(default_factory=list, repr=False)  # one per row; None for a forgotten face
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    forgotten: int = 0  # rows left out because `forget` erased that face
    named: int = 0  # new confirmations
    conflicts: tuple[Conflict, ...] = ()
    unused: tuple[str, ...] = ()  # a file's arrays or columns that were not read

    def __str__(self) -> str:
        others = {
            "updated": self.updated,
            "unchanged": self.unchanged,
            "named": self.named,
            "left out as forgotten": self.forgotten,
            "with a name that conflicts with the catalog": len(self.conflicts),
        }
        parts = [f"{number:,} {label}" for label, number in others.items() if number]
        return ", ".join([f"{counted(self.added, 'face')} added", *parts]) + "."


@dataclass(frozen=True)
class Decision:
    summary: str
    history_id: int | None = None  # None when the catalog already said so, and there is nothing to undo
    person_id: int | None = None  # whom it was about
    notices: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([self.summary, *self.notices])


@dataclass(frozen=True)
class Removal:
    images: int
    faces: int
    notices: tuple[str, ...] = ()

    def __str__(self) -> str:
        images = f"{counted(self.images, 'image')} and " if self.images else ""
        return " ".join([f"Removed {images}{counted(self.faces, 'face')}.", *self.notices])


@dataclass(frozen=True)
class Erasure:
    """What `forget` erased, or would erase."""

    person_id: int
    name: str
    face_ids: list[int]
    confirmed: int
    suggested: int  # erased with them
    suggested_kept: int
    history_entries: int
    erased: bool
    deleted_backups: tuple[Path, ...] = ()  # the copies from before a migration, which go with the person
    kept_backups: tuple[Path, ...] = ()  # those of `backup` and `maintain`
    named_in_xmp: tuple[str, ...] = ()  # photographs whose XMP had the name when it was last read or written

    def __str__(self) -> str:
        faces = counted(self.confirmed, "confirmed face")
        if self.suggested:
            faces += f" and {counted(self.suggested, 'suggested face')}"
        kept = f" Kept: {counted(self.suggested_kept, 'suggested face')}, unnamed." if self.suggested_kept else ""
        backups = "".join(
            f" {'Deleted' if self.erased else 'It would delete'} {copy}, the copy from before an upgrade."
            for copy in self.deleted_backups
        )
        named = f" These backups may hold them: {', '.join(map(str, self.kept_backups))}."
        xmp = f" The name stays in the XMP of {sample(self.named_in_xmp)}." if self.named_in_xmp else ""
        return (
            f"{'Erased' if self.erased else 'This would erase'} {self.name} (person {self.person_id}): the name,"
            f" {faces} with the vectors, and {counted(self.history_entries, 'history entry', 'history entries')}.{kept}"
            f"{backups} It cannot be undone. Backups, exports, XMP sidecars, the photographs and their paths remain."
            f"{named if self.kept_backups else ''}{xmp}"
        )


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
