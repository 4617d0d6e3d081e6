"""A grouping held as sums of vectors.

The mean cosine over all cross pairs of two groups is the dot product of their mean vectors, and the mean cosine within
a group follows from the length of its sum, so neither needs a pair of faces. Copies of one shot count once.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from facestore.engine.jit import kernel
from facestore.engine.people.blur import drifts
from facestore.engine.people.copies import first_shots
from facestore.engine.people.strangers import Scale, fingerprints
from facestore.engine.workers import Workers, spans
from facestore.records import Array, Library

RANK = 192  # a large search makes its shortlist in this many principal directions


class Parts(NamedTuple):
    """Groups, or single faces, that look for a group to belong to."""

    sums: Array  # (any, d) float32
    row: Array  # (m,) of each in `sums`
    home: Array  # (m,) the group that it is, or is in
    size: Array  # (m,) in shots
    drift: Array  # (m, 3) mean, from blur


class Groups:
    """A grouping that can be changed. A group keeps its number; an emptied number is used again."""

    def __init__(self, library: Library, labels: Array, active: Array, scale: Scale, workers: Workers) -> None:
        """`labels` is (n,) int64 from 0. Copies are looked for only in the groups of `active` faces."""
        self.vectors, self.label, self.workers = library.vectors, labels.copy(), workers
        self.searched_widely = False  # once a search was large enough to need `basis`, later ones use it too
        self.cosine_per_z = scale.cosine(3.5) - scale.cosine(2.5)
        order = np.argsort(fingerprints(self.vectors), kind="stable")
        self.leader = first_shots(self.vectors, labels, order[self.beside(active)[order]], scale.copy_cosine, workers)
        self.shots = order[self.leader[order] == order]  # in an order that ignores that of the input
        self._order = np.r_[self.shots, order[self.leader[order] != order]]
        self._face_drift = drifts(library, labels, order)
        room = int(labels.max()) + 1
        self.sums: Array = np.zeros((room, self.vectors.shape[1]), np.float32)
        self.count: Array = np.zeros(room, np.int64)  # shots
        self.square: Array = np.zeros(room)  # the squared length of each sum
        self._drift: Array = np.zeros((room, 3))
        self._add(self.shots, 1)

    def beside(self, faces: Array) -> Array:
        """The (n,) bool faces that share a group with one of these."""
        return np.bincount(self.label[faces], minlength=self.label.max() + 1)[self.label] > 0

    def drift(self, groups: Array) -> Array:
        return self._drift[groups] / np.maximum(self.count[groups], 1)[..., None]

    def whole(self, groups: Array) -> Parts:
        return Parts(self.sums, groups, groups, self.count[groups], self.drift(groups))

    def single(self, shots: Array) -> Parts:
        return Parts(self.vectors, shots, self.label[shots], np.ones(len(shots), np.int64), self._face_drift[shots])

    def products(self, shots: Array, groups: Array) -> Array:
        """The dot product of each face with the sum of one group."""

        def multiply(span: slice) -> Array:
            return np.vecdot(self.vectors[shots[span]], self.sums[groups[span]])

        return np.concatenate([np.empty(0, np.float32), *self.workers.map(None, multiply, spans(len(shots), 512))])

    @cached_property
    def members(self) -> tuple[Array, Array]:
        """The faces group by group, shots before copies, and where each group starts."""
        ordered = self._order[np.argsort(self.label[self._order], kind="stable")]
        return ordered, np.r_[0, np.cumsum(np.bincount(self.label, minlength=len(self.count)))]

    def inside(self, group: int) -> Array:
        faces, starts = self.members
        return faces[starts[group] : starts[group + 1]]

    @cached_property
    def basis(self) -> Array | None:
        """The (d, RANK) leading principal directions, if they save work."""
        if self.vectors.shape[1] < 1.5 * RANK:
            return None
        sample = self.vectors[self.shots[:4096]]
        return np.ascontiguousarray(np.linalg.eigh(sample.T @ sample)[1][:, -RANK:])

    def move(self, shots: Array, targets: Array) -> None:
        """Move faces, with their copies, to other groups; -1 stands for a new group of its own."""
        if not len(shots):
            return
        self._add(shots, -1)
        self.sums[self.label[shots][self.count[self.label[shots]] == 0]] = 0
        self.label[shots] = targets
        self.label[shots[targets < 0]] = self._unused(int(np.sum(targets < 0)), targets)
        self.label = self.label[self.leader]
        self._add(shots, 1)
        self.__dict__.pop("members", None)

    def _unused(self, wanted: int, taken: Array) -> Array:
        free = np.setdiff1d(np.flatnonzero(self.count == 0), taken)
        if (missing := wanted - len(free)) > 0:
            free = np.r_[free, len(self.count) + np.arange(missing)]
            self.sums, self._drift = (np.pad(rows, ((0, missing), (0, 0))) for rows in (self.sums, self._drift))
            self.count, self.square = np.pad(self.count, (0, missing)), np.pad(self.square, (0, missing))
        return free[:wanted]

    def _add(self, shots: Array, sign: int) -> None:
        groups, room = self.label[shots], len(self.count)
        _add_rows(self.vectors, shots, groups, np.float32(sign), self.sums)
        self.count += sign * np.bincount(groups, minlength=room)
        self._drift += sign * np.column_stack([np.bincount(groups, one, room) for one in self._face_drift[shots].T])
        touched = np.flatnonzero(np.bincount(groups))
        for span in spans(len(touched), 512):
            sums = self.sums[touched[span]]
            self.square[touched[span]] = np.vecdot(sums, sums)


@kernel
def _add_rows(vectors: Array, faces: Array, groups: Array, sign: float, sums: Array) -> None:
    for place in range(len(faces)):
        source, target = vectors[faces[place]], sums[groups[place]]
        for column in range(len(source)):
            target[column] += sign * source[column]
