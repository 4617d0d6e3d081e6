-- Who may not be whom, and the routines that keep suggestions in step with decisions. SQLite has no procedures, so a
-- routine is an empty view: inserting a row runs its trigger on that row. Routines write derived tables only.

CREATE VIEW ruled_out AS
    -- Whom the user's tables say that a face cannot be. Ask it about one face and one person.
    SELECT face.id AS face_id, person.id AS person_id
    FROM faces AS face, people AS person
    WHERE EXISTS (SELECT 1 FROM rejections WHERE face_id = face.id AND person_id = person.id)
       OR (person.born IS NOT NULL AND (SELECT taken FROM images WHERE id = face.image_id) < person.born)
       OR EXISTS (SELECT 1 FROM faces AS mate CROSS JOIN confirmations
                  WHERE confirmations.face_id = mate.id
                    AND mate.image_id = face.image_id AND mate.id <> face.id AND person_id = person.id)
       OR EXISTS (SELECT 1 FROM face_pairs AS pair CROSS JOIN confirmations
                  WHERE confirmations.face_id = pair.other_face_id
                    AND pair.face_id = face.id AND verdict <> 'same' AND person_id = person.id)
       OR EXISTS (SELECT 1 FROM face_pairs AS pair CROSS JOIN confirmations
                  WHERE confirmations.face_id = pair.face_id
                    AND pair.other_face_id = face.id AND verdict <> 'same' AND person_id = person.id);

CREATE VIEW marked_clusters AS
    -- Two clusters that hold the two sides of a decision, both ways round.
    SELECT one.cluster_id, other.cluster_id AS other_cluster_id
    FROM (SELECT face_id, other_face_id FROM face_pairs UNION ALL SELECT other_face_id, face_id FROM face_pairs) AS pair
    JOIN suggestions AS one ON one.face_id = pair.face_id AND one.status <> 'withheld'
    JOIN suggestions AS other ON other.face_id = pair.other_face_id AND other.status <> 'withheld';

CREATE VIEW suggestion_rules AS
    -- The status that each row of `suggestions` may have. Of two faces in one photograph that would be one person, the
    -- one already shown stays.
    SELECT suggestion.face_id, cluster.person_id, CASE
        WHEN confirmation.person_id = cluster.person_id THEN 'confirmed'
        WHEN cluster.ignored AND face.id IN ignored_cluster_faces THEN 'ignored'
        WHEN confirmation.person_id IS NOT NULL
          OR face.id IN ignored_faces
          OR EXISTS (SELECT 1 FROM ruled_out WHERE face_id = face.id AND person_id = cluster.person_id)
          OR EXISTS (SELECT 1 FROM faces AS mate CROSS JOIN suggestions AS rival ON rival.face_id = mate.id
                     WHERE mate.image_id = face.image_id AND mate.id <> face.id AND rival.status <> 'withheld'
                       AND (rival.cluster_id = cluster.id OR rival.person_id = cluster.person_id))
          OR EXISTS (SELECT 1 FROM face_pairs AS pair CROSS JOIN suggestions AS rival ON rival.face_id = other_face_id
                     WHERE pair.face_id = face.id AND verdict <> 'same' AND rival.status <> 'withheld'
                       AND (rival.cluster_id = cluster.id OR rival.person_id = cluster.person_id))
          OR EXISTS (SELECT 1 FROM face_pairs AS pair CROSS JOIN suggestions AS rival ON rival.face_id = pair.face_id
                     WHERE pair.other_face_id = face.id AND verdict <> 'same' AND rival.status <> 'withheld'
                       AND (rival.cluster_id = cluster.id OR rival.person_id = cluster.person_id))
          THEN 'withheld'
        WHEN cluster.ignored THEN 'ignored'
        WHEN cluster.person_id IS NULL THEN 'grouped'
        ELSE 'suggested' END AS status
    FROM suggestions AS suggestion
    CROSS JOIN clusters AS cluster ON cluster.id = suggestion.cluster_id
    CROSS JOIN faces AS face ON face.id = suggestion.face_id
    LEFT JOIN confirmations AS confirmation ON confirmation.face_id = face.id;

