-- The catalog: one SQLite file with a photo library's images, faces and people. SQLite 3.40 or later reads and
-- writes all of it with no extension and with foreign keys on or off, because triggers keep every rule.
--
--   1. The user's tables. A regroup cannot write to them.
--   2. Derived tables. `facestore regroup` and `facestore check --repair` rebuild them from the user's.
--   3. Views.
--   4. Routines that keep suggestions in step with decisions.
--   5. Triggers on the user's tables.
--
-- The sqlite-vec index is made when the dimension is known. Nothing here names it, so a client without the
-- extension can still write every table.

PRAGMA page_size = 16384;
PRAGMA application_id = 1178682181;  -- "FACE"
PRAGMA user_version = 1;             -- the format version

------------------------------------------------------------------------------------------------------------------------
-- 1. The user's tables
------------------------------------------------------------------------------------------------------------------------

CREATE TABLE embedding_model (
    -- The user's. The one model that made every vector. There is always exactly one row.
    id        INTEGER PRIMARY KEY CHECK (id = 1),
    name      TEXT CHECK (length(name) BETWEEN 1 AND 200),  -- NULL until an import declares it
    dimension INTEGER CONSTRAINT "a vector has 2 to 4096 dimensions"
              CHECK (dimension BETWEEN 2 AND 4096)          -- NULL until the first vector sets it
) STRICT;
INSERT INTO embedding_model (id) VALUES (1);

CREATE TABLE images (
    -- The user's. A photograph, with or without faces. Deleting it deletes its faces.
    id            INTEGER PRIMARY KEY AUTOINCREMENT CHECK (id > 0),
    path          TEXT NOT NULL UNIQUE CHECK (path <> ''),  -- or the app's integer key, in decimal
    width         INTEGER CHECK (width > 0),                -- pixels, as displayed
    height        INTEGER CHECK (height > 0),
    taken         TEXT CONSTRAINT "taken is an ISO 8601 date or time, such as 2019-07-14T16:30:00"
                  CHECK (taken IS NULL OR (taken GLOB '[0-9][0-9][0-9][0-9]-*' AND julianday(taken) IS NOT NULL)),
    file_size     INTEGER CHECK (file_size >= 0),           -- bytes; this and the rest are set by a scan
    modified_ns   INTEGER,                                  -- nanoseconds since 1970; NULL asks for a new scan
    fingerprint   TEXT,                                     -- of the content, to follow a moved file
    sidecar_stamp TEXT                                      -- sizes and times of its XMP sidecars when last read
) STRICT;

CREATE TABLE faces (
    -- The user's. A face in a photograph. Ids rise in the order of import. Deleting it deletes its decisions.
    id         INTEGER PRIMARY KEY AUTOINCREMENT CHECK (id > 0),
    image_id   INTEGER NOT NULL REFERENCES images,
    key        TEXT CHECK (key <> ''),                       -- the app's own id for the face; unique
    box_left   REAL,                                         -- fractions of the photograph as displayed;
    box_top    REAL,                                         -- a box may overhang the edge
    box_width  REAL,
    box_height REAL,
    crop_px    REAL CHECK (crop_px > 0 AND crop_px <= 1e6),  -- the side of the face in the photograph, in pixels
    CONSTRAINT "a box is left, top, width and height as fractions of the photograph, or four NULLs" CHECK (
        coalesce(box_left, box_top, box_width, box_height) IS NULL
        OR (box_width > 0 AND box_width <= 2 AND box_left < 1 AND box_left + box_width > 0
            AND box_height > 0 AND box_height <= 2 AND box_top < 1 AND box_top + box_height > 0) IS TRUE)
) STRICT;
CREATE INDEX faces_by_image ON faces (image_id);
CREATE UNIQUE INDEX faces_by_key ON faces (key) WHERE key IS NOT NULL;

