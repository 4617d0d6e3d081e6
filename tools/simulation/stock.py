"""The real faces that libraries are made of.

A face is its person's look (the mean of their vectors, seen from the model's centre) plus a residual.
"""

from __future__ import annotations

from functools import reduce
from pathlib import Path

import numpy as np
from face_sets import SOURCES, FaceSet, load, own_labels, unit

from facestore.records import Array

Random = np.random.Generator


def log_uniform(rng: Random, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def mean_by(person: Array, vectors: Array) -> Array:
    order = np.argsort(person, kind="stable")
    starts = np.searchsorted(person[order], np.arange(person.max() + 1))
    return (np.add.reduceat(vectors[order], starts) / np.bincount(person)[:, None]).astype(np.float32)


def joined(faces: FaceSet, more: FaceSet) -> FaceSet:
    return FaceSet(*map(np.concatenate, zip(faces, more, strict=True)))


def with_others(faces: FaceSet, more: FaceSet) -> FaceSet:
    """Both, without those of `more` who are already there."""
    more = more.take((more.truth < 0) | ~np.isin(more.truth, faces.truth))
    return joined(faces, more._replace(image=more.image + faces.image.max() + 1))


def _across_sets(sets: dict[str, FaceSet]) -> dict[str, FaceSet]:
    """The sets with one numbering of people, since hundreds of celebrities are in several."""
    spoilt, known, centre = sets.pop("spoilt", None), None, np.mean([one.vectors.mean(0) for one in sets.values()], 0)
    for source, faces in list(sets.items()):
        people, person = np.unique(faces.truth[faces.truth >= 0], return_inverse=True)
        looks = unit(mean_by(person, faces.vectors[faces.truth >= 0]) - centre)
        known = looks[:0] if known is None else known
        number = np.full(people.max() + 2, -1)
        number[people] = len(known) + np.arange(len(people))
        if len(known):
            cosines = looks @ known.T
            match = cosines.argmax(1)
            same = (cosines.max(1) > np.tanh(6 * cosines.std())) & (cosines.argmax(0)[match] == np.arange(len(match)))
            number[people[same]], looks[same] = match[same], 0
        known, sets[source] = np.r_[known, looks], faces._replace(truth=number[faces.truth])
        if source == "cfp" and spoilt is not None:
            sets["spoilt"] = spoilt._replace(truth=number[spoilt.truth])
    return sets


class Model:
    """All that the sets hold of one embedding model."""

    def __init__(self, folder: Path, name: str, without: str | None = None) -> None:
        present = [source for source in (*SOURCES, "spoilt") if (folder / f"{source}_{name}.npz").exists()]
        self.sets = _across_sets({source: load(folder, f"{source}_{name}") for source in present if source != without})
        self.spoilt = self.sets.pop("spoilt", None)
        self.all = reduce(with_others, (faces.take(faces.truth >= 0) for faces in self.sets.values()))
        person = own_labels(self.all.truth)
        self.size, looks = np.bincount(person), mean_by(person, self.all.vectors)
        self.people = int(self.all.truth.max()) + 2
        self.faces_of = np.split(np.argsort(person, kind="stable"), np.cumsum(self.size)[:-1])
        self.centre = looks.mean(0)
        self.looks = looks[self.size >= 8] - self.centre
        sample = np.flatnonzero(self.size[person] >= 8)[::4]
        self.residuals = self.all.vectors[sample] - looks[person[sample]]
        self.variance, self.axes = np.linalg.eigh(np.cov(looks.T))
        self.youth = self._youth() if "lag" in self.sets else None

    def _youth(self) -> Array:
        """The direction in which children differ most from their adult selves. Children are the more alike."""
        faces = self.sets["lag"]
        person = own_labels(faces.truth)
        residuals = faces.vectors - mean_by(person, faces.vectors)[person]
        young = residuals @ np.linalg.eigh(residuals.T @ residuals)[1][:, -1] > 0
        return unit(max((faces.vectors[side].mean(0) - self.centre for side in (young, ~young)), key=np.linalg.norm))

    def some_looks(self, rng: Random, count: int) -> Array:
        return self.looks[rng.integers(len(self.looks), size=count)]

    def variations(self, faces: FaceSet, rows: Array, kept: Array | float, rng: Random) -> FaceSet:
        """Other shots like these rows, whose residuals have the correlation `kept` with theirs."""
        person = own_labels(faces.truth)
        size, kept = np.bincount(person)[person[rows], None], np.reshape(kept, (-1, 1))
        look = mean_by(person, faces.vectors)[person[rows]]
        look = self.centre + (look - self.centre) * (size + 0.2) / (size + 0.7)  # few faces overstate it
        fresh = self.residuals[rng.integers(len(self.residuals), size=len(rows))]
        vectors = unit(look + kept * (faces.vectors[rows] - look) + np.sqrt(1 - kept**2) * fresh)
        return faces.take(rows)._replace(vectors=vectors, image=faces.image.max() + 1 + np.arange(len(rows)))


def passers_by(model: Model, count: int, rng: Random) -> FaceSet:
    rare = rng.permutation(np.flatnonzero(model.size <= 12))[:count]
    faces = model.all.take(np.array([rng.choice(model.faces_of[person]) for person in rare]))
    return faces._replace(image=np.arange(len(rare)))
