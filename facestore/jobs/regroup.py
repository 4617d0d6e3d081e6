"""Reads the catalog, runs the engine with no lock held, and writes suggestions.

The engine is imported only where it runs, since numba takes most of a second to load.
"""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from facestore import engine
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import find_cluster, find_person, several
from facestore.catalog.suggestions.regroups import (
    choose_probability,
    chosen_probability,
    is_current,
    last_regroup,
    library_of,
    load_fit,
    load_pin,
    store_fit,
    store_outcome,
)
from facestore.common.words import counted, sample
from facestore.engine.arguments import checked_calibration, checked_probability, checked_progress
from facestore.errors import InputError
from facestore.records import Array, Calibration, Fit, Library, Progress, Written

TUNE_PROBABILITIES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
QUICK_ATTEMPTS = 3  # each is lost to a decision made meanwhile, which a full regroup can take in
_RESULT = ("clusters", "confirmed", "suggested", "grouped", "alone", "ignored")


@dataclass(frozen=True)
class RegroupReport(Written):
    """The result of a regroup, and what it changed."""

    kind: str = "full"  # or "quick", or "unchanged" when there was nothing to do
    faces: int = 0  # that the engine saw: those with a sound vector that are not ignored singly
    unsound: tuple[int, ...] = ()  # ids of faces left out for a zero or non-finite vector
    trustworthy: bool = True  # whether the calibration rests on enough evidence
    note: str = ""  # what the calibration rests on, or what would settle it
    dry_run: bool = False
    seconds: float = 0.0

    def __str__(self) -> str:
        if self.superseded:
            return "Nothing stored: another regroup or a change of model came first."
        line = (
            f"{counted(self.faces, 'face')}, {counted(self.clusters, 'cluster')}: {self.confirmed:,} confirmed,"
            f" {self.suggested:,} suggested, {self.grouped:,} grouped, {self.alone:,} alone"
            f"{f', {self.ignored:,} ignored' if self.ignored else ''}. {self._changes()}"
        )
        if self.unsound:
            line += f" Left out for a zero or non-finite vector: face {sample(list(self.unsound))}."
        return line if self.trustworthy or not self.faces else f"{line} {self.note}"

    def _changes(self) -> str:
        if self.kind == "unchanged":
            return "Nothing has changed since the last regroup."
        return (
            f"{'Would change' if self.dry_run else 'Changed'} ({self.kind}, {self.seconds:.1f} s):"
            f" {self.moved_faces:,} moved, clusters +{self.new_clusters:,} -{self.removed_clusters:,},"
            f" suggestions +{self.new_suggestions:,} -{self.withdrawn_suggestions:,}."
        )


@dataclass(frozen=True)
class Split:
    """A proposal to take a person or a cluster apart."""

    groups: list[list[int]]  # face ids, largest group first
    min_probability: float


@dataclass(frozen=True)
class TuneRow:
    probability: float
    cosine: float  # at which two faces of the library's median size reach that probability
    groups: int  # of two or more faces
    grouped_share: float
    largest: int


def regroup(
    file: Database,
    quick: bool = False,
    min_probability: float | Literal["default"] | None = None,
    progress: Progress | None = None,
    dry_run: bool = False,
    threads: int | None = None,
) -> RegroupReport:
    if min_probability is None:
        chosen = chosen_probability(file)
    else:
        chosen = None if min_probability == "default" else checked_probability(min_probability)
    report = _regroup(file, quick, chosen or engine.DEFAULT_PROBABILITY, checked_progress(progress), dry_run, threads)
    if min_probability is not None and not dry_run:
        choose_probability(file, chosen)
    return report


