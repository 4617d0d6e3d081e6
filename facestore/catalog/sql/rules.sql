-- Who may not be whom, and the routines that keep suggestions in step with decisions. SQLite has no procedures, so a
-- routine is an empty view: inserting a row runs its trigger on that row. Routines write derived tables only, and none
-- calls itself, so `PRAGMA recursive_triggers` makes no difference. The documented views read `ruled_out` and
-- `marked_clusters`, so those two keep to the SQL that DuckDB reads as well.

CREATE VIEW ruled_out AS
    -- Whom the user's decisions say that a face cannot be. Ask it about one face and one person. A mark rules out its
    -- own person for side 1, and for either side anyone who is confirmed on the opposite side alone.
    SELECT face.id AS face_id, person.id AS person_id
    FROM faces AS face, people AS person
    WHERE EXISTS (SELECT 1 FROM rejections WHERE face_id = face.id AND person_id = person.id)
       OR (person.born IS NOT NULL AND (SELECT taken FROM images WHERE id = face.image_id) < person.born)
       OR EXISTS (SELECT 1 FROM faces AS mate CROSS JOIN confirmations
                  WHERE confirmations.face_id = mate.id
                    AND mate.image_id = face.image_id AND mate.id <> face.id AND person_id = person.id)
       OR EXISTS (SELECT 1 FROM marked_faces AS own CROSS JOIN marks AS mark
                  WHERE own.face_id = face.id AND mark.id = own.mark_id AND mark.verdict <> 'same'
                    AND ((own.side = 1 AND mark.person_id = person.id)
                         OR (EXISTS (SELECT 1 FROM mark_places WHERE mark_id = own.mark_id AND side = 3 - own.side
                                     AND person_id = person.id AND confirmed = 1)
                             AND NOT EXISTS (SELECT 1 FROM mark_places WHERE mark_id = own.mark_id AND side = own.side
                                             AND person_id = person.id AND confirmed = 1))));

CREATE VIEW marked_clusters AS
    -- Two clusters that hold the two sides of a mark, both ways round.
    SELECT one.cluster_id, other.cluster_id AS other_cluster_id
    FROM (SELECT DISTINCT mark_id, side, cluster_id FROM mark_places WHERE cluster_id IS NOT NULL) AS one
    JOIN (SELECT DISTINCT mark_id, side, cluster_id FROM mark_places WHERE cluster_id IS NOT NULL) AS other
        ON other.mark_id = one.mark_id AND other.side <> one.side;

CREATE VIEW marked_places AS
    -- The rows that `mark_places` should hold.
    SELECT member.face_id, member.mark_id, member.side, suggestion.cluster_id,
           coalesce(confirmation.person_id, suggestion.person_id) AS person_id,
           confirmation.face_id IS NOT NULL AS confirmed
    FROM marked_faces AS member
    LEFT JOIN confirmations AS confirmation ON confirmation.face_id = member.face_id
    LEFT JOIN suggestions AS suggestion ON suggestion.face_id = member.face_id AND suggestion.status <> 'withheld';

CREATE VIEW suggestion_rules AS
    -- The status that each row of `suggestions` may have. Of two faces that cannot be one person, because they share a
    -- photograph or a mark parts them, the one already shown stays. Confirmations on both sides outrank a mark.
    SELECT suggestion.face_id, cluster.person_id, CASE
        WHEN confirmation.person_id = cluster.person_id THEN 'confirmed'
        WHEN confirmation.person_id IS NOT NULL
          OR (face.id IN (SELECT face_id FROM ignored_faces)
              AND NOT (cluster.ignored AND face.id IN (SELECT face_id FROM ignored_cluster_faces)))
          OR EXISTS (SELECT 1 FROM ruled_out WHERE face_id = face.id AND person_id = cluster.person_id)
          OR EXISTS (SELECT 1 FROM faces AS mate CROSS JOIN suggestions AS rival ON rival.face_id = mate.id
                     WHERE mate.image_id = face.image_id AND mate.id <> face.id AND rival.status <> 'withheld'
                       AND (rival.cluster_id = cluster.id OR rival.person_id = cluster.person_id))
          OR EXISTS (SELECT 1 FROM marked_faces AS own CROSS JOIN marks AS mark ON mark.id = own.mark_id
                     WHERE own.face_id = face.id AND mark.verdict <> 'same'
                       AND (EXISTS (SELECT 1 FROM mark_places WHERE mark_id = mark.id AND side = 3 - own.side
                                    AND cluster_id = cluster.id)
                            OR EXISTS (SELECT 1 FROM mark_places WHERE mark_id = mark.id AND side = 3 - own.side
                                       AND person_id = cluster.person_id))
                       AND NOT (EXISTS (SELECT 1 FROM mark_places WHERE mark_id = mark.id AND side = 1
                                        AND person_id = cluster.person_id AND confirmed = 1)
                                AND EXISTS (SELECT 1 FROM mark_places WHERE mark_id = mark.id AND side = 2
                                            AND person_id = cluster.person_id AND confirmed = 1)))
          THEN 'withheld'
        WHEN cluster.ignored THEN 'ignored'
        WHEN cluster.person_id IS NULL THEN 'grouped'
        ELSE 'suggested' END AS status
    FROM suggestions AS suggestion
    CROSS JOIN clusters AS cluster ON cluster.id = suggestion.cluster_id
    CROSS JOIN faces AS face ON face.id = suggestion.face_id
    LEFT JOIN confirmations AS confirmation ON confirmation.face_id = face.id;

