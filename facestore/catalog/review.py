"""The queries that only the review page asks. It reaches them as `catalog.review`."""

from __future__ import annotations

import json
from contextlib import AbstractContextManager
from typing import Any

from facestore.catalog import review_questions
from facestore.catalog.decisions.representatives import representatives
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, given
from facestore.catalog.review_questions import PLAUSIBLE
from facestore.catalog.rows import Row, Rows
from facestore.errors import NotFoundError

_CLUSTER = """
    SELECT cluster.person_id, person.name, (
        SELECT json_group_array(face_id) FROM (
            SELECT face_id FROM suggestions WHERE cluster_id = cluster.id AND status <> 'withheld'
            ORDER BY status <> 'confirmed', confidence DESC, face_id)) AS members
    FROM clusters AS cluster LEFT JOIN people AS person ON person.id = cluster.person_id WHERE cluster.id = ?"""
_IGNORED_CLUSTERS = """
    SELECT cluster_id AS id, count(*) AS size, face_id AS cover_face_id, max(confidence) AS confidence
    FROM suggestions WHERE status = 'ignored' AND cluster_id IN (SELECT id FROM clusters WHERE ignored)
    GROUP BY cluster_id ORDER BY size DESC, id LIMIT ? OFFSET ?"""
_CONFIRMED = """
    SELECT face_id FROM confirmations LEFT JOIN suggestions USING (face_id)
    WHERE confirmations.person_id = ? ORDER BY confidence DESC, face_id LIMIT ?"""
_POSSIBLE = "face_runners_up WHERE person_id = ? AND probability >= ?"
_IN_PHOTOGRAPH = """
    SELECT face_id, cluster_id, person_id, name, status, confidence, box_left, box_top, box_width, box_height
    FROM face_identities JOIN faces ON faces.id = face_id WHERE face_identities.image_id = ? ORDER BY box_left"""
_SUREST_FIRST = """
    SELECT value AS face_id FROM json_each(?) LEFT JOIN suggestions ON face_id = value
    ORDER BY confidence DESC, value"""
_PLACE = """
    SELECT image_id, box_left, box_top, box_width, box_height, path, modified_ns,
           (SELECT count(*) FROM faces AS mate WHERE mate.image_id = face.image_id) AS faces
    FROM faces AS face JOIN images ON images.id = image_id WHERE face.id = ?"""
# What the user has said of a face, as text that is empty if they have said nothing.
_FACE_STAMP = """
    coalesce((SELECT 'is ' || person_id FROM confirmations WHERE face_id = face.id), '')
    || iif(face.id IN (SELECT face_id FROM affirmations), ' surely', '')
    || iif(face.id IN (SELECT face_id FROM ignored_faces), 'ignored', '')
    || coalesce((SELECT ' not ' || group_concat(person_id) FROM rejections WHERE face_id = face.id), '')
    || coalesce((SELECT ' marked ' || group_concat(mark_id) FROM marked_faces
                 WHERE face_id = face.id AND side = 1), '')"""
_PERSON_STAMP = """
    SELECT json_array(name, born, hidden, cover_face_id,
        (SELECT count(*) FROM confirmations WHERE person_id = ?1),
        (SELECT count(*) FROM rejections WHERE person_id = ?1),
        (SELECT count(*) FROM marks WHERE person_id = ?1))
    FROM people WHERE id = ?1"""
_NEW = """
    face_identities WHERE status <> 'ignored' AND face_id IN (
        SELECT id FROM faces WHERE id > :face
        UNION SELECT face_id FROM identity_changes WHERE regroup_id > :regroup AND person_id IS NOT old_person_id
          AND face_id IN (SELECT face_id FROM suggestions WHERE status = 'suggested'))"""
_BYSTANDERS = f"""
    WITH mate AS (SELECT id FROM faces WHERE image_id IN (SELECT image_id FROM faces WHERE id IN {GIVEN}))
    SELECT face_id, person_id, name, status, face_id IN mate AS shares_photograph FROM face_identities
    WHERE face_id IN (SELECT id FROM mate UNION SELECT face_id FROM suggestions
                      WHERE cluster_id IN (SELECT cluster_id FROM suggestions WHERE face_id IN {GIVEN})
                      EXCEPT SELECT * FROM {GIVEN})
    ORDER BY face_id"""
_PHOTOGRAPHS = """
    SELECT face_id, image_id, taken, status FROM person_photos WHERE person_id = ?
    ORDER BY taken DESC, image_id DESC LIMIT ? OFFSET ?"""
