-- The documented views. They are no part of the format: opening a catalog re-creates any that differs from this file.
--
-- DuckDB parses and runs these itself, so they, and the views that they use, keep to SQL that means the same there: no
-- `CROSS JOIN ... ON`, `IN table`, `IS NOT value` or `iif`, and no tie that a LIMIT could break either way. Its own copy
-- of SQLite is 3.38, which refuses the whole file over one `IS DISTINCT FROM` in any view or trigger.

CREATE VIEW face_identities AS
    -- One row per face. Status is confirmed, suggested (for a named person), grouped (in an unnamed cluster), alone or
    -- ignored. Confidence is 1 when confirmed and 0 when alone or ignored. In three parts, so that a condition on the
    -- person, the cluster or the photograph can use an index in each.
    SELECT face.id AS face_id, face.image_id, image.path, suggestion.cluster_id, confirmation.person_id, person.name,
           'confirmed' AS status, 1.0 AS confidence
    FROM confirmations AS confirmation
    JOIN faces AS face ON face.id = confirmation.face_id
    JOIN images AS image ON image.id = face.image_id
    JOIN people AS person ON person.id = confirmation.person_id
    LEFT JOIN suggestions AS suggestion ON suggestion.face_id = face.id AND suggestion.status <> 'withheld'
    UNION ALL
    SELECT face.id, face.image_id, image.path, suggestion.cluster_id, suggestion.person_id, person.name,
           'suggested', +suggestion.confidence
    FROM suggestions AS suggestion
    JOIN faces AS face ON face.id = suggestion.face_id
    JOIN images AS image ON image.id = face.image_id
    JOIN people AS person ON person.id = suggestion.person_id
    WHERE suggestion.status = 'suggested' AND face.id NOT IN (SELECT face_id FROM confirmations)
    UNION ALL
    SELECT face.id, face.image_id, image.path, suggestion.cluster_id, CAST(NULL AS INTEGER), CAST(NULL AS TEXT),
           CASE WHEN face.id IN (SELECT face_id FROM ignored_faces) THEN 'ignored'
                ELSE coalesce(suggestion.status, 'alone') END,
           CASE WHEN suggestion.status = 'grouped' THEN suggestion.confidence ELSE 0.0 END
    FROM faces AS face
    JOIN images AS image ON image.id = face.image_id
    LEFT JOIN suggestions AS suggestion ON suggestion.face_id = face.id AND suggestion.status <> 'withheld'
    WHERE coalesce(suggestion.status, '') <> 'suggested' AND face.id NOT IN (SELECT face_id FROM confirmations);

CREATE VIEW person_photos AS
    -- The photographs of a person: one row per person and photograph, confirmed or suggested.
    SELECT confirmation.person_id, person.name, face.image_id, image.path, image.taken, face.id AS face_id,
           'confirmed' AS status, 1.0 AS confidence
    FROM confirmations AS confirmation
    JOIN faces AS face ON face.id = confirmation.face_id
    JOIN images AS image ON image.id = face.image_id
    JOIN people AS person ON person.id = confirmation.person_id
    WHERE NOT EXISTS (SELECT 1 FROM faces AS twin CROSS JOIN confirmations AS other
                      WHERE twin.image_id = face.image_id AND twin.id < face.id
                        AND other.face_id = twin.id AND other.person_id = person.id)
    UNION ALL
    SELECT suggestion.person_id, person.name, face.image_id, image.path, image.taken, face.id,
           'suggested', +suggestion.confidence
    FROM suggestions AS suggestion
    JOIN faces AS face ON face.id = suggestion.face_id
    JOIN images AS image ON image.id = face.image_id
    JOIN people AS person ON person.id = suggestion.person_id
    WHERE suggestion.status = 'suggested';