CREATE VIEW naming_rules AS
    -- The confirmed faces that give their person to an unnamed cluster before the next regroup. A trigger cannot weigh
    -- vectors, so a possible slip waits: one of fewer than three, while the person has more in another cluster.
    SELECT suggestion.face_id, cluster.id AS cluster_id, confirmation.person_id
    FROM suggestions AS suggestion
    CROSS JOIN clusters AS cluster ON cluster.id = suggestion.cluster_id
    CROSS JOIN confirmations AS confirmation ON confirmation.face_id = suggestion.face_id
    WHERE CASE
        WHEN cluster.person_id IS NOT NULL OR cluster.ignored THEN 0
        WHEN NOT EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = cluster.id AND status = 'grouped') THEN 1
        -- Its surest faces cannot be this person, as when the confirmed face was detached from them.
        WHEN NOT EXISTS (
            SELECT 1 FROM (SELECT face_id FROM suggestions WHERE cluster_id = cluster.id AND status = 'grouped'
                           ORDER BY confidence DESC LIMIT 3) AS surest
            WHERE NOT EXISTS (SELECT 1 FROM ruled_out
                              WHERE face_id = surest.face_id AND person_id = confirmation.person_id)) THEN 0
        WHEN suggestion.face_id IN (SELECT face_id FROM affirmations) THEN 1
        ELSE (SELECT count(*) FROM (
                  SELECT 1 FROM suggestions AS member CROSS JOIN confirmations AS own ON own.face_id = member.face_id
                  WHERE member.cluster_id = cluster.id AND member.status = 'withheld'
                    AND own.person_id = confirmation.person_id LIMIT 3))
             >= (SELECT coalesce(max((SELECT count(*) FROM (
                     SELECT 1 FROM suggestions WHERE cluster_id = theirs.id AND status = 'confirmed' LIMIT 3))), 0)
                 FROM clusters AS theirs WHERE theirs.person_id = confirmation.person_id)
        END;

