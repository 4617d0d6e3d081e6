"""Noticing vectors from a second embedding model that nobody declared.

Two models that spread their faces over the sphere leave each other alone. But some put all faces in one small cap,
which beside another model's looks like one person. A cap is taken for a model's if next to no face lies around it, if
its faces vary in directions unrelated to the others', and if seen from its own centre it holds many people.
"""

from __future__ import annotations

import numpy as np

from facestore.engine.people.background import FEW, SAMPLE, canonical_order
from facestore.records import Array, Library

CAP = 0.3  # of the library's widest distances. One person's faces lie further apart, unless they are from one sitting
FEWEST_PEOPLE = 15
NEWEST = 256
MATCH = 0.5  # of the typical distance within a cap
RELATED = 1.25  # the mean squared cosine between two sets of directions, over that of unrelated ones


def foreign(library: Library) -> Array:
    """The (n,) bool faces of the rarer model. A cap that the user has named as one person is no model's."""
    vectors = library.vectors
    if (mean := find_cap(vectors)) is None:
        return np.zeros(len(vectors), bool)
    inside = vectors @ mean > 1 - CAP
    names = library.confirmed[inside & (library.confirmed >= 0)]
    if len(names) >= FEW and (names == names[0]).all() and 2 * inside.sum() < len(inside):
        return np.zeros(len(vectors), bool)
    return inside if 2 * inside.sum() < len(inside) else ~inside


def find_cap(vectors: Array) -> Array | None:
    """The direction of one model's cap, if there are two. The last vectors, the newest, get a look of their own."""
    if len(vectors) <= 2 * FEWEST_PEOPLE:
        return None
    rows = canonical_order(vectors)[:SAMPLE]
    mean = _cap(vectors[rows])
    if mean is None and len(vectors) > SAMPLE:
        sample = vectors[np.union1d(rows[:NEWEST], len(vectors) - 1 - np.arange(NEWEST))]
        mean = _cap(sample[canonical_order(sample)])
    return mean


def _cap(sample: Array) -> Array | None:
    """The direction of a cap that holds one model's faces, if the sample has others too."""
    distances = 1 - sample[:256] @ sample.T
    widest = np.sort(np.median(distances, axis=1))[-min(FEW, len(distances))]
    near = distances < CAP * widest
    mean = _unit(sample[near[near.sum(1).argmax()]].sum(0) + 1e-9)
    cosine = sample @ mean
    inside, outside = sample[cosine > 1 - CAP], sample[cosine <= 1 - CAP]
    around = np.count_nonzero(outside @ mean > 1.5 * CAP)
    if len(inside) < 2 * FEWEST_PEOPLE or len(outside) < FEW or 20 * around > min(len(inside), len(outside)):
        return None
    relatedness = np.square(_unit(inside - inside.mean(0)) @ _unit(outside - outside.mean(0)).T).mean() * len(mean)
    return mean if relatedness < RELATED and _holds_many_people(inside) else None


def _holds_many_people(faces: Array) -> bool:
    """Whether many of the faces have a match among them, and yet most pairs are no match, as in a library."""
    distances = 1 - faces @ faces.T
    typical = np.median(distances)
    matches = np.count_nonzero(distances < MATCH * typical, axis=1)
    return bool(
        0.25 * CAP < typical < 0.75 * CAP and np.mean(matches > 1) > 0.4 and np.sum(1 / matches) > FEWEST_PEOPLE
    )


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
