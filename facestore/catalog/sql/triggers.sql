-- Triggers on the user's tables. They use WHERE NOT EXISTS, because an outer conflict clause overrides OR IGNORE.

CREATE TRIGGER model_inserting BEFORE INSERT ON embedding_model BEGIN
    SELECT RAISE(ABORT, 'embedding_model has one row: update it');
END;
CREATE TRIGGER model_deleting BEFORE DELETE ON embedding_model BEGIN
    SELECT RAISE(ABORT, 'embedding_model has one row: update it');
END;
CREATE TRIGGER model_changed AFTER UPDATE ON embedding_model
WHEN (OLD.dimension IS NOT NULL AND NEW.dimension IS NOT OLD.dimension)
  OR (OLD.name IS NOT NULL AND NEW.name IS NOT OLD.name) BEGIN
    SELECT RAISE(ABORT, 'vectors of two models cannot be compared: delete the vectors before changing the model')
        WHERE EXISTS (SELECT 1 FROM vectors);
    DELETE FROM calibration;
    UPDATE settings SET slope = NULL, intercept = NULL, size_weight = NULL;
    UPDATE images SET modified_ns = NULL WHERE modified_ns IS NOT NULL;
END;
CREATE TRIGGER model_named AFTER UPDATE OF name ON embedding_model WHEN NEW.name IS NOT OLD.name BEGIN
    INSERT INTO changes (face_id) VALUES (NULL);
END;

CREATE TRIGGER image_inserting BEFORE INSERT ON images
WHEN EXISTS (SELECT 1 FROM images WHERE id = NEW.id) OR EXISTS (SELECT 1 FROM images WHERE path = NEW.path) BEGIN
    INSERT OR IGNORE INTO replace_guard (tripped) SELECT NULL FROM images WHERE (id = NEW.id OR path = NEW.path) AND (
        EXISTS (SELECT 1 FROM faces WHERE image_id = images.id)
        OR EXISTS (SELECT 1 FROM forgotten_faces WHERE image_id = images.id));
END;
CREATE TRIGGER image_updating BEFORE UPDATE ON images BEGIN
    SELECT RAISE(ABORT, 'an id never changes') WHERE NEW.id <> OLD.id;
    SELECT RAISE(ABORT, 'another image has that path') FROM images WHERE path = NEW.path AND id <> OLD.id;
END;
CREATE TRIGGER image_dated AFTER UPDATE OF taken ON images WHEN NEW.taken IS NOT OLD.taken BEGIN
    INSERT INTO routine_touch SELECT id FROM faces WHERE image_id = NEW.id;
END;
CREATE TRIGGER image_deleting BEFORE DELETE ON images BEGIN
    DELETE FROM faces WHERE image_id = OLD.id;
    DELETE FROM turned_images WHERE image_id = OLD.id;
    UPDATE forgotten_faces SET image_id = NULL WHERE image_id = OLD.id;
END;

CREATE TRIGGER face_inserting BEFORE INSERT ON faces
WHEN NOT EXISTS (SELECT 1 FROM images WHERE id = NEW.image_id)
  OR EXISTS (SELECT 1 FROM faces WHERE id = NEW.id)
  OR (NEW.key IS NOT NULL AND EXISTS (SELECT 1 FROM faces WHERE key = NEW.key)) BEGIN
    SELECT RAISE(ABORT, 'no image has that id') WHERE NOT EXISTS (SELECT 1 FROM images WHERE id = NEW.image_id);
    INSERT OR IGNORE INTO replace_guard (tripped) VALUES (NULL);
END;
CREATE TRIGGER face_updating BEFORE UPDATE ON faces BEGIN
    SELECT RAISE(ABORT, 'an id never changes') WHERE NEW.id <> OLD.id;
    SELECT RAISE(ABORT, 'no image has that id') WHERE NOT EXISTS (SELECT 1 FROM images WHERE id = NEW.image_id);
    SELECT RAISE(ABORT, 'another face has that key') FROM faces WHERE key = NEW.key AND id <> OLD.id;
