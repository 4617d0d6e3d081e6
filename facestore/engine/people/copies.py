"""Bursts and second files of one shot, which must count as one piece of evidence."""

from __future__ import annotations

import numpy as np

from facestore.engine.exact.blocks import members
from facestore.engine.workers import Workers, spans
from facestore.records import Array

LARGEST_SEARCHED = 256  # in a larger group, copies change no decision


def first_shots(vectors: Array, labels: Array, among: Array, copy_cosine: float, workers: Workers) -> Array:
    """For each face, the face of its group that stands for it: itself, or the first of its copies `among` these."""
    leader, size = np.arange(len(labels)), np.bincount(labels)[labels]
    groups = members(labels, among[(size[among] > 1) & (size[among] <= LARGEST_SEARCHED)])

    def search(span: slice) -> None:
        for inside in groups[span]:
            faces = vectors[inside]
            first = (faces @ faces.T >= min(copy_cosine, 0.9999)).argmax(1)
            while (first != first[first]).any():
                first = first[first]
            leader[inside] = inside[first]

    workers.map(None, search, spans(len(groups), 256))
    return leader