CREATE VIEW routine_place (face_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER routine_place INSTEAD OF INSERT ON routine_place BEGIN
    -- Note where a marked face is shown now.
    DELETE FROM mark_places WHERE face_id = NEW.face_id;
    INSERT INTO mark_places (face_id, mark_id, side, cluster_id, person_id, confirmed)
        SELECT * FROM marked_places WHERE face_id = NEW.face_id;
END;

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
    -- Give a cluster to a person, or to nobody. Either way it is not ignored.
    UPDATE clusters SET person_id = NEW.person_id, ignored = 0 WHERE id = NEW.cluster_id;
    INSERT INTO routine_recheck SELECT face_id FROM suggestions WHERE cluster_id = NEW.cluster_id;
END;

CREATE VIEW routine_settle (face_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER routine_settle INSTEAD OF INSERT ON routine_settle BEGIN
    -- Take in whatever was decided about a face: for itself, for its cluster, and for the faces that it bears on.
    -- Faces that were detached from it leave first, so that it stays.
    UPDATE suggestions SET status = 'withheld', person_id = NULL WHERE face_id IN (
        SELECT detached.face_id FROM marked_faces AS own
        CROSS JOIN marks AS mark ON mark.id = own.mark_id AND mark.verdict = 'detached'
        CROSS JOIN mark_places AS detached ON detached.mark_id = own.mark_id AND detached.side = 1
            AND detached.cluster_id = (SELECT cluster_id FROM suggestions WHERE face_id = NEW.face_id)
        WHERE own.face_id = NEW.face_id AND own.side = 2 AND NOT detached.confirmed);
    INSERT INTO routine_recheck VALUES (NEW.face_id);
    INSERT INTO routine_assign
        SELECT id, NULL FROM clusters
        WHERE id = (SELECT cluster_id FROM suggestions WHERE face_id = NEW.face_id) AND person_id IS NOT NULL
          AND NOT EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = clusters.id AND status = 'confirmed');
    INSERT INTO routine_assign SELECT cluster_id, person_id FROM naming_rules WHERE face_id = NEW.face_id;
    INSERT INTO routine_recheck
        SELECT other.face_id FROM faces AS mate CROSS JOIN suggestions AS other ON other.face_id = mate.id
        WHERE mate.image_id = (SELECT image_id FROM faces WHERE id = NEW.face_id) AND mate.id <> NEW.face_id
          AND (other.status = 'withheld'
               OR other.person_id = (SELECT person_id FROM confirmations WHERE face_id = NEW.face_id));
    INSERT INTO routine_recheck
        SELECT opposite.face_id FROM mark_places AS own
        CROSS JOIN marks AS mark ON mark.id = own.mark_id AND mark.verdict <> 'same'
        CROSS JOIN mark_places AS opposite ON opposite.mark_id = own.mark_id AND opposite.side = 3 - own.side
            AND opposite.person_id = own.person_id AND opposite.confirmed = 0
        WHERE own.face_id = NEW.face_id AND own.confirmed AND NOT EXISTS (
            SELECT 1 FROM mark_places WHERE mark_id = own.mark_id AND side = 3 - own.side
            AND person_id = own.person_id AND confirmed = 1);
END;

CREATE VIEW routine_reconfirm (face_id, mark_id, side, old_person_id) AS SELECT NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER routine_reconfirm INSTEAD OF INSERT ON routine_reconfirm BEGIN
    -- A marked face's confirmation is no longer the one that its place shows.
    INSERT INTO routine_place VALUES (NEW.face_id);
    INSERT INTO routine_release SELECT NEW.mark_id, NEW.side, NEW.old_person_id WHERE NEW.old_person_id IS NOT NULL;
END;

CREATE VIEW routine_touch (face_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER routine_touch INSTEAD OF INSERT ON routine_touch BEGIN
    -- Note a change to a face for the next regroup, and show it at once.
    INSERT INTO changes (face_id, image_id) SELECT id, image_id FROM faces WHERE id = NEW.face_id;
    INSERT INTO routine_reconfirm
        SELECT face_id, mark_id, side, iif(confirmed, person_id, NULL) FROM mark_places WHERE face_id = NEW.face_id
        AND iif(confirmed, person_id, NULL) IS NOT (SELECT person_id FROM confirmations WHERE face_id = NEW.face_id);
    INSERT INTO routine_settle SELECT NEW.face_id WHERE EXISTS (SELECT 1 FROM clusters);
END;

CREATE VIEW routine_release (mark_id, side, person_id) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER routine_release INSTEAD OF INSERT ON routine_release
WHEN NOT EXISTS (SELECT 1 FROM mark_places
                 WHERE mark_id = NEW.mark_id AND side = NEW.side AND person_id = NEW.person_id AND confirmed = 1) BEGIN
    -- One side of a mark has lost its last confirmation of a person. That may bar its own faces, or free the opposite.
    INSERT INTO routine_recheck
        SELECT face_id FROM mark_places WHERE mark_id = NEW.mark_id AND side = NEW.side AND person_id = NEW.person_id
        UNION ALL
        SELECT face_id FROM mark_places WHERE mark_id = NEW.mark_id AND side = 3 - NEW.side AND cluster_id IS NULL;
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
    INSERT INTO routine_assign  -- likewise, it is ignored only while it holds a face that the user ignored
        SELECT id, NULL FROM clusters WHERE id = NEW.cluster_id AND ignored
          AND NOT EXISTS (SELECT 1 FROM suggestions CROSS JOIN ignored_cluster_faces USING (face_id)
                          WHERE cluster_id = NEW.cluster_id AND status = 'ignored');
END;

CREATE TRIGGER suggestion_inserted AFTER INSERT ON suggestions
WHEN EXISTS (SELECT 1 FROM marked_faces WHERE face_id = NEW.face_id) BEGIN
    INSERT INTO routine_place VALUES (NEW.face_id);
END;
CREATE TRIGGER suggestion_updated AFTER UPDATE ON suggestions
WHEN (NEW.status <> OLD.status OR NEW.person_id IS NOT OLD.person_id OR NEW.cluster_id <> OLD.cluster_id)
 AND EXISTS (SELECT 1 FROM marked_faces WHERE face_id = NEW.face_id) BEGIN
    INSERT INTO routine_place VALUES (NEW.face_id);
END;
CREATE TRIGGER suggestion_moved AFTER UPDATE OF cluster_id ON suggestions WHEN NEW.cluster_id <> OLD.cluster_id BEGIN
    DELETE FROM cluster_vectors WHERE cluster_id = OLD.cluster_id;
END;
CREATE TRIGGER suggestion_deleted AFTER DELETE ON suggestions
WHEN EXISTS (SELECT 1 FROM marked_faces WHERE face_id = OLD.face_id) BEGIN
    INSERT INTO routine_place VALUES (OLD.face_id);
END;

CREATE TRIGGER cluster_deleted AFTER DELETE ON clusters BEGIN
    DELETE FROM suggestions WHERE cluster_id = OLD.id;
    DELETE FROM cluster_vectors WHERE cluster_id = OLD.id;
    UPDATE doubts SET likelier_cluster_id = NULL WHERE likelier_cluster_id = OLD.id;
    DELETE FROM lookalikes WHERE cluster_id = OLD.id;
    DELETE FROM lookalikes WHERE other_cluster_id = OLD.id;
END;
