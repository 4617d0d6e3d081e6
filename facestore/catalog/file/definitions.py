"""The SQL that defines a catalog: tables and indexes in schema.sql, views and triggers in catalog/sql.

Only the tables and indexes have a version. Views and triggers hold no data, so any that differs is simply made again.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import apsw

_PACKAGE = Path(__file__).parents[2]
_VIEWS_AND_TRIGGERS = ("rules.sql", "triggers.sql", "views.sql")


class Definition(NamedTuple):
    """An object as `sqlite_master` lists it."""

    kind: str
    name: str
    table: str  # the table or view that an index or a trigger is on; otherwise its own name
    sql: str


@cache
def schema() -> str:
    """The text of schema.sql, which is inside the package when installed and beside it in a checkout."""
    installed = _PACKAGE / "schema.sql"
    return (installed if installed.exists() else _PACKAGE.parent / "schema.sql").read_text(encoding="utf-8")


@cache
def tables_and_indexes() -> tuple[Definition, ...]:
    return tuple(_parse(schema()))


@cache
def views_and_triggers() -> tuple[Definition, ...]:
    texts = [(_PACKAGE / "catalog" / "sql" / name).read_text(encoding="utf-8") for name in _VIEWS_AND_TRIGGERS]
    return tuple(_parse("\n".join(texts)))


def stored(db: apsw.Connection) -> dict[str, Definition]:
    """What the file defines, by kind and name: "view ruled_out"."""
    rows = db.execute("SELECT type, name, tbl_name, sql FROM main.sqlite_master WHERE sql IS NOT NULL")
    return {f"{row[0]} {row[1]}": Definition(*row) for row in rows}


def outdated(db: apsw.Connection) -> list[Definition]:
    """The views and triggers that the file lacks or has in another form. This only reads."""
    found = stored(db)
    return [wanted for wanted in views_and_triggers() if found.get(f"{wanted.kind} {wanted.name}") != wanted]


def refresh(db: apsw.Connection) -> None:
    """Make the outdated views and triggers again. An app's own stay, even its triggers on one of these views."""
    before, wanted = stored(db), outdated(db)
    for definition in wanted:
        db.execute(f"DROP {definition.kind} IF EXISTS main.{definition.name}")
    left = stored(db)
    lost = {key: definition for key, definition in before.items() if key not in left}  # a view takes its triggers along
    lost |= {f"{definition.kind} {definition.name}": definition for definition in wanted}
    for definition in sorted(lost.values(), key=lambda definition: definition.kind == "trigger"):
        db.execute(definition.sql)


def create_tables(db: apsw.Connection, *names: str) -> None:
    """Create these tables of schema.sql, or these indexes. A table comes with its indexes."""
    for definition in tables_and_indexes():
        if definition.table in names or definition.name in names:
            db.execute(definition.sql)


def _parse(text: str) -> Iterator[Definition]:
    """The CREATE statements of a script in which each begins a line."""
    for start in re.finditer(r"^CREATE (?:UNIQUE )?(\w+) (\w+)", text, re.MULTILINE):
        end = text.index(";", start.start())
        while not apsw.complete(text[start.start() : end + 1]):
            end = text.index(";", end + 1)
        kind, name, sql = start[1].lower(), start[2], text[start.start() : end]
        yield Definition(kind, name, re.findall(r"\sON (\w+)", sql)[0] if kind in ("index", "trigger") else name, sql)


DERIVED_TABLES = frozenset(table.name for table in tables_and_indexes() if "-- Derived" in table.sql)
"""The tables that can be rebuilt from the user's: those whose note in schema.sql says so."""