CREATE VIEW routine_recheck (face_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER routine_recheck INSTEAD OF INSERT ON routine_recheck BEGIN
    -- Bring one face's suggestion into line with the rules.
    UPDATE suggestions SET (status, person_id) = (
        SELECT status, iif(status = 'withheld', NULL, person_id)
        FROM (SELECT status, person_id FROM suggestion_rules WHERE face_id = NEW.face_id LIMIT 1 OFFSET 0))
    WHERE face_id = NEW.face_id;
END;

CREATE VIEW routine_assign (cluster_id, person_id) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER routine_assign INSTEAD OF INSERT ON routine_assign BEGIN
    -- Give a cluster to a person, or to nobody.
    UPDATE clusters SET person_id = NEW.person_id, ignored = 0 WHERE id = NEW.cluster_id;
    INSERT INTO routine_recheck SELECT face_id FROM suggestions WHERE cluster_id = NEW.cluster_id;
END;

CREATE VIEW routine_settle (face_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER routine_settle INSTEAD OF INSERT ON routine_settle BEGIN
    -- Take in whatever was decided about a face: for itself, for its cluster, and for the faces that it bears on.
    INSERT INTO routine_recheck VALUES (NEW.face_id);
    -- A cluster with no confirmed face goes to this face's person, or to nobody, unless the face was taken out of it.
    INSERT INTO routine_assign
        SELECT cluster.id, confirmation.person_id
        FROM suggestions AS suggestion
        CROSS JOIN clusters AS cluster ON cluster.id = suggestion.cluster_id
        LEFT JOIN confirmations AS confirmation ON confirmation.face_id = suggestion.face_id AND NOT EXISTS (
            SELECT 1 FROM face_pairs AS pair CROSS JOIN suggestions AS rival ON rival.face_id = pair.other_face_id
            WHERE pair.face_id = NEW.face_id AND verdict <> 'same' AND rival.cluster_id = cluster.id)
        WHERE suggestion.face_id = NEW.face_id AND cluster.person_id IS NOT confirmation.person_id
          AND NOT EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = cluster.id AND status = 'confirmed');
    INSERT INTO routine_recheck
        SELECT other.face_id
        FROM (SELECT id FROM faces WHERE image_id = (SELECT image_id FROM faces WHERE id = NEW.face_id)
              UNION ALL SELECT other_face_id FROM face_pairs WHERE face_id = NEW.face_id
              UNION ALL SELECT face_id FROM face_pairs WHERE other_face_id = NEW.face_id) AS related
        CROSS JOIN suggestions AS other ON other.face_id = related.id
        WHERE other.face_id <> NEW.face_id AND (other.status = 'withheld'
           OR other.person_id = (SELECT person_id FROM confirmations WHERE face_id = NEW.face_id));
END;

CREATE VIEW routine_touch (face_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER routine_touch INSTEAD OF INSERT ON routine_touch BEGIN
    -- Note a change to a face for the next regroup, and show it at once.
    INSERT INTO changes (face_id, image_id) SELECT id, image_id FROM faces WHERE id = NEW.face_id;
    INSERT INTO routine_settle SELECT NEW.face_id WHERE EXISTS (SELECT 1 FROM clusters);
END;

CREATE VIEW routine_unlist (face_id, cluster_id) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER routine_unlist INSTEAD OF INSERT ON routine_unlist BEGIN
    -- Take a face that has lost its vector out of its cluster. An empty cluster goes too.
    INSERT INTO changes (face_id, cluster_id) VALUES (NEW.face_id, NEW.cluster_id);
    DELETE FROM cluster_vectors WHERE cluster_id = NEW.cluster_id;
    DELETE FROM runners_up WHERE face_id = NEW.face_id;
    DELETE FROM doubts WHERE face_id = NEW.face_id;
    DELETE FROM suggestions WHERE face_id = NEW.face_id;
    DELETE FROM clusters
        WHERE id = NEW.cluster_id AND NOT EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = NEW.cluster_id);
    INSERT INTO routine_assign
        SELECT id, NULL FROM clusters WHERE id = NEW.cluster_id AND person_id IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = NEW.cluster_id AND status = 'confirmed');
END;

CREATE TRIGGER cluster_deleted AFTER DELETE ON clusters BEGIN
    DELETE FROM suggestions WHERE cluster_id = OLD.id;
    DELETE FROM cluster_vectors WHERE cluster_id = OLD.id;
    UPDATE doubts SET likelier_cluster_id = NULL WHERE likelier_cluster_id = OLD.id;
    DELETE FROM lookalikes WHERE cluster_id = OLD.id;
    DELETE FROM lookalikes WHERE other_cluster_id = OLD.id;
END;