CREATE VIEW photo_people AS
    -- Who is in a photograph: one row per image, with the names joined by commas.
    SELECT image.id AS image_id, image.path, image.taken,
           (SELECT count(*) FROM faces WHERE image_id = image.id) AS faces,
           (SELECT group_concat(name, ', ') OVER (ORDER BY name ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
            FROM people WHERE NOT hidden AND id IN (
                SELECT coalesce(confirmation.person_id, suggestion.person_id)
                FROM faces AS face
                LEFT JOIN confirmations AS confirmation ON confirmation.face_id = face.id
                LEFT JOIN suggestions AS suggestion ON suggestion.face_id = face.id
                WHERE face.image_id = image.id)
            LIMIT 1) AS names
    FROM images AS image;

CREATE VIEW person_summaries AS
    -- One row per person, with counts of faces. The cover is the chosen one, or their most typical confirmed face.
    SELECT person.id AS person_id, person.name, person.born, person.hidden,
           (SELECT count(*) FROM confirmations WHERE person_id = person.id)
           + (SELECT count(*) FROM suggestions WHERE person_id = person.id AND status = 'suggested') AS faces,
           (SELECT count(*) FROM confirmations WHERE person_id = person.id) AS confirmed,
           (SELECT count(*) FROM suggestions WHERE person_id = person.id AND status = 'suggested') AS suggested,
           (SELECT count(*) FROM clusters WHERE person_id = person.id) AS clusters,
           coalesce((SELECT face_id FROM confirmations WHERE face_id = person.cover_face_id AND person_id = person.id),
                    (SELECT face_id FROM suggestions WHERE person_id = person.id AND status = 'confirmed'
                     ORDER BY confidence DESC, face_id DESC LIMIT 1),
                    (SELECT min(face_id) FROM confirmations WHERE person_id = person.id)) AS cover_face_id
    FROM people AS person;

CREATE VIEW cluster_summaries AS
    -- Clusters that are not ignored, largest first. The cover is the surest face, a confirmed one if there is any.
    -- Cohesion is as of the last regroup, and NULL once the cluster has lost a face since.
    SELECT cluster.id AS cluster_id, cluster.person_id, person.name,
           (SELECT count(*) FROM suggestions WHERE cluster_id = cluster.id AND status < 'withheld') AS size,
           (SELECT face_id FROM suggestions
            WHERE cluster_id = cluster.id
              AND status = CASE WHEN cluster.person_id IS NULL THEN 'grouped' ELSE 'confirmed' END
            ORDER BY confidence DESC, face_id DESC LIMIT 1) AS cover_face_id,
           (SELECT cohesion FROM cluster_vectors WHERE cluster_id = cluster.id) AS cohesion,
           (SELECT avg(CASE WHEN status = 'confirmed' THEN 1.0 ELSE confidence END) FROM suggestions
            WHERE cluster_id = cluster.id AND status < 'withheld') AS mean_confidence,
           -- IN visits the faces in the order in which they are stored, and a join would not.
           (SELECT count(DISTINCT image_id) FROM faces
            WHERE id IN (SELECT face_id FROM suggestions WHERE cluster_id = cluster.id AND status < 'withheld')) AS photos,
           (SELECT min(taken) FROM faces AS face JOIN images AS image ON image.id = face.image_id
            WHERE face.id IN (SELECT face_id FROM suggestions
                              WHERE cluster_id = cluster.id AND status < 'withheld')) AS first_taken,
           (SELECT max(taken) FROM faces AS face JOIN images AS image ON image.id = face.image_id
            WHERE face.id IN (SELECT face_id FROM suggestions
                              WHERE cluster_id = cluster.id AND status < 'withheld')) AS last_taken
    FROM clusters AS cluster
    LEFT JOIN people AS person ON person.id = cluster.person_id
    WHERE NOT cluster.ignored
      AND (SELECT min(status) FROM suggestions WHERE cluster_id = cluster.id) < 'withheld'
    ORDER BY size DESC, cluster.id;

CREATE VIEW face_runners_up AS
    -- Other people whom a face may be, without those that a decision has since ruled out.
    SELECT runner.face_id, face.image_id, runner.person_id, person.name, runner.probability
    FROM runners_up AS runner
    JOIN faces AS face ON face.id = runner.face_id
    JOIN people AS person ON person.id = runner.person_id
    WHERE runner.face_id NOT IN (SELECT face_id FROM confirmations)
      AND runner.face_id NOT IN (SELECT face_id FROM ignored_faces)
      AND NOT EXISTS (SELECT 1 FROM suggestions
                      WHERE face_id = runner.face_id AND (person_id = runner.person_id OR status = 'ignored'))
      AND NOT EXISTS (SELECT 1 FROM ruled_out WHERE face_id = runner.face_id AND person_id = runner.person_id);

CREATE VIEW uncertain_suggestions AS
    -- Suggestions for people who are not hidden, least certain first, each with its best runner-up.
    SELECT suggestion.face_id, face.image_id, image.path, suggestion.cluster_id, suggestion.person_id, person.name,
           suggestion.confidence,
           (SELECT name FROM face_runners_up WHERE face_id = face.id
            ORDER BY probability DESC, person_id LIMIT 1) AS runner_up
    FROM suggestions AS suggestion
    JOIN faces AS face ON face.id = suggestion.face_id
    JOIN images AS image ON image.id = face.image_id
    JOIN people AS person ON person.id = suggestion.person_id
    WHERE suggestion.status = 'suggested' AND NOT person.hidden
    ORDER BY suggestion.confidence, suggestion.face_id;

CREATE VIEW companions AS
    -- Who appears with whom, and in how many photographs. Each pair stands both ways round: filter on the first.
    SELECT person.id AS person_id, person.name, other.id AS other_person_id, other.name AS other_name,
           count(DISTINCT own.image_id) AS photos
    FROM people AS person
    CROSS JOIN faces AS own
    CROSS JOIN faces AS face
    LEFT JOIN confirmations AS confirmation ON confirmation.face_id = face.id
    LEFT JOIN suggestions AS suggestion ON suggestion.face_id = face.id
    CROSS JOIN people AS other
    WHERE own.id IN (SELECT face_id FROM confirmations WHERE person_id = person.id
                     UNION ALL SELECT face_id FROM suggestions WHERE person_id = person.id)
      AND face.image_id = own.image_id AND face.id <> own.id
      AND other.id = coalesce(confirmation.person_id, suggestion.person_id)
      AND other.id <> person.id AND NOT other.hidden
    GROUP BY person.id, person.name, other.id, other.name;

CREATE VIEW cluster_lookalikes AS
    -- Two clusters that may be one person, likeliest first, without the pairs that a decision has since answered.
    -- When one of the two is named, it is the other_cluster_id. The joins are stated from both ends, so that a query
    -- can start from either.
    SELECT cluster.id AS cluster_id, other.id AS other_cluster_id, other.person_id, person.name, pair.probability
    FROM lookalikes AS pair
    JOIN clusters AS other ON other.id = pair.cluster_id OR other.id = pair.other_cluster_id
    JOIN clusters AS cluster ON cluster.id = pair.cluster_id + pair.other_cluster_id - other.id
                            AND (cluster.id = pair.cluster_id OR cluster.id = pair.other_cluster_id)
    LEFT JOIN people AS person ON person.id = other.person_id
    WHERE +cluster.person_id IS NULL AND (other.person_id IS NOT NULL OR cluster.id < other.id)
      AND other.id = pair.cluster_id + pair.other_cluster_id - cluster.id
      AND EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = cluster.id AND status < 'withheld')
      AND EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = other.id AND status < 'withheld')
      AND NOT cluster.ignored AND NOT other.ignored
      AND cluster.id * 4294967296 + other.id NOT IN (
          SELECT cluster_id * 4294967296 + other_cluster_id FROM marked_clusters)
      AND (other.person_id IS NULL OR EXISTS (
          SELECT 1 FROM suggestions AS member WHERE cluster_id = cluster.id AND status = 'grouped'
          AND NOT EXISTS (SELECT 1 FROM ruled_out WHERE face_id = member.face_id AND person_id = other.person_id)))
    ORDER BY pair.probability DESC, cluster.id, other.id;

