"""The part of a tiny face's likeness to others that comes from being tiny.

A face with little detail drifts towards the average face, and so resembles everyone a little, and towards the average
tiny face, and so resembles those a lot. Both drifts are one number per face, so they add up over a group, and the
excess in the mean cosine of two groups is `average[a] + average[b] + tiny[a] * tiny[b]`.
"""

from __future__ import annotations

import numpy as np

from facestore.common.probability import log_sizes
from facestore.engine.workers import spans
from facestore.records import Array, Library

TINY_PX = 56  # half of what face models take in
FEWEST = 20  # tiny faces, and others, needed to tell a drift from chance
SAMPLE = 2048


def drifts(library: Library, labels: Array, order: Array) -> Array:
    """(n, 3): each face's drift towards the average face and the average tiny one, and its smallness from 0 to 1."""
    vectors, drift, size = library.vectors, np.zeros((len(labels), 3)), log_sizes(library.crop_px)
    drift[:, 2] = np.clip(2 * (min(float(np.median(size)), np.log2(2 * TINY_PX)) - size - 0.2), 0, 1)
    is_tiny = size[order] < np.log2(TINY_PX)
    tiny, sharp = order[is_tiny], order[~is_tiny][:SAMPLE]
    if min(len(tiny), len(sharp)) < FEWEST:
        return drift
    once_a_group = 1 / np.bincount(labels[sharp])[labels[sharp]]
    average = (once_a_group / once_a_group.sum()).astype(np.float32) @ vectors[sharp]
    direction = vectors[tiny[:SAMPLE]].mean(0) - vectors[sharp].mean(0)
    axes = np.c_[average, direction / max(np.linalg.norm(direction), 1e-6)]
    for span in spans(len(tiny), SAMPLE):
        drift[tiny[span], :2] = np.maximum(vectors[tiny[span]] @ axes - average @ axes, 0)
    return drift


def excess(first: Array, second: Array) -> Array:
    """What blur adds to the mean cosine of sets of faces with these (..., 3) mean drifts."""
    return first[..., 0] + second[..., 0] + first[..., 1] * second[..., 1]