END;
CREATE TRIGGER face_updated AFTER UPDATE ON faces
WHEN NEW.image_id <> OLD.image_id OR NEW.crop_px IS NOT OLD.crop_px OR NEW.sharp_px IS NOT OLD.sharp_px BEGIN
    INSERT INTO changes (image_id) SELECT OLD.image_id WHERE NEW.image_id <> OLD.image_id;
    INSERT INTO routine_touch VALUES (NEW.id);
END;
CREATE TRIGGER face_deleting BEFORE DELETE ON faces BEGIN
    DELETE FROM vectors WHERE face_id = OLD.id;
    INSERT INTO routine_unlist SELECT face_id, cluster_id FROM suggestions WHERE face_id = OLD.id;
    DELETE FROM runners_up WHERE face_id = OLD.id;
    DELETE FROM doubts WHERE face_id = OLD.id;
    UPDATE people SET cover_face_id = NULL WHERE cover_face_id = OLD.id;
    DELETE FROM confirmations WHERE face_id = OLD.id;
    DELETE FROM unconfirmed_faces WHERE face_id = OLD.id;
    DELETE FROM rejections WHERE face_id = OLD.id;
    DELETE FROM ignored_faces WHERE face_id = OLD.id;
    DELETE FROM marked_faces WHERE face_id = OLD.id;
    DELETE FROM merged_faces WHERE face_id = OLD.id;
    DELETE FROM xmp_names WHERE face_id = OLD.id;
END;

CREATE TRIGGER vector_inserted AFTER INSERT ON vectors BEGIN
    SELECT RAISE(ABORT, 'no face has that id') WHERE NOT EXISTS (SELECT 1 FROM faces WHERE id = NEW.face_id);
    SELECT RAISE(ABORT, 'an embedding is 4 bytes (one float32) for each of embedding_model.dimension')
        FROM embedding_model
        WHERE length(NEW.embedding) <> 4 * coalesce(dimension, min(max(length(NEW.embedding) / 4, 2), 4096));
    INSERT INTO stale_vectors (face_id) VALUES (NEW.face_id) ON CONFLICT DO NOTHING;
    INSERT INTO changes (face_id) VALUES (NEW.face_id);
END;
CREATE TRIGGER first_vector_inserted AFTER INSERT ON vectors WHEN (SELECT dimension FROM embedding_model) IS NULL BEGIN
    UPDATE embedding_model SET dimension = length(NEW.embedding) / 4;
END;
CREATE TRIGGER vector_updated AFTER UPDATE ON vectors
WHEN NEW.face_id <> OLD.face_id OR NEW.embedding <> OLD.embedding BEGIN
    SELECT RAISE(ABORT, 'an id never changes') WHERE NEW.face_id <> OLD.face_id;
    SELECT RAISE(ABORT, 'an embedding is 4 bytes (one float32) for each of embedding_model.dimension')
        FROM embedding_model WHERE length(NEW.embedding) <> 4 * dimension;
    DELETE FROM cluster_vectors WHERE cluster_id = (SELECT cluster_id FROM suggestions WHERE face_id = NEW.face_id);
    INSERT INTO stale_vectors (face_id) VALUES (NEW.face_id) ON CONFLICT DO NOTHING;
    INSERT INTO changes (face_id) VALUES (NEW.face_id);
END;
CREATE TRIGGER vector_deleted AFTER DELETE ON vectors BEGIN
    INSERT INTO stale_vectors (face_id) VALUES (OLD.face_id) ON CONFLICT DO NOTHING;
    INSERT INTO routine_unlist VALUES (OLD.face_id, (SELECT cluster_id FROM suggestions WHERE face_id = OLD.face_id));
END;

CREATE TRIGGER person_inserting BEFORE INSERT ON people WHEN EXISTS (SELECT 1 FROM people WHERE id = NEW.id) BEGIN
    INSERT OR IGNORE INTO replace_guard (tripped) VALUES (NULL);