CREATE VIEW doubtful_confirmations AS
    -- Confirmations that disagree with the person's other faces, least likely first, without those that have since been
    -- changed or affirmed. The probability is that the confirmation is right.
    SELECT doubt.face_id, face.image_id, image.path, doubt.person_id, person.name, doubt.probability,
           doubt.likelier_person_id, likelier.name AS likelier_name, doubt.likelier_cluster_id
    FROM doubts AS doubt
    JOIN confirmations AS confirmation
        ON confirmation.face_id = doubt.face_id AND confirmation.person_id = doubt.person_id
    JOIN faces AS face ON face.id = doubt.face_id
    JOIN images AS image ON image.id = face.image_id
    JOIN people AS person ON person.id = doubt.person_id
    LEFT JOIN people AS likelier ON likelier.id = doubt.likelier_person_id
    WHERE doubt.face_id NOT IN (SELECT face_id FROM affirmations)
    ORDER BY doubt.probability, doubt.face_id;

CREATE VIEW identity_changes AS
    -- One row for each face whose person or cluster one of the latest regroups changed.
    SELECT moved.regroup_id, moved.face_id, image.path, moved.person_id, person.name, moved.old_person_id,
           moved.cluster_id, moved.old_cluster_id
    FROM regrouped_faces AS moved
    JOIN faces AS face ON face.id = moved.face_id
    JOIN images AS image ON image.id = face.image_id
    LEFT JOIN people AS person ON person.id = moved.person_id;

CREATE VIEW catalog_revision AS
    -- One number, which rises with every change that matters to grouping.
    SELECT coalesce((SELECT CAST(CAST(seq AS TEXT) AS BIGINT)  -- the column has no type, so DuckDB reads it as bytes
                     FROM sqlite_sequence WHERE name = 'changes'), 0) AS revision;
