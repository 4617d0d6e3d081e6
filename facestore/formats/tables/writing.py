"""Batches of faces as a file that `reading` gives back unchanged."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from facestore.common.paths import is_relative, remove_abandoned_drafts, replacing
from facestore.errors import InputError
from facestore.formats.tables import cells
from facestore.formats.tables.columns import CHUNK_ROWS
from facestore.formats.tables.reading import format_of
from facestore.records import Array, FaceBatch, Progress


class Table:
    """Every face, collected first: a file's header needs the count and the columns, and the source is free sooner.

    `columns` has plain values, None for a gap, and leaves out what no face has. The vectors wait on disk.
    """

    def __init__(self, batches: Iterable[FaceBatch], spool: IO[bytes], progress: Progress) -> None:
        self._spool, self._progress = spool, progress
        self.dimension = 0
        columns: dict[str, list[Any]] = {"image": [], "name": [], "has_vector": []}
        for batch in batches:
            self._keep_vectors(batch, first=len(columns["image"]))
            for name, values in columns_of(batch).items():
                columns.setdefault(name, []).extend(values)
            progress("Reading faces", len(columns["image"]), 0)
        self.has_vector = np.array(columns.pop("has_vector"), bool)
        self.columns = {name: values for name, values in columns.items() if is_needed(name, values)}

    def __len__(self) -> int:
        return len(self.has_vector)

    def slices(self) -> Iterator[slice]:
        return (slice(first, min(first + CHUNK_ROWS, len(self))) for first in range(0, len(self), CHUNK_ROWS))

    def vectors(self, rows: slice) -> Array:
        """(rows, dimension) float32, with zeros for a face that has no vector."""
        self._progress("Writing faces", rows.start, len(self))
        vectors = np.zeros((rows.stop - rows.start, self.dimension), "<f4")
        self._spool.seek(rows.start * self.dimension * 4)
        self._spool.readinto(vectors.ravel())  # type: ignore[attr-defined]
        return vectors

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """Each face's values in the order of `columns`, and last its vector or None."""
        for rows in self.slices():
            pairs = zip(self.vectors(rows), self.has_vector[rows], strict=True)
            vectors = [vector if present else None for vector, present in pairs]
            yield from zip(*(values[rows] for values in self.columns.values()), vectors, strict=True)

    def _keep_vectors(self, batch: FaceBatch, first: int) -> None:
        if batch.embeddings is not None:
            self.dimension = batch.embeddings.shape[1]
            self._spool.seek(first * self.dimension * 4)
            self._spool.write(batch.embeddings.astype("<f4", copy=False).tobytes())


def is_needed(name: str, values: list[Any]) -> bool:
    return name in ("image", "name") or any(value is not None and value is not False for value in values)


def columns_of(batch: FaceBatch) -> dict[str, list[Any]]:
    count = len(batch.images)

    def listed(values: Any) -> list[Any]:
        return [None] * count if values is None else values.tolist() if isinstance(values, np.ndarray) else list(values)

    def pixels(values: Any) -> list[Any]:
        return [
            None if cells.is_nothing(value) else int(value) if value % 1 == 0 else value for value in listed(values)
        ]

    images, keys, sizes = listed(batch.images), listed(batch.keys), batch.image_sizes
    return {
        "image": images,
        "name": [name or None for name in listed(batch.names)],
        "person_key": listed(batch.person_keys),
        "key": keys,
        "box": [None if box is None or math.isnan(box[0]) else box for box in listed(batch.boxes)],
        "crop_px": pixels(batch.crop_px),
        "sharp_px": pixels(batch.sharp_px),
        "image_width": pixels(None if sizes is None else sizes[:, 0]),
        "image_height": pixels(None if sizes is None else sizes[:, 1]),
        "taken": listed(batch.taken),
        "model": [batch.model] * count,
        "verbatim": [
            is_relative(image) or is_fragile(image) or is_fragile(key) for image, key in zip(images, keys, strict=True)
        ],
        "has_vector": [batch.embeddings is not None] * count if batch.has_vector is None else listed(batch.has_vector),
    }


def is_fragile(value: Any) -> bool:
    """Whether a reader would tidy this text into something else."""
    return isinstance(value, str) and str(cells.identifier(value)) != value


def write_faces(batches: Iterable[FaceBatch], path: Path, progress: Progress) -> int:
    """Write the file whole or not at all, in the format that its ending names. Gives the number of faces."""
    module = format_of(path)
    remove_abandoned_drafts(path)
    try:
        with replacing(path) as draft, tempfile.TemporaryFile(dir=draft.parent) as spool:
            table = Table(batches, spool, progress)
            module.write(table, draft, path.suffix.lower())
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}") from error
    return len(table)
