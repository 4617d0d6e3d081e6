"""How sure each face is of its cluster."""

import numpy as np

from facestore.engine.blocks import members
from facestore.engine.workers import Workers
from facestore.records import Array, Fit, Library, Outcome


def assess(
    library: Library, fit: Fit, labels: Array, person: Array, workers: Workers, active: Array | None = None
) -> Outcome:
    confidence = np.zeros(len(labels), np.float32)
    for inside in members(labels, np.flatnonzero(labels >= 0)):
        vectors = library.vectors[inside]
        cosine = (vectors @ vectors.sum(0) - 1) / max(len(inside) - 1, 1)
        confidence[inside] = (1 + np.tanh((fit.calibration.slope * cosine + fit.calibration.intercept) / 2)) / 2
    pairs, probability = np.empty((0, 2), np.int64), np.empty(0, np.float32)
    return Outcome(labels, person, confidence, pairs, probability, pairs, probability)
