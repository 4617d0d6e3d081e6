"""Which faces a quick regroup has to take up, given what has changed since the last regroup."""

from __future__ import annotations

import apsw
import numpy as np

from facestore.catalog.arrays import AMONG, columns, distinct, listed, rows_of
from facestore.catalog.suggestions.library import marks_on
from facestore.catalog.suggestions.snapshot import Scope, read_changes
from facestore.records import Array

_FEW_VOTES = """(SELECT count(*) FROM (SELECT 1 FROM suggestions
                                       WHERE cluster_id = clusters.id AND status = 'confirmed' LIMIT 3)) < 3"""


def changed_faces(db: apsw.Connection, since: int) -> tuple[Array, Array]:
    """The faces that have changed after a revision, or whose lot a change bears on; and such clusters."""
    faces, clusters, images = (read_changes(db, column, since) for column in ("face_id", "cluster_id", "image_id"))
    if not len(clusters) and not len(images):  # nothing but vectors
        return faces, clusters
    unplaced = "NOT EXISTS (SELECT 1 FROM suggestions WHERE face_id = id)"
    faces = np.r_[faces, _ids(db, "id", f"faces WHERE image_id {AMONG} AND {unplaced}", images)]
    faces = np.r_[faces, columns(db, ["face_id"], "suggestions WHERE status = 'withheld'")[0]]
    people = _ids(db, "person_id", f"confirmations WHERE face_id {AMONG}", faces)
    # A person's new votes can make a slip of an earlier one, or lift the doubt on it.
    scarce = "(SELECT count(*) FROM (SELECT 1 FROM confirmations WHERE person_id = doubts.person_id LIMIT 4)) < 4"
    doubted = _ids(db, "face_id", f"doubts WHERE person_id {AMONG} OR {scarce}", people)
    several = """EXISTS (SELECT 1 FROM clusters AS other
                         WHERE other.person_id = clusters.person_id AND other.id <> clusters.id)"""
    weak = _ids(db, "id", f"clusters WHERE person_id {AMONG} AND {several} AND {_FEW_VOTES}", people)
    (unsummed,) = columns(db, ["id"], "clusters WHERE id NOT IN (SELECT cluster_id FROM cluster_vectors)")
    return np.union1d(faces, doubted), np.unique(np.r_[clusters, weak, unsummed])


def whole(db: apsw.Connection, faces: Array, clusters: Array, scope: Scope | None = None) -> Scope:
    """A scope with these too: with every face of their clusters, and with both sides of each mark on one."""
    scope = scope or Scope(faces[:0], clusters[:0])
    while len(faces := faces[rows_of(scope.faces, faces) < 0]) or len(np.setdiff1d(clusters, scope.clusters)):
        clusters = np.r_[clusters, _ids(db, "cluster_id", f"suggestions WHERE face_id {AMONG}", faces)]
        clusters = np.setdiff1d(clusters, scope.clusters)
        faces = distinct(faces, _ids(db, "face_id", f"suggestions WHERE cluster_id {AMONG}", clusters))
        scope = Scope(distinct(scope.faces, faces), distinct(scope.clusters, clusters))
        faces = marked_with(db, faces)
    return scope


def marked_with(db: apsw.Connection, faces: Array) -> Array:
    """The faces on either side of every mark on one of these."""
    return _ids(db, "face_id", f"marked_faces WHERE mark_id {AMONG}", marks_on(db, faces))


def unmarked(db: apsw.Connection, ids: Array) -> Array:
    """Those of some clusters, and lone faces by minus their id, that no mark ties to others."""
    clusters = _ids(db, "cluster_id", f"suggestions JOIN marked_faces USING (face_id) WHERE cluster_id {AMONG}", ids)
    return np.setdiff1d(ids, np.r_[clusters, -_ids(db, "face_id", f"marked_faces WHERE face_id {AMONG}", -ids)])


def clusters_of_people(db: apsw.Connection, people: Array) -> Array:
    return _ids(db, "id", f"clusters WHERE person_id {AMONG}", distinct(people))


def _ids(db: apsw.Connection, column: str, source: str, ids: Array) -> Array:
    return columns(db, [column], source, [listed(ids)])[0]
