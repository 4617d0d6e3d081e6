"""Making a new catalog, and taking an older one to the newest format version. Both run in the caller's transaction."""

from __future__ import annotations

import re
from collections.abc import Callable

import apsw

from facestore.catalog.file import definitions, version_2
from facestore.catalog.file.definitions import schema

MIGRATIONS: dict[int, Callable[[apsw.Connection], object]] = {1: version_2.migrate}
"""What turns the tables of format version N into those of N + 1, by N. A step runs with facestore's triggers dropped.
Raise `user_version` in schema.sql together with adding one."""


def declared(pragma: str) -> int:
    """The number that schema.sql gives to `application_id`, `user_version` or `page_size`."""
    return int(re.findall(rf"PRAGMA {pragma} *= *(\w+)", schema())[0], 0)


def create(db: apsw.Connection) -> None:
    db.execute(schema()).fetchall()
    definitions.refresh(db)


def upgrade(db: apsw.Connection) -> None:
    """Run every step that the file lacks, which is none if another program was quicker."""
    for step in range(db.pragma("user_version"), declared("user_version")):
        for definition in definitions.views_and_triggers():
            if definition.kind == "trigger":
                db.execute(f"DROP TRIGGER IF EXISTS main.{definition.name}")
        MIGRATIONS[step](db)
        db.execute(f"PRAGMA user_version = {step + 1}")
    definitions.refresh(db)
    for routine in "routine_place", "routine_touch":  # no trigger saw the marks that a step wrote
        db.execute(f"INSERT INTO {routine} SELECT DISTINCT face_id FROM marked_faces")
