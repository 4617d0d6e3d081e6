"""What photographs and the user's decisions say about pairs of faces."""

from __future__ import annotations

import numpy as np

from facestore.records import Array, Library

MOST_PAIRS = 2000  # of each kind


def pairs_sharing(key: Array, among: Array, window: int) -> Array:
    """The (m, 2) pairs of faces `among` with an equal key, at most `window` places apart in that order."""
    ordered = among[np.argsort(key[among], kind="stable")]
    found, first = [np.empty((0, 2), np.int64)], np.arange(len(ordered))
    for gap in range(1, window + 1):
        first = first[first + gap < len(ordered)]
        first = first[key[ordered[first]] == key[ordered[first + gap]]]
        if not len(first):
            break
        found.append(np.c_[ordered[first], ordered[first + gap]])
    return np.concatenate(found)


def known_pairs(library: Library, order: Array) -> tuple[Array, Array]:
    """Cosines of pairs known to be one person, and of pairs known to be two, sampled from the front of `order`."""
    person = library.confirmed
    named = order[person[order] >= 0][:MOST_PAIRS]
    neighbours = pairs_sharing(np.zeros(len(person)), named, 3)
    people, first = np.unique(person[named], return_index=True)
    rejected = library.rejected[np.isin(library.rejected[:, 1], people)]
    sampled = np.isin(library.image, library.image[order[:MOST_PAIRS]])
    beside = pairs_sharing(library.image, order[sampled[order]], 1)
    beside = beside[np.unique(library.image[beside[:, 0]], return_index=True)[1]]  # a collage counts once
    same = [pairs_sharing(person, named, 3), library.together]
    different = [
        beside[(person[beside[:, 0]] < 0) | (person[beside[:, 0]] != person[beside[:, 1]])],
        neighbours[person[neighbours[:, 0]] != person[neighbours[:, 1]]],
        np.c_[rejected[:, 0], named[first[np.searchsorted(people, rejected[:, 1])]]],
        library.apart,
    ]
    return _cosines(library.vectors, same), _cosines(library.vectors, different)


def _cosines(vectors: Array, kinds: list[Array]) -> Array:
    pairs = np.concatenate([kind[:: len(kind) // MOST_PAIRS + 1] for kind in kinds])
    return np.einsum("ij,ij->i", vectors[pairs[:, 0]], vectors[pairs[:, 1]])
