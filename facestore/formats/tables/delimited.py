"""CSV and TSV."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from importlib.util import find_spec, module_from_spec
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from facestore.common.spreadsheets import defused, restored
from facestore.errors import InputError
from facestore.formats.tables.cells import POINT_THOUSANDS, is_empty
from facestore.formats.tables.columns import FIELDS, LONGEST_TEXT, Chunk, Layout, find_layout, fold, numbering
from facestore.formats.tables.text import lines_of

if TYPE_CHECKING:
    from facestore.formats.tables.writing import Table

SEPARATORS = ",\t;|"
HEADER_WITHIN = 50  # lines
CHUNK_TEXT = 2 << 20  # characters
QUOTED_GAP = re.compile(r'"(NULL|\\N|NA)"')

# A long vector is past the csv module's limit on a cell. The limit belongs to the module, so the app's is left alone by
# loading the reader a second time.
_reader: Any = find_spec("_csv")
csv: Any = module_from_spec(_reader)
_reader.loader.exec_module(csv)
csv.field_size_limit(LONGEST_TEXT)


class Header(NamedTuple):
    line: int
    separator: str
    headings: list[str]
    gaps: frozenset[str] = frozenset({"NULL", "\\N"})  # without quotes, these stand for an empty cell


def split(text: str, separator: str, strict: bool = False) -> list[str]:
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=strict), [])


def find_header(path: Path) -> Header:
    """The first line with an image column, under any separator. Failing that, the first line with several cells."""
    candidates = []
    for number, line in enumerate(islice(lines_of(path), HEADER_WITHIN), start=1):
        splits = (Header(number, separator, split(line, separator)) for separator in SEPARATORS)
        for header in sorted(splits, key=lambda header: -len(header.headings)):
            if sum(map(bool, header.headings)) > 1 and "image" in map(FIELDS.get, map(fold, header.headings)):
                # R quotes all text, so its bare NA is no name.
                return header._replace(gaps=header.gaps | {"NA"}) if line.startswith('"') else header
            candidates.append(header)
    return max(candidates, key=lambda header: min(len(header.headings), 2), default=Header(1, ",", []))


def records(path: Path, header: Header) -> Iterator[tuple[int, str, list[str]]]:
    """Each row below the header: its first line's number, its text as written, and its cells."""
    written: list[str] = []

    def lines() -> Iterator[str]:
        for line in islice(lines_of(path), header.line, None):
            written.append(line)
            yield line

    number = header.line + 1
    try:
        for cells in csv.reader(lines(), delimiter=header.separator, skipinitialspace=True):
            text = "".join(written)
            if len(written) > 1 or (cells and cells[-1].endswith("\n")):  # an open quote takes in the later rows
                split(text, header.separator, strict=True)
            yield number, text, cells
            number += len(written)
            written.clear()
    except csv.Error:
        raise InputError(f"{path} line {number} has an unclosed quote or an overlong cell") from None


def read(path: Path) -> Iterator[Chunk]:
    header = find_header(path)
    layout = find_layout(header.headings, str(path))
    used, width = layout.used, len(header.headings)
    rows: dict[int, list[Any]] = {}
    size = 0
    for number, text, cells in records(path, header):
        if len(cells) != width:
            if not any(map(str.strip, cells)):
                continue
            hint = f"; put quotes around a cell that holds {header.separator!r}" * (len(cells) > width)
            raise InputError(f"{path} line {number} should have {width} cells but has {len(cells)}{hint}")
        row = without_gaps(text, cells, header)
        if any(row[position].strip() for position in used):
            rows[number] = row
            size += len(text)
        if size > CHUNK_TEXT:
            yield chunk_of(rows, layout, path)
            rows, size = {}, 0
    if rows:
        yield chunk_of(rows, layout, path)


def without_gaps(text: str, cells: list[str], header: Header) -> list[str]:
    """Empty the cells that are a bare NULL. The csv module hides quotes, so a row with "NULL" is split without it."""
    if header.gaps.isdisjoint(cells):
        return cells
    bare = split(QUOTED_GAP.sub('"text"', text), header.separator) if QUOTED_GAP.search(text) else cells
    return ["" if mark in header.gaps else cell for cell, mark in zip(cells, bare, strict=True)]


def chunk_of(rows: dict[int, list[str]], layout: Layout, path: Path) -> Chunk:
    """A vector's numbered columns become one, since a list is parsed many times faster than its numbers singly."""
    fields: dict[str, list[Any]] = {}
    for field, positions in layout.fields.items():
        if field == "embedding" and len(positions) > 1:
            fields[field] = [[as_list(parts) for parts in map(itemgetter(*positions), rows.values())]]
        else:
            fields[field] = [[restored(row[position]) for row in rows.values()] for position in positions]
    return Chunk(fields, layout.unused, numbering(f"{path} line", list(rows)))


def as_list(parts: Sequence[str]) -> str | None:
    """The cells as "[1,5;2]". An empty last cell must not pass for a trailing separator."""
    return None if all(map(is_empty, parts)) else f"[{';'.join(parts)}{'' if parts[-1].strip() else 'nan'}]"


def quoted(value: Any) -> str:
    """A cell in quotes, so that it stays whole in a spreadsheet that expects another separator. A gap has none."""
    if value is None:
        return ""
    if isinstance(value, str):
        return '"' + defused(value).replace('"', '""') + '"'
    text = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return f'"{text}0"' if POINT_THOUSANDS.fullmatch(text) else f'"{text}"'


def write(table: Table, path: Path, suffix: str) -> None:
    separator = "," if suffix == ".csv" else "\t"
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(separator.join([*table.columns, "embedding"]) + "\n")
        file.writelines(separator.join(map(quoted, row)) + "\n" for row in table.rows())
