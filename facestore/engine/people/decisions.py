"""Making a grouping obey the user's decisions.

They are applied to finished groups, not as bars to merging. A rejected face would gather its neighbours first and keep
them all from the person; taken out afterwards, it leaves alone. Taking a face out never breaks another rule, so one
pass of `barred` is enough.
"""

from __future__ import annotations

import numpy as np

from facestore.engine.exact.confidence import group_people
from facestore.engine.workers import spans
from facestore.records import Array, Library

SORTING_ROUNDS = 5


def join_same(library: Library, labels: Array) -> Array:
    """Unite the groups that the user called one person, unless another decision stands against it."""
    root, person = np.arange(labels.max(initial=-1) + 1), group_people(labels, library.confirmed)
    for pair in labels[library.together]:
        low, high = np.sort(root[pair])
        if low == high or (min(person[low], person[high]) >= 0 and person[low] != person[high]):
            continue
        if not (np.sort(root[labels[library.apart]]) == (low, high)).all(1).any():
            root[root == high], person[low] = low, max(person[low], person[high])
    return root[labels]


def part_different(library: Library, labels: Array, detached: Array) -> Array:
    """Cut in two each group that holds both sides of a "different people" decision about clusters."""
    labels = labels.copy()
    different = library.apart[~_among(library.apart, detached)]
    for first, second in different[labels[different[:, 0]] == labels[different[:, 1]]]:
        if labels[first] != labels[second] or min(library.confirmed[[first, second]]) >= 0:
            continue
        inside = np.flatnonzero(labels == labels[first])
        ones = np.isin(inside, _opposite(different, second))
        others = np.isin(inside, _opposite(different, first)) & ~ones
        labels[inside[_sides(library.vectors[inside], ones, others, library.confirmed[inside] >= 0)]] = labels.max() + 1
    return labels


def _opposite(pairs: Array, face: int) -> Array:
    return np.r_[pairs[pairs[:, 0] == face, 1], pairs[pairs[:, 1] == face, 0]]


def _sides(vectors: Array, ones: Array, others: Array, confirmed: Array) -> Array:
    """Which faces go with `others`, by two-means from those two masks. The confirmed faces stay on one side."""
    side, counted = others, ones | others
    for _ in range(SORTING_ROUNDS):
        centres = np.array([vectors[counted & ~side].sum(0), vectors[side].sum(0)])
        lean = np.diff(vectors @ centres.T / np.maximum(np.linalg.norm(centres, axis=1), 1e-9))[:, 0]
        lean = np.where(ones, -len(vectors), np.where(others, len(vectors), lean))
        lean[confirmed & ~ones & ~others] = lean[confirmed].sum()
        side, counted = lean > 0, np.ones(len(vectors), bool)
    return side


def barred(library: Library, labels: Array, detached: Array) -> Array:
    """The (n,) bool mask of the faces that must leave their groups. No confirmed face is among them."""
    person = group_people(labels, library.confirmed)[labels]
    identity = np.where(person >= 0, -1 - person, labels)
    free = library.confirmed < 0
    leaving = free & ruled_out(library, np.arange(len(labels)), person)

    clashing = library.apart[identity[library.apart[:, 0]] == identity[library.apart[:, 1]]]
    for (first, second), said_of_first in zip(clashing, _among(clashing, detached), strict=True):
        if not (leaving[first] or leaving[second]):
            goes = first if free[first] and (said_of_first or not free[second]) else second
            leaving[goes] = free[goes]

    staying = np.flatnonzero(free & ~leaving)
    staying = staying[np.lexsort((identity[staying], library.image[staying]))]
    repeat = np.r_[False, (np.diff(identity[staying]) == 0) & (np.diff(library.image[staying]) == 0)][: len(staying)]
    contested = repeat | np.roll(repeat, -1)
    rivals, contest = staying[contested], np.cumsum(~repeat)[contested]
    ranked = np.lexsort((-_likeness(library.vectors, labels, rivals), contest))
    leaving[rivals[ranked][1:][np.diff(contest[ranked]) == 0]] = True
    return leaving


def ruled_out(library: Library, faces: Array, person: Array) -> Array:
    """Whether each face cannot be that person (-1 for nobody): rejected, there already, or not yet born."""
    known = np.flatnonzero(library.confirmed >= 0)
    present = np.r_[library.absent, np.column_stack([library.image[known], library.confirmed[known]])]
    people, which = np.unique(person, return_inverse=True)
    born = np.array([library.born.get(one, np.nan) for one in people.tolist()])
    return (
        _among(np.column_stack([faces, person]), library.rejected)
        | _among(np.column_stack([library.image[faces], person]), present)
        | (library.taken[faces] < born[which])
    )


def _likeness(vectors: Array, labels: Array, faces: Array) -> Array:
    """Each face's mean cosine to the others in its group."""
    likeness = np.zeros(len(faces))
    for label in np.unique(labels[faces]):
        inside, asked = np.flatnonzero(labels == label), labels[faces] == label
        total = sum(vectors[inside[span]].sum(0, dtype=np.float64) for span in spans(len(inside), 8192))
        likeness[asked] = (vectors[faces[asked]] @ total - 1) / max(len(inside) - 1, 1)
    return likeness


def _among(pairs: Array, others: Array) -> Array:
    """Which rows of one (m, 2) int64 array stand in another."""
    if not len(others):
        return np.zeros(len(pairs), bool)
    left, right = (np.unique(column, return_inverse=True)[1] for column in np.r_[pairs, others].T)
    keys = left * (right.max() + 1) + right
    return np.isin(keys[: len(pairs)], keys[len(pairs) :])