_STATE = """
    SELECT revision, (SELECT max(id) FROM regroups) AS regroup_id, (SELECT max(id) FROM faces) AS face_id,
           revision > coalesce((SELECT revision FROM regroups ORDER BY id DESC LIMIT 1), 0) AS due,
           (SELECT id FROM regroups WHERE counts ->> 'moved_faces' OR counts ->> 'new_suggestions'
               OR counts ->> 'withdrawn_suggestions' ORDER BY id DESC LIMIT 1) AS changing_regroup_id
    FROM catalog_revision"""
_GROUPING = """
    SELECT count(*) AS groups, total(size) AS faces, coalesce(max(size), 0) AS largest
    FROM cluster_summaries WHERE size > 1"""


class ReviewQueries:
    """Read-only queries. The ids come from a request, so they run through `Database.sql`, which checks parameters."""

    plausible = PLAUSIBLE

    def __init__(self, file: Database) -> None:
        self._file, self._sql = file, file.sql

    def reading(self) -> AbstractContextManager[object]:
        """A block whose queries all see one state of the catalog."""
        return self._file.reading()

    def writing(self, timeout: float) -> AbstractContextManager[object]:
        """A transaction that waits only `timeout` seconds for other programs."""
        return self._file.writing(timeout=timeout)

    # People and clusters

    def names(self) -> Rows:
        """Everyone's `id` and `name`."""
        return self._sql("SELECT id, name FROM people ORDER BY id")

    def person_stamp(self, person_id: int) -> str | None:
        """Text that changes with whatever is decided about a person. None if they are gone."""
        return next((row[0] for row in self._sql(_PERSON_STAMP, [person_id])), None)

    def photographs(self, person_id: int, limit: int, offset: int) -> Rows:
        """A person's photographs, newest first, each with their face in it."""
        return self._sql(_PHOTOGRAPHS, [person_id, limit, offset])

    def count_hidden(self) -> int:
        """How many people are hidden."""
        return int(self._sql("SELECT count(*) FROM people WHERE hidden")[0][0])

    def confirmed_faces(self, person_id: int, limit: int) -> list[int]:
        """The ids of a person's confirmed faces, surest first."""
        return [row.face_id for row in self._sql(_CONFIRMED, [person_id, limit])]

    def count_possible(self, person_id: int) -> int:
        """For how many faces the person is a runner-up."""
        return int(self._sql(f"SELECT count(*) FROM {_POSSIBLE}", [person_id, PLAUSIBLE])[0][0])

    def possible_faces(self, person_id: int | None, limit: int, offset: int) -> Rows:
        """The faces for which the person is a runner-up, likeliest first: `face_id` and `probability`."""
        query = f"SELECT face_id, probability FROM {_POSSIBLE} ORDER BY probability DESC, face_id LIMIT ? OFFSET ?"
        return self._sql(query, [person_id, PLAUSIBLE, limit, offset])

    def cluster(self, cluster_id: int) -> tuple[int | None, str | None, list[int]]:
        """A cluster's person id, name and face ids, the confirmed and surest first. One that is gone has no faces.

        An unnamed cluster begins with the faces that naming it would confirm.
        """
        for person_id, name, listed in self._sql(_CLUSTER, [cluster_id]):
            members = json.loads(listed)
            with self._file.reading() as db:
                first = [] if person_id else representatives(db, members)
            return person_id, name, list(dict.fromkeys(first + members))
        return None, None, []

    def ignored_clusters(self, limit: int, offset: int) -> Rows:
        """The ignored clusters, largest first: `id`, `size` and `cover_face_id`."""
        return self._sql(_IGNORED_CLUSTERS, [limit, offset])

    def is_ignored(self, cluster_id: int) -> bool:
        """Whether a cluster is ignored."""
        return bool(self._sql("SELECT 1 FROM clusters WHERE id = ? AND ignored", [cluster_id]))

    # Faces

    def identity(self, face_id: int) -> Row:
        """A face's row of `face_identities`."""
        return self._of_face("SELECT * FROM face_identities WHERE face_id = ?", face_id)

    def place(self, face_id: int) -> Row:
        """A face's box, its image's path and modification time, and how many `faces` that image has."""
        return self._of_face(_PLACE, face_id)

    def runners_up(self, face_id: int) -> Rows:
        """Who else a face may be, likeliest first."""
        query = "SELECT person_id, name, probability FROM face_runners_up WHERE face_id = ? ORDER BY probability DESC"
        return self._sql(query, [face_id])

    def surest_first(self, face_ids: list[int]) -> list[int]:
        """The ids in order of falling confidence."""
        return [row.face_id for row in self._sql(_SUREST_FIRST, [json.dumps(face_ids)])]

    def in_photograph(self, image_id: int) -> Rows:
        """The faces of an image with their identities and boxes, from left to right."""
        return self._sql(_IN_PHOTOGRAPH, [image_id])

    def taken(self, image_id: int) -> str | None:
        """When an image was taken."""
        return next((row.taken for row in self._sql("SELECT taken FROM images WHERE id = ?", [image_id])), None)

    def face_stamps(self, face_ids: list[int]) -> dict[int, str]:
        """For each of the faces that exists, text that changes with whatever is decided about it."""
        query = f"SELECT id, {_FACE_STAMP} FROM faces AS face WHERE id IN {GIVEN}"
        return dict(self._sql(query, given(face_ids)))

    def bystanders(self, face_ids: list[int]) -> Rows:
        """The other faces of these faces' clusters and photographs, by id."""
        return self._sql(_BYSTANDERS, given(face_ids))

    def identities(self, face_ids: list[int]) -> Rows:
        """The faces' rows of `face_identities`, by id."""
        return self._sql(f"SELECT * FROM face_identities WHERE face_id IN {GIVEN} ORDER BY face_id", given(face_ids))

    def cluster_of(self, face_id: int) -> int | None:
        """The cluster that a face is shown in."""
        return next((face.cluster_id for face in self.identities([face_id])), None)

    def likelier_name(self, face_id: int) -> str | None:
        """Whom a face with a doubtful confirmation is more like."""
        query = "SELECT likelier_name FROM doubtful_confirmations WHERE face_id = ?"
        return next((row[0] for row in self._sql(query, [face_id])), None)

    # What is new: the faces that were added, or suggested, after a given face and regroup

    def count_new(self, since: tuple[int, int]) -> dict[int | None, int]:
        """How many faces are new for each person, and under None for nobody."""
        query = f"SELECT person_id, count(*) FROM {_NEW} GROUP BY person_id"
        return {person: faces for person, faces in self._sql(query, {"face": since[0], "regroup": since[1]})}

    def new_faces(self, since: tuple[int, int], person_id: int | None, limit: int, offset: int) -> Rows:
        """The new faces of one person or of all, as rows of `face_identities`. Each person's come together."""
        query = f"""SELECT * FROM {_NEW} AND (:person IS NULL OR person_id = :person)
                    ORDER BY name NULLS LAST, person_id, cluster_id NULLS LAST, face_id LIMIT :limit OFFSET :offset"""
        page = {"person": person_id, "limit": limit, "offset": offset}
        return self._sql(query, {"face": since[0], "regroup": since[1], **page})

    # Questions and decisions

    def questions(self, skipped: list[str], limit: int = -1) -> Rows:
        """The open questions but for those with a skipped key, the most useful first."""
        return review_questions.questions(self._file, skipped, limit)

    def standing(self, since: int) -> list[int]:
        """The ids in the history from this one on."""
        return [row.id for row in self._sql("SELECT id FROM history WHERE id >= ?", [since])]

    # Regroups and settings

    def state(self) -> Row:
        """The revision, whether a regroup is `due`, the last face and regroup, and the last that changed anything."""
        return self._sql(_STATE)[0]

    def last_regroup(self) -> dict[str, Any] | None:
        """When the last regroup `finished`, with its options and its counts of what changed."""
        query = "SELECT finished, options, counts FROM regroups ORDER BY id DESC LIMIT 1"
        for finished, options, counts in self._sql(query):
            return {"finished": finished, **json.loads(options), **json.loads(counts)}
        return None

    def grouping(self) -> Row:
        """How many clusters of two or more faces there are, the faces in them, and the size of the largest."""
        return self._sql(_GROUPING)[0]

    def is_calibrated(self) -> bool:
        """Whether a calibration is stored."""
        return bool(self._sql("SELECT 1 FROM calibration"))

    def median_log_size(self) -> float:
        """log2 of the median size of the faces, as grouping sees their sizes."""
        import numpy as np

        from facestore.catalog.arrays import SIZE, columns
        from facestore.common.probability import log_sizes

        with self._file.reading() as db:
            (sizes,) = columns(db, [SIZE], "faces", dtype=np.float64)
        return float(log_sizes(np.array([np.nan]), known=sizes)[0])

    def count_faces(self) -> int:
        """How many faces there are."""
        return int(self._sql("SELECT count(*) FROM faces")[0][0])

    def version(self) -> tuple[Any, ...]:
        """A value that changes whenever the engine might answer differently."""
        query = """SELECT revision, (SELECT max(id) FROM regroups), slope, intercept, size_weight
                   FROM catalog_revision LEFT JOIN calibration"""
        return tuple(self._sql(query)[0])

    def _of_face(self, query: str, face_id: int) -> Row:
        for row in self._sql(query, [face_id]):
            return row
        raise NotFoundError(f"no face has the id {face_id}")
