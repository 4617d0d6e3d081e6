"""The labelled sets of real faces, and the scores of a grouping."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from facestore.records import Array, Library

SOURCES = ("bolly", "cfp", "fiw", "glint", "lag", "lfw", "pins")
MODELS = ("dlib128", "edgeface512", "mbf128", "sface128")


class FaceSet(NamedTuple):
    vectors: Array  # (n, d) float32, unit length
    image: Array  # (n,) int64
    crop_px: Array  # (n,) float32; NaN for unknown
    truth: Array  # (n,) the person according to the set's makers, or -1
    length: Array  # (n,) float32 of the vector as the model gave it

    @classmethod
    def of(cls, embeddings: Array, truth: Array, image: Array | None = None, crop_px: Array | None = None) -> FaceSet:
        """By default each face has a photograph of its own, and an unknown size."""
        embeddings, count = np.asarray(embeddings, np.float32), len(truth)
        image = np.arange(count) if image is None else np.unique(image, return_inverse=True)[1]
        sizes = np.full(count, np.nan, np.float32) if crop_px is None else crop_px.astype(np.float32)
        return cls(unit(embeddings), image, sizes, np.asarray(truth, np.int64), np.linalg.norm(embeddings, axis=1))

    def take(self, rows: Array) -> FaceSet:
        return FaceSet(*(column[rows] for column in self))

    def library(self) -> Library:
        """As the engine is given it, with no decisions and never the labels."""
        count, none = len(self.truth), np.empty((0, 2), np.int64)
        flags = {"affirmed": np.zeros(count, bool), "ignored": np.zeros(count, bool)}
        decisions = {"confirmed": np.full(count, -1), "rejected": none, "absent": none, "marks": [], "born": {}}
        return Library(
            self.vectors, self.length, self.image, self.crop_px, taken=np.full(count, np.nan), **flags, **decisions
        )


def together(*parts: FaceSet) -> FaceSet:
    """Sets side by side, with people and photographs of their own."""
    whole = FaceSet(*map(np.concatenate, zip(*parts, strict=True)))
    part = np.repeat(np.arange(len(parts)), [len(one.truth) for one in parts])
    image, truth = (np.unique(ids * len(parts) + part, return_inverse=True)[1] for ids in (whole.image, whole.truth))
    return whole._replace(image=image, truth=np.where(whole.truth < 0, -1, truth))


def unit(vectors: Array) -> Array:
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def sets_in(folder: Path) -> list[str]:
    names = [f"{source}_{model}" for source in SOURCES for model in MODELS]
    return [name for name in names if (folder / f"{name}.npz").exists()]


def load(folder: Path, name: str) -> FaceSet:
    with np.load(folder / f"{name}.npz") as file:
        return FaceSet.of(file["embeddings"], file["truth"], file["image"], file.get("crop_px"))


class Scores(NamedTuple):
    bcubed: float  # F
    wrong: int  # faces that are not their group's commonest person
    corrections: int  # those, and a merge for each group of a person beyond their first
    absorbed: int  # unlabelled faces in a group with a labelled one


def own_labels(labels: Array) -> Array:
    """Groups numbered from 0, with a number for each face alone (any below 0)."""
    return np.unique(np.where(labels < 0, -1 - np.arange(len(labels)), labels), return_inverse=True)[1]


def _alike(*columns: Array) -> Array:
    """For each row, how many rows equal it in every column."""
    key = np.ravel_multi_index(columns, [column.max() + 1 for column in columns])
    _, inverse, count = np.unique(key, return_inverse=True, return_counts=True)
    return count[inverse]


def majority(truth: Array, labels: Array) -> Array:
    """For each face, the commonest person of its group (the lowest of equals), or -1 if none is labelled."""
    labels, known = own_labels(labels), np.flatnonzero(truth >= 0)
    rising = known[np.lexsort((-truth[known], _alike(labels[known], truth[known])))]
    person = np.full(labels.max() + 1, -1)
    person[labels[rising]] = truth[rising]
    return person[labels]


def score(truth: Array, labels: Array) -> Scores:
    known, commonest, labels = truth >= 0, majority(truth, labels), own_labels(labels)
    both = _alike(labels[known], truth[known])
    precision, recall = np.mean(both / _alike(labels[known])), np.mean(both / _alike(truth[known]))
    wrong = np.count_nonzero(commonest[known] != truth[known])
    merges = len(np.unique(labels[known])) - len(np.unique(commonest[known]))
    absorbed = np.count_nonzero(commonest[~known] >= 0)
    return Scores(float(2 * precision * recall / (precision + recall)), int(wrong), int(wrong + merges), int(absorbed))
