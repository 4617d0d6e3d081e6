"""JSON Lines: one object for each face. Rows need not have the same keys, nor a key the same type."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from facestore.errors import InputError
from facestore.formats.tables.columns import Chunk, find_layout, numbering
from facestore.formats.tables.text import lines_of

if TYPE_CHECKING:
    from facestore.formats.tables.writing import Table

CHUNK_TEXT = 4 << 20  # characters


def read(path: Path) -> Iterator[Chunk]:
    headings: dict[str, None] = {}
    for rows in row_groups(path):
        headings |= dict.fromkeys(chain.from_iterable(rows.values()))
        objects = {heading.partition(".")[0] for heading in headings if "." in heading}
        only_null = {name for name in objects if all(row.get(name) is None for row in rows.values())}
        layout = find_layout([heading for heading in headings if heading not in only_null], str(path))
        columns = {position: [row.get(layout.headings[position]) for row in rows.values()] for position in layout.used}
        yield layout.chunk(columns, numbering(f"{path} line", list(rows)))


def row_groups(path: Path) -> Iterator[dict[int, dict[str, Any]]]:
    """Rows by their line numbers."""
    rows, size = {}, 0
    for number, line in enumerate(lines_of(path), start=1):
        if not line.isspace():
            rows[number] = parse(line, f"{path} line {number}")
            size += len(line)
        if size > CHUNK_TEXT:
            yield rows
            rows, size = {}, 0
    if rows:
        yield rows


def parse(line: str, place: str) -> dict[str, Any]:
    """One object, with those inside it spread out: {"box": {"x": 1}} has the column "box.x"."""
    if not line.lstrip().startswith("{"):
        raise InputError(f"{place} is not one face; JSON Lines has one {{...}} object on each line")
    try:
        row = json.loads(line)  # orjson refuses the NaN that Python writes for a gap
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place} is not a whole JSON object: {getattr(error, 'msg', error)}") from None
    if dict in map(type, row.values()):
        for name in [name for name, value in row.items() if isinstance(value, dict)]:
            row |= {f"{name}.{part}": value for part, value in row.pop(name).items()}
    return row


def write(table: Table, path: Path, suffix: str) -> None:
    names = [*table.columns, "embedding"]
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    with path.open("wb") as file:
        file.writelines(orjson.dumps(dict(zip(names, row, strict=True)), option=options) for row in table.rows())
