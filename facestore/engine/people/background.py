"""What different people look like under this embedding model, learnt from the library with no labels.

Models put strangers anywhere from cosine 0 to 0.85, so every later step measures from the library's centre. Most pairs
of faces need not be strangers: one child may be in nine photographs of ten. So the centre counts each person once: at
first by weighting a face against its number of close neighbours, and later as the mean of the groups' means.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from facestore.engine.people.search import code_width, grouped
from facestore.engine.tile import LARGEST_CODE
from facestore.records import Array

SAMPLE = 768
GROUP_SAMPLE = 1536
IN_PIECES = 0.5  # groups with this cosine from the centre share one weight, as a person who is still in pieces should
AXES = 24
CLOSE = 0.65  # of the strangers' distance: nearer faces are probably one person
FEW = 3  # faces or pairs: fewer may be a mirror, a slip or a false detection
SMALLEST_DISTANCE = 0.02  # no model puts strangers closer, so such a library is all copies


class Strangers(NamedTuple):
    """Where a library's different people lie."""

    centre: Array  # (d,) float32
    distance: float  # 1 minus their mean cosine, which is also a face's mean squared distance from the centre
    spread: float  # of the logarithm of 1 minus their cosine

    def from_centre(self, cosine: float) -> float:
        """About what a cosine becomes when both faces are seen from the centre."""
        return 1 - (1 - cosine) / self.distance


class Background(NamedTuple):
    """The impostor distribution of groups: its centre, and the directions in which many people resemble each other."""

    centre: Array  # (d,) float32
    distance: float
    spread: float  # the standard deviation of the cosine between two people, seen from the centre
    axes: Array  # (AXES, code_width) int8 codes of the leading principal directions
    variance: Array  # (AXES + 1,) float32 along each axis, and then along a typical other direction


def canonical_order(vectors: Array) -> Array:
    """The rows by a hash of their float32 vectors: a shuffle that ignores the order of the input."""
    mixed = np.zeros(len(vectors), np.uint64)
    for column in vectors[:, :: max(vectors.shape[1] // 6, 1)].view(np.uint32).T:
        mixed = (mixed ^ column) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return np.argsort(mixed, kind="stable")


def find_strangers(sample: Array) -> Strangers:
    """Start from the distance of the most outlying few of (m, d) unit vectors, and let it shrink to a fixed point."""
    distances = np.maximum(1 - sample @ sample.T, 1e-6)
    distance = float(np.sort(np.median(distances[:, : SAMPLE // 3], axis=1))[-min(FEW, len(sample))])
    for _ in range(4):
        apart = distances > CLOSE * max(distance, SMALLEST_DISTANCE)
        weight = (1 / np.count_nonzero(~apart, axis=1)).astype(np.float32)
        pairs = apart * np.outer(weight, weight)
        total = max(float(pairs.sum()), 1e-9)
        distance = max(float(np.vdot(pairs, distances)) / total, SMALLEST_DISTANCE)
    beyond = np.maximum(np.log(distances / distance), 0)  # the far side is free of matches
    spread = (float(np.vdot(pairs, beyond**2)) + 0.01 * total / len(sample)) / (total * (0.5 + 1 / len(sample)))
    return Strangers(centred(weight @ sample / weight.sum(), distance), distance, max(spread**0.5, 0.03))


def centred(mean: Array, distance: float) -> Array:
    """The point towards `mean` from which unit vectors with that mean lie at a mean squared `distance`, or nearest it.

    The mean of a few people lies too close to each of them, and the mean of one person inside their own faces.
    """
    length = max(float(np.linalg.norm(mean)), 1e-9)
    back = max(distance - (1 - length**2), 0) ** 0.5
    return (mean * max(1 - back / length, 0)).astype(np.float32)


def background_of(vectors: Array, shots: Array, label: Array, centre: Array, recentre: bool) -> Background:
    """The background of the groups that `label` puts these rows in, around a centre or around the groups' own."""
    places, starts = grouped(label, int(label.max()) + 1)
    chosen = np.unique(np.linspace(0, len(starts) - 2, GROUP_SAMPLE).astype(int))
    means, size = np.zeros((len(chosen), vectors.shape[1]), np.float32), np.minimum(np.diff(starts)[chosen], 16)
    for rank in range(size.max()):
        means[size > rank] += vectors[shots[places[starts[chosen[size > rank]] + rank]]]
    means /= size[:, None]
    directions = _directions(means, centre)
    close = np.count_nonzero(directions @ directions[:256].T > IN_PIECES, axis=1) - (np.arange(len(means)) < 256)
    weight = (1 / (1 + np.maximum(close - 1, 0) * max(len(means) / 256, 1))).astype(np.float32)
    if recentre and len(means) > 1:
        total, weighted = weight @ means, means * weight[:, None]
        cosine = float(total @ total - np.vdot(weighted, weighted)) / float(weight.sum() ** 2 - weight @ weight)
        centre = centred(total / weight.sum(), max(1 - cosine, SMALLEST_DISTANCE))
        directions = _directions(means, centre)
    distance = max(1 - float(centre @ (2 * weight @ means / weight.sum() - centre)), SMALLEST_DISTANCE)
    cosines = np.minimum(directions[:256] @ directions.T, 0)  # the negative side is free of matches
    spread = ((float(np.vdot(cosines, cosines)) + 20 * 0.1**2) / (np.count_nonzero(cosines) + 20)) ** 0.5
    directions *= np.sqrt(weight[:, None])
    axes = directions[:AXES].T
    for _ in range(3):  # subspace iteration
        axes = np.linalg.qr(directions.T @ (directions @ axes))[0]
    along = directions @ axes
    variance, turn = np.linalg.eigh(along.T @ along / (weight.sum() + AXES))
    codes = np.zeros((AXES, code_width(len(centre))), np.int8)
    codes[: axes.shape[1], : len(centre)] = np.rint(LARGEST_CODE * (axes @ turn).T)
    variances = np.full(AXES + 1, 0.5 * spread**2, np.float32)
    variances[: len(variance)] = np.maximum(variance, variances[-1])
    return Background(centre, distance, spread, codes, variances)


def _directions(means: Array, centre: Array) -> Array:
    return (means - centre) / np.maximum(np.linalg.norm(means - centre, axis=1, keepdims=True), 1e-9)
