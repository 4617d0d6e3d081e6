"""Checking a batch of faces, so that every fault is named by its row before the tables see it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from facestore.catalog.arrays import is_sound
from facestore.catalog.lookup import are_identifiers, clean_name, identifier, iso_time, several
from facestore.common.boxes import Box
from facestore.errors import InputError
from facestore.records import Array, FaceBatch

MIN_DIMENSION, MAX_DIMENSION = 2, 4096


class Vectors(NamedTuple):
    """A batch's vectors. Each becomes a BLOB only when it is wanted, which spares a second copy of them all."""

    matrix: Array  # (n, d) little-endian float32
    present: Array  # (n,) bool

    def blob(self, row: int) -> bytes | None:
        return self.matrix[row].tobytes() if self.present[row] else None

    def blobs(self, rows: Array) -> list[bytes]:
        return list(self.matrix[rows].view(f"V{4 * self.matrix.shape[1]}").ravel().tolist())


class Incoming(NamedTuple):
    """A sound batch, mostly as lists of plain values with None for whatever a face lacks."""

    paths: list[str]
    vectors: Vectors
    keys: list[str | None]
    boxes: list[Box | None]
    crop_px: list[float | None]
    sharp_px: list[float | None]
    names: list[str | None]
    person_keys: list[str | None]
    taken: list[str | None]
    image_sizes: list[tuple[int, int] | None]
    place: Callable[[int], str]


class CornerWatch:
    """Notices an import whose boxes are left, top, right and bottom.

    That is plain if every box could be corners, and one of them, read as a size, lies mostly outside its photograph.
    """

    def __init__(self) -> None:
        self.possible = True
        self.example: str | None = None

    def see(self, faces: Incoming) -> None:
        for row, box in enumerate(faces.boxes if self.possible else ()):
            if box is None:
                continue
            left, top, width, height = box
            if width <= left or height <= top:
                self.possible = False
                return
            inside = min((1 - left) / width, 1) * min((1 - top) / height, 1)
            if inside < 0.5 and max(width, height) <= 1 and self.example is None:
                self.example = f"{faces.place(row)}: the box ({', '.join(f'{side:g}' for side in box)})"

    def refuse(self) -> None:
        if self.possible and self.example:
            raise InputError(
                f"{self.example} lies mostly outside its photograph, and every box looks like two corners. A box is"
                " left, top, width and height; in a file, corners go in columns named x1, y1, x2 and y2"
            )


def checked(batch: FaceBatch) -> Incoming:
    if isinstance(batch.images, str | bytes) or not hasattr(batch.images, "__len__"):
        raise InputError("images must be a list with one path or key for each face")
    return Incoming(
        paths=_identifiers(batch, batch.images, "images", "an image", required=True),
        vectors=checked_vectors(batch),
        keys=_identifiers(batch, batch.keys, "keys", "a key"),
        boxes=_boxes(batch),
        crop_px=_face_sizes(batch, batch.crop_px, "crop_px"),
        sharp_px=_face_sizes(batch, batch.sharp_px, "sharp_px"),
        names=_each(batch, batch.names, "names", clean_name),
        person_keys=_identifiers(batch, batch.person_keys, "person_keys", "a person's key"),
        taken=_each(batch, _as_text(batch.taken), "taken", lambda value: iso_time(value, "the time taken")),
        image_sizes=_image_sizes(batch),
        place=batch.place,
    )


def checked_vectors(batch: FaceBatch) -> Vectors:
    count = len(batch.images)
    none = Vectors(np.empty((count, 0), "<f4"), np.zeros(count, bool))
    if batch.embeddings is None or (not count and not np.size(batch.embeddings)):
        return none
    vectors, present = _matrix(batch, batch.embeddings, "embeddings", None)
    if batch.has_vector is not None:
        present &= np.asarray(_sized(batch, batch.has_vector, "has_vector"), bool)
    if not present.any():
        return none
    if not MIN_DIMENSION <= vectors.shape[1] <= MAX_DIMENSION:
        raise InputError(
            f"{batch.place(int(present.argmax()))}: a vector has {MIN_DIMENSION} to {MAX_DIMENSION:,} dimensions,"
            f" not {vectors.shape[1]:,}"
        )
    with np.errstate(all="ignore"):
        vectors = np.ascontiguousarray(vectors, "<f4")
    for row in np.flatnonzero(present & ~is_sound(vectors))[:1].tolist():
        fault = "holds a NaN or an infinity" if vectors[row].any() else "is all zeros"
        raise InputError(f"{batch.place(row)}: the vector {fault}")
    return Vectors(vectors, present)


def _boxes(batch: FaceBatch) -> list[Any]:
    if batch.boxes is None:
        return [None] * len(batch.images)
    boxes, present = _measures(batch, batch.boxes, "boxes", 4)
    corner, size = boxes[:, :2], boxes[:, 2:]
    with np.errstate(invalid="ignore"):
        sound = ((size > 0) & (size <= 2) & (corner < 1) & (corner + size > 0)).all(axis=1)
    _refuse(batch, present & ~sound, "a box is left, top, width and height as fractions of the photograph")
    return _where(present, list(zip(*boxes.T.tolist(), strict=True)))


