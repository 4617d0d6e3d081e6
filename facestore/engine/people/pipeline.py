"""A regroup's computation: the exact groups, people assembled from them, the user's decisions, then confidence."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from facestore.common.probability import log_sizes
from facestore.engine.exact.confidence import group_people
from facestore.engine.exact.grouping import by_size, group
from facestore.engine.people.assembly import assemble
from facestore.engine.people.calibration import fit_calibration, needs_refit
from facestore.engine.people.confidence import assess
from facestore.engine.people.decisions import barred, join_same, part_different, ruled_out
from facestore.engine.workers import Workers
from facestore.records import Array, Fit, Library, Outcome

REDONE_FACES = 4000  # a quick regroup takes apart the smallest changed clusters, up to this many faces in all


def learn(library: Library, stored: Fit | None, workers: Workers) -> Fit:
    """A fresh fit, which keeps the stored calibration if that is pinned."""
    fit = fit_calibration(library, workers)
    return replace(fit, calibration=stored.calibration, pinned=True) if stored and stored.pinned else fit


class Earlier(NamedTuple):
    """The result that a quick regroup builds on, and what has changed since."""

    cluster: Array  # (n,) int64 id, or -1 for a face alone
    confidence: Array  # (n,) float32
    touched: Array  # (m,) rows that are new or changed
    touched_clusters: Array  # (m,) ids of clusters that lost a face, to a deletion or to a decision

    def undone(self) -> Array:
        """The (n,) bool faces to group afresh: the touched ones that are alone, and those of the touched clusters."""
        ids, size = np.unique(self.cluster[np.isin(self.cluster, self.touched_clusters)], return_counts=True)
        order = np.argsort(size, kind="stable")
        loose = np.isin(self.cluster, ids[order[np.cumsum(size[order]) <= REDONE_FACES]])
        loose[self.touched] |= self.cluster[self.touched] < 0
        return loose


def can_build_on(fit: Fit, library: Library) -> bool:
    return len(library.vectors) > 0 and not needs_refit(fit, library)


class Pipeline(NamedTuple):
    library: Library
    detached: Array  # (m, 2) the rows of `library.apart` that are said of the first face alone
    fit: Fit
    min_probability: float
    workers: Workers

    def full(self) -> Outcome:
        library, fit, workers = self.library, self.fit, self.workers
        if not len(library.vectors):
            nothing, pairs = np.empty(0, np.int64), np.empty((0, 2), np.int64)
            return Outcome(nothing, nothing, np.empty(0), pairs, np.empty(0), pairs, np.empty(0))
        labels = assemble(library, fit, self._exact(slice(None)), self.min_probability, workers)
        return self._assess(self._obey(labels), None)

    def quick(self, earlier: Earlier) -> tuple[Outcome, Array]:
        """Rework what has changed. Also returns the rows reworked, which include any that had to move."""
        cluster, confidence, loose = earlier.cluster, earlier.confidence, earlier.undone()
        touched = loose.copy()
        touched[earlier.touched] = True
        before = by_size(cluster)
        labels = self._obey(self._rework(self.library, before, loose, touched))
        reworked = touched | _moved(before, labels)
        outcome = self._assess(labels, reworked)
        return outcome._replace(confidence=np.where(reworked, outcome.confidence, confidence)), np.flatnonzero(reworked)

    def _exact(self, rows: Array | slice) -> Array:
        library = self.library
        crop_px = np.exp2(log_sizes(library.crop_px)[rows])  # unknown sizes count as the whole library's median
        faces = library.vectors[rows], library.image[rows]
        return group(*faces, self.fit.calibration, self.min_probability, crop_px, library.confirmed[rows], self.workers)

    def _rework(self, library: Library, labels: Array, loose: Array, active: Array) -> Array:
        """Group the `loose` faces afresh among themselves, then assemble from the `active` ones."""
        if not active.any():
            return labels
        labels = labels.copy()
        labels[loose] = labels.max() + 1 + self._exact(np.flatnonzero(loose))
        return assemble(library, self.fit, labels, self.min_probability, self.workers, active)

    def _obey(self, labels: Array) -> Array:
        """Apply the decisions. A face that has to leave its group gets one chance to find another."""
        library = self.library
        labels = self._as_paired(labels)
        leaving = barred(library, labels, self.detached)
        if leaving.any():
            person = group_people(labels, library.confirmed)[labels]
            refused = np.flatnonzero(leaving & (person >= 0))
            wiser = library._replace(rejected=np.r_[library.rejected, np.column_stack([refused, person[refused]])])
            labels = self._as_paired(self._rework(wiser, labels, leaving, leaving))
            leaving = barred(library, labels, self.detached)
        return by_size(np.where(leaving, -1, labels))

    def _as_paired(self, labels: Array) -> Array:
        return join_same(self.library, part_different(self.library, labels, self.detached))

    def _assess(self, labels: Array, active: Array | None) -> Outcome:
        library = self.library
        labels = np.where(np.bincount(labels)[labels] > 1, labels, -1)
        outcome = assess(library, self.fit, labels, group_people(labels, library.confirmed), self.workers, active)
        possible = ~ruled_out(library, *outcome.runners_up.T)
        return outcome._replace(
            runners_up=outcome.runners_up[possible], runner_up_probability=outcome.runner_up_probability[possible]
        )


def _moved(before: Array, after: Array) -> Array:
    """The faces that were alone and have company now, or that are not where most of their new group came from."""
    cells, size = np.unique(after * len(before) + before, return_counts=True)
    cells = cells[np.argsort(size, kind="stable")]
    origin = np.empty(after.max() + 1, np.int64)
    origin[cells // len(before)] = cells % len(before)
    return (origin[after] != before) | ((np.bincount(before)[before] > 1) != (np.bincount(after)[after] > 1))
