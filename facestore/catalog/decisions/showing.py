"""The derived rows that show a decision about clusters until the next regroup. No decision's meaning rests on them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import apsw

from facestore.catalog.lookup import GIVEN, column, given


def members(db: apsw.Connection, cluster: int) -> list[int]:
    """The faces shown in a cluster: the confirmed first, then from the surest down."""
    query = """SELECT face_id FROM suggestions WHERE cluster_id = ? AND status <> 'withheld'
               ORDER BY status <> 'confirmed', confidence DESC, face_id"""
    return column(db, query, [cluster])


def by_cluster(db: apsw.Connection, ids: Iterable[int], condition: str) -> dict[int, list[int]]:
    """Those of these faces whose suggestion meets a condition, by cluster, surest first."""
    clusters = defaultdict(list)
    query = f"SELECT cluster_id, face_id FROM suggestions WHERE face_id IN {GIVEN} AND {condition}"
    for cluster, face in db.execute(f"{query} ORDER BY confidence DESC, face_id", given(ids)):
        clusters[cluster].append(face)
    return clusters


def move_faces(db: apsw.Connection, face_ids: list[int], cluster: int | None) -> int:
    """Show faces in another cluster, or in a new one. Gives that cluster's id."""
    sources = column(db, f"SELECT DISTINCT cluster_id FROM suggestions WHERE face_id IN {GIVEN}", given(face_ids))
    db.execute("INSERT INTO clusters (id) VALUES (?) ON CONFLICT DO NOTHING", [cluster])
    cluster = cluster or db.last_insert_rowid()
    db.execute(
        f"""UPDATE suggestions SET cluster_id = :cluster, person_id = NULL, status = 'withheld'
                WHERE face_id IN {GIVEN};
            INSERT INTO routine_recheck SELECT * FROM {GIVEN};
            INSERT INTO routine_settle SELECT * FROM {GIVEN} WHERE value IN (SELECT face_id FROM confirmations)""",
        given(face_ids, cluster=cluster),
    )
    inside = "SELECT 1 FROM suggestions WHERE cluster_id = clusters.id"
    db.execute(
        f"""DELETE FROM clusters WHERE id IN {GIVEN} AND NOT EXISTS ({inside});
            INSERT INTO routine_assign SELECT id, NULL FROM clusters
            WHERE id IN {GIVEN} AND person_id IS NOT NULL AND NOT EXISTS ({inside} AND status = 'confirmed')""",
        given(sources),
    )
    return cluster


def show_as(db: apsw.Connection, cluster: int, person_id: int) -> None:
    """Give a cluster to a person who is confirmed in it, however few the confirmations: the user spoke of all of it."""
    db.execute(
        """INSERT INTO routine_assign SELECT id, ?2 FROM clusters WHERE id = ?1 AND person_id IS NOT ?2 AND EXISTS (
               SELECT 1 FROM suggestions CROSS JOIN confirmations AS confirmation USING (face_id)
               WHERE cluster_id = ?1 AND confirmation.person_id = ?2)""",
        [cluster, person_id],
    )


def show_as_ignored(db: apsw.Connection, cluster: int) -> None:
    """Set a cluster aside, if it is unnamed and holds a face that was ignored as one of a cluster."""
    db.execute(
        """UPDATE clusters SET ignored = 1 WHERE id = :cluster AND person_id IS NULL AND EXISTS (
               SELECT 1 FROM suggestions CROSS JOIN ignored_cluster_faces USING (face_id) WHERE cluster_id = :cluster);
           INSERT INTO routine_settle SELECT face_id FROM suggestions WHERE cluster_id = :cluster
               ORDER BY face_id NOT IN (SELECT face_id FROM ignored_cluster_faces)""",
        {"cluster": cluster},
    )


def show_by_the_rules(db: apsw.Connection, cluster: int) -> None:
    """Take a cluster's name away, unless its confirmations alone would give it."""
    db.execute(
        """INSERT INTO routine_assign VALUES (:cluster, NULL);
           INSERT INTO routine_settle SELECT face_id FROM suggestions CROSS JOIN confirmations USING (face_id)
               WHERE cluster_id = :cluster""",
        {"cluster": cluster},
    )
