"""The rows that must change for the catalog to hold an outcome. Arrays in, arrays out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from facestore.catalog.arrays import distinct, look_up, rows_of
from facestore.catalog.suggestions.snapshot import CONFIRMED, GROUPED, IGNORED, MILLION, SUGGESTED, WITHHELD, Stored
from facestore.records import Array, Outcome, Written


class Difference(NamedTuple):
    wanted: Stored
    ids: Array  # (clusters,) the id of each of the outcome's clusters; -1 for one that has no face left
    changed: Array  # rows of `wanted` to insert or update
    removed_faces: Array  # ids
    changed_clusters: Array  # rows of `wanted.cluster_ids` to insert or update
    removed_clusters: Array  # ids
    identities: Array  # (m, 5) id, person, old person, cluster and old cluster of each face that the views show anew
    written: Written


def millionths(probability: Array) -> Array:
    return np.rint(np.clip(np.asarray(probability, np.float64), 0, 1) * MILLION).astype(np.int64)


def difference(
    stored: Stored, face_ids: Array, confirmed: Array, flagged: Array, outcome: Outcome, next_id: int, slack: int
) -> Difference:
    """Compare an outcome with what is stored. New clusters take ids from `next_id` on.

    `face_ids`, `confirmed` and `flagged` (ignored as one of a cluster) line up with the outcome. A row stays as it
    is if only its confidence differs, and by no more than `slack` millionths.
    """
    ignored = outcome.ignored & (outcome.person < 0)
    aside = np.append(ignored, False)[outcome.labels]
    outcome = outcome._replace(labels=np.where(flagged & ~aside, -1, outcome.labels))
    before = rows_of(stored.face_ids, face_ids)
    remade = np.where(np.append(outcome.kept, -1)[outcome.labels] < 0, outcome.labels, -1)
    ids = keep_ids(np.append(stored.cluster, -1)[before], remade, len(outcome.person), next_id)
    ids = np.where(outcome.kept < 0, ids, outcome.kept)
    wanted = _as_rows(face_ids, confirmed, outcome, ignored, ids)
    before = before[outcome.labels >= 0]
    old_cluster, old_status, old_millionths = (np.append(column, -1)[before] for column in stored[1:4])
    old_person = look_up(stored.cluster_ids, stored.cluster_person, old_cluster)
    person = look_up(wanted.cluster_ids, wanted.cluster_person, wanted.cluster)
    same = (wanted.status == old_status) & (person == old_person)
    changed = np.flatnonzero(
        ~same | (wanted.cluster != old_cluster) | (abs(wanted.millionths - old_millionths) > slack)
    )
    removed = rows_of(wanted.face_ids, stored.face_ids) < 0
    old_cluster_person = look_up(stored.cluster_ids, stored.cluster_person, wanted.cluster_ids, missing=-2)
    removed_clusters = stored.cluster_ids[rows_of(wanted.cluster_ids, stored.cluster_ids) < 0]
    still_suggested = _count(same & (wanted.status == SUGGESTED))
    suggested, grouped = _count(wanted.status == SUGGESTED), _count(wanted.status == GROUPED)
    written = Written(
        clusters=_count(wanted.cluster_ignored == 0),
        confirmed=_count(confirmed >= 0),
        suggested=suggested,
        grouped=grouped,
        alone=_count((confirmed < 0) & ~flagged & ~aside) - suggested - grouped,
        ignored=_count((confirmed < 0) & (flagged | aside)),
        new_clusters=_count(old_cluster_person == -2),
        removed_clusters=len(removed_clusters),
        moved_faces=_count(wanted.cluster != old_cluster) + _count(removed & (stored.status != WITHHELD)),
        new_suggestions=suggested - still_suggested,
        withdrawn_suggestions=_count(stored.status == SUGGESTED) - still_suggested,
        rows=len(changed) + _count(removed),
    )
    was_ignored = look_up(stored.cluster_ids, stored.cluster_ignored, wanted.cluster_ids)
    changed_clusters = np.flatnonzero(
        (old_cluster_person != wanted.cluster_person) | (was_ignored != wanted.cluster_ignored)
    )
    removed_faces = stored.face_ids[removed]
    faces = distinct(wanted.face_ids[changed], removed_faces)
    identities = _identities(stored, wanted, faces, look_up(face_ids, confirmed, faces))
    return Difference(wanted, ids, changed, removed_faces, changed_clusters, removed_clusters, identities, written)


def _identities(stored: Stored, wanted: Stored, face_ids: Array, confirmed: Array) -> Array:
    """The rows of `Difference.identities`, for those of these faces that have one."""

    def shown(state: Stored) -> tuple[Array, Array]:
        cluster = look_up(state.face_ids, state.shown, face_ids)
        return np.where(confirmed >= 0, confirmed, look_up(state.cluster_ids, state.cluster_person, cluster)), cluster

    (person, cluster), (old_person, old_cluster) = shown(wanted), shown(stored)
    table = np.column_stack([face_ids, person, old_person, cluster, old_cluster])
    return table[(person != old_person) | (cluster != old_cluster)]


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


def _as_rows(face_ids: Array, confirmed: Array, outcome: Outcome, ignored: Array, ids: Array) -> Stored:
    inside = outcome.labels >= 0
    labels, confirmed = outcome.labels[inside], confirmed[inside]
    person = outcome.person[labels]
    status = np.select(
        [(confirmed >= 0) & (confirmed == person), confirmed >= 0, person >= 0, ignored[labels]],
        [CONFIRMED, WITHHELD, SUGGESTED, IGNORED],
        GROUPED,
    )
    order = np.argsort(ids)[_count(ids < 0) :]
    clusters = ids[order], outcome.person[order], ignored[order].astype(np.int64)
    return Stored(face_ids[inside], ids[labels], status, millionths(outcome.confidence[inside]), *clusters)


def _count(mask: Array) -> int:
    return int(np.count_nonzero(mask))
