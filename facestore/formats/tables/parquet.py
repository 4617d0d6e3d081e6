"""Parquet, read a page at a time whatever the size of its row groups."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from facestore.errors import InputError
from facestore.formats.tables.arrow import from_arrow
from facestore.formats.tables.columns import CHUNK_ROWS, Chunk, find_layout, numbering, require_faces

if TYPE_CHECKING:
    from facestore.formats.tables.writing import Table

LONGEST_LIST = 1 << 14
TYPES = {
    "box": pa.list_(pa.float64()),
    "crop_px": pa.float64(),
    "image_width": pa.int64(),
    "image_height": pa.int64(),
    "verbatim": pa.bool_(),
}


def read(path: Path) -> Iterator[Chunk]:
    with pa.OSFile(os.fsencode(path)) as source:
        try:
            yield from chunks(pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False), path)
        except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
            raise InputError(f"{path} is not a sound Parquet file: {error}") from None


def chunks(file: Any, path: Path) -> Iterator[Chunk]:
    """A struct's members are columns of their own, such as "box.x"."""
    headings = [member.name for field in file.schema_arrow for member in field.flatten()]
    layout = find_layout(headings, str(path))
    require_faces(layout, str(path))
    wanted = [headings[position] for position in layout.used]
    refuse_long_lists(file.metadata, wanted, path)
    if not file.metadata.num_rows:  # some versions of pyarrow fail on a file with no row group
        return
    first = 0
    for block in file.iter_batches(CHUNK_ROWS, columns=wanted):
        flat = pa.table(block).flatten()
        columns = {position: from_arrow(flat[headings[position]].chunk(0)) for position in layout.used}
        yield Chunk(layout, columns, numbering(f"{path} row", range(first, first + len(block))))
        first += len(block)


def refuse_long_lists(metadata: Any, wanted: list[str], path: Path) -> None:
    """A small file can hold lists that a chunk of rows would never fit in memory. Its footer shows that."""
    for index in range(metadata.num_columns):
        name = metadata.schema.column(index).path.partition(".")[0]
        if name in wanted and metadata.schema.column(index).max_repetition_level:
            groups = (metadata.row_group(group) for group in range(metadata.num_row_groups))
            if any(group.column(index).num_values > LONGEST_LIST * max(group.num_rows, 1) for group in groups):
                raise InputError(f"{path}: {name!r} has more than {LONGEST_LIST:,} numbers in a row")


def column_type(name: str, values: list[Any]) -> Any:
    kinds = set(map(type, values)) - {type(None)}
    return TYPES.get(name, pa.int64() if kinds == {int} else pa.string())


def write(table: Table, path: Path, suffix: str) -> None:
    types = {name: column_type(name, values) for name, values in table.columns.items()}
    schema = pa.schema({**types, "embedding": pa.list_(pa.float32())})
    with path.open("wb") as file, pq.ParquetWriter(file, schema, use_dictionary=list(types)) as writer:
        for rows in table.slices():
            columns = [as_type(values[rows], types[name]) for name, values in table.columns.items()]
            writer.write_batch(pa.record_batch([*columns, vector_column(table, rows)], schema=schema))


def as_type(values: list[Any], kind: Any) -> Any:
    return pa.array(
        [value if value is None else str(value) for value in values] if kind == pa.string() else values, kind
    )


def vector_column(table: Table, rows: slice) -> Any:
    present = table.has_vector[rows]
    offsets = np.concatenate([[0], np.cumsum(present) * table.dimension]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, table.vectors(rows)[present].ravel(), mask=pa.array(~present))
