"""Reading what the engine needs from the catalog and running it, with no lock held while it works.

Importing this loads numba, which takes most of a second, so it is imported only once there is work to do.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from facestore import engine
from facestore.catalog.file.connection import Database
from facestore.catalog.suggestions import fits, surroundings
from facestore.catalog.suggestions.record import count_faces
from facestore.catalog.suggestions.regroups import (
    Regroup,
    chosen_probability,
    last_regroup,
    load_fit,
    load_pin,
    take_snapshot,
)
from facestore.catalog.suggestions.snapshot import Snapshot
from facestore.common.probability import log_sizes
from facestore.common.words import counted, sample
from facestore.engine.people import pipeline
from facestore.engine.people import split as splitting
from facestore.engine.people.learnt import Learnt
from facestore.engine.people.second_model import NEWEST, find_cap, foreign
from facestore.engine.people.unsupervised import Method
from facestore.engine.workers import Workers
from facestore.jobs.quick import read_part
from facestore.records import Array, Fit, Library, Outcome, Progress

REFIT_GROWTH = 1.2


class Result(NamedTuple):
    snapshot: Snapshot
    outcome: Outcome
    fit: Fit


class Basis(NamedTuple):
    regroup: Regroup
    fit: Fit
    learnt: Learnt


def configured(file: Database, workers: Workers) -> Method:
    """The method that the catalog's settings ask for."""
    return Method(workers, chosen_probability(file) or engine.DEFAULT_PROBABILITY, load_pin(file))


@contextmanager
def method_of(file: Database, progress: Progress | None, threads: int | None = None) -> Iterator[Method]:
    """The same, with a pool of threads."""
    with Workers(threads, progress) as workers:
        yield configured(file, workers)


def comparable(file: Database) -> tuple[Snapshot, list[int]]:
    """A snapshot of the faces that one model embedded, and the ids of the others."""
    snapshot = take_snapshot(file)
    if not (theirs := foreign(snapshot.library)).any():
        return snapshot, []
    return take_snapshot(file, only=snapshot.face_ids[~theirs]), snapshot.face_ids[theirs].tolist()


def _noting(fit: Fit, left_out: list[int]) -> Fit:
    if not left_out:
        return fit
    note = (
        f"Left out {counted(len(left_out), 'vector')} that another model seems to have made (face {sample(left_out)}):"
        " embed every face with one."
    )
    return replace(fit, trustworthy=False, note=note, evidence=fit.evidence | {"other_model": len(left_out)})


def learn(file: Database, method: Method) -> Fit:
    snapshot, left_out = comparable(file)
    return _noting(pipeline.learn(snapshot.library, method)[1], left_out)


def full(file: Database, method: Method) -> Result:
    snapshot, left_out = comparable(file)
    outcome, fit = pipeline.full(snapshot.library, method)
    return Result(snapshot, outcome, _noting(fit, left_out))


def basis(file: Database, thin_from: float = np.inf) -> Basis | None:
    """The last regroup, unless it is too old or damaged to build on; or too thin, with under `thin_from` faces."""
    with file.reading() as db:
        last, fit = last_regroup(file), fits.load(db)
        faces = count_faces(db)
    if not (last and fit and (fit.trustworthy or fit.faces >= thin_from)) or last.engine_version != engine.VERSION:
        return None
    learnt = Learnt.restored(fit.parameters)
    return (
        Basis(last, fit, learnt) if learnt and max(faces, fit.faces) <= REFIT_GROWTH * min(faces, fit.faces) else None
    )


def quick(file: Database, options: dict[str, Any], method: Method) -> Result | None:
    """Rework what has changed since the last regroup. None if there is too little to build on."""
    with file.reading() as db:
        found = basis(file)
        if not found or found.regroup.options != options:
            return None
        if find_cap(surroundings.newest_among_others(db, NEWEST)) is not None:
            return None
        snapshot, around = read_part(file, db, found.learnt, found.regroup.revision, method.workers)
    return Result(snapshot, pipeline.part(snapshot.library, around, found.learnt, method), found.fit)


def split(
    file: Database, part: Library, min_probability: float | None, method: Method
) -> tuple[list[Array], float] | None:
    fit = load_fit(file)
    if not fit or not (learnt := Learnt.restored(fit.parameters)):
        fit = learn(file, method)
        learnt = Learnt.restored(fit.parameters)
    calibration = method.pin or fit.calibration
    return learnt and splitting.split(part, calibration, learnt, min_probability, Method(method.workers))


def tune(file: Database, probabilities: list[float], method: Method) -> Iterator[tuple[float, float, int, float, int]]:
    """Each probability, its cosine, and of a full regroup: the clusters, the share of faces in them, the largest."""
    library = comparable(file)[0].library
    for probability in probabilities if len(library.vectors) else ():
        outcome, fit = pipeline.full(library, method._replace(min_probability=probability))
        sizes = np.bincount(outcome.labels[outcome.labels >= 0], minlength=len(outcome.person))[~outcome.ignored]
        cosine = fit.calibration.cosine_at(probability, float(np.median(log_sizes(library.crop_px))))
        yield probability, cosine, len(sizes), float(sizes.sum() / len(library.vectors)), int(sizes.max(initial=1))
