"""The rows of `face_pairs`, in which a few faces stand for their clusters."""

from __future__ import annotations

import json
from collections import defaultdict

import apsw

from facestore.catalog.lookup import GIVEN, given

Pair = tuple[int, int, str]


def insert_pairs(db: apsw.Connection, pairs: list[tuple[int, int]], verdict: str) -> None:
    db.executemany(
        """INSERT INTO face_pairs SELECT ?1, ?2, ?3
           WHERE NOT EXISTS (SELECT 1 FROM face_pairs WHERE face_id = ?2 AND other_face_id = ?1)
           ON CONFLICT DO NOTHING""",
        [(*pair, verdict) for pair in pairs],
    )


def drop_pairs(db: apsw.Connection, ids: list[int], other_ids: list[int], condition: str) -> None:
    others = set(other_ids)
    for near, far in ("face_id", "other_face_id"), ("other_face_id", "face_id"):
        rows = db.execute(f"SELECT {near}, {far} FROM face_pairs WHERE {near} IN {GIVEN} AND {condition}", given(ids))
        pairs = [pair for pair in rows if pair[1] in others]
        db.executemany(f"DELETE FROM face_pairs WHERE {near} = ? AND {far} = ?", pairs)


def withdraw_differences(db: apsw.Connection, ids: list[int], person_id: int) -> None:
    """Drop the pairs that call these faces different from each other, or from this person's faces."""
    for near, far in ("face_id", "other_face_id"), ("other_face_id", "face_id"):
        db.execute(
            f"""DELETE FROM face_pairs AS pair WHERE verdict <> 'same' AND {near} IN {GIVEN} AND (+{far} IN {GIVEN}
                OR EXISTS (SELECT 1 FROM face_identities WHERE face_id = pair.{far} AND person_id = :person))""",
            given(ids, person=person_id),
        )


def hand_on_pairs(db: apsw.Connection, leaving: list[int]) -> list[tuple[Pair, Pair]]:
    """Before faces are removed or ignored, let others stand for their clusters. Gives (old, new) pairs."""
    query = f"""SELECT face_id, other_face_id, verdict FROM face_pairs
                WHERE other_face_id IN {GIVEN} OR (face_id IN {GIVEN} AND verdict <> 'detached')"""
    pairs, gone = list(db.execute(query, given(leaving))), set(leaving)
    if not pairs:
        return []
    standing_in = {other for _, other, _ in pairs} | {face for face, _, verdict in pairs if verdict != "detached"}
    heirs = _heirs(db, standing_in & gone, gone)
    handed = []
    for face, other, verdict in pairs:
        new = face if verdict == "detached" else heirs.get(face, face), heirs.get(other, other)
        if new[0] != new[1] and gone.isdisjoint(new):
            insert_pairs(db, [new], verdict)
            handed += [((face, other, verdict), (*new, verdict))] * db.changes()
    return handed


def add_to_history(db: apsw.Connection, handed: list[tuple[Pair, Pair]]) -> None:
    """A removal is no decision, so each new pair joins the one that made its forerunner, and is undone with that."""
    if handed:
        makers = dict(
            db.execute("SELECT new_row, max(history_id) FROM history_rows WHERE table_name = 'face_pairs' GROUP BY 1")
        )
        rows = [(makers[made], json.dumps(new)) for old, new in handed if (made := json.dumps(old)) in makers]
        db.executemany("INSERT INTO history_rows VALUES (?, 'face_pairs', NULL, ?)", rows)


def _heirs(db: apsw.Connection, faces: set[int], gone: set[int]) -> dict[int, int]:
    """For each face, the most similar one that stays in its cluster: a cluster that was joined has two sides."""
    from facestore.catalog.arrays import embedding_model, read_vectors

    clusters = defaultdict(set)
    query = f"SELECT cluster_id, face_id FROM suggestions WHERE face_id IN {GIVEN} AND status <> 'withheld'"
    for cluster, face in db.execute(query, given(faces)):
        clusters[cluster].add(face)
    heirs, shown = {}, "FROM suggestions WHERE cluster_id = ? AND status <> 'withheld'"
    for cluster, anchors in clusters.items():
        size = db.execute(f"SELECT count(*) {shown}", [cluster]).get
        ids, vectors, _ = read_vectors(
            db, embedding_model(db)[1], size, f"face_id IN (SELECT face_id {shown})", [cluster]
        )
        staying = [row for row, face in enumerate(ids.tolist()) if face not in gone]
        for row, face in enumerate(ids.tolist() if staying else ()):
            if face in anchors:
                heirs[face] = int(ids[staying][(vectors @ vectors[row])[staying].argmax()])
    return heirs
