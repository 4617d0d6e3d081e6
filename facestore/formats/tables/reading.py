"""A file of faces as batches: picks the reader by the file's ending and turns its columns into records."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from facestore.common.paths import is_relative
from facestore.errors import InputError
from facestore.formats.tables import cells, dates
from facestore.formats.tables.columns import Chunk, Column
from facestore.records import Array, FaceBatch

# The module for each ending. Each has `read(path)` and `write(table, path, suffix)`, and is imported when first needed.
FORMATS = {
    ".npz": "arrays",
    ".npy": "arrays",
    ".csv": "delimited",
    ".tsv": "delimited",
    ".txt": "delimited",
    ".jsonl": "json_lines",
    ".ndjson": "json_lines",
    ".parquet": "parquet",
}
TOTALS = ("total", "totals", "grand total", "sum")  # what a spreadsheet puts in the first cell below a table
SMALLEST_PIXEL_BOX = 2  # a box this wide or high cannot be a fraction of the photograph


def format_of(path: Path) -> Any:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a file of faces must end in one of {', '.join(FORMATS)}")
    return import_module(f"{__package__}.{FORMATS[path.suffix.lower()]}")


class FaceFile:
    """The faces in one file. `unused` names the columns that were passed over, once `batches` has run."""

    def __init__(self, path: Path, model: str | None = None) -> None:
        self.path = path
        self.model = model
        self.unused: dict[str, None] = {}
        self._read: Callable[[Path], Iterator[Chunk]] = format_of(path).read
        self._folder = os.path.dirname(os.path.abspath(path))
        if not path.is_file():
            raise InputError(f"{path} {'is not a regular file' if path.exists() else 'does not exist'}")

    def batches(self) -> Iterator[FaceBatch]:
        try:
            for chunk in self._read(self.path):
                self.unused.update(dict.fromkeys(chunk.unused))
                yield self._batch(chunk)
        except OSError as error:
            raise InputError(f"{self.path} cannot be read: {error.strerror or error}") from error

    def _batch(self, chunk: Chunk) -> FaceBatch:
        images = identifiers(chunk, "image", self._image)
        embeddings, has_vector = vectors(chunk)
        sizes = image_sizes(chunk)
        return FaceBatch(
            images=images,
            embeddings=embeddings,
            has_vector=has_vector,
            keys=identifiers(chunk, "key", cells.identifier),
            boxes=boxes(chunk, sizes),
            crop_px=face_sizes(chunk, "crop_px"),
            sharp_px=face_sizes(chunk, "sharp_px"),
            names=parsed(chunk, "name", cells.text),
            person_keys=parsed(chunk, "person_key", cells.identifier),
            taken=parsed(chunk, "taken", lambda cell: dates.iso_time(cell, lambda: self._day_first)),
            image_sizes=sizes,
            model=self._model(chunk),
            place=chunk.place,
        )

    def _image(self, cell: Any) -> str | int:
        image = cells.identifier(cell)
        if isinstance(image, int):
            return image
        if image is None or cells.is_nothing(image):
            raise ValueError("is empty; every face needs its photograph's path or key")
        if image.lower().removesuffix(":") in TOTALS:
            raise ValueError(f"marks a row of totals; delete the row, or write ./{image} for a file of that name")
        return os.path.normpath(os.path.join(self._folder, image)) if is_relative(image) else image

    def _model(self, chunk: Chunk) -> str | None:
        for row, model in enumerate(parsed(chunk, "model", cells.text) or []):
            self.model = self.model or model
            if model and model != self.model:
                raise InputError(f"{chunk.place(row)}: the model is {model!r}, but this import is of {self.model!r}")
        return self.model

    @cached_property
    def _day_first(self) -> bool | None:
        """Read the file a second time, as far as its first date that settles the order of day and month."""
        chunks = self._read(self.path)
        return dates.is_day_first(cell for chunk in chunks for column in columns(chunk, "taken") for cell in column)


def columns(chunk: Chunk, field: str) -> list[Column]:
    return chunk.fields.get(field, [])


def parsed(chunk: Chunk, field: str, parse: Callable[[Any], Any]) -> Any:
    """The field's cells as a list, or None if the file lacks it."""
    found = columns(chunk, field)
    return cells.each(parse, found[0], chunk.place, field) if found else None


def identifiers(chunk: Chunk, field: str, parse: Callable[[Any], Any]) -> Any:
    """Images or keys: tidied by `parse`, except on the rows marked verbatim."""
    found = columns(chunk, field)
    if not found or (cells.is_numeric(found[0], 1) and found[0].dtype.kind != "f"):
        return found[0] if found else None
    if not any(verbatim := parsed(chunk, "verbatim", cells.flag) or []):
        return parsed(chunk, field, parse)
    keep = iter(verbatim)
    return parsed(chunk, field, lambda cell: cells.exact_text(cell) if next(keep) else parse(cell))


def vectors(chunk: Chunk) -> tuple[Array | None, Array | None]:
    if not (found := columns(chunk, "embedding")):
        return None, None
    values, present = cells.matrix(found, chunk.place, "embedding")
    if declared := parsed(chunk, "has_vector", cells.flag):
        present &= declared
    return (values, None if present.all() else present) if present.any() else (None, None)


def face_sizes(chunk: Chunk, field: str) -> Array | None:
    found = cells.measures(columns(chunk, field), chunk.place, field)
    return found[0] if found else None


def image_sizes(chunk: Chunk) -> Array | None:
    if not (found := columns(chunk, "image_size")):
        return None
    sizes = cells.matrix(found, chunk.place, "image size", 2)[0].astype(np.float64)
    for row in np.flatnonzero((sizes - np.floor(sizes) > 0).any(axis=1))[:1].tolist():
        raise InputError(f"{chunk.place(row)}: the image size {sizes[row].tolist()} is not in whole pixels")
    return np.where(sizes == 0, np.nan, sizes)  # photo managers store 0 until they have read the file


def boxes(chunk: Chunk, sizes: Array | None) -> Array | None:
    """Left, top, width and height as fractions, whether the file has those, corners or pixels."""
    if not (found := columns(chunk, "box") or columns(chunk, "corners")):
        return None
    values = cells.matrix(found, chunk.place, "box", 4)[0].astype(np.float64)
    if "corners" in chunk.fields:
        values[:, 2:] -= values[:, :2]
    in_pixels = (values[:, 2:] >= SMALLEST_PIXEL_BOX).any(axis=1)
    scale = np.full_like(values, np.nan) if sizes is None else np.tile(sizes, 2)
    for row in np.flatnonzero(in_pixels & np.isnan(scale).any(axis=1))[:1].tolist():
        raise InputError(
            f"{chunk.place(row)}: the box is in pixels; add image_width and image_height, or give it in fractions"
        )
    values[in_pixels] /= scale[in_pixels]
    return values
