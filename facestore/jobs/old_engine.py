"""Temporary: gives the engine a library with marks as pairs of faces, and tells its ignored clusters afterwards."""

from __future__ import annotations

from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np

from facestore.records import Array, Library, Outcome


class PairedLibrary(NamedTuple):
    vectors: Array
    image: Array
    crop_px: Array
    confirmed: Array
    rejected: Array
    absent: Array
    apart: Array
    together: Array
    taken: Array
    born: dict[int, float]
    model: str | None = None


def pairs(library: Library, *verdicts: str) -> Array:
    found = []
    for verdict, one, other in library.marks:
        if verdict == "detached" and verdict in verdicts:
            found += [(face, rival) for face in one for rival in other[:3]]
        elif verdict in verdicts:
            found += islice(zip(cycle(one), cycle(other)), 3)
    return np.array(found, np.int64).reshape(-1, 2)


def paired(library: Library) -> Any:
    shared = {name: getattr(library, name) for name in PairedLibrary._fields if name in Library._fields}
    return PairedLibrary(**shared, apart=pairs(library, "different", "detached"), together=pairs(library, "same"))


def with_ignored(library: Library, outcome: Outcome) -> Outcome:
    labels = outcome.labels.copy()
    for verdict, one, other in library.marks:
        if verdict != "same":
            person = np.append(outcome.person, -1)[labels]
            identity = np.where(person >= 0, -2 - person, labels)
            for side, opposite in (one, other), (other, one):
                clashing = side[np.isin(identity[side], identity[opposite]) & (library.confirmed[side] < 0)]
                labels[clashing] = identity[clashing] = -1
    outcome = outcome._replace(labels=labels)
    inside, clusters = outcome.labels >= 0, len(outcome.person)
    flagged = np.bincount(outcome.labels[inside & library.ignored], minlength=clusters)
    size = np.bincount(outcome.labels[inside], minlength=clusters)
    return outcome._replace(ignored=(outcome.person < 0) & (flagged > 0) & ((flagged >= 3) | (2 * flagged >= size)))