def _regroup(
    file: Database, quick: bool, min_probability: float, progress: Progress, dry_run: bool, threads: int | None
) -> RegroupReport:
    started = time.monotonic()
    if not dry_run:
        file.require_writable()
    progress("Reading the catalog", 0, 0)
    with file.reading():
        last, stored, pin = last_regroup(file), load_fit(file), load_pin(file)
    options = {"min_probability": min_probability, "pin": pin and list(pin)}
    alike = last and stored and (last.engine_version, last.options) == (engine.VERSION, options)
    if last and stored and alike and (quick or last.kind == "full") and is_current(file, last):
        counts = {name: getattr(last.written, name) for name in _RESULT}
        return _report(Written(**counts), stored, started, kind="unchanged", faces=last.faces, dry_run=dry_run)
    from facestore.jobs import computing

    with computing.method_of(file, progress, threads) as method:
        method = method._replace(min_probability=min_probability, pin=pin)
        for attempt in range(QUICK_ATTEMPTS if quick and last and last.followed else 0, -1, -1):
            result = (attempt and computing.quick(file, options, method)) or computing.full(file, method)
            progress("Writing suggestions", 0, 0)
            written = store_outcome(file, *result, engine_version=engine.VERSION, options=options, dry_run=dry_run)
            if not (written.superseded and result.snapshot.scope):
                break
    details = {"kind": "quick" if result.snapshot.scope else "full", "unsound": tuple(result.snapshot.unsound)}
    return _report(written, result.fit, started, faces=written.seen, dry_run=dry_run, **details)


def calibrate(
    file: Database,
    pin: Calibration | None = None,
    unpin: bool = False,
    refit: bool = False,
    progress: Progress | None = None,
) -> Fit:
    if pin is not None and unpin:
        raise InputError("give a calibration to pin, or unpin, but not both")
    pin = None if pin is None else checked_calibration(pin)
    stored, changing = load_fit(file), pin is not None or unpin or refit
    if stored and not changing:
        return stored
    from facestore.jobs import computing

    with computing.method_of(file, progress) as method:
        fit = computing.learn(file, method._replace(pin=None))
    if pin := None if unpin else pin or load_pin(file):
        fit = replace(fit, calibration=pin, pinned=True)
    if changing:
        store_fit(file, fit)
    return fit


def split(
    file: Database,
    person: str | int | None,
    cluster: int | None,
    min_probability: float | None,
    progress: Progress | None,
) -> Split | None:
    min_probability = None if min_probability is None else checked_probability(min_probability)
    face_ids, library = _part(file, person, cluster)
    if len(face_ids) < 2:
        return None
    from facestore.jobs import computing

    with computing.method_of(file, progress) as method:
        found = computing.split(file, library, min_probability, method)
    return Split([face_ids[rows].tolist() for rows in found[0]], found[1]) if found else None


def tune(file: Database, probabilities: Iterable[float] | None, progress: Progress | None) -> list[TuneRow]:
    ladder = sorted(map(checked_probability, TUNE_PROBABILITIES if probabilities is None else several(probabilities)))
    from facestore.jobs import computing

    with computing.method_of(file, progress) as method:
        return [TuneRow(*row) for row in computing.tune(file, ladder, method)]


def hierarchy(
    file: Database, person: str | int | None, cluster: int | None, progress: Progress | None
) -> tuple[list[int], Array]:
    progress, (face_ids, library) = checked_progress(progress), _part(file, person, cluster)
    if not len(face_ids):
        raise InputError(f"{person if cluster is None else f'cluster {cluster}'} has no face with a vector")
    from facestore.engine.hierarchy.pooled import face_tree

    apart = [(one, other) for verdict, one, other in library.marks if verdict != "same"]
    return face_ids.tolist(), face_tree(library.vectors, library.image, library.confirmed, apart, progress)


def _part(file: Database, person: str | int | None, cluster: int | None) -> tuple[Array, Library]:
    with file.reading() as db:
        if person is not None and cluster is None:
            return library_of(file, person_id=find_person(db, person))
        if cluster is not None and person is None:
            return library_of(file, cluster_id=find_cluster(db, cluster)[0])
    raise InputError("give either a person or a cluster")


def _report(written: Written, fit: Fit, started: float, **details: Any) -> RegroupReport:
    seconds = round(time.monotonic() - started, 3)
    trustworthy = fit.trustworthy or (fit.pinned and "other_model" not in fit.evidence)
    return RegroupReport(**vars(written), **details, trustworthy=trustworthy, note=fit.note, seconds=seconds)