END;
CREATE TRIGGER person_updating BEFORE UPDATE ON people WHEN NEW.id <> OLD.id BEGIN
    SELECT RAISE(ABORT, 'an id never changes');
END;
CREATE TRIGGER person_covered AFTER UPDATE OF cover_face_id ON people
WHEN NEW.cover_face_id NOT IN (SELECT id FROM faces) AND NEW.cover_face_id IS NOT NULL BEGIN
    SELECT RAISE(ABORT, 'no face has that id');
END;
CREATE TRIGGER person_renamed AFTER UPDATE OF name ON people WHEN NEW.name <> OLD.name BEGIN
    INSERT INTO former_names (person_id, name) VALUES (OLD.id, OLD.name) ON CONFLICT DO NOTHING;
    DELETE FROM folded_names WHERE person_id = OLD.id;
END;
CREATE TRIGGER person_dated AFTER UPDATE OF born ON people WHEN NEW.born IS NOT OLD.born BEGIN
    INSERT INTO changes (cluster_id) SELECT id FROM clusters WHERE person_id = NEW.id;
    -- The faces that the old date kept from this person are free again.
    INSERT INTO changes (image_id) SELECT id FROM images WHERE taken < OLD.born AND (taken < NEW.born) IS NOT TRUE;
    INSERT INTO changes (face_id) SELECT min(face_id) FROM confirmations WHERE person_id = NEW.id;
    INSERT INTO routine_assign SELECT id, person_id FROM clusters WHERE person_id = NEW.id;
END;
CREATE TRIGGER person_deleting BEFORE DELETE ON people BEGIN
    DELETE FROM confirmations WHERE person_id = OLD.id;
    DELETE FROM rejections WHERE person_id = OLD.id;
    DELETE FROM former_names WHERE person_id = OLD.id;
    DELETE FROM folded_names WHERE person_id = OLD.id;
    DELETE FROM merges WHERE person_id = OLD.id;
    UPDATE marks SET person_id = NULL WHERE person_id = OLD.id;
    DELETE FROM xmp_names WHERE person_id = OLD.id AND how IN ('read', 'written');
    UPDATE xmp_names SET person_id = NULL WHERE person_id = OLD.id;
    DELETE FROM runners_up WHERE person_id = OLD.id;
    DELETE FROM doubts WHERE person_id = OLD.id;
    UPDATE doubts SET likelier_person_id = NULL WHERE likelier_person_id = OLD.id;
    INSERT INTO routine_assign SELECT id, NULL FROM clusters WHERE person_id = OLD.id;
END;

CREATE VIEW routine_admit (face_id, person_id) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER routine_admit INSTEAD OF INSERT ON routine_admit BEGIN
    -- Refuse a decision just written if it names nothing or contradicts another; otherwise take it in.
    SELECT CASE
        WHEN NOT EXISTS (SELECT 1 FROM faces WHERE id = NEW.face_id) THEN RAISE(ABORT, 'no face has that id')
        WHEN NEW.person_id NOT IN (SELECT id FROM people) AND NEW.person_id IS NOT NULL
            THEN RAISE(ABORT, 'no person has that id')
        WHEN EXISTS (SELECT 1 FROM confirmations JOIN rejections USING (face_id, person_id) WHERE face_id = NEW.face_id)
            THEN RAISE(ABORT, 'a face cannot be both confirmed and rejected as one person: delete the earlier decision')
        WHEN NEW.face_id IN (SELECT face_id FROM ignored_faces) AND NEW.face_id IN (SELECT face_id FROM confirmations)
            THEN RAISE(ABORT, 'a face cannot be both confirmed and ignored: delete the earlier decision')
    END;
    INSERT INTO routine_touch VALUES (NEW.face_id);
END;

CREATE TRIGGER confirmation_inserted AFTER INSERT ON confirmations BEGIN
    -- OR REPLACE fires no trigger for the row that it deletes, so this one clears up after that row too.
    DELETE FROM affirmations WHERE face_id = NEW.face_id AND person_id <> NEW.person_id;
    INSERT INTO routine_admit VALUES (NEW.face_id, NEW.person_id);
    DELETE FROM unconfirmed_faces WHERE face_id = NEW.face_id;