CREATE TABLE vectors (
    -- The user's. A face's embedding, if it has one yet. Apart from `faces`, so that the views read few pages.
    face_id   INTEGER PRIMARY KEY REFERENCES faces,
    embedding BLOB NOT NULL  -- little-endian float32 as the model gave them: not necessarily of unit length
) STRICT;

CREATE TABLE people (
    -- The user's. Two people may share a name. Deleting a person deletes the decisions about them, and no face.
    id     INTEGER PRIMARY KEY AUTOINCREMENT CHECK (id > 0),
    name   TEXT NOT NULL CONSTRAINT "a name has 1 to 200 characters" CHECK (trim(name) <> '' AND length(name) <= 200),
    born   TEXT CONSTRAINT "born is a date, such as 1950-03-21"
           CHECK (born IS date(born, '+0 days')),           -- never suggested in a photograph dated earlier
    hidden INTEGER NOT NULL DEFAULT 0 CHECK (hidden IN (0, 1))  -- left out of listings; still grouped
) STRICT;
CREATE INDEX people_by_name ON people (name);

CREATE TABLE confirmations (
    -- The user's. "This face is this person." One person may be confirmed twice in a photograph, as in a mirror.
    face_id   INTEGER PRIMARY KEY REFERENCES faces,
    person_id INTEGER NOT NULL REFERENCES people
) STRICT, WITHOUT ROWID;
CREATE INDEX confirmations_by_person ON confirmations (person_id);

