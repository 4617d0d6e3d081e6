"""What different people look like in a library, found with no labels.

Fisher's transform (arctanh) makes the cosines of strangers close to normal for any model, so a mean and a spread
describe them, and every similarity can be told as a z score. Most pairs need not be strangers: one child may be in
half of the photographs. But the last merges of an average-link tree join different people if any do. So start from
the last merge, and take in earlier ones until the next stands clear of all that were taken.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from facestore.records import Array

CLEAR = 2.5  # a merge this many spreads above the strangers' mean is not one of theirs
COPY_DISTANCE = 0.1  # of the strangers' distance: closer faces are one shot, from a burst or a second file
SMALLEST_SPREAD = 0.01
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
    outside: int  # faces that are not in its largest group
    joined: float  # the share of faces that have company
    gap: float  # from its last merge to the next, in spreads


def fingerprints(vectors: Array) -> Array:
    """A (n,) uint64 hash of each float32 vector. Sorting by it gives a sample that ignores the order of the input."""
    mixed = np.zeros(len(vectors), np.uint64)
    for column in vectors[:, :: max(vectors.shape[1] // 4, 1)].view(np.uint32).T:
        mixed = (mixed ^ column) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return mixed


def find_strangers(cosines: Array, different: Array) -> Cut:
    """The level that parts people, given a square matrix of two or more faces and cosines of known strangers.

    A level is passed over if it parts only a stray face or two from the rest, if it would join most of the known
    strangers, or if a tighter level still leaves nearly every face with company (it parted men from women, say).
    """
    levels = _cuts(cosines)
    sound = [
        cut
        for cut in levels
        if cut.outside >= FEW and (len(different) < FEW or np.median(cut.scale.z(different)) < CLEAR)
    ]
    chosen = (sound or levels[-1:])[0]
    for cut in sound:
        if cut.pairs > 1.1 * chosen.pairs and cut.joined >= 0.8 and cut.gap > 1:
            chosen = cut
    return chosen


def _cuts(cosines: Array) -> list[Cut]:
    """Every level at which the next merge stands clear, loosest first. The last leaves each face alone."""
    count, values = len(cosines), fisher(cosines.astype(np.float64))
    merges = _average_link(values)
    height, left, right, square = merges[np.argsort(merges[:, 0], kind="stable")].T
    pairs = np.cumsum(left * right)
    mean = np.cumsum(left * right * height) / pairs
    spread = np.sqrt(np.maximum(np.cumsum(square) / pairs - mean**2, SMALLEST_SPREAD**2))
    clear = np.r_[height[1:], np.inf] > mean + CLEAR * spread
    gap = np.r_[np.diff(height), 0] / spread
    spread *= np.sqrt(1 + 1 / np.arange(1, count))  # a few people do not show how much people differ
    largest = np.r_[np.maximum.accumulate((left + right)[::-1])[::-1][1:], 1]
    joined = 1 - np.cumsum((left == 1).astype(int) + (right == 1)) / count
    return [
        Cut(Scale(float(mean[at]), float(spread[at])), int(pairs[at]), int(count - largest[at]), joined[at], gap[at])
        for at in np.flatnonzero(clear)
    ]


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