END;
CREATE TRIGGER confirmation_updated AFTER UPDATE ON confirmations
WHEN NEW.face_id <> OLD.face_id OR NEW.person_id <> OLD.person_id BEGIN
    SELECT RAISE(ABORT, 'a decision stays with its face: delete it and insert another') WHERE NEW.face_id <> OLD.face_id;
    DELETE FROM affirmations WHERE face_id = NEW.face_id AND person_id <> NEW.person_id;
    INSERT INTO routine_admit VALUES (NEW.face_id, NEW.person_id);
END;
CREATE TRIGGER confirmation_deleted AFTER DELETE ON confirmations BEGIN
    INSERT INTO unconfirmed_faces (face_id) VALUES (OLD.face_id) ON CONFLICT DO NOTHING;
    DELETE FROM affirmations WHERE face_id = OLD.face_id;
    INSERT INTO routine_touch VALUES (OLD.face_id);
END;

CREATE TRIGGER affirmation_inserted AFTER INSERT ON affirmations BEGIN
    SELECT RAISE(ABORT, 'only a confirmation can be affirmed')
        WHERE NOT EXISTS (SELECT 1 FROM confirmations WHERE face_id = NEW.face_id AND person_id = NEW.person_id);
    INSERT INTO routine_touch VALUES (NEW.face_id);
END;
CREATE TRIGGER affirmation_updated AFTER UPDATE ON affirmations
WHEN NEW.face_id <> OLD.face_id OR NEW.person_id <> OLD.person_id BEGIN
    SELECT RAISE(ABORT, 'a decision stays with its face: delete it and insert another');
END;
CREATE TRIGGER affirmation_deleted AFTER DELETE ON affirmations BEGIN
    INSERT INTO changes (face_id) VALUES (OLD.face_id);
END;

CREATE TRIGGER rejection_inserted AFTER INSERT ON rejections BEGIN
    INSERT INTO routine_admit VALUES (NEW.face_id, NEW.person_id);
END;
CREATE TRIGGER rejection_updated AFTER UPDATE ON rejections BEGIN
    SELECT RAISE(ABORT, 'a decision stays with its face: delete it and insert another') WHERE NEW.face_id <> OLD.face_id;
    INSERT INTO routine_admit VALUES (NEW.face_id, NEW.person_id);
END;
CREATE TRIGGER rejection_deleted AFTER DELETE ON rejections BEGIN
    INSERT INTO routine_touch VALUES (OLD.face_id);
END;

CREATE TRIGGER ignored_face_inserted AFTER INSERT ON ignored_faces BEGIN
    INSERT INTO routine_admit VALUES (NEW.face_id, NULL);
END;
CREATE TRIGGER ignored_face_updated AFTER UPDATE ON ignored_faces WHEN NEW.face_id <> OLD.face_id BEGIN
    SELECT RAISE(ABORT, 'a decision stays with its face: delete it and insert another');
END;
CREATE TRIGGER ignored_face_deleted AFTER DELETE ON ignored_faces BEGIN
    DELETE FROM ignored_cluster_faces WHERE face_id = OLD.face_id;
    INSERT INTO routine_touch VALUES (OLD.face_id);
END;

CREATE TRIGGER ignored_cluster_face_inserted AFTER INSERT ON ignored_cluster_faces BEGIN
    SELECT RAISE(ABORT, 'that face is not in ignored_faces')
        WHERE NEW.face_id NOT IN (SELECT face_id FROM ignored_faces);
    INSERT INTO routine_touch VALUES (NEW.face_id);
END;
CREATE TRIGGER ignored_cluster_face_updated AFTER UPDATE ON ignored_cluster_faces WHEN NEW.face_id <> OLD.face_id BEGIN
    SELECT RAISE(ABORT, 'a decision stays with its face: delete it and insert another');
