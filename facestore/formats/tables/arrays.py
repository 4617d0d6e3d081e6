"""numpy's .npz and .npy, read a few thousand rows at a time.

`numpy.load` holds a whole array in memory. Here only the header is parsed by numpy; the rows are plain bytes, so
nothing is ever unpickled, and an array that no field needs is never opened.
"""

from __future__ import annotations

import math
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tokenize import TokenError
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.lib import format as npy

from facestore.errors import InputError
from facestore.formats.tables.columns import CHUNK_ROWS, Chunk, Column, Layout, find_layout, numbering, require_faces
from facestore.records import Array

if TYPE_CHECKING:
    from facestore.formats.tables.writing import Table

CHUNK_BYTES = 32 << 20
LARGEST_ROW = 1 << 20  # bytes


class StoredArray:
    """An .npy stream whose header has been checked, giving its rows in order."""

    def __init__(self, stream: IO[bytes], size: int, label: str, stack: ExitStack) -> None:
        self.stream, self.label, self.stack = stream, label, stack
        try:
            read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
            self.shape, fortran_order, self.dtype = read_header(stream)
        except (ValueError, SyntaxError, TokenError):
            raise InputError(f"{label} is not a numpy array") from None
        self.by_column = fortran_order and len(self.shape) > 1
        self.row_bytes = self.dtype.itemsize * math.prod(self.shape[1:])
        self.bytes = self.dtype.itemsize * math.prod(self.shape)
        self.start = stream.tell()
        if self.dtype.hasobject:
            raise InputError(f"{label} holds pickled objects, which are never loaded; save it as numbers or dtype=str")
        if self.bytes > memory_size():
            raise InputError(f"{label} expands to {self.bytes / 1e9:,.0f} GB, more than this machine's memory")
        if self.row_bytes > LARGEST_ROW:
            raise InputError(f"{label} has rows of {self.row_bytes:,} bytes; the limit is {LARGEST_ROW:,}")
        if min(self.shape, default=0) < 0 or self.start + self.bytes > size:
            raise InputError(f"{label} is cut short: it does not hold the {self.shape} values that it declares")

    def rows(self, first: int, count: int) -> Array:
        data = self._gather(first, count) if self.by_column else self.stream.read(count * self.row_bytes)
        if len(data) < count * self.row_bytes:
            raise InputError(f"{self.label} is cut short")
        return np.ndarray((count, *self.shape[1:]), self.dtype, data, order="F" if self.by_column else "C")

    def _gather(self, first: int, count: int) -> bytes:
        """Rows of an array stored column by column, as pandas hands them over. That takes seeks, which a zip lacks."""
        if isinstance(self.stream, zipfile.ZipExtFile):
            unpacked = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(self.stream, unpacked)
            self.stream, self.start = unpacked, 0
        parts = []
        for column in range(math.prod(self.shape[1:])):
            self.stream.seek(self.start + (column * self.shape[0] + first) * self.dtype.itemsize)
            parts.append(self.stream.read(count * self.dtype.itemsize))
        return b"".join(parts)


def memory_size() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 64 << 30


def spans(total: int, row_bytes: int) -> Iterator[tuple[int, int]]:
    step = max(1, min(CHUNK_ROWS, CHUNK_BYTES // max(row_bytes, 1)))
    return ((first, min(step, total - first)) for first in range(0, total, step))


def cells_of(rows: Array) -> Column:
    return rows.astype("datetime64[s]") if rows.dtype.kind == "M" else rows


def read(path: Path) -> Iterator[Chunk]:
    with ExitStack() as stack:
        if path.suffix.lower() == ".npy":
            yield from read_npy(path, stack)
            return
        try:
            yield from read_npz(path, stack)
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
            raise InputError(f"{path} is not a sound .npz file: {error}") from None


def read_npz(path: Path, stack: ExitStack) -> Iterator[Chunk]:
    archive = stack.enter_context(zipfile.ZipFile(path))
    members = archive.infolist()
    layout = find_layout([member.filename.removesuffix(".npy") for member in members], str(path))
    require_faces(layout, str(path))
    arrays = {}
    for position in layout.used:
        stream = stack.enter_context(archive.open(members[position]))
        label = f"{path}: the array {layout.headings[position]!r}"
        arrays[position] = StoredArray(stream, members[position].file_size, label, stack)
    total = math.prod(arrays[layout.fields["image"][0]].shape[:1])
    once = [position for position in layout.fields.get("model", []) if arrays[position].shape in ((), (1,))]
    constants = {position: arrays.pop(position).rows(0, 1).tolist() for position in once}
    for array in arrays.values():
        if array.shape[:1] != (total,):
            raise InputError(f"{array.label} has shape {array.shape}, but 'image' has {total} rows: give one for each")
    for first, count in spans(total, sum(array.row_bytes for array in arrays.values())):
        columns = {position: cells_of(array.rows(first, count)) for position, array in arrays.items()}
        columns |= {position: value * count for position, value in constants.items()}
        yield Chunk(layout, columns, numbering(f"{path} row", range(first, total)))


def read_npy(path: Path, stack: ExitStack) -> Iterator[Chunk]:
    """A structured array is a table. A bare matrix names no photographs, so each row stands for one of its own."""
    array = StoredArray(stack.enter_context(path.open("rb")), path.stat().st_size, str(path), stack)
    names = array.dtype.names
    if len(array.shape) != (1 if names else 2):
        raise InputError(f"{path} has shape {array.shape}; it should have one row for each face")
    layout = (
        find_layout(names, str(path)) if names else Layout({"image": [0], "embedding": [1]}, ["image", "embedding"])
    )
    require_faces(layout, str(path))
    absolute = os.path.abspath(path)
    for first, count in spans(array.shape[0], array.row_bytes):
        rows, numbers = array.rows(first, count), range(first, first + count)
        if names:
            columns = {position: cells_of(rows[names[position]]) for position in layout.used}
        else:
            columns = {0: [f"{absolute}#{number}" for number in numbers], 1: rows}
        yield Chunk(layout, columns, numbering(f"{path} row", numbers))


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
    if name in ("crop_px", "image_width", "image_height"):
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
