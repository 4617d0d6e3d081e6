"""CSV and TSV.

pyarrow splits the cells, several times as fast as the csv module, but knows no line numbers. So the csv module finds
the header, and goes through the rest only when a row has to be named.
"""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from facestore.errors import InputError
from facestore.formats.tables.arrow import from_arrow
from facestore.formats.tables.columns import FIELDS, Chunk, Column, Layout, find_layout, fold, require_faces

if TYPE_CHECKING:
    from facestore.formats.tables.writing import Table

SEPARATORS = ",\t;|"
HEADER_WITHIN = 50  # lines
BLOCK_BYTES = 4 << 20
# A spreadsheet would run such a cell, and shows it as text behind an apostrophe. Text that already has the apostrophe
# gets another, so that taking one off is always right.
FORMULA = re.compile(r"['\s]*[=+\-@]")
SAVE_AS_UTF8 = 'is not UTF-8 text; save the file as UTF-8 (in Excel, "CSV UTF-8")'


class Header(NamedTuple):
    line: int
    separator: str
    headings: list[str]
    quoted: bool = False


class Lines:
    """The line on which each row starts, found on demand."""

    def __init__(self, path: Path, header: Header) -> None:
        self.path, self.header = path, header
        self._starts: list[int] = []
        self._rest = (line for line, cells in self.records() if len(cells) == len(header.headings))

    def place(self, rows: Sequence[int], index: int) -> str:
        self._starts += islice(self._rest, max(0, rows[index] + 1 - len(self._starts)))
        return f"{self.path} line {self._starts[rows[index]]}"

    def check(self, strict: bool = False) -> None:
        """Raise an error for the first row that is malformed."""
        width = len(self.header.headings)
        for line, cells in self.records(strict):
            if re.search("[\udc80-\udcff]", "".join(cells)):
                raise InputError(f"{self.path} line {line} {SAVE_AS_UTF8}")
            if len(cells) != width and "".join(cells).strip():
                hint = f"; put quotes around a cell that holds {self.header.separator!r}" * (len(cells) > width)
                raise InputError(f"{self.path} line {line} should have {width} cells but has {len(cells)}{hint}")

    def records(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        with open_text(self.path) as file:
            reader = csv.reader(islice(file, self.header.line, None), delimiter=self.header.separator, strict=strict)
            line = self.header.line + 1
            try:
                for cells in reader:
                    yield line, cells
                    line = self.header.line + reader.line_num + 1
            except csv.Error:
                raise InputError(f"{self.path} line {line} has an unclosed quote or an overlong cell") from None


def open_text(path: Path) -> Any:
    return path.open(encoding="utf-8-sig", errors="surrogateescape", newline="")


def find_header(path: Path) -> Header:
    """The first line with an image column, under any separator. Failing that, the first line with several cells."""
    with open_text(path) as file:
        lines = [file.readline(BLOCK_BYTES // 8) for _ in range(HEADER_WITHIN)]
    if "\0" in lines[0]:
        raise InputError(f"{path} {SAVE_AS_UTF8}")
    candidates = []
    for number, line in enumerate(lines, start=1):
        with suppress(csv.Error):
            splits = (Header(number, mark, next(csv.reader([line], delimiter=mark), [])) for mark in SEPARATORS)
            for header in sorted(splits, key=lambda header: -len(header.headings)):
                if sum(map(bool, header.headings)) > 1 and "image" in map(FIELDS.get, map(fold, header.headings)):
                    return header._replace(quoted=line.startswith('"'))
                candidates.append(header)
    return next((header for header in candidates if len(header.headings) > 1), Header(1, ",", lines[0].split()[:1]))


def read(path: Path) -> Iterator[Chunk]:
    header = find_header(path)
    layout = find_layout(header.headings, str(path))
    require_faces(layout, str(path))
    lines, first, last_cell = Lines(path, header), 0, b""
    try:
        for block in blocks(path, header):
            rows = filled_rows(block, layout)
            if rows:
                kept = block if len(rows) == len(block) else block.take(rows)
                yield Chunk(layout, columns_of(kept, layout), partial(lines.place, [first + row for row in rows]))
            first += len(block)
            last_cell = (block.columns[-1][-1].as_py() or b"") if len(block) else last_cell
    except pa.ArrowInvalid as error:
        refuse(lines, error)
    if b"\n" in last_cell:  # an unclosed quote in the last column takes in all later rows without complaint
        lines.check(strict=True)


def refuse(lines: Lines, error: Exception) -> None:
    lines.check()
    if any(cells for _, cells in lines.records()):  # else there is a header alone, which pyarrow calls an error
        raise InputError(f"{lines.path} cannot be read as a table: {error}") from None


def blocks(path: Path, header: Header) -> Any:
    """Record batches with every cell as bytes. Left to guess at types, pyarrow would read the name 007 as 7."""
    names = [str(position) for position in range(len(header.headings))]

    def on_ragged_row(row: Any) -> str:
        return "error" if row.text.strip(f'{header.separator}" \t') else "skip"

    return pyarrow.csv.open_csv(
        pa.OSFile(os.fsencode(path)),
        pyarrow.csv.ReadOptions(column_names=names, skip_rows=header.line, block_size=BLOCK_BYTES, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=header.separator, newlines_in_values=True, invalid_row_handler=on_ragged_row
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.binary()),
            null_values=["NULL", "\\N", *["NA"] * header.quoted],  # R quotes all text, so its bare NA is no name
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )


def filled_rows(block: Any, layout: Layout) -> list[int]:
    """The rows that are not merely separators, as a spreadsheet leaves them."""
    images = block.column(layout.fields["image"][0]).to_pylist()
    return [
        row
        for row, image in enumerate(images)
        if (image and image.strip()) or any((block.column(used)[row].as_py() or b"").strip() for used in layout.used)
    ]


def columns_of(block: Any, layout: Layout) -> dict[int, Column]:
    """Numbers are most of a file, so pyarrow converts them. What it cannot convert is left to go cell by cell."""
    columns: dict[int, Column] = {}
    for field, precision in (("embedding", pa.float32()), ("box", pa.float64())):
        positions = layout.fields.get(field, [])
        with suppress(pa.ArrowInvalid):
            if len(positions) == 1:
                columns[positions[0]] = bracketed(block.column(positions[0]).cast(pa.string()), precision)
            elif positions and field == "embedding":
                columns |= zip(positions, numbered(block.select(positions).columns), strict=True)
    for position in set(layout.used).difference(columns):
        columns[position] = [unguarded(cell) for cell in block.column(position).cast(pa.string()).to_pylist()]
    return columns


def bracketed(cells: Any, precision: Any) -> Column:
    present = pc.binary_length(cells).cast(pa.bool_())
    filled = cells if present.true_count == len(cells) else cells.filter(present)
    if not pc.all(pc.and_(pc.starts_with(filled, "["), pc.ends_with(filled, "]"))).as_py():
        raise pa.ArrowInvalid("not all cells are in square brackets")
    lists = pc.split_pattern(pc.ascii_trim(filled, "[]"), ", " if ", " in filled[0].as_py() else ",")
    rows = from_arrow(lists.cast(pa.list_(precision)))
    if filled is cells:
        return rows
    following = iter(rows)
    return [next(following) if is_filled else None for is_filled in present.to_pylist()]


def numbered(columns: list[Any]) -> list[Column]:
    cells = pa.concat_arrays(columns)
    try:
        values = cells.cast(pa.float32())
    except pa.ArrowInvalid:
        cells = pc.replace_substring(pc.ascii_trim_whitespace(cells.cast(pa.string())), ",", ".")
        values = pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.float32())
    return list(from_arrow(values).reshape(len(columns), -1))


def unguarded(cell: str | None) -> str | None:
    return cell[1:] if cell and cell.startswith("'") and FORMULA.match(cell) else cell


def guarded(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) else value
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def write(table: Table, path: Path, suffix: str) -> None:
    """All cells are quoted, so that none falls apart in a spreadsheet that expects another separator."""
    schema = pa.schema(dict.fromkeys([*table.columns, "embedding"], pa.string()))
    separator = "," if suffix == ".csv" else "\t"
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator)
    with path.open("wb") as file:
        file.write(f"{separator.join(schema.names)}\n".encode())
        for rows in table.slices():
            columns = [*(values[rows] for values in table.columns.values()), table.vector_list(rows)]
            block = pa.record_batch([[guarded(value) for value in values] for values in columns], schema=schema)
            pyarrow.csv.write_csv(block, file, options)