CREATE TABLE rejections (
    -- The user's. "This face is not this person." It stays free for anyone else.
    face_id   INTEGER NOT NULL REFERENCES faces,
    person_id INTEGER NOT NULL REFERENCES people,
    PRIMARY KEY (face_id, person_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX rejections_by_person ON rejections (person_id);

CREATE TABLE ignored_faces (
    -- The user's. A stranger, a poster or no face at all. It is never grouped.
    face_id INTEGER PRIMARY KEY REFERENCES faces
) STRICT, WITHOUT ROWID;

CREATE TABLE face_pairs (
    -- The user's. Decisions about unnamed clusters, held against faces because clusters come and go.
    face_id       INTEGER NOT NULL REFERENCES faces,
    other_face_id INTEGER NOT NULL REFERENCES faces,
    verdict       TEXT NOT NULL  -- 'detached' is 'different', said of face_id alone and not of its cluster
                  CHECK (verdict IN ('same', 'different', 'detached')),
    PRIMARY KEY (face_id, other_face_id),
    CONSTRAINT "a pair is two faces" CHECK (face_id <> other_face_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX face_pairs_by_other ON face_pairs (other_face_id);

CREATE TABLE unconfirmed_faces (
    -- The user's, kept by triggers. Faces whose confirmation was withdrawn, which no import names again.
    face_id INTEGER PRIMARY KEY REFERENCES faces
) STRICT, WITHOUT ROWID;

CREATE TABLE former_names (
    -- The user's, kept by triggers and by merges. An import that brings one of these names means this person.
    person_id INTEGER NOT NULL REFERENCES people,
    name      TEXT NOT NULL,
    PRIMARY KEY (person_id, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE forgotten_faces (
    -- The user's. Enough to know an erased face when an import brings it again, and nothing of who it was.
    id            INTEGER PRIMARY KEY,
    image_id      INTEGER REFERENCES images,  -- NULL once the image is deleted
    path_digest   BLOB NOT NULL,              -- SHA-256 of the image's path, which outlives the image
    key_digest    BLOB,                       -- SHA-256 of the face's key
    vector_digest BLOB,                       -- SHA-256 of its embedding
    box_left      REAL,
    box_top       REAL,
    box_width     REAL,
    box_height    REAL
) STRICT;
CREATE INDEX forgotten_faces_by_image ON forgotten_faces (image_id);

CREATE TABLE history (
    -- The user's. One row for each decision made through facestore and not undone.
    id             INTEGER PRIMARY KEY AUTOINCREMENT,
    made           TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
    action         TEXT NOT NULL,  -- the method's name
    summary        TEXT NOT NULL,  -- for the user
    person_id      INTEGER,        -- whom it was about; they may since have been merged or deleted
    from_person_id INTEGER         -- whose faces a merge or a split gave them
) STRICT;

CREATE TABLE history_rows (
    -- The user's. Each row that a decision changed, for undo.
    history_id INTEGER NOT NULL REFERENCES history,
    table_name TEXT NOT NULL,
    old_row    TEXT,  -- a JSON array of the columns; NULL when the decision inserted the row
    new_row    TEXT   -- NULL when it deleted the row
) STRICT;
CREATE INDEX history_rows_by_entry ON history_rows (history_id);

------------------------------------------------------------------------------------------------------------------------
-- 2. Derived tables
------------------------------------------------------------------------------------------------------------------------

CREATE TABLE clusters (
    -- Derived. Faces that look like one person. A person may have several clusters.
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER REFERENCES people  -- NULL when unnamed
) STRICT;
CREATE INDEX clusters_by_person ON clusters (person_id) WHERE person_id IS NOT NULL;

CREATE TABLE suggestions (
    -- Derived. A row for each face in a cluster, confirmed faces included; none for a face alone. When a decision
    -- contradicts a row, it is withheld until the next regroup, and comes back if the decision is undone.
    face_id    INTEGER PRIMARY KEY REFERENCES faces,
    cluster_id INTEGER NOT NULL REFERENCES clusters,
    person_id  INTEGER REFERENCES people,  -- the cluster's person; NULL when grouped or withheld
    confidence REAL NOT NULL CHECK (confidence BETWEEN 0 AND 1),  -- the probability that the face belongs here
    status     TEXT NOT NULL DEFAULT 'grouped'  -- status < 'withheld' picks the three that are shown, by the index
               CHECK (status = 'grouped' OR status = 'suggested' OR status = 'confirmed' OR status = 'withheld')
) STRICT;
CREATE INDEX suggestions_by_cluster ON suggestions (cluster_id, status, confidence);
CREATE INDEX suggestions_by_person ON suggestions (person_id, status, confidence) WHERE person_id IS NOT NULL;

CREATE TABLE runners_up (
    -- Derived. Other people whom a face may be, as of the last regroup. Read it through `face_runners_up`.
    face_id     INTEGER NOT NULL REFERENCES faces,
    person_id   INTEGER NOT NULL REFERENCES people,
    probability REAL NOT NULL CHECK (probability BETWEEN 0 AND 1),
    PRIMARY KEY (face_id, person_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX runners_up_by_person ON runners_up (person_id);

CREATE TABLE lookalikes (
    -- Derived. Two clusters that may be one person, each pair once. Read it through `cluster_lookalikes`.
    cluster_id       INTEGER NOT NULL REFERENCES clusters,
    other_cluster_id INTEGER NOT NULL REFERENCES clusters,
    probability      REAL NOT NULL CHECK (probability BETWEEN 0 AND 1),
    PRIMARY KEY (cluster_id, other_cluster_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX lookalikes_by_other ON lookalikes (other_cluster_id);

CREATE TABLE calibration (
    -- Derived, unless pinned. At most one row. Two faces are one person with probability
    -- sigmoid(slope * cosine + intercept + size_weight * log2(smaller crop_px)).
    id          INTEGER PRIMARY KEY CHECK (id = 1),
    slope       REAL NOT NULL,
    intercept   REAL NOT NULL,                                  -- includes the log prior odds
    size_weight REAL NOT NULL DEFAULT 0,
    trustworthy INTEGER NOT NULL CHECK (trustworthy IN (0, 1)),
    note        TEXT NOT NULL,                                  -- what the fit rests on, or what would settle it
    faces       INTEGER NOT NULL,                               -- how many the library had
    evidence    TEXT NOT NULL DEFAULT '{}',                     -- JSON: counts of pairs, by kind
    parameters  TEXT NOT NULL DEFAULT '{}',                     -- JSON: whatever else the engine learnt
    pinned      INTEGER NOT NULL DEFAULT 0 CHECK (pinned IN (0, 1))  -- a regroup never refits a pinned row
) STRICT;

CREATE TABLE regroups (
    -- Derived. One row for each regroup that wrote its result.
    id             INTEGER PRIMARY KEY AUTOINCREMENT,
    kind           TEXT NOT NULL CHECK (kind IN ('full', 'quick')),
    started        TEXT NOT NULL,               -- ISO 8601, UTC
    finished       TEXT NOT NULL,
    options        TEXT NOT NULL DEFAULT '{}',  -- JSON: the options and calibration that it ran with
    engine_version TEXT NOT NULL,
    revision       INTEGER NOT NULL,            -- the catalog's revision when it read its snapshot
    faces          INTEGER NOT NULL,            -- how many the engine saw
    clusters       INTEGER NOT NULL,
    counts         TEXT NOT NULL DEFAULT '{}'   -- JSON: what changed
) STRICT;

CREATE TABLE changes (
    -- Derived, kept by triggers. Each change that matters to grouping, whoever wrote it. A regroup deletes the rows
    -- that it has taken in; `catalog_revision` keeps counting.
    revision   INTEGER PRIMARY KEY AUTOINCREMENT,
    face_id    INTEGER,  -- a face with a new vector, date or decision; it may since have been deleted
    cluster_id INTEGER,  -- a cluster that lost a face or whose person changed
    image_id   INTEGER   -- a photograph whose other faces the change may bar from a person, or free
) STRICT;

CREATE TABLE stale_vectors (
    -- Derived, kept by triggers. Faces whose vector was added, changed or deleted since the index last saw it.
    face_id INTEGER PRIMARY KEY
) STRICT;

CREATE TABLE neighbour_index (
    -- Derived. At most one row, describing the sqlite-vec table `face_index`, whose rowid is the face's id.
    id        INTEGER PRIMARY KEY CHECK (id = 1),
    dimension INTEGER,
    model     TEXT,
    faces     INTEGER,  -- how many it held when it was built
    changes   INTEGER,  -- how many vectors have changed since
    centre    BLOB      -- float32: what is subtracted from a unit vector before its bits are taken
) STRICT;

CREATE TABLE replace_guard (
    -- Derived, and always empty. A trigger that foresees a conflict tries INSERT OR IGNORE of a NULL here, and nothing
    -- happens. But an outer OR REPLACE overrides that clause, the default takes the NULL's place, and the check fails.
    tripped INTEGER NOT NULL DEFAULT 1
        CONSTRAINT "OR REPLACE would discard faces or decisions: use UPDATE or ON CONFLICT DO UPDATE" CHECK (tripped = 0)
) STRICT;

------------------------------------------------------------------------------------------------------------------------
-- 3. Views
------------------------------------------------------------------------------------------------------------------------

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
           CASE WHEN face.id IN ignored_faces THEN 'ignored' WHEN suggestion.status = 'grouped' THEN 'grouped'
                ELSE 'alone' END,
           coalesce(suggestion.confidence, 0.0)
    FROM faces AS face
    JOIN images AS image ON image.id = face.image_id
    LEFT JOIN suggestions AS suggestion ON suggestion.face_id = face.id AND suggestion.status <> 'withheld'
    WHERE suggestion.status IS NOT 'suggested' AND face.id NOT IN (SELECT face_id FROM confirmations);

CREATE VIEW person_photos AS
    -- The photographs of a person: one row per person and photograph, confirmed or suggested.
    SELECT confirmation.person_id, person.name, face.image_id, image.path, image.taken, face.id AS face_id,
           'confirmed' AS status, 1.0 AS confidence
    FROM confirmations AS confirmation
    JOIN faces AS face ON face.id = confirmation.face_id
    JOIN images AS image ON image.id = face.image_id
    JOIN people AS person ON person.id = confirmation.person_id
    WHERE NOT EXISTS (SELECT 1 FROM faces AS twin CROSS JOIN confirmations AS other ON other.face_id = twin.id
                      WHERE twin.image_id = face.image_id AND twin.id < face.id AND other.person_id = person.id)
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
           (SELECT group_concat(name, ', ') FROM (
                SELECT name FROM people WHERE NOT hidden AND id IN (
                    SELECT coalesce(confirmation.person_id, suggestion.person_id)
                    FROM faces AS face
                    LEFT JOIN confirmations AS confirmation ON confirmation.face_id = face.id
                    LEFT JOIN suggestions AS suggestion ON suggestion.face_id = face.id
                    WHERE face.image_id = image.id)
                ORDER BY name)) AS names
    FROM images AS image;

CREATE VIEW person_summaries AS
    -- One row per person, with counts of faces. The cover is the confirmed face most typical of them.
    SELECT person.id AS person_id, person.name, person.born, person.hidden,
           (SELECT count(*) FROM confirmations WHERE person_id = person.id)
           + (SELECT count(*) FROM suggestions WHERE person_id = person.id AND status = 'suggested') AS faces,
           (SELECT count(*) FROM confirmations WHERE person_id = person.id) AS confirmed,
           (SELECT count(*) FROM suggestions WHERE person_id = person.id AND status = 'suggested') AS suggested,
           (SELECT count(*) FROM clusters WHERE person_id = person.id) AS clusters,
           coalesce((SELECT face_id FROM suggestions WHERE person_id = person.id AND status = 'confirmed'
                     ORDER BY confidence DESC LIMIT 1),
                    (SELECT min(face_id) FROM confirmations WHERE person_id = person.id)) AS cover_face_id
    FROM people AS person;

CREATE VIEW cluster_summaries AS
    -- Clusters, largest first. The cover is the face of highest confidence, a confirmed one if there is any.
    SELECT cluster.id AS cluster_id, cluster.person_id, person.name,
           (SELECT count(*) FROM suggestions WHERE cluster_id = cluster.id AND status < 'withheld') AS size,
           (SELECT face_id FROM suggestions
            WHERE cluster_id = cluster.id AND status = iif(cluster.person_id IS NULL, 'grouped', 'confirmed')
            ORDER BY confidence DESC LIMIT 1) AS cover_face_id
    FROM clusters AS cluster
    LEFT JOIN people AS person ON person.id = cluster.person_id
    WHERE EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = cluster.id AND status < 'withheld')
    ORDER BY size DESC, cluster.id;

CREATE VIEW face_runners_up AS
    -- Other people whom a face may be, without those that a decision has since ruled out.
    SELECT runner.face_id, face.image_id, runner.person_id, person.name, runner.probability
    FROM runners_up AS runner
    JOIN faces AS face ON face.id = runner.face_id
    JOIN people AS person ON person.id = runner.person_id
    WHERE runner.face_id NOT IN (SELECT face_id FROM confirmations)
      AND runner.face_id NOT IN ignored_faces
      AND NOT EXISTS (SELECT 1 FROM suggestions WHERE face_id = runner.face_id AND person_id = runner.person_id)
      AND NOT EXISTS (SELECT 1 FROM ruled_out WHERE face_id = runner.face_id AND person_id = runner.person_id);

CREATE VIEW uncertain_suggestions AS
    -- Suggestions for people who are not hidden, least certain first, each with its best runner-up.
    SELECT suggestion.face_id, face.image_id, image.path, suggestion.cluster_id, suggestion.person_id, person.name,
           suggestion.confidence,
           (SELECT name FROM face_runners_up WHERE face_id = face.id ORDER BY probability DESC LIMIT 1) AS runner_up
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
    CROSS JOIN faces AS own ON own.id IN (SELECT face_id FROM confirmations WHERE person_id = person.id
                                          UNION ALL SELECT face_id FROM suggestions WHERE person_id = person.id)
    CROSS JOIN faces AS face ON face.image_id = own.image_id AND face.id <> own.id
    LEFT JOIN confirmations AS confirmation ON confirmation.face_id = face.id
    LEFT JOIN suggestions AS suggestion ON suggestion.face_id = face.id
    CROSS JOIN people AS other ON other.id = coalesce(confirmation.person_id, suggestion.person_id)
    WHERE other.id <> person.id AND NOT other.hidden
    GROUP BY person.id, person.name, other.id;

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
      AND (min(cluster.id, other.id) << 32) + max(cluster.id, other.id) NOT IN (
          SELECT (min(one.cluster_id, two.cluster_id) << 32) + max(one.cluster_id, two.cluster_id)
          FROM face_pairs
          CROSS JOIN suggestions AS one ON one.face_id = face_pairs.face_id AND one.status <> 'withheld'
          CROSS JOIN suggestions AS two ON two.face_id = face_pairs.other_face_id AND two.status <> 'withheld')
      AND (other.person_id IS NULL OR EXISTS (
          SELECT 1 FROM suggestions AS member WHERE cluster_id = cluster.id AND status = 'grouped'
          AND NOT EXISTS (SELECT 1 FROM ruled_out WHERE face_id = member.face_id AND person_id = other.person_id)))
    ORDER BY pair.probability DESC;

CREATE VIEW catalog_revision AS
    -- One number, which rises with every change that matters to grouping.
    SELECT coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'changes'), 0) AS revision;

------------------------------------------------------------------------------------------------------------------------
-- 4. Routines. SQLite has no procedures, so each is an empty view: inserting a row runs its trigger on that row.
--    They write derived tables only.
------------------------------------------------------------------------------------------------------------------------

CREATE VIEW ruled_out AS
    -- Whom the user's tables say that a face cannot be. Ask it about one face and one person.
    SELECT face.id AS face_id, person.id AS person_id
    FROM faces AS face, people AS person
    WHERE EXISTS (SELECT 1 FROM rejections WHERE face_id = face.id AND person_id = person.id)
       OR (person.born IS NOT NULL AND (SELECT taken FROM images WHERE id = face.image_id) < person.born)
       OR EXISTS (SELECT 1 FROM faces AS mate CROSS JOIN confirmations ON confirmations.face_id = mate.id
                  WHERE mate.image_id = face.image_id AND mate.id <> face.id AND person_id = person.id)
       OR EXISTS (SELECT 1 FROM face_pairs AS pair CROSS JOIN confirmations ON confirmations.face_id = pair.other_face_id
                  WHERE pair.face_id = face.id AND verdict <> 'same' AND person_id = person.id)
       OR EXISTS (SELECT 1 FROM face_pairs AS pair CROSS JOIN confirmations ON confirmations.face_id = pair.face_id
                  WHERE pair.other_face_id = face.id AND verdict <> 'same' AND person_id = person.id);

CREATE VIEW suggestion_rules AS
    -- The status that each row of `suggestions` may have. Of two faces in one photograph that would be one person, the
    -- one already shown stays.
    SELECT suggestion.face_id, cluster.person_id, CASE
        WHEN confirmation.person_id = cluster.person_id THEN 'confirmed'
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
    UPDATE clusters SET person_id = NEW.person_id WHERE id = NEW.cluster_id;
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
    DELETE FROM runners_up WHERE face_id = NEW.face_id;
    DELETE FROM suggestions WHERE face_id = NEW.face_id;
    DELETE FROM clusters
        WHERE id = NEW.cluster_id AND NOT EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = NEW.cluster_id);
    INSERT INTO routine_assign
        SELECT id, NULL FROM clusters WHERE id = NEW.cluster_id AND person_id IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = NEW.cluster_id AND status = 'confirmed');
END;

CREATE TRIGGER cluster_deleted AFTER DELETE ON clusters BEGIN
    DELETE FROM suggestions WHERE cluster_id = OLD.id;
    DELETE FROM lookalikes WHERE cluster_id = OLD.id;
    DELETE FROM lookalikes WHERE other_cluster_id = OLD.id;
END;

------------------------------------------------------------------------------------------------------------------------
-- 5. Triggers on the user's tables. They use WHERE NOT EXISTS, because an outer conflict clause overrides OR IGNORE.
------------------------------------------------------------------------------------------------------------------------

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
    UPDATE images SET modified_ns = NULL WHERE modified_ns IS NOT NULL;
END;
CREATE TRIGGER model_named AFTER UPDATE OF name ON embedding_model WHEN NEW.name IS NOT OLD.name BEGIN
    INSERT INTO changes (face_id) VALUES (NULL);
END;

CREATE TRIGGER image_inserting BEFORE INSERT ON images
WHEN EXISTS (SELECT 1 FROM images WHERE id = NEW.id) OR EXISTS (SELECT 1 FROM images WHERE path = NEW.path) BEGIN
    INSERT OR IGNORE INTO replace_guard SELECT NULL FROM images WHERE (id = NEW.id OR path = NEW.path) AND (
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
    UPDATE forgotten_faces SET image_id = NULL WHERE image_id = OLD.id;
END;

CREATE TRIGGER face_inserting BEFORE INSERT ON faces
WHEN NOT EXISTS (SELECT 1 FROM images WHERE id = NEW.image_id)
  OR EXISTS (SELECT 1 FROM faces WHERE id = NEW.id)
  OR (NEW.key IS NOT NULL AND EXISTS (SELECT 1 FROM faces WHERE key = NEW.key)) BEGIN
    SELECT RAISE(ABORT, 'no image has that id') WHERE NOT EXISTS (SELECT 1 FROM images WHERE id = NEW.image_id);
    INSERT OR IGNORE INTO replace_guard VALUES (NULL);
END;
CREATE TRIGGER face_updating BEFORE UPDATE ON faces BEGIN
    SELECT RAISE(ABORT, 'an id never changes') WHERE NEW.id <> OLD.id;
    SELECT RAISE(ABORT, 'no image has that id') WHERE NOT EXISTS (SELECT 1 FROM images WHERE id = NEW.image_id);
    SELECT RAISE(ABORT, 'another face has that key') FROM faces WHERE key = NEW.key AND id <> OLD.id;
END;
CREATE TRIGGER face_updated AFTER UPDATE ON faces
WHEN NEW.image_id <> OLD.image_id OR NEW.crop_px IS NOT OLD.crop_px BEGIN
    INSERT INTO changes (image_id) SELECT OLD.image_id WHERE NEW.image_id <> OLD.image_id;
    INSERT INTO routine_touch VALUES (NEW.id);
END;
CREATE TRIGGER face_deleting BEFORE DELETE ON faces BEGIN
    DELETE FROM vectors WHERE face_id = OLD.id;
    INSERT INTO routine_unlist SELECT face_id, cluster_id FROM suggestions WHERE face_id = OLD.id;
    DELETE FROM runners_up WHERE face_id = OLD.id;
    DELETE FROM confirmations WHERE face_id = OLD.id;
    DELETE FROM unconfirmed_faces WHERE face_id = OLD.id;
    DELETE FROM rejections WHERE face_id = OLD.id;
    DELETE FROM ignored_faces WHERE face_id = OLD.id;
    DELETE FROM face_pairs WHERE face_id = OLD.id;
    DELETE FROM face_pairs WHERE other_face_id = OLD.id;
END;

CREATE TRIGGER vector_inserted AFTER INSERT ON vectors BEGIN
    SELECT RAISE(ABORT, 'no face has that id') WHERE NOT EXISTS (SELECT 1 FROM faces WHERE id = NEW.face_id);
    SELECT RAISE(ABORT, 'an embedding is 4 bytes (one float32) for each of embedding_model.dimension')
        FROM embedding_model
        WHERE length(NEW.embedding) <> 4 * coalesce(dimension, min(max(length(NEW.embedding) / 4, 2), 4096));
    INSERT INTO stale_vectors VALUES (NEW.face_id) ON CONFLICT DO NOTHING;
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
    INSERT INTO stale_vectors VALUES (NEW.face_id) ON CONFLICT DO NOTHING;
    INSERT INTO changes (face_id) VALUES (NEW.face_id);
END;
CREATE TRIGGER vector_deleted AFTER DELETE ON vectors BEGIN
    INSERT INTO stale_vectors VALUES (OLD.face_id) ON CONFLICT DO NOTHING;
    INSERT INTO routine_unlist VALUES (OLD.face_id, (SELECT cluster_id FROM suggestions WHERE face_id = OLD.face_id));
END;

CREATE TRIGGER person_inserting BEFORE INSERT ON people WHEN EXISTS (SELECT 1 FROM people WHERE id = NEW.id) BEGIN
    INSERT OR IGNORE INTO replace_guard VALUES (NULL);
END;
CREATE TRIGGER person_updating BEFORE UPDATE ON people WHEN NEW.id <> OLD.id BEGIN
    SELECT RAISE(ABORT, 'an id never changes');
END;
CREATE TRIGGER person_renamed AFTER UPDATE OF name ON people WHEN NEW.name <> OLD.name BEGIN
    INSERT INTO former_names VALUES (OLD.id, OLD.name) ON CONFLICT DO NOTHING;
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
    DELETE FROM runners_up WHERE person_id = OLD.id;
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
        WHEN NEW.face_id IN ignored_faces AND NEW.face_id IN (SELECT face_id FROM confirmations)
            THEN RAISE(ABORT, 'a face cannot be both confirmed and ignored: delete the earlier decision')
    END;
    INSERT INTO routine_touch VALUES (NEW.face_id);
END;

CREATE TRIGGER confirmation_inserted AFTER INSERT ON confirmations BEGIN
    INSERT INTO routine_admit VALUES (NEW.face_id, NEW.person_id);
    DELETE FROM unconfirmed_faces WHERE face_id = NEW.face_id;
END;
CREATE TRIGGER confirmation_updated AFTER UPDATE ON confirmations
WHEN NEW.face_id <> OLD.face_id OR NEW.person_id <> OLD.person_id BEGIN
    SELECT RAISE(ABORT, 'a decision stays with its face: delete it and insert another') WHERE NEW.face_id <> OLD.face_id;
    INSERT INTO routine_admit VALUES (NEW.face_id, NEW.person_id);
END;
CREATE TRIGGER confirmation_deleted AFTER DELETE ON confirmations BEGIN
    INSERT INTO unconfirmed_faces VALUES (OLD.face_id) ON CONFLICT DO NOTHING;
    INSERT INTO routine_touch VALUES (OLD.face_id);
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
    INSERT INTO routine_touch VALUES (OLD.face_id);
END;

CREATE TRIGGER face_pair_inserted AFTER INSERT ON face_pairs BEGIN
    SELECT RAISE(ABORT, 'the pair already stands the other way round with the opposite verdict: delete that row')
        FROM face_pairs WHERE face_id = NEW.other_face_id AND other_face_id = NEW.face_id
        AND (verdict = 'same') <> (NEW.verdict = 'same');
    INSERT INTO routine_admit VALUES (NEW.face_id, NULL), (NEW.other_face_id, NULL);
END;
CREATE TRIGGER face_pair_updating BEFORE UPDATE ON face_pairs BEGIN
    SELECT RAISE(ABORT, 'a pair is never updated: delete it and insert another');
END;
CREATE TRIGGER face_pair_deleted AFTER DELETE ON face_pairs BEGIN
    INSERT INTO routine_touch VALUES (OLD.face_id), (OLD.other_face_id);
END;

CREATE TRIGGER history_deleting BEFORE DELETE ON history BEGIN
    DELETE FROM history_rows WHERE history_id = OLD.id;
END;