END;
CREATE TRIGGER ignored_cluster_face_deleted AFTER DELETE ON ignored_cluster_faces BEGIN
    INSERT INTO routine_assign
        SELECT id, NULL FROM clusters
        WHERE id = (SELECT cluster_id FROM suggestions WHERE face_id = OLD.face_id) AND ignored;
    INSERT INTO changes (face_id, cluster_id)
        VALUES (OLD.face_id, (SELECT cluster_id FROM suggestions WHERE face_id = OLD.face_id));
END;

CREATE TRIGGER mark_inserting BEFORE INSERT ON marks BEGIN
    SELECT RAISE(ABORT, 'no person has that id')
        WHERE NEW.person_id IS NOT NULL AND NEW.person_id NOT IN (SELECT id FROM people);
    INSERT OR IGNORE INTO replace_guard (tripped) SELECT NULL FROM marks WHERE id = NEW.id;
END;
CREATE TRIGGER mark_updated AFTER UPDATE OF id, verdict, person_id ON marks BEGIN
    SELECT RAISE(ABORT, 'a mark keeps its id and verdict: delete it and insert another')
        WHERE NEW.id <> OLD.id OR NEW.verdict <> OLD.verdict;
    SELECT RAISE(ABORT, 'no person has that id')
        WHERE NEW.person_id IS NOT NULL AND NEW.person_id NOT IN (SELECT id FROM people);
    INSERT INTO routine_touch SELECT face_id FROM marked_faces WHERE mark_id = NEW.id AND side = 1;
END;
CREATE TRIGGER mark_deleting BEFORE DELETE ON marks BEGIN
    DELETE FROM marked_faces WHERE mark_id = OLD.id AND side = 1;
    DELETE FROM marked_faces WHERE mark_id = OLD.id;
END;

CREATE TRIGGER marked_face_inserted AFTER INSERT ON marked_faces BEGIN
    SELECT RAISE(ABORT, 'no mark has that id') WHERE NEW.mark_id NOT IN (SELECT id FROM marks);
    SELECT RAISE(ABORT, 'no face has that id') WHERE NEW.face_id NOT IN (SELECT id FROM faces);
    INSERT INTO mark_places (face_id, mark_id, side, cluster_id, person_id, confirmed)
        SELECT * FROM marked_places WHERE face_id = NEW.face_id AND mark_id = NEW.mark_id;
    INSERT INTO changes (face_id) VALUES (NEW.face_id);
    INSERT INTO routine_settle SELECT NEW.face_id
        WHERE NEW.side = 1 OR EXISTS (SELECT 1 FROM mark_places WHERE mark_id = NEW.mark_id AND side = 1);
END;
CREATE TRIGGER marked_face_updating BEFORE UPDATE OF mark_id, face_id, side ON marked_faces BEGIN
    SELECT RAISE(ABORT, 'a decision stays with its face: delete it and insert another');
END;
CREATE TRIGGER marked_face_deleted AFTER DELETE ON marked_faces BEGIN
    DELETE FROM mark_places WHERE face_id = OLD.face_id AND mark_id = OLD.mark_id;
    INSERT INTO changes (face_id) VALUES (OLD.face_id);
    INSERT INTO routine_recheck SELECT face_id FROM suggestions WHERE face_id = OLD.face_id;
    INSERT INTO routine_release
        SELECT OLD.mark_id, OLD.side, (SELECT person_id FROM confirmations WHERE face_id = OLD.face_id)
        WHERE OLD.face_id IN (SELECT face_id FROM confirmations)
           OR NOT EXISTS (SELECT 1 FROM mark_places WHERE mark_id = OLD.mark_id AND side = OLD.side);
END;

CREATE TRIGGER merge_deleting BEFORE DELETE ON merges BEGIN
    DELETE FROM merged_faces WHERE merge_id = OLD.id;
END;

CREATE TRIGGER history_deleting BEFORE DELETE ON history BEGIN
    DELETE FROM history_rows WHERE history_id = OLD.id;
END;
