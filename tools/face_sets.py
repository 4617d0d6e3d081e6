"""The labelled sets of real faces, libraries cut and derived from them, and the scores of a grouping."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facestore.jobs.old_engine import PairedLibrary
from facestore.records import Array

SOURCES = ("fiw", "lfw", "pins")
MODELS = ("edgeface512", "dlib128")
SETS = [f"{source}_{model}" for source in SOURCES for model in MODELS]


class FaceSet(NamedTuple):
    vectors: Array  # (n, d) float32, unit length
    image: Array  # (n,) int64
    crop_px: Array  # (n,) float32; NaN for unknown
    truth: Array  # (n,) the person according to the set's makers, or -1

    def take(self, rows: Array) -> FaceSet:
        return FaceSet(*(column[rows] for column in self))

    def library(self) -> PairedLibrary:
        count, none = len(self.truth), np.empty((0, 2), np.int64)
        return PairedLibrary(*self[:3], np.full(count, -1), none, none, none, none, np.full(count, np.nan), {})


def unit(vectors: Array) -> Array:
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def load(folder: Path, name: str) -> FaceSet:
    with np.load(folder / f"{name}.npz") as file:
        truth, image = file["truth"], np.unique(file["image"], return_inverse=True)[1]
        crop_px = file["crop_px"] if "crop_px" in file else np.full(len(truth), np.nan)
        return FaceSet(unit(file["embeddings"].astype(np.float32)), image, crop_px.astype(np.float32), truth)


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


def derived_models(edgeface: FaceSet, dlib: FaceSet, rng: np.random.Generator) -> dict[str, Array]:
    """Vectors of the same faces as other models might give them: weaker, stronger, centred or off centre."""
    sharp = unit(edgeface.vectors @ np.linalg.eigh(edgeface.vectors.T @ edgeface.vectors)[1][:, -192:])
    centred = dlib.vectors - dlib.vectors.mean(0)
    variance, axes = np.linalg.eigh(np.cov(centred.T))
    whitened = unit(centred @ (axes / np.sqrt(variance + 0.02 * variance.sum())))
    person = own_labels(edgeface.truth)
    hint = 0.4 * unit(rng.normal(size=(len(person), 64)))[person] + 0.3 * unit(rng.normal(size=(len(person), 64)))
    return {
        "edgeface": sharp,
        "dlib": dlib.vectors,
        "joined": unit(np.c_[sharp[:, -128:], 1.6 * (centred + 0.2 * dlib.vectors.mean(0))]),
        "projected": unit(sharp @ np.linalg.qr(rng.normal(size=(192, 80)))[0] + 0.04),
        "whitened": unit(np.c_[0.3 * whitened + centred, np.full(len(person), 0.3)]),
        "stronger": unit(np.c_[sharp, hint]),
    }


def aged(faces: FaceSet, amount: float, rng: np.random.Generator) -> FaceSet:
    """Each person drifts along a bent path of their own and a straight one that all share; one face a photograph."""
    vectors, person, count = faces.vectors, own_labels(faces.truth), len(faces.truth)

    def directions(many: int) -> Array:
        return np.tensordot([0.5, -0.5, 0.5, -0.5], vectors[rng.integers(count, size=(4, many))], 1)

    age = rng.random((count, 1))
    drift = np.cos(2.5 * age) * directions(count)[person] + np.sin(2.5 * age) * directions(count)[person]
    drift += (age - 0.5) * directions(1) + 0.5 * rng.lognormal(0, 0.4, (count, 1)) * directions(count)
    shrunk = (vectors + amount * drift - vectors.mean(0)) / np.sqrt(1 + 1.4 * amount**2)
    return FaceSet(unit(vectors.mean(0) + shrunk), np.arange(count), faces.crop_px, faces.truth)


def related(faces: FaceSet, rng: np.random.Generator) -> FaceSet:
    """The people with several faces, in families of five who share about a third of their looks."""
    person = own_labels(faces.truth)
    size = np.bincount(person)
    looks = np.zeros((len(size), faces.vectors.shape[1]))
    np.add.at(looks, person, faces.vectors / size[person, None])
    looks -= looks.mean(0)
    family = np.cumsum(size >= 5) // 5
    inherited = np.linalg.norm(looks[size >= 5], axis=1).mean() * unit(rng.normal(size=(len(size), len(size))) @ looks)
    change = (0.83 * looks + 0.56 * inherited[family] - looks) * (size >= 5)[:, None]
    return faces._replace(vectors=unit(faces.vectors + change[person]))


def _cuts(source: str, truth: Array, rng: np.random.Generator) -> dict[str, Array]:
    """The rows of libraries of several sizes and mixes."""
    size = np.bincount(truth[truth >= 0])

    def some(people: Array, most: Array | int) -> Array:
        limits = np.broadcast_to(most, len(people))
        rows = [
            rng.permutation(np.flatnonzero(truth == who))[:limit] for who, limit in zip(people, limits, strict=True)
        ]
        return np.concatenate(rows)

    if source == "fiw":  # people are numbered family by family
        spans = {"large": 7000, "middling": 2500, "modest": 1000, "small": 250}
        ordered = np.argsort(truth, kind="stable")
        cuts = {name: ordered[rng.integers(len(truth) - many) :][:many] for name, many in spans.items()}
        one_each = np.unique(truth, return_index=True)[1]
        return cuts | {"crowded": np.union1d(cuts["modest"], one_each)}
    if source == "pins":
        people = rng.permutation(np.flatnonzero(size))
        return {
            "large": some(people[:40], 250),
            "even": some(people, rng.integers(10, 45, len(people))),
            "uneven": some(people, (200 * rng.random(len(people)) ** 4).astype(int) + 1),
            "few": some(people[: rng.integers(2, 7)], rng.integers(30, 200)),
            "small": some(people[: rng.integers(4, 12)], rng.integers(3, 15)),
        }
    rare = np.flatnonzero((truth >= 0) & (size[truth] < 3))
    kept = np.where(truth >= 0, rng.random(len(size))[truth], rng.random(len(truth)))
    return {
        "large": np.flatnonzero(kept < 0.7),
        "sparse": rng.choice(len(truth), 1500, replace=False),
        "even": some(np.flatnonzero(size >= 10), 30),
        "few": np.r_[some(rng.permutation(np.argsort(size)[-12:])[:5], 600), rng.permutation(rare)[:400]],
        "small": some(rng.permutation(np.flatnonzero(size >= 3))[:25], 12),
        "strangers": rng.permutation(rare)[:1000],
    }


def varied_libraries(folder: Path, source: str, seed: int) -> Iterator[tuple[str, FaceSet]]:
    """Libraries cut from one source, under each derived model, some of them aged or made relatives."""
    rng = np.random.default_rng(seed)
    edgeface, dlib = (load(folder, f"{source}_{model}") for model in MODELS)
    for model, vectors in derived_models(edgeface, dlib, rng).items():
        for cut, rows in _cuts(source, edgeface.truth, rng).items():
            faces = edgeface._replace(vectors=vectors).take(rows)
            yield f"{source} {model} {cut}", faces._replace(image=rows) if rng.random() < 0.2 else faces
            if cut in ("few", "uneven"):
                yield f"{source} {model} related", related(faces, rng)
            if cut == "even":
                yield f"{source} {model} aged", aged(faces, rng.uniform(0.45, 0.8), rng)
