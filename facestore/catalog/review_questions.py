"""The review page's open questions, as one query. Their order is by `worth`: the faces that an answer puts right.

A cluster with no name is worth its faces. A small one counts for less, unless it resembles someone who is named,
because it is more often a passer-by. A question about one face is worth the chance that its answer changes that face.
"""

from __future__ import annotations

import json

from facestore.catalog.file.connection import Database
from facestore.catalog.rows import Rows

PLAUSIBLE = 0.1  # a match that is less likely is not worth the user's time
DOUBTFUL = 0.9  # a suggestion of lower confidence is worth a question
REGULAR = 5  # a cluster of this many faces is taken for someone whom the user knows
PASSER_BY = 0.1  # the chance that a smaller one is; tools/benchmark_questions.py measures the order that these give

# A question's key names it in the list of those skipped. Skipping "who is this?" keeps the pairs that it is in.
_QUESTIONS = """
    WITH unnamed AS MATERIALIZED (
        SELECT cluster_id, size, iif(size >= :regular, 1, :passer_by) AS wanted
        FROM cluster_summaries WHERE person_id IS NULL),
    shown AS MATERIALIZED (SELECT id FROM people WHERE NOT hidden),
    pair AS MATERIALIZED (SELECT * FROM cluster_lookalikes WHERE probability >= :plausible),
    question (kind, key, cluster_id, other_cluster_id, face_id, person_id, settles, probability, worth, rank) AS (
        SELECT 'same', cluster_id || ' ' || other_cluster_id, cluster_id, other_cluster_id, NULL, person_id,
               size, probability, size * max(wanted, probability), 0
        FROM pair JOIN unnamed USING (cluster_id) WHERE person_id IN shown
        UNION ALL
        SELECT 'who', cluster_id, cluster_id, NULL, NULL, NULL, size, NULL, size * wanted, 1 FROM unnamed WHERE size > 1
        UNION ALL
        SELECT 'same', pair.cluster_id || ' ' || other_cluster_id, pair.cluster_id, other_cluster_id, NULL, NULL,
               min(one.size, other.size), probability,
               min(one.size, other.size) * probability * iif(one.size + other.size >= :regular, 1, :passer_by), 2
        FROM pair JOIN unnamed AS one USING (cluster_id) JOIN unnamed AS other ON other.cluster_id = other_cluster_id
        UNION ALL
        SELECT 'face', face_id || ' ' || person_id, NULL, NULL, face_id, person_id, 1, confidence, 1 - confidence, 3
        FROM suggestions WHERE status = 'suggested' AND confidence < :doubtful AND person_id IN shown
        UNION ALL
        SELECT 'face', face_id || ' ' || person_id, NULL, NULL, face_id, person_id, 1, probability, probability, 3
        FROM face_runners_up WHERE probability >= :plausible AND person_id IN shown
         AND face_id NOT IN (SELECT face_id FROM suggestions WHERE status < 'withheld'))
    SELECT kind, kind || ' ' || key AS key, cluster_id, other_cluster_id, face_id, person_id, settles, probability,
           count(*) OVER () AS remaining
    FROM question WHERE kind || ' ' || key NOT IN (SELECT value FROM json_each(:skipped))
    ORDER BY worth DESC, rank, probability DESC, cluster_id, face_id LIMIT :limit"""


def questions(file: Database, skipped: list[str], limit: int) -> Rows:
    bounds = {"plausible": PLAUSIBLE, "doubtful": DOUBTFUL, "regular": REGULAR, "passer_by": PASSER_BY}
    return file.sql(_QUESTIONS, {"skipped": json.dumps(skipped), "limit": limit, **bounds})
