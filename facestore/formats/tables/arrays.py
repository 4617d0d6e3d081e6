"""numpy's .npz and .npy, mapped into memory a few thousand rows at a time. Nothing is ever unpickled."""

from __future__ import annotations

import math
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.lib import format as npy

from facestore.errors import InputError
from facestore.formats.tables.columns import Chunk, Column, find_layout, numbering, rows_per_chunk
from facestore.records import Array

if TYPE_CHECKING:
    from facestore.formats.tables.writing import Table

LARGEST_ROW = 1 << 20  # bytes


class StoredArray:
    """An .npy file. It is mapped anew for each read, so that rows already read leave memory."""

    def __init__(self, path: Path, label: str) -> None:
        self.path, self.label = path, label
        try:
            array = npy.open_memmap(path, "r")
        except (ValueError, OverflowError, SyntaxError, TokenError) as error:
            wanted = "a whole numpy array of numbers or dtype=str; pickled objects are never loaded"
            raise InputError(f"{label} is not {wanted} ({error})") from None
        self.shape, self.names = array.shape, array.dtype.names
        self.row_bytes = array.itemsize * math.prod(array.shape[1:])
        if self.row_bytes > LARGEST_ROW:
            raise InputError(f"{label} has rows of {self.row_bytes:,} bytes; the limit is {LARGEST_ROW:,}")

    def rows(self, numbers: range) -> Array:
        return np.array(np.atleast_1d(npy.open_memmap(self.path, "r"))[numbers.start : numbers.stop])


def spans(total: int, row_bytes: int) -> Iterator[range]:
    step = rows_per_chunk(row_bytes)
    return (range(first, min(first + step, total)) for first in range(0, total, step))


def cells_of(rows: Array) -> Column:
    return rows.astype("datetime64[s]") if rows.dtype.kind == "M" else rows


def read(path: Path) -> Iterator[Chunk]:
    if path.suffix.lower() == ".npy":
        yield from read_npy(path)
        return
    try:
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
            yield from read_npz(archive, path, Path(folder))
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise InputError(f"{path} is not a sound .npz file: {error}") from None


def unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path, label: str) -> StoredArray:
    size, free = member.file_size, shutil.disk_usage(target.parent).free
    if size > memory_size():
        raise InputError(f"{label} expands to {size / 1e9:,.0f} GB, more than this machine's memory")
    if size > free:
        room = f"{size / 1e6:,.0f} MB in {tempfile.gettempdir()}"
        raise InputError(f"{label} needs {room} to be unpacked; set TMPDIR to a folder with more room")
    return StoredArray(Path(archive.extract(member, target)), label)


def memory_size() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 64 << 30


def read_npz(archive: zipfile.ZipFile, path: Path, folder: Path) -> Iterator[Chunk]:
    """Only the arrays that some field needs are unpacked."""
    members = archive.infolist()
    layout = find_layout([member.filename.removesuffix(".npy") for member in members], str(path))
    arrays = {}
    for position in layout.used:
        label = f"{path}: the array {layout.headings[position]!r}"
        arrays[position] = unpack(archive, members[position], folder / str(position), label)
    total = math.prod(arrays[layout.fields["image"][0]].shape[:1])
    once = [position for position in layout.fields.get("model", []) if arrays[position].shape in ((), (1,))]
    constants = {position: arrays.pop(position).rows(range(1)).tolist() for position in once}
    for array in arrays.values():
        if array.shape[:1] != (total,):
            raise InputError(f"{array.label} has shape {array.shape}, but 'image' has {total} rows: give one for each")
    for numbers in spans(total, sum(array.row_bytes for array in arrays.values())):
        columns = {position: cells_of(array.rows(numbers)) for position, array in arrays.items()}
        columns |= {position: value * len(numbers) for position, value in constants.items()}
        yield layout.chunk(columns, numbering(f"{path} row", numbers))


def read_npy(path: Path) -> Iterator[Chunk]:
    """A structured array is a table. A bare matrix names no photographs, so each row stands for one of its own."""
    array = StoredArray(path, str(path))
    if len(array.shape) != (1 if array.names else 2):
        raise InputError(f"{path} has shape {array.shape}; it should have one row for each face")
    layout = find_layout(array.names or ["image", "embedding"], str(path))
    absolute = os.path.abspath(path)
    for numbers in spans(array.shape[0], array.row_bytes):
        rows = array.rows(numbers)
        if array.names:
            columns = {position: cells_of(rows[array.names[position]]) for position in layout.used}
        else:
            columns = {0: [f"{absolute}#{number}" for number in numbers], 1: rows}
        yield layout.chunk(columns, numbering(f"{path} row", numbers))


def write(table: Table, path: Path, suffix: str) -> None:
    """An .npz has an array for each column. An .npy has one structured array, since a bare matrix holds no names."""
    types = {name: array_type(name, values) for name, values in table.columns.items()}
    if not table.has_vector.all():
        types["has_vector"] = np.dtype(bool)
    types["embeddings"] = np.dtype(("<f4", (table.dimension,)))
    if suffix == ".npy":
        with path.open("wb") as stream:
            write_array(stream, np.dtype(list(types.items())), len(table), records(table, types))
        return
    with zipfile.ZipFile(path, "w") as archive:
        for name, dtype in types.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                if name == "model":
                    np.save(member, np.array(table.columns[name][0]))
                else:
                    write_array(member, dtype, len(table), (part(table, name, dtype, rows) for rows in table.slices()))


def array_type(name: str, values: list[Any]) -> np.dtype[Any]:
    if name == "box":
        return np.dtype(("<f8", (4,)))
    if name in ("crop_px", "sharp_px", "image_width", "image_height"):
        return np.dtype("<f8")
    if name == "verbatim":
        return np.dtype(bool)
    if values and all(isinstance(value, int) for value in values):
        return np.dtype("<i8")
    return np.dtype(f"<U{max((len(str(value)) for value in values if value is not None), default=1)}")


def part(table: Table, name: str, dtype: np.dtype[Any], rows: slice) -> Array:
    if name == "embeddings":
        return table.vectors(rows)
    if name == "has_vector":
        return table.has_vector[rows]
    gap = "" if dtype.kind == "U" else np.full(dtype.shape, np.nan)
    return np.array([gap if value is None else value for value in table.columns[name][rows]], dtype.base)


def records(table: Table, types: dict[str, np.dtype[Any]]) -> Iterator[Array]:
    for rows in table.slices():
        block = np.empty(rows.stop - rows.start, list(types.items()))
        for name, dtype in types.items():
            block[name] = part(table, name, dtype, rows)
        yield block


def write_array(stream: IO[bytes], dtype: np.dtype[Any], count: int, parts: Iterator[Array]) -> None:
    header = {"descr": npy.dtype_to_descr(dtype.base), "fortran_order": False, "shape": (count, *dtype.shape)}
    npy.write_array_header_1_0(stream, header)
    for rows in parts:
        stream.write(rows.tobytes())
