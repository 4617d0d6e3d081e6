"""The review page's open questions, as one query. Their order is by `worth`: the faces that an answer puts right.

Naming a cluster is worth its faces, and so is matching it to a person, which comes first because it takes one key. Any
other question is worth the faces that its answer would change, times the chance of that answer.
tools/benchmark_questions.py measures this order.
"""

from __future__ import annotations

import json

from facestore.catalog.file.connection import Database
from facestore.catalog.rows import Rows

PLAUSIBLE = 0.1  # a match that is less likely is not worth the user's time
DOUBTFUL = 0.9  # a suggestion of lower confidence is worth a question

# A question's key names it in the list of those skipped. Skipping "who is this?" keeps the pairs that it is in.
_QUESTIONS = """
    WITH sized AS MATERIALIZED (SELECT cluster_id, person_id, size FROM cluster_summaries),
    unnamed AS MATERIALIZED (SELECT cluster_id, size FROM sized WHERE person_id IS NULL),
    shown AS MATERIALIZED (SELECT id FROM people WHERE NOT hidden),
    pair AS MATERIALIZED (SELECT * FROM cluster_lookalikes WHERE probability >= :plausible),
    two_names AS MATERIALIZED (
        SELECT one.cluster_id, other.cluster_id AS other_cluster_id, min(one.size, other.size) AS size,
               max(probability) AS probability,
               min(one.person_id, other.person_id) AS person_id, max(one.person_id, other.person_id) AS other_person_id
        FROM lookalikes JOIN sized AS one USING (cluster_id) JOIN sized AS other ON other.cluster_id = other_cluster_id
        WHERE probability >= :plausible AND one.person_id <> other.person_id
          AND one.person_id IN shown AND other.person_id IN shown
        GROUP BY 5, 6),
    question (kind, key, cluster_id, other_cluster_id, face_id, person_id, settles, probability, worth, rank) AS (
        SELECT 'same', cluster_id || ' ' || other_cluster_id, cluster_id, other_cluster_id, NULL, person_id,
               size, probability, size, 0
        FROM pair JOIN unnamed USING (cluster_id) WHERE person_id IN shown
        UNION ALL
        SELECT 'who', cluster_id, cluster_id, NULL, NULL, NULL, size, NULL, size, 1 FROM unnamed WHERE size > 1
        UNION ALL
        SELECT 'same', pair.cluster_id || ' ' || other_cluster_id, pair.cluster_id, other_cluster_id, NULL, NULL,
               min(one.size, other.size), probability, min(one.size, other.size) * probability, 2
        FROM pair JOIN unnamed AS one USING (cluster_id) JOIN unnamed AS other ON other.cluster_id = other_cluster_id
        UNION ALL
        SELECT 'names', person_id || ' ' || other_person_id, cluster_id, other_cluster_id, NULL, NULL,
               size, probability, size * probability, 2
        FROM two_names WHERE NOT EXISTS (  -- they share no photograph
            SELECT 1 FROM suggestions AS own CROSS JOIN faces AS face ON face.id = own.face_id
            CROSS JOIN faces AS mate USING (image_id) CROSS JOIN suggestions AS rival ON rival.face_id = mate.id
            WHERE own.person_id = two_names.person_id AND rival.person_id = other_person_id)
        AND NOT EXISTS (  -- and no confirmed face of either is ruled out as the other
            SELECT 1 FROM confirmations AS own WHERE own.person_id IN (two_names.person_id, other_person_id)
            AND EXISTS (SELECT 1 FROM ruled_out WHERE face_id = own.face_id
                        AND person_id = two_names.person_id + other_person_id - own.person_id))
        UNION ALL
        SELECT 'doubt', face_id, NULL, NULL, face_id, person_id, 1, probability,
               1 - probability + probability * coalesce(size, 1), 3
        FROM doubtful_confirmations LEFT JOIN unnamed ON cluster_id = likelier_cluster_id WHERE person_id IN shown
        UNION ALL
        SELECT 'face', face_id || ' ' || person_id, NULL, NULL, face_id, person_id, 1, confidence, 1 - confidence, 4
        FROM suggestions WHERE status = 'suggested' AND confidence < :doubtful AND person_id IN shown
        UNION ALL
        SELECT 'face', face_id || ' ' || person_id, NULL, NULL, face_id, person_id, 1, probability, probability, 4
        FROM face_runners_up WHERE probability >= :plausible AND person_id IN shown
         AND face_id NOT IN (SELECT face_id FROM suggestions WHERE status < 'withheld'))
    SELECT kind, kind || ' ' || key AS key, cluster_id, other_cluster_id, face_id, person_id, settles, probability,
           count(*) OVER () AS remaining
    FROM question WHERE kind || ' ' || key NOT IN (SELECT value FROM json_each(:skipped))
    ORDER BY worth DESC, rank, probability DESC, cluster_id, face_id LIMIT :limit"""


def questions(file: Database, skipped: list[str], limit: int) -> Rows:
    bounds = {"plausible": PLAUSIBLE, "doubtful": DOUBTFUL}
    return file.sql(_QUESTIONS, {"skipped": json.dumps(skipped), "limit": limit, **bounds})
