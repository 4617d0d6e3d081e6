"""What different people look like in a library, found with no labels.

Fisher's transform (arctanh) makes the cosines of strangers close to normal for any model, so a mean and a spread
describe them, and every similarity can be told as a z score. Most pairs need not be strangers: one child may be in
half of the photographs. But the last merges of an average-link tree join different people if any do. So start from
the last merge, and take in earlier ones until the next stands clear of all that were taken. Where a few people hold
most faces, the cosines have two humps, and the level that parts them best (Otsu's rule) is the surer guide.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from facestore.records import Array

CLEAR = 2.5  # a merge this many spreads above the strangers' mean is not one of theirs
COPY_DISTANCE = 0.1  # of the strangers' distance: closer faces are one shot, from a burst or a second file
SMALLEST_SPREAD = 0.01
TWO_HUMPS = 0.55  # parting a single hump of cosines along a tree explains less of their variance than this
FEW = 3  # faces or pairs: fewer may be a mirror, a slip or a false detection


def fisher(cosine: Array | float) -> Array:
    return np.arctanh(np.clip(cosine, -0.9999, 0.9999))


class Scale(NamedTuple):
    """The mean and standard deviation of strangers' transformed cosines."""

    mean: float
    spread: float

    def z(self, cosine: Array | float) -> Array:
        return (fisher(cosine) - self.mean) / self.spread

    def cosine(self, z: float) -> float:
        return float(np.tanh(self.mean + z * self.spread))

    @property
    def copy_cosine(self) -> float:
        return 1 - COPY_DISTANCE * (1 - self.cosine(0))


class Cut(NamedTuple):
    """A level of the tree that may part people."""

    scale: Scale
    pairs: int  # between its groups


def fingerprints(vectors: Array) -> Array:
    """A (n,) uint64 hash of each float32 vector. Sorting by it gives a sample that ignores the order of the input."""
    mixed = np.zeros(len(vectors), np.uint64)
    for column in vectors[:, :: max(vectors.shape[1] // 4, 1)].view(np.uint32).T:
        mixed = (mixed ^ column) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return mixed


def lower_strangers(different: Array) -> float:
    """The lower quartile of known strangers, transformed. A handful may be mirrors or lookalike siblings."""
    return float(fisher(np.quantile(different, 0.25))) if len(different) >= 20 else -np.inf


def find_strangers(cosines: Array, different: Array) -> Cut:
    """The level that parts people, given the square matrix of a sample of faces and cosines of known strangers.

    A level is passed over if it parts only a stray face or two from the rest, or would join most known strangers.
    """
    copies = np.tril(cosines > 1 - COPY_DISTANCE * (1 - np.median(cosines)), -1).any(1)
    shots = np.flatnonzero(~copies) if np.count_nonzero(~copies) >= FEW else np.arange(len(cosines))
    merges = _average_link(fisher(cosines[np.ix_(shots, shots)].astype(np.float64)))
    height, left, right, square = merges[np.argsort(merges[:, 0], kind="stable")].T
    pairs = np.cumsum(left * right)
    mean = np.cumsum(left * right * height) / pairs
    spread = np.sqrt(np.maximum(np.cumsum(square) / pairs - mean**2, SMALLEST_SPREAD**2))

    largest = np.r_[np.maximum.accumulate((left + right)[::-1])[::-1][1:], 1]
    sound = (len(shots) - largest >= FEW) & (lower_strangers(different) < mean + CLEAR * spread)
    clear = np.r_[height[1:], np.inf] > mean + CLEAR * spread
    level = int(np.r_[(sound & clear)[:-1], True].argmax())
    explained = sound * (mean - mean[-1]) ** 2 * pairs / np.maximum(pairs[-1] - pairs, 1) / spread[-1] ** 2
    if explained.max() > (TWO_HUMPS if explained.argmax() < level else TWO_HUMPS - 0.1):
        level = int(explained.argmax())
    unseen = np.sqrt(1 + 1 / (level + 1))  # a few people do not show how much people differ
    return Cut(Scale(float(mean[level]), float(spread[level] * unseen)), int(pairs[level]))


def _average_link(values: Array) -> Array:
    """A row per merge: its mean value, both sizes, and the sum of its squared values. By nearest-neighbour chain."""
    count = len(values)
    means, faces = values.copy(), [[face] for face in range(count)]
    np.fill_diagonal(means, -np.inf)
    gone = np.zeros(count)
    merges: list[tuple[float, int, int, float]] = []
    chain: list[int] = []
    while len(merges) < count - 1:
        chain = chain or [int(gone.argmax())]
        row = means[chain[-1]] + gone
        best = int(row.argmax())
        if len(chain) < 2 or row[best] > row[chain[-2]]:
            chain.append(best)
            continue
        dropped, kept = chain.pop(), chain.pop()
        left, right = len(faces[kept]), len(faces[dropped])
        merges.append((row[kept], left, right, np.square(values[np.ix_(faces[kept], faces[dropped])]).sum()))
        means[kept] = means[:, kept] = (left * means[kept] + right * means[dropped]) / (left + right)
        faces[kept] += faces[dropped]
        gone[dropped] = -np.inf
    return np.array(merges)
