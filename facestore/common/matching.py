"""The rule for which faces of a photograph are faces that are already stored.

Imports, XMP, scans and the markers of forgotten faces all use it, so the same box lands on the same face by any route.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from facestore.common.boxes import overlap

MIN_OVERLAP = 0.1
"""The least intersection over union of two boxes on one face. One three times as wide and high as the other has it."""
SAME_VECTOR = 1 - 1e-6
"""The least cosine of a vector with itself after it was scaled, or rounded to float16."""
SAME_FACE = 0.5
"""The least cosine of a face with itself before and after an edit of its photograph."""
_IN_PLACE = 0.05  # added to the cosine of a face that is still in its box, which tells twins apart


class Sighting(NamedTuple):
    """What is known of one face in a photograph."""

    box: Sequence[float] | None
    vector: bytes | None = None  # little-endian float32
    displaced: bool = False  # an edit may have moved the face, so its box alone is no match


Sightings: TypeAlias = Mapping[int, Sighting]
Scored: TypeAlias = tuple[float, int, int]  # a score, an incoming face and a stored one


def same_place(box: Sequence[float], other: Sequence[float]) -> bool:
    """Whether two boxes frame the same face.

    One program frames the eyes and mouth, and another the whole head. So the two need not overlap much, but each must
    hold the other's centre, which a neighbour's box does not.
    """
    for axis in (0, 1):
        length, other_length = box[axis + 2], other[axis + 2]
        offset = (box[axis] + length / 2) - (other[axis] + other_length / 2)
        if abs(offset) >= min(length, other_length) / 2:
            return False
    return overlap(box, other) >= MIN_OVERLAP


def same_shape(size: Sequence[int | None], other: Sequence[int]) -> bool:
    """Whether boxes can carry over between two pictures of these widths and heights. The first may be unknown."""
    width, height = size
    return not (width and height) or math.isclose(width / height, other[0] / other[1], rel_tol=0.01)


def match_faces(incoming: Sightings, stored: Sightings, redetected: bool = False) -> dict[int, int]:
    """Match a photograph's incoming faces to its stored ones, one to one. Gives the stored key of each incoming key.

    Identical faces match first, then boxes from the best overlap down, then equal vectors. `redetected` faces were
    found afresh in a picture that may have been turned or cropped, so similar vectors match first, and then boxes.
    """
    matches: dict[int, int] = {}
    for step in (_similar_vectors, _same_places) if redetected else (_identical, _same_places, _equal_vectors):
        if len(matches) in (len(incoming), len(stored)):
            break
        taken = set(matches.values())
        waiting = {key: face for key, face in incoming.items() if key not in matches}
        free = {key: face for key, face in stored.items() if key not in taken}
        matches |= _best_first(step(waiting, free))
    return matches


def match_boxes(incoming: Sequence[Sequence[float]], stored: Sequence[Sequence[float]]) -> dict[int, int]:
    """`match_faces` for bare boxes, by their positions in the two lists."""
    return match_faces(dict(enumerate(map(Sighting, incoming))), dict(enumerate(map(Sighting, stored))))


def _identical(incoming: Sightings, stored: Sightings) -> Iterator[Scored]:
    keys: dict[Sighting, list[int]] = {}
    for key, face in reversed(list(stored.items())):
        keys.setdefault(face, []).append(key)
    for key, face in incoming.items():
        if keys.get(face):
            yield 1.0, key, keys[face].pop()


def _same_places(incoming: Sightings, stored: Sightings) -> Iterator[Scored]:
    for key, face in incoming.items():
        for other_key, other in stored.items():
            if face.box and other.box and not other.displaced and same_place(face.box, other.box):
                yield overlap(face.box, other.box), key, other_key


def _equal_vectors(incoming: Sightings, stored: Sightings) -> Iterator[Scored]:
    return _cosines(incoming, stored, SAME_VECTOR)


def _similar_vectors(incoming: Sightings, stored: Sightings) -> Iterator[Scored]:
    for cosine, key, other_key in _cosines(incoming, stored, SAME_FACE):
        box, other = incoming[key].box, stored[other_key].box
        yield cosine + (_IN_PLACE if box and other and same_place(box, other) else 0), key, other_key


def _cosines(incoming: Sightings, stored: Sightings, least: float) -> Iterator[Scored]:
    """The pairs whose vectors have at least this cosine. A stored vector may have no direction, or a wrong length."""
    import numpy as np

    new = {key: face.vector for key, face in incoming.items() if face.vector}
    lengths = set(map(len, new.values()))
    old = {key: face.vector for key, face in stored.items() if face.vector and len(face.vector) in lengths}
    if not old:
        return
    rows, columns = (np.array([np.frombuffer(blob, "<f4") for blob in side.values()], float) for side in (new, old))
    with np.errstate(all="ignore"):
        cosines = rows @ columns.T / np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(columns, axis=1))
    new_keys, old_keys = list(new), list(old)
    for row, column in np.argwhere(cosines >= least):
        yield cosines[row, column], new_keys[row], old_keys[column]


def _best_first(scored: Iterable[Scored]) -> dict[int, int]:
    """Choose pairs one to one, from the highest score down."""
    pairs: dict[int, int] = {}
    taken = set()
    for _, key, other_key in sorted(scored, key=lambda entry: -entry[0]):
        if key not in pairs and other_key not in taken:
            pairs[key] = other_key
            taken.add(other_key)
    return pairs
