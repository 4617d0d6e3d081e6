"""The queries that only the review page asks. It reaches them as `catalog.review`."""

from __future__ import annotations

import json
from typing import Any

from facestore.catalog.file.connection import Database
from facestore.catalog.rows import Row, Rows
from facestore.errors import NotFoundError

_CLUSTER = """
    SELECT cluster.person_id, person.name, (
        SELECT json_group_array(face_id) FROM (
            SELECT face_id FROM suggestions WHERE cluster_id = cluster.id AND status <> 'withheld'
            ORDER BY status <> 'confirmed', confidence DESC, face_id)) AS members
    FROM clusters AS cluster LEFT JOIN people AS person ON person.id = cluster.person_id WHERE cluster.id = ?"""
_CONFIRMED = """
    SELECT face_id FROM confirmations LEFT JOIN suggestions USING (face_id)
    WHERE confirmations.person_id = ? ORDER BY confidence DESC, face_id LIMIT ?"""
_POSSIBLE = "face_runners_up WHERE person_id = ? AND probability >= ?"
_IN_PHOTOGRAPH = """
    SELECT face_id, cluster_id, person_id, name, status, confidence, box_left, box_top, box_width, box_height
    FROM face_identities JOIN faces ON faces.id = face_id WHERE face_identities.image_id = ? ORDER BY box_left"""
_MEDIAN_CROP_PX = """
    SELECT coalesce((SELECT crop_px FROM faces WHERE crop_px IS NOT NULL ORDER BY crop_px
                     LIMIT 1 OFFSET (SELECT count(crop_px) / 2 FROM faces)), 128)"""
_SUREST_FIRST = """
    SELECT value AS face_id FROM json_each(?) LEFT JOIN suggestions ON face_id = value
    ORDER BY confidence DESC, value"""
_PLACE = """
    SELECT image_id, box_left, box_top, box_width, box_height, path, modified_ns,
           (SELECT count(*) FROM faces AS mate WHERE mate.image_id = face.image_id) AS faces
    FROM faces AS face JOIN images ON images.id = image_id WHERE face.id = ?"""
# A question's key names it in the list of those skipped. Skipping "who is this?" keeps the pairs that it is in.
_ABOUT_CLUSTERS = """
    WITH unnamed AS MATERIALIZED (SELECT cluster_id, size FROM cluster_summaries WHERE person_id IS NULL),
    question AS (
        SELECT 'same' AS kind, 'same ' || pair.cluster_id || ' ' || other_cluster_id AS key, pair.cluster_id,
               other_cluster_id, min(one.size, coalesce(other.size, one.size)) AS settles, probability,
               iif(pair.person_id IS NULL, 2, 0) AS rank
        FROM cluster_lookalikes AS pair
        JOIN unnamed AS one ON one.cluster_id = pair.cluster_id
        LEFT JOIN unnamed AS other ON other.cluster_id = other_cluster_id
        WHERE probability >= :plausible AND coalesce(pair.person_id, 0) NOT IN (SELECT id FROM people WHERE hidden)
        UNION ALL
        SELECT 'who', 'who ' || cluster_id, cluster_id, NULL, size, NULL, 1 FROM unnamed WHERE size > 1)
    SELECT *, count(*) OVER () AS remaining FROM question WHERE key NOT IN (SELECT value FROM json_each(:skipped))
    ORDER BY settles DESC, rank, probability DESC, cluster_id LIMIT 1"""
_ABOUT_FACES = """
    SELECT 'face' AS kind, 'face ' || face_id AS key, face_id, person_id, name, 1 AS settles,
           confidence AS probability, count(*) OVER () AS remaining
    FROM suggestions JOIN people ON people.id = person_id
    WHERE status = 'suggested' AND confidence < :doubtful AND NOT hidden
      AND 'face ' || face_id NOT IN (SELECT value FROM json_each(:skipped))
    ORDER BY confidence, face_id LIMIT 1"""


class ReviewQueries:
    """Read-only queries. The ids come from a request, so they run through `Database.sql`, which checks parameters."""

    def __init__(self, file: Database) -> None:
        self._sql = file.sql

    # People and clusters

    def count_hidden(self) -> int:
        """How many people are hidden."""
        return int(self._sql("SELECT count(*) FROM people WHERE hidden")[0][0])

    def confirmed_faces(self, person_id: int, limit: int) -> list[int]:
        """The ids of a person's confirmed faces, surest first."""
        return [row.face_id for row in self._sql(_CONFIRMED, [person_id, limit])]

    def count_possible(self, person_id: int, min_probability: float) -> int:
        """For how many faces the person is a runner-up."""
        return int(self._sql(f"SELECT count(*) FROM {_POSSIBLE}", [person_id, min_probability])[0][0])

    def possible_faces(self, person_id: int | None, min_probability: float, limit: int, offset: int) -> Rows:
        """The faces for which the person is a runner-up, likeliest first: `face_id` and `probability`."""
        query = f"SELECT face_id, probability FROM {_POSSIBLE} ORDER BY probability DESC, face_id LIMIT ? OFFSET ?"
        return self._sql(query, [person_id, min_probability, limit, offset])

    def cluster(self, cluster_id: int) -> tuple[int | None, str | None, list[int]]:
        """A cluster's person id, name and face ids, the confirmed and surest first. One that is gone has no faces."""
        for person_id, name, members in self._sql(_CLUSTER, [cluster_id]):
            return person_id, name, json.loads(members)
        return None, None, []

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

    # Questions

    def first_questions(self, skipped: list[str], plausible: float, doubtful: float) -> list[Row]:
        """The first question about clusters and the first about a face, each with how many of its kind are `remaining`.

        Two clusters are asked about from a probability of `plausible`, and a face below a confidence of `doubtful`.
        """
        parameters = {"skipped": json.dumps(skipped), "plausible": plausible, "doubtful": doubtful}
        return [row for query in (_ABOUT_CLUSTERS, _ABOUT_FACES) for row in self._sql(query, parameters)]

    # Settings

    def last_regroup(self) -> tuple[str | None, dict[str, Any]]:
        """When the last regroup finished, and its options."""
        for finished, options in self._sql("SELECT finished, options FROM regroups ORDER BY id DESC LIMIT 1"):
            return finished, json.loads(options)
        return None, {}

    def is_calibrated(self) -> bool:
        """Whether a calibration is stored."""
        return bool(self._sql("SELECT 1 FROM calibration"))

    def median_crop_px(self) -> float:
        """The median size of the faces in pixels, or 128 if none is known."""
        return float(self._sql(_MEDIAN_CROP_PX)[0][0])

    def version(self) -> tuple[Any, ...]:
        """A value that changes whenever the engine might answer differently."""
        query = """SELECT revision, (SELECT max(id) FROM regroups), slope, intercept, size_weight
                   FROM catalog_revision LEFT JOIN calibration"""
        return tuple(self._sql(query)[0])

    def _of_face(self, query: str, face_id: int) -> Row:
        for row in self._sql(query, [face_id]):
            return row
        raise NotFoundError(f"no face has the id {face_id}")
