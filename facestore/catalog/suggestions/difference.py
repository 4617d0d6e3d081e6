"""The rows that must change for the catalog to hold an outcome. Arrays in, arrays out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from facestore.catalog.arrays import look_up, rows_of
from facestore.catalog.suggestions.snapshot import CONFIRMED, GROUPED, MILLION, SUGGESTED, WITHHELD, Stored
from facestore.records import Array, Outcome, Written


class Difference(NamedTuple):
    wanted: Stored
    ids: Array  # (clusters,) the id of each of the outcome's clusters; -1 for one that has no face left
    changed: Array  # rows of `wanted` to insert or update
    removed_faces: Array  # ids
    changed_clusters: Array  # rows of `wanted.cluster_ids` to insert or update
    removed_clusters: Array  # ids
    written: Written


def millionths(probability: Array) -> Array:
    return np.rint(np.clip(np.asarray(probability, np.float64), 0, 1) * MILLION).astype(np.int64)


def difference(stored: Stored, face_ids: Array, confirmed: Array, outcome: Outcome, next_id: int) -> Difference:
    """`face_ids` and `confirmed` line up with the outcome. New clusters take ids from `next_id` on."""
    before = rows_of(stored.face_ids, face_ids)
    ids = keep_ids(np.append(stored.cluster, -1)[before], outcome.labels, len(outcome.person), next_id)
    wanted = _as_rows(face_ids, confirmed, outcome, ids)
    before = before[outcome.labels >= 0]
    old_cluster, old_status, old_millionths = (np.append(column, -1)[before] for column in stored[1:4])
    old_person = look_up(stored.cluster_ids, stored.cluster_person, old_cluster)
    person = look_up(wanted.cluster_ids, wanted.cluster_person, wanted.cluster)
    same = (wanted.status == old_status) & (person == old_person)
    changed = np.flatnonzero(~same | (wanted.cluster != old_cluster) | (wanted.millionths != old_millionths))
    removed = rows_of(wanted.face_ids, stored.face_ids) < 0
    old_cluster_person = look_up(stored.cluster_ids, stored.cluster_person, wanted.cluster_ids, missing=-2)
    removed_clusters = stored.cluster_ids[rows_of(wanted.cluster_ids, stored.cluster_ids) < 0]
    still_suggested = _count(same & (wanted.status == SUGGESTED))
    suggested, grouped = _count(wanted.status == SUGGESTED), _count(wanted.status == GROUPED)
    written = Written(
        clusters=len(wanted.cluster_ids),
        confirmed=_count(confirmed >= 0),
        suggested=suggested,
        grouped=grouped,
        alone=_count(confirmed < 0) - suggested - grouped,
        new_clusters=_count(old_cluster_person == -2),
        removed_clusters=len(removed_clusters),
        moved_faces=_count(wanted.cluster != old_cluster) + _count(removed & (stored.status != WITHHELD)),
        new_suggestions=suggested - still_suggested,
        withdrawn_suggestions=_count(stored.status == SUGGESTED) - still_suggested,
        rows=len(changed) + _count(removed),
    )
    changed_clusters = np.flatnonzero(old_cluster_person != wanted.cluster_person)
    return Difference(wanted, ids, changed, stored.face_ids[removed], changed_clusters, removed_clusters, written)


def keep_ids(old: Array, labels: Array, clusters: int, next_id: int) -> Array:
    """An id for each new cluster, given each face's old cluster id and new label, or -1 for none.

    The old and the new cluster that share most faces pair off first, and so on down. Of equal overlaps, the older
    id goes first, to the larger cluster.
    """
    both = (old >= 0) & (labels >= 0)
    old_ids, old_labels = np.unique(old[both], return_inverse=True)
    pairs, overlaps = np.unique(old_labels * clusters + labels[both], return_counts=True)
    givers, takers = np.divmod(pairs[np.argsort(-overlaps, kind="stable")], max(clusters, 1))
    ids = np.full(clusters, -1, np.int64)
    uncontested = (np.bincount(givers)[givers] == 1) & (np.bincount(takers)[takers] == 1)
    ids[takers[uncontested]] = old_ids[givers[uncontested]]
    given: set[int] = set()
    for giver, taker in zip(givers[~uncontested].tolist(), takers[~uncontested].tolist(), strict=True):
        if giver not in given and ids[taker] < 0:
            given.add(giver)
            ids[taker] = old_ids[giver]
    new = (ids < 0) & (np.bincount(labels[labels >= 0], minlength=clusters) > 0)
    ids[new] = next_id + np.arange(_count(new))
    return ids


def _as_rows(face_ids: Array, confirmed: Array, outcome: Outcome, ids: Array) -> Stored:
    inside = outcome.labels >= 0
    labels, confirmed = outcome.labels[inside], confirmed[inside]
    person = outcome.person[labels]
    status = np.where(
        confirmed >= 0, np.where(confirmed == person, CONFIRMED, WITHHELD), np.where(person >= 0, SUGGESTED, GROUPED)
    )
    order = np.argsort(ids)[_count(ids < 0) :]
    confidence = millionths(outcome.confidence[inside])
    return Stored(face_ids[inside], ids[labels], status, confidence, ids[order], outcome.person[order])


def _count(mask: Array) -> int:
    return int(np.count_nonzero(mask))
