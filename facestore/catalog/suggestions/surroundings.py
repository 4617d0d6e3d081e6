"""Reading stored clusters and lone faces as single rows, for work on a part of the library.

An id here is a cluster's, or minus the id of a face that is in no cluster.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import apsw
import numpy as np

from facestore.catalog.arrays import AMONG, columns, distinct, embedding_model, listed, look_up, read_vectors, rows_of
from facestore.catalog.suggestions.library import by_id, read_confirmed
from facestore.records import Array, Surroundings

_AT_ONCE = 16_384
_ALONE = """NOT EXISTS (SELECT 1 FROM suggestions WHERE face_id = {0} AND status <> 'withheld')
            AND {0} NOT IN ignored_faces AND {0} NOT IN (SELECT face_id FROM doubts)"""
_CLUSTERS = f"""
    SELECT id, coalesce(person_id, -1), ignored, shots, faint, small, iif(length(mean) = ?2, mean, NULL),
           (SELECT count(*) FROM (SELECT 1 FROM suggestions
                                  WHERE cluster_id = id AND status = 'confirmed' AND clusters.person_id LIMIT 1000))
    FROM clusters LEFT JOIN cluster_vectors ON cluster_id = id WHERE id {AMONG.replace("?", "?1")} ORDER BY id"""
_MATES = f"""faces AS mate CROSS JOIN suggestions ON face_id = mate.id
             WHERE mate.image_id {AMONG} AND status <> 'withheld'"""


def every_id(db: apsw.Connection) -> Array:
    (faces,) = columns(db, ["id"], f"faces WHERE {_ALONE.format('id')}")
    return np.r_[columns(db, ["id"], "clusters")[0], -faces]


def ids_since(db: apsw.Connection, revision: int, regroup_id: int, cluster_id: int) -> Array:
    """The clusters made after that one, and the faces that may have come to be alone since a revision and a regroup."""
    moved = """(SELECT face_id FROM changes WHERE revision > ? AND face_id IS NOT NULL
                UNION SELECT face_id FROM regrouped_faces WHERE regroup_id > ? AND cluster_id IS NULL) AS moved"""
    (faces,) = columns(db, ["face_id"], f"{moved} WHERE {_ALONE.format('moved.face_id')}", [revision, regroup_id])
    return np.r_[columns(db, ["id"], "clusters WHERE id > ?", [cluster_id])[0], -faces]


def newest_among_others(db: apsw.Connection, count: int) -> Array:
    """The unit vectors of the newest so many faces, and of as many more from all over the library."""
    (newest,) = columns(db, ["face_id"], "(SELECT face_id FROM vectors ORDER BY face_id DESC LIMIT ?)", [count])
    ids = np.union1d(newest, np.linspace(1, newest.max(initial=1), count).astype(np.int64))
    return read_vectors(db, embedding_model(db)[1], len(ids), f"face_id {AMONG}", [listed(ids)])[1]


def in_blocks(db: apsw.Connection, ids: Array) -> Iterator[Surroundings]:
    for start in range(0, len(ids), _AT_ONCE):
        yield read_surroundings(db, ids[start : start + _AT_ONCE])


def read_surroundings(db: apsw.Connection, ids: Array) -> Surroundings:
    """Those of these that still exist, by rising id, with no photographs."""
    dimension = embedding_model(db)[1]
    wanted, parameters = f"face_id {AMONG} AND {_ALONE.format('vectors.face_id')}", [listed(-ids[ids < 0])]
    faces, vectors, _ = read_vectors(db, dimension, len(ids), wanted, parameters)
    person = read_confirmed(db, faces, faces)[::-1]
    table = np.zeros((len(faces), 7))
    table[:, 0], table[:, 1], table[:, 3], table[:, 6] = -faces[::-1], person, 1, person >= 0
    stored: list[Any] = db.execute(_CLUSTERS, [listed(ids[ids > 0]), 4 * dimension]).fetchall()
    rows, means = [], []
    for *row, mean, votes in stored:
        if mean is None:
            row[3:], mean = _from_members(db, row[0], dimension)
        if mean is not None:
            rows.append((*row, votes))
            means.append(mean)
    table = np.r_[table, np.reshape(rows, (-1, 7))]
    mean = np.r_[vectors[::-1], np.frombuffer(b"".join(means), "<f4").reshape(len(means), dimension)]
    ids, person, ignored, shots, _, _, votes = table.astype(np.int64).T
    return Surroundings(ids, mean, shots, table[:, 4:6], person, votes, ignored > 0, np.empty((0, 2), np.int64))


def _from_members(db: apsw.Connection, cluster: int, dimension: int) -> tuple[list[float], bytes | None]:
    """The shots, flaws and mean of a cluster that has changed since the last regroup."""
    (faces,) = columns(db, ["face_id"], "suggestions WHERE cluster_id = ? AND status <> 'withheld'", [cluster])
    sample = faces[:: len(faces) // 500 + 1]
    vectors = read_vectors(db, dimension, len(sample), f"face_id {AMONG}", [listed(sample)])[1]
    return [len(faces), 0, 0], vectors.mean(0).astype("<f4").tobytes() if len(vectors) else None


def with_photographs(
    db: apsw.Connection, around: Surroundings, images: Array, without: Array
) -> tuple[Surroundings, Array]:
    """Note which clusters have a face in these images, the rising face ids `without` aside.

    Also gives the (m, 2) image and person of each such face that is suggested for someone.
    """
    wanted = ["mate.id", "mate.image_id", "cluster_id", "coalesce(person_id, -1)"]
    face, image, cluster, person = by_id(columns(db, wanted, _MATES, [listed(distinct(images))]))
    other = rows_of(without, face) < 0
    place = look_up(around.ids, np.arange(len(around.ids)), cluster)
    beside = np.column_stack([image, place])[other & (place >= 0)]
    return around._replace(beside=beside), np.column_stack([image, person])[other & (person >= 0)]
