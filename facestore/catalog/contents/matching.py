"""Which incoming faces of a photograph are faces that the catalog already has. No SQL here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from facestore.common.boxes import best_pairs, overlap

SAME_BOX = 0.4
"""The least overlap of two boxes on one face. A box and another half as wide again, on one centre, have 0.44."""
SAME_VECTOR = 1 - 1e-6
"""The least cosine of a vector with itself after it was scaled, or rounded to float16."""


class Sighting(NamedTuple):
    box: Sequence[float] | None
    vector: bytes | None


def pair_off(incoming: dict[int, Sighting], known: dict[int, Sighting]) -> dict[int, int]:
    """Match one to one: identical sightings, then boxes from the best overlap down, then vectors."""
    matches: dict[int, int] = {}
    identical: dict[Sighting, list[int]] = {}
    for face, sighting in reversed(known.items()):
        identical.setdefault(sighting, []).append(face)
    for row, sighting in incoming.items():
        if identical.get(sighting):
            matches[row] = identical[sighting].pop()
    for candidates in (_by_box, _by_vector):
        if len(matches) in (len(incoming), len(known)):
            break
        taken = set(matches.values())
        rows = {row: sighting for row, sighting in incoming.items() if row not in matches}
        faces = {face: sighting for face, sighting in known.items() if face not in taken}
        matches |= best_pairs(candidates(rows, faces))
    return matches


def _by_box(rows: dict[int, Sighting], faces: dict[int, Sighting]) -> list[tuple[float, int, int]]:
    return [
        (shared, row, face)
        for row, (box, _) in rows.items()
        for face, (known, _) in faces.items()
        if box and known and (shared := overlap(box, known)) >= SAME_BOX
    ]


def _by_vector(rows: dict[int, Sighting], faces: dict[int, Sighting]) -> list[tuple[float, int, int]]:
    import numpy as np

    sides = [{key: vector for key, (_, vector) in side.items() if vector} for side in (rows, faces)]
    if not all(sides):
        return []
    with np.errstate(all="ignore"):  # another client may have stored a vector that has no direction
        new, old = (np.array([np.frombuffer(blob, "<f4") for blob in side.values()], np.float64) for side in sides)
        cosines = new @ old.T / np.outer(np.linalg.norm(new, axis=1), np.linalg.norm(old, axis=1))
    row_of, face_of = map(list, sides)
    return [(cosines[row, face], row_of[row], face_of[face]) for row, face in np.argwhere(cosines >= SAME_VECTOR)]
