"""The queue of questions, ordered by how many faces an answer settles.

Naming a cluster settles its faces, and so does matching it to a person, which is asked first because it takes one key.
Joining two unnamed clusters settles the smaller. A doubtful suggestion settles one face, so those come last.
"""

from __future__ import annotations

import json
from typing import Any

from facestore import Catalog, InputError, NotFoundError
from facestore.review import views

DOUBTFUL = 0.9  # a suggestion of lower confidence is worth a question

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


def next_question(catalog: Catalog, skipped: Any) -> views.Json:
    """The first question that is not skipped, or None, and how many there are."""
    if not isinstance(skipped, list) or not all(isinstance(key, str) for key in skipped):
        raise InputError("skipped must be a list of the questions' keys")
    try:
        return _first(catalog, skipped)
    except NotFoundError:  # a regroup landed between two reads
        return _first(catalog, skipped)


def _first(catalog: Catalog, skipped: list[str]) -> views.Json:
    parameters = {"skipped": json.dumps(skipped), "plausible": views.PLAUSIBLE, "doubtful": DOUBTFUL}
    firsts = [dict(row) for query in (_ABOUT_CLUSTERS, _ABOUT_FACES) for row in catalog.sql(query, parameters)]
    remaining = sum(first.pop("remaining") for first in firsts)
    return {"question": _with_faces(catalog, firsts[0]) if firsts else None, "remaining": remaining}


def _with_faces(catalog: Catalog, question: views.Json) -> views.Json:
    if question["kind"] == "face":
        return {**question, "sample": views.confirmed_sample(catalog, question["person_id"])}
    other = question["other_cluster_id"]
    cluster = views.cluster(catalog, question["cluster_id"])
    return {**question, "cluster": cluster, "other": other and views.cluster(catalog, other)}
