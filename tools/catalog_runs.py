"""A labelled set taken through `add_faces` and `regroup` as a user would, and what the catalog then says of it."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from face_sets import FaceSet, majority

import facestore
from facestore.records import Array


class Result(NamedTuple):
    labels: Array  # a face's person if it has one, else its cluster, else -1
    name: Array  # the person whose number is the face's name, or -1
    confidence: Array
    guessed: Array  # whether it is grouped or suggested


@contextmanager
def imported(faces: FaceSet, model: str | None = None, names: Array | None = None) -> Iterator[facestore.Catalog]:
    """A temporary catalog of these faces, which is shown only `names` (-1 for none). Face ids are rows plus one."""
    told = None if names is None else [str(name) if name >= 0 else None for name in names]
    with tempfile.TemporaryDirectory() as folder, facestore.open(Path(folder, "faces.db"), create=True) as catalog:
        embeddings = faces.vectors * faces.length[:, None]
        catalog.add_faces(embeddings, faces.image, crop_px=faces.crop_px, model=model, names=told)
        yield catalog


def regrouped(catalog: facestore.Catalog, **options: object) -> Result:
    catalog.regroup(**options)
    rows = catalog.sql(
        "SELECT coalesce(2 * person_id + 1, 2 * cluster_id, -1), coalesce(CAST(name AS INTEGER), -1), confidence,"
        " status IN ('grouped', 'suggested') FROM face_identities ORDER BY face_id"
    )
    labels, name, confidence, guessed = np.array(rows).T
    return Result(labels.astype(int), name.astype(int), confidence, guessed > 0)


class Honesty(NamedTuple):
    error: float  # expected calibration error over ten equal bins
    caught: float  # the share of the wrong faces that lies in the least confident tenth
    worst_bin: float  # the largest error of a bin that holds 100 faces or more


def honesty(truth: Array, result: Result) -> Honesty:
    judged = result.guessed & (truth >= 0)
    right, confidence = (majority(truth, result.labels) == truth)[judged], result.confidence[judged]
    bins = np.minimum(10 * confidence, 9).astype(int)
    count, error = np.bincount(bins), np.abs(np.bincount(bins, confidence - right))
    doubted = np.argsort(confidence, kind="stable")[: len(right) // 10]
    caught = np.count_nonzero(~right[doubted]) / max(np.count_nonzero(~right), 1)
    return Honesty(error.sum() / count.sum(), caught, (error[count >= 100] / count[count >= 100]).max(initial=0))
