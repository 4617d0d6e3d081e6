"""The copies of a catalog that facestore made, in which a forgotten person would live on."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from facestore.common.paths import replacing


def migration_backup(catalog: Path, version: int) -> Path:
    """Where a catalog of this format version is copied before it is migrated."""
    return Path(f"{catalog.resolve()}.version-{version}.backup")


def noted_backups(catalog: Path) -> list[Path]:
    """The listed backups that may still exist: an absent folder can be an unplugged drive."""
    with suppress(FileNotFoundError):
        noted = (Path(os.fsdecode(line)) for line in _list_of(catalog).read_bytes().splitlines())
        return [copy for copy in noted if os.path.exists(copy) or not os.path.isdir(copy.parent)]
    return []


def note_backups(catalog: Path, copies: list[Path]) -> None:
    known = sorted({*noted_backups(catalog), *copies})
    with replacing(_list_of(catalog)) as draft:
        draft.write_bytes(b"".join(os.fsencode(copy) + b"\n" for copy in known))


def _list_of(catalog: Path) -> Path:
    """It is beside the catalog and not in it, so that restoring an old backup does not lose sight of the newer ones."""
    return Path(f"{catalog.resolve()}.backups")
