"""Setting faces and whole clusters aside, and bringing them back."""

from __future__ import annotations

import apsw

from facestore.catalog.decisions import showing
from facestore.catalog.decisions.faces import withdraw
from facestore.catalog.decisions.history import deciding
from facestore.catalog.decisions.marks import add_mark, marks_of, withdraw_faces
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, Ids, column, find_cluster, find_faces, given
from facestore.catalog.results import Decision
from facestore.common.words import counted

_IGNORED = f"SELECT face_id FROM face_identities WHERE face_id IN {GIVEN} AND status = 'ignored'"


def ignore(file: Database, face_ids: Ids) -> Decision:
    with deciding(file, "ignore") as draft:
        ids = find_faces(draft.db, face_ids)
        withdraw(draft, "confirmations", "true", ids)
        _insert(draft.db, "ignored_faces", ids)
        draft.summary = f"Ignored {counted(len(ids), 'face')}."
    return draft.result


def ignore_cluster(file: Database, cluster_id: int) -> Decision:
    with deciding(file, "ignore_cluster") as draft:
        db, (cluster, person_id) = draft.db, find_cluster(draft.db, cluster_id)
        query = "SELECT face_id FROM suggestions WHERE cluster_id = ? AND status IN ('grouped', 'suggested')"
        ids = column(db, query, [cluster])
        _insert(db, "ignored_faces", ids)
        if person_id is None:  # a named person's new photographs stay theirs
            _insert(db, "ignored_cluster_faces", ids)
            showing.show_as_ignored(db, cluster)
        draft.summary = f"Ignored {counted(len(ids), 'face')} of cluster {cluster}."
    return draft.result


def unignore(file: Database, face_ids: Ids) -> Decision:
    with deciding(file, "unignore") as draft:
        draft.face_ids = column(draft.db, _IGNORED, given(find_faces(draft.db, face_ids)))
        draft.summary = f"Stopped ignoring {counted(bring_back(draft.db, draft.face_ids), 'face')}."
    return draft.result


def unignore_cluster(file: Database, cluster_id: int) -> Decision:
    with deciding(file, "unignore_cluster") as draft:
        cluster, _ = find_cluster(draft.db, cluster_id)
        count = bring_back(draft.db, ignored_members(draft.db, cluster))
        draft.summary = f"Stopped ignoring {counted(count, 'face')} of cluster {cluster}."
    return draft.result


def ignored_members(db: apsw.Connection, cluster: int) -> list[int]:
    query = """SELECT face_id FROM suggestions WHERE cluster_id = ?
               AND (status = 'ignored' OR face_id IN (SELECT face_id FROM ignored_cluster_faces))"""
    return column(db, query, [cluster])


def bring_back(db: apsw.Connection, face_ids: Ids) -> int:
    """Stop ignoring faces, and give how many that is, with the rest of each cluster that is no longer ignored.

    Faces that leave a cluster which stays ignored are parted from it, or the next regroup would ignore them again.
    That lasts only while the others are ignored.
    """
    returning = set(face_ids)
    for cluster, faces in showing.by_cluster(db, returning, "status = 'ignored'").items():
        inside = ignored_members(db, cluster)
        flagged = column(db, f"SELECT face_id FROM ignored_cluster_faces WHERE face_id IN {GIVEN}", given(inside))
        if staying := set(flagged) - returning:
            showing.move_faces(db, faces, None)
            add_mark(db, "detached", faces, staying, inferred=True)
        else:
            returning.update(inside)
    for mark in marks_of(db, returning, "verdict = 'detached' AND inferred"):
        withdraw_faces(db, mark, mark.other & returning)
    db.execute(f"DELETE FROM ignored_faces WHERE face_id IN {GIVEN}", given(returning))
    return len(returning)


def _insert(db: apsw.Connection, table: str, ids: list[int]) -> None:
    db.execute(f"INSERT INTO {table} (face_id) SELECT value FROM {GIVEN} WHERE true ON CONFLICT DO NOTHING", given(ids))
