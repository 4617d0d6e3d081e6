"""The folders that the catalog remembers from its scans, with the choices for each."""

from __future__ import annotations

import json
import os
from typing import Any, NamedTuple

from facestore.catalog.file.connection import Database
from facestore.common.paths import checked_path
from facestore.errors import NotFoundError

_COLUMNS = "path, exclude, recogniser, models, write_xmp, min_confidence"


class Folder(NamedTuple):
    """A row of `scanned_folders`."""

    path: str
    exclude: tuple[str, ...] = ()
    recogniser: str | None = None
    models: str | None = None
    write_xmp: bool = False
    min_confidence: float | None = None


def is_within(path: str, folder: str) -> bool:
    """Whether a path is a folder, or under it."""
    return path == folder or path.startswith(os.path.join(folder, ""))


def folders(file: Database) -> list[Folder]:
    with file.reading() as db:
        rows: list[Any] = db.execute(f"SELECT {_COLUMNS} FROM scanned_folders ORDER BY path").fetchall()
    return [Folder(row[0], tuple(json.loads(row[1])), row[2], row[3], bool(row[4]), row[5]) for row in rows]


def find_folder(file: Database, path: str | os.PathLike[str]) -> Folder:
    path = os.path.abspath(checked_path(path, "the folder"))
    for folder in folders(file):
        if folder.path == path:
            return folder
    raise NotFoundError(f"the catalog does not remember the folder {path}; `folders` lists them")


def remember(file: Database, folder: Folder) -> None:
    if folder not in folders(file):
        with file.writing() as db:
            row = [folder.path, json.dumps(folder.exclude), *folder[2:]]
            db.execute(f"INSERT OR REPLACE INTO scanned_folders ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)", row)


def drop_folder(file: Database, path: str | os.PathLike[str]) -> Folder:
    with file.writing() as db:
        folder = find_folder(file, path)
        db.execute("DELETE FROM scanned_folders WHERE path = ?", [folder.path])
        return folder


def move_folders(file: Database, old: str, new: str) -> None:
    """Give the folders at or under `old` their places under `new`, with their choices."""
    with file.writing():
        moved = [drop_folder(file, folder.path) for folder in folders(file) if is_within(folder.path, old)]
        for folder in moved:
            remember(file, folder._replace(path=os.path.normpath(os.path.join(new, os.path.relpath(folder.path, old)))))


def scan_facts(file: Database) -> tuple[str | None, bool]:
    """The name of the catalog's model, and whether any of its images came from a scan."""
    with file.reading() as db:
        query = "SELECT name, EXISTS (SELECT 1 FROM images WHERE fingerprint IS NOT NULL) FROM embedding_model"
        name, scanned = db.execute(query).get
    return name, bool(scanned)


def free_share(file: Database) -> float:
    """How much of the file compacting would give back."""
    with file.reading() as db:
        return float(db.pragma("freelist_count") / db.pragma("page_count"))
