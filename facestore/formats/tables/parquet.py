"""Parquet, read a page at a time whatever the size of its row groups."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from facestore.errors import InputError, MissingExtraError
from facestore.formats.tables.columns import LONGEST_TEXT, Chunk, Column, find_layout, numbering, rows_per_chunk

try:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
except ImportError as error:
    raise MissingExtraError("Parquet", "parquet") from error

if TYPE_CHECKING:
    from facestore.formats.tables.writing import Table

LONGEST_LIST = 1 << 14
TYPES = {
    "box": pa.list_(pa.float64()),
    "crop_px": pa.float64(),
    "sharp_px": pa.float64(),
    "image_width": pa.int64(),
    "image_height": pa.int64(),
    "verbatim": pa.bool_(),
}


def read(path: Path) -> Iterator[Chunk]:
    with pa.OSFile(os.fsencode(path)) as source:
        try:
            yield from chunks(source, path)
        except MemoryError:
            raise InputError(f"{path} expands to more than this machine's memory") from None
        except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
            raise InputError(f"{path} is not a sound Parquet file: {error}") from None


def chunks(source: Any, path: Path) -> Iterator[Chunk]:
    """A struct's members are columns of their own, such as "box.x"."""
    file = pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
    headings = [member.name for field in file.schema_arrow for member in field.flatten()]
    layout = find_layout(headings, str(path))
    wanted = [headings[position] for position in layout.used]
    if not file.metadata.num_rows:  # some versions of pyarrow fail on a file with no row group
        return
    first = 0
    for block in file.iter_batches(rows_per_chunk(row_bytes(source, file.metadata, wanted, path)), columns=wanted):
        flat = pa.table(block).flatten()
        columns = {position: from_arrow(flat[headings[position]].chunk(0)) for position in layout.used}
        yield layout.chunk(columns, numbering(f"{path} row", range(first, first + len(block))))
        first += len(block)


def row_bytes(source: Any, metadata: Any, wanted: list[str], path: Path) -> int:
    """About how large a decoded row is, judged without decoding: a small file can stand for gigabytes."""
    leaves = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
    probe = pq.ParquetFile(source, metadata=metadata, read_dictionary=leaves, buffer_size=1 << 20, pre_buffer=False)
    groups = {n: group for n in range(metadata.num_row_groups) if (group := metadata.row_group(n)).num_rows}
    sizes = dict.fromkeys(wanted, 0)
    for index, leaf in enumerate(leaves):
        name = next((start for start in accumulate(leaf.split("."), "{}.{}".format) if start in sizes), None)
        if name is None:
            continue
        for number, group in groups.items():
            column = group.column(index)
            values = column.num_values // group.num_rows
            if values > LONGEST_LIST:
                raise InputError(f"{path}: {name!r} has more than {LONGEST_LIST:,} numbers in a row")
            size = column.total_uncompressed_size // group.num_rows
            if column.physical_type == "BYTE_ARRAY" and column.has_dictionary_page:
                size = max(size, values * longest_entry(next(probe.iter_batches(1, [number], [leaf])).column(0)))
            if size > LONGEST_TEXT:
                raise InputError(f"{path}: {name!r} has more than {LONGEST_TEXT:,} bytes in a row")
            sizes[name] = max(sizes[name], size)
    return sum(sizes.values())


def longest_entry(array: Any) -> int:
    """The bytes of the longest text in a column's dictionary, which any number of rows may repeat."""
    if isinstance(array, pa.DictionaryArray):
        return pc.max(pc.binary_length(array.dictionary)).as_py() or 0
    if isinstance(array, pa.StructArray):
        return longest_entry(array.field(0))
    return longest_entry(array.values) if hasattr(array, "values") else 0


def from_arrow(array: Any) -> Column:
    """Floats and lists of one length as numpy arrays, which is quick; all else as Python values, which is exact."""
    if isinstance(array, pa.ExtensionArray) and array.type.extension_name != "arrow.uuid":
        array = array.storage
    if pa.types.is_floating(array.type):
        if array.null_count:
            return np.ma.array(array.to_numpy(zero_copy_only=False), mask=np.asarray(array.is_null()))
        return np.from_dlpack(array)  # to_numpy would spend time importing pandas, where it is installed
    if pa.types.is_timestamp(array.type):
        return array.cast(pa.timestamp("us", array.type.tz), safe=False).to_pylist()
    if isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        if pa.types.is_floating(array.type.value_type) and not array.null_count and len(array):
            lengths = np.from_dlpack(pc.list_value_length(array))
            if (lengths == lengths[0]).all():
                return np.ma.filled(from_arrow(array.flatten()), np.nan).reshape(len(array), lengths[0])
        return list(array.to_numpy(zero_copy_only=False))
    return array.to_pylist()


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
