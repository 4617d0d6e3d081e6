"""The grouping rules of other photo managers, rewritten from their descriptions, for the benchmarks.

Each rule takes a neighbour graph and a cosine and returns a label per face, -1 for a face alone. The graph is two
(n, k) arrays, best neighbour first: face numbers (-1 for none) and cosines. A face is not its own neighbour.
"""

from __future__ import annotations

from collections.abc import Callable

import numba
import numpy as np

from facestore.records import Array


def neighbour_graph(vectors: Array, k: int) -> tuple[Array, Array]:
    """The exact k nearest neighbours of (n, d) float32 unit vectors."""
    k = min(k, len(vectors) - 1)
    faces, cosines = np.empty((len(vectors), k), np.int64), np.empty((len(vectors), k), np.float32)
    for start in range(0, len(vectors), 512):
        block = vectors[start : start + 512] @ vectors.T
        np.fill_diagonal(block[:, start:], -np.inf)
        best = np.argpartition(block, -k, axis=1)[:, -k:]
        best = np.take_along_axis(best, np.argsort(-np.take_along_axis(block, best, 1), axis=1), 1)
        faces[start : start + 512], cosines[start : start + 512] = best, np.take_along_axis(block, best, 1)
    return faces, cosines


@numba.njit(cache=True)
def _within(faces: Array, cosines: Array, face: int, least: float) -> Array:
    count = 0
    while count < faces.shape[1] and faces[face, count] >= 0 and cosines[face, count] >= least:
        count += 1
    return faces[face, :count]


@numba.njit(cache=True)
def immich(faces: Array, cosines: Array, least: float) -> Array:
    """A face takes the person of its nearest assigned neighbour; a core face (two neighbours) with none founds one.

    Faces that are not core wait until all the others have had their turn.
    """
    labels = np.full(len(faces), -1)
    for core in (True, False):
        for face in range(len(faces)):
            near = _within(faces, cosines, face, least)
            if (len(near) >= 2) != core:
                continue
            labels[face] = face if core else -1
            for other in near:
                if labels[other] >= 0:
                    labels[face] = labels[other]
                    break
    return labels


@numba.njit(cache=True)
def ente(faces: Array, cosines: Array, least: float) -> Array:
    """In order, each face joins its most similar earlier face, or founds a cluster."""
    labels = np.arange(len(faces))
    for face in range(len(faces)):
        for other in _within(faces, cosines, face, least):
            if other < face:
                labels[face] = labels[other]
                break
    return labels


@numba.njit(cache=True)
def photoprism(faces: Array, cosines: Array, least: float) -> Array:
    """Plain DBSCAN, in which a core point is one of four within reach."""
    labels = np.full(len(faces), -1)
    for seed in range(len(faces)):
        if labels[seed] >= 0 or len(_within(faces, cosines, seed, least)) < 3:
            continue
        labels[seed], reached = seed, [seed]
        while reached:
            near = _within(faces, cosines, reached.pop(), least)
            for other in near if len(near) >= 3 else near[:0]:
                if labels[other] < 0:
                    labels[other] = seed
                    reached.append(other)
    return labels


def chinese_whispers(faces: Array, cosines: Array, least: float) -> Array:
    """Nextcloud's rule: 100 n times, a random face takes the commonest label among its neighbours, unweighted."""
    count = len(faces)
    first, second, _ = _edges(faces, cosines, least)
    both_ways = np.unique(np.r_[first * count + second, second * count + first])
    starts = np.searchsorted(both_ways, np.arange(count + 1) * count)
    return _whisper(starts, both_ways % count, np.random.default_rng(0).integers(count, size=100 * count))


@numba.njit(cache=True)
def _whisper(starts: Array, neighbours: Array, turns: Array) -> Array:
    labels, votes = np.arange(len(starts) - 1), np.zeros(len(starts), np.int64)
    for face in turns:
        near, most = neighbours[starts[face] : starts[face + 1]], 0
        for other in near:
            label = labels[other]
            votes[label] += 1
            if votes[label] > most or (votes[label] == most and label < labels[face]):
                labels[face], most = label, votes[label]
        for other in near:
            votes[labels[other]] = 0
    return labels


def infomap(faces: Array, cosines: Array, least: float) -> Array:
    """Directed, two-level Infomap on the 50 nearest neighbours."""
    from infomap import Infomap

    labels = np.full(len(faces), -1)
    first, second, weight = _edges(faces[:, :50], cosines[:, :50], least)
    if len(first):
        network = Infomap(two_level=True, directed=True, silent=True)
        network.add_links(np.c_[first, second, weight])
        modules = network.run().modules()
        labels[list(modules)] = list(modules.values())
    return labels


def _edges(faces: Array, cosines: Array, least: float) -> tuple[Array, Array, Array]:
    first, rank = np.nonzero((cosines >= least) & (faces >= 0))
    return first, faces[first, rank].astype(np.int64), cosines[first, rank]


RULES: dict[str, Callable[[Array, Array, float], Array]] = {
    "Immich": immich,
    "Ente": ente,
    "PhotoPrism": photoprism,
    "Chinese Whispers": chinese_whispers,
    "Infomap": infomap,
}