def _face_sizes(batch: FaceBatch, sizes: Any, what: str) -> list[Any]:
    if sizes is None:
        return [None] * len(batch.images)
    sizes = _sized(batch, sizes, what)
    sizes, present = _measures(batch, np.asarray(sizes)[:, None] if hasattr(sizes, "dtype") else sizes, what, 1)
    _refuse(batch, present & ~((sizes > 0) & (sizes <= 1e6))[:, 0], f"{what} is a positive number of pixels")
    return _where(present, sizes[:, 0].tolist())


def _image_sizes(batch: FaceBatch) -> list[Any]:
    if batch.image_sizes is None:
        return [None] * len(batch.images)
    sizes, present = _measures(batch, batch.image_sizes, "image_sizes", 2)
    sound = ((sizes >= 1) & (sizes < 2**31)).all(axis=1)
    _refuse(batch, present & ~sound, "an image's size is its width and height in pixels")
    return _where(present, list(map(tuple, np.nan_to_num(sizes).round().astype(np.int64).tolist())))


def _measures(batch: FaceBatch, values: Any, what: str, width: int) -> tuple[Array, Array]:
    """(n, width) float64, and which rows are not all NaN."""
    matrix, present = _matrix(batch, values, what, width)
    matrix = matrix.astype(np.float64)
    return matrix, present & ~np.isnan(matrix).all(axis=1)


def _matrix(batch: FaceBatch, values: Any, what: str, width: int | None) -> tuple[Array, Array]:
    """(n, width) numbers from an array or from a list of rows, and which rows are not None."""
    if hasattr(values, "__array__") and (values := np.asarray(values)).dtype != object and values.size:
        if values.dtype.kind not in "fiu" or values.ndim != 2 or values.shape[1] != (width or values.shape[1]):
            wanted = f"(faces, {width or 'dimensions'})"
            raise InputError(f"{what} must be real numbers of shape {wanted}, not {values.dtype} {values.shape}")
        return values, np.ones(len(_sized(batch, values, what)), bool)
    rows = _sized(batch, values, what)
    present = np.array([row is not None for row in rows], bool)
    width = width or next((len(row) for row in rows if hasattr(row, "__len__")), 1)
    matrix = np.zeros((len(rows), width))
    for position, row in enumerate(rows):
        if row is not None:
            try:
                matrix[position] = np.asarray(row, np.float64).reshape(width)
            except (TypeError, ValueError, OverflowError):
                raise InputError(f"{batch.place(position)}: {what} must have {width} numbers in each row") from None
    return matrix, present


def _identifiers(batch: FaceBatch, values: Any, what: str, one: str, required: bool = False) -> list[Any]:
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu" and values.ndim == 1:
        return list(map(str, _sized(batch, values, what).tolist()))
    if values is not None and are_identifiers(texts := several(_sized(batch, values, what))):
        return texts
    return _each(batch, values, what, lambda value: identifier(value, one), required)


def _each(batch: FaceBatch, values: Any, what: str, read: Callable[[Any], Any], required: bool = False) -> list[Any]:
    if values is None:
        return [None] * len(batch.images)
    values = _sized(batch, values, what)
    results: list[Any] = []
    seen: dict[str, Any] = {}  # names and dates repeat
    try:
        for value in values.tolist() if hasattr(values, "tolist") else values:
            if type(value) is not str or (result := seen.get(value)) is None:
                result = read(value) if required or not _is_blank(value) else None
                if type(value) is str:
                    seen[value] = result
            results.append(result)
    except InputError as error:
        raise InputError(f"{batch.place(len(results))}: {error}") from None
    return results


def _is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return (
        value is None or type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value)
    )


def _as_text(times: Any) -> Any:
    """numpy's times as ISO 8601 text. They would otherwise become counts of nanoseconds."""
    if getattr(getattr(times, "dtype", None), "kind", "") == "M" and isinstance(times, np.ndarray):
        return np.where(np.isnat(times), "", np.datetime_as_string(times, unit="s"))
    return times


def _sized(batch: FaceBatch, values: Any, what: str) -> Any:
    if isinstance(values, str | bytes) or not hasattr(values, "__len__") or getattr(values, "ndim", 1) == 0:
        raise InputError(f"{what} must be a list with one entry for each face")
    if len(values) != len(batch.images):
        raise InputError(
            f"there are {len(values):,} {what} for {len(batch.images):,} images: give one of each per face"
        )
    return values


def _refuse(batch: FaceBatch, faulty: Array, cause: str) -> None:
    if faulty.any():
        raise InputError(f"{batch.place(int(faulty.argmax()))}: {cause}")


def _where(present: Array, values: list[Any]) -> list[Any]:
    return values if present.all() else [value if kept else None for value, kept in zip(values, present, strict=True)]
