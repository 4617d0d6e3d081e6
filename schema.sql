-- The catalog: one SQLite file with a photo library's images, faces and people. SQLite 3.40 or later reads and
-- writes all of it with no extension and with foreign keys on or off, because triggers keep every rule.
--
--   1. The user's tables. A regroup cannot write to them.
--   2. Derived tables. `facestore regroup` and `facestore check --repair` rebuild them from the user's.
--
-- These tables and indexes are the format, and have a version. The views and triggers are in facestore/catalog/sql.
-- The sqlite-vec index is made when the dimension is known. Nothing here names it, so a client without the
-- extension can still write every table.

PRAGMA page_size = 16384;
PRAGMA application_id = 1178682181;  -- "FACE"
PRAGMA user_version = 2;             -- the format version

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
    sharp_px   REAL CHECK (sharp_px > 0 AND sharp_px <= 1e6),  -- the side at which it still has real detail, if known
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
CREATE INDEX vectors_by_face ON vectors (face_id);  -- says who has a vector without reading one

CREATE TABLE people (
    -- The user's. Two people may share a name. Deleting a person deletes the decisions about them, and no face.
    id     INTEGER PRIMARY KEY AUTOINCREMENT CHECK (id > 0),
    name   TEXT NOT NULL CONSTRAINT "a name has 1 to 200 characters" CHECK (trim(name) <> '' AND length(name) <= 200),
    born   TEXT CONSTRAINT "born is a date, such as 1950-03-21"
           CHECK (born IS date(born, '+0 days')),           -- never suggested in a photograph dated earlier
    hidden INTEGER NOT NULL DEFAULT 0 CHECK (hidden IN (0, 1)),  -- left out of listings; still grouped
    cover_face_id INTEGER REFERENCES faces                  -- the chosen cover; it counts while confirmed as them
) STRICT;
CREATE INDEX people_by_name ON people (name);
CREATE INDEX people_by_cover ON people (cover_face_id) WHERE cover_face_id IS NOT NULL;

CREATE TABLE confirmations (
    -- The user's. "This face is this person." One person may be confirmed twice in a photograph, as in a mirror.
    face_id   INTEGER PRIMARY KEY REFERENCES faces,
    person_id INTEGER NOT NULL REFERENCES people
) STRICT, WITHOUT ROWID;
CREATE INDEX confirmations_by_person ON confirmations (person_id);

CREATE TABLE affirmations (
    -- The user's. A confirmation that was repeated after a regroup doubted it. It goes with that confirmation.
    face_id   INTEGER NOT NULL REFERENCES faces,
    person_id INTEGER NOT NULL,
    PRIMARY KEY (face_id, person_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE rejections (
    -- The user's. "This face is not this person." It stays free for anyone else.
    face_id   INTEGER NOT NULL REFERENCES faces,
    person_id INTEGER NOT NULL REFERENCES people,
    PRIMARY KEY (face_id, person_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX rejections_by_person ON rejections (person_id);

CREATE TABLE ignored_faces (
    -- The user's. A stranger, a poster or no face at all. It is never suggested or asked about.
    face_id INTEGER PRIMARY KEY REFERENCES faces
) STRICT, WITHOUT ROWID;

CREATE TABLE ignored_cluster_faces (
    -- The user's. Those of `ignored_faces` that were ignored as a cluster. New faces of that person are ignored too.
    face_id INTEGER PRIMARY KEY REFERENCES faces
) STRICT, WITHOUT ROWID;

CREATE TABLE marks (
    -- The user's. A decision about two sets of faces, such as two clusters: that they are one person, or are not.
    id        INTEGER PRIMARY KEY AUTOINCREMENT,  -- rises in the order made
    verdict   TEXT NOT NULL                       -- 'detached' is 'different', where it is side 1 that must leave
              CHECK (verdict IN ('same', 'different', 'detached')),
    person_id INTEGER REFERENCES people,          -- who side 2 was, if named: no face of side 1 is this person
    inferred  INTEGER NOT NULL DEFAULT 0 CHECK (inferred IN (0, 1)),  -- not said, but implied by a split or an unignore
    made      TEXT DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now'))    -- NULL if unknown
) STRICT;
CREATE INDEX marks_by_person ON marks (person_id) WHERE person_id IS NOT NULL;

CREATE TABLE marked_faces (
    -- The user's. The faces that a mark was said of: every member that the clusters had then.
    mark_id INTEGER NOT NULL REFERENCES marks,
    face_id INTEGER NOT NULL REFERENCES faces,
    side    INTEGER NOT NULL CHECK (side IN (1, 2)),
    PRIMARY KEY (mark_id, face_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX marked_faces_by_face ON marked_faces (face_id, side);

CREATE TABLE merges (
    -- The user's. Someone who was merged into a person, kept so that a split can give back what they brought.
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER NOT NULL REFERENCES people,
    born      TEXT,                                           -- their own birth date
    gave_born INTEGER NOT NULL CHECK (gave_born IN (0, 1))    -- the person had none, and took it
) STRICT;
CREATE INDEX merges_by_person ON merges (person_id);

CREATE TABLE merged_faces (
    -- The user's. What had been said of a face and of someone who was then merged.
    merge_id INTEGER NOT NULL REFERENCES merges,
    face_id  INTEGER NOT NULL REFERENCES faces,
    fact     TEXT NOT NULL CHECK (fact IN ('confirmed', 'rejected', 'rejected by both')),
    PRIMARY KEY (merge_id, face_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX merged_faces_by_face ON merged_faces (face_id);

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
    vector_digest BLOB,                       -- a 64-byte sketch of its embedding; from format 1, its SHA-256
    box_left      REAL,
    box_top       REAL,
    box_width     REAL,
    box_height    REAL
) STRICT;
CREATE INDEX forgotten_faces_by_image ON forgotten_faces (image_id);

CREATE TABLE settings (
    -- The user's. At most one row. NULL, like no row, leaves the choice to facestore.
    id              INTEGER PRIMARY KEY CHECK (id = 1),
    min_probability REAL CHECK (min_probability > 0 AND min_probability < 1),  -- for every regroup that is given none
    slope           REAL CHECK (slope > 0),  -- a pinned calibration; see `calibration`. A change of model clears it
    intercept       REAL,
    size_weight     REAL,
    CONSTRAINT "a pinned calibration is a slope, an intercept and a size weight, or three NULLs"
        CHECK ((slope IS NULL) = (intercept IS NULL) AND (slope IS NULL) = (size_weight IS NULL))
) STRICT;

CREATE TABLE scanned_folders (
    -- The user's. The folders that were scanned, which `facestore maintain` scans again.
    path           TEXT PRIMARY KEY CHECK (path <> ''),  -- absolute
    exclude        TEXT NOT NULL DEFAULT '[]' CHECK (exclude LIKE '[%]'),  -- a JSON array of glob patterns
    recogniser     TEXT,  -- the ONNX file; NULL for the default
    models         TEXT,  -- the folder of the default model files; NULL to fetch them
    write_xmp      INTEGER NOT NULL DEFAULT 0 CHECK (write_xmp IN (0, 1)),
    min_confidence REAL CHECK (min_confidence BETWEEN 0 AND 1)  -- of the suggestions to write; NULL for none
) STRICT, WITHOUT ROWID;

CREATE TABLE turned_images (
    -- The user's. Photographs that a sidecar turns. Their sizes and boxes follow this orientation, not the file's.
    image_id    INTEGER PRIMARY KEY REFERENCES images,
    orientation INTEGER NOT NULL CHECK (orientation BETWEEN 1 AND 8)  -- as in EXIF
) STRICT;

CREATE TABLE xmp_names (
    -- The user's. Whom a face's XMP named when it last agreed with the catalog. Another name there is a correction.
    face_id   INTEGER PRIMARY KEY REFERENCES faces,
    person_id INTEGER REFERENCES people,  -- NULL if the two never agreed, or the suggested person is gone
    how       TEXT NOT NULL               -- 'withdrawn' is a suggestion that was written and is now out of date
              CHECK (how IN ('read', 'written', 'suggested', 'withdrawn'))
) STRICT;
CREATE INDEX xmp_names_by_person ON xmp_names (person_id);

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
    old_row    TEXT,  -- a JSON array of the columns, then [name, value] for an app's own; NULL for an insertion
    new_row    TEXT   -- NULL when it deleted the row
) STRICT;
CREATE INDEX history_rows_by_entry ON history_rows (history_id);

------------------------------------------------------------------------------------------------------------------------
-- 2. Derived tables
------------------------------------------------------------------------------------------------------------------------

CREATE TABLE clusters (
    -- Derived. Faces that look like one person. A person may have several clusters.
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER REFERENCES people,  -- NULL when unnamed
    ignored   INTEGER NOT NULL DEFAULT 0 CHECK (ignored IN (0, 1))  -- someone whose cluster the user ignored
) STRICT;
CREATE INDEX clusters_by_person ON clusters (person_id) WHERE person_id IS NOT NULL;

CREATE TABLE cluster_vectors (
    -- Derived. What a cluster looks like, as of the last regroup. It goes when a face leaves or gets a new vector.
    cluster_id INTEGER PRIMARY KEY REFERENCES clusters,
    shots      INTEGER,  -- its faces, with copies counted once
    cohesion   REAL,
    faint      REAL,     -- the means of two measures of its faces' quality
    small      REAL,
    mean       BLOB      -- float32: the mean of its shots' unit vectors
) STRICT;

CREATE TABLE suggestions (
    -- Derived. A row for each face in a cluster, confirmed faces included; none for a face alone. When a decision
    -- contradicts a row, it is withheld until the next regroup, and comes back if the decision is undone.
    face_id    INTEGER PRIMARY KEY REFERENCES faces,
    cluster_id INTEGER NOT NULL REFERENCES clusters,
    person_id  INTEGER REFERENCES people,  -- the cluster's person; NULL when grouped, ignored or withheld
    confidence REAL NOT NULL CHECK (confidence BETWEEN 0 AND 1),  -- the probability that the face belongs here
    status     TEXT NOT NULL DEFAULT 'grouped'  -- status < 'withheld' picks those that are shown, by the index
               CHECK (status = 'grouped' OR status = 'suggested' OR status = 'confirmed' OR status = 'withheld'
                      OR status = 'ignored')
) STRICT;
CREATE INDEX suggestions_by_cluster ON suggestions (cluster_id, status, confidence);
CREATE INDEX suggestions_by_person ON suggestions (person_id, status, confidence) WHERE person_id IS NOT NULL;

CREATE TABLE mark_places (
    -- Derived, kept by triggers. Where each marked face is shown, so that a rule about a whole side is one look-up.
    face_id    INTEGER NOT NULL,
    mark_id    INTEGER NOT NULL,
    side       INTEGER NOT NULL,
    cluster_id INTEGER,           -- NULL when it is alone
    person_id  INTEGER,
    confirmed  INTEGER NOT NULL,  -- 1 when confirmed as that person
    PRIMARY KEY (face_id, mark_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX mark_places_by_cluster ON mark_places (mark_id, side, cluster_id);
CREATE INDEX mark_places_by_person ON mark_places (mark_id, side, person_id, confirmed);

CREATE TABLE folded_names (
    -- Derived. Each name without its case, Unicode form and spacing. A look-up adds those that another client wrote.
    person_id INTEGER PRIMARY KEY REFERENCES people,
    folded    TEXT NOT NULL
) STRICT;
CREATE INDEX folded_names_by_name ON folded_names (folded);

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

CREATE TABLE doubts (
    -- Derived. Confirmations that disagree with the person's other faces. Read it through `doubtful_confirmations`.
    face_id             INTEGER PRIMARY KEY REFERENCES faces,
    person_id           INTEGER NOT NULL REFERENCES people,  -- whom the face was confirmed as
    probability         REAL NOT NULL CHECK (probability BETWEEN 0 AND 1),  -- that the confirmation is right
    likelier_person_id  INTEGER REFERENCES people,
    likelier_cluster_id INTEGER REFERENCES clusters
) STRICT;
CREATE INDEX doubts_by_person ON doubts (person_id);
CREATE INDEX doubts_by_likelier_person ON doubts (likelier_person_id);
CREATE INDEX doubts_by_likelier_cluster ON doubts (likelier_cluster_id);

CREATE TABLE calibration (
    -- Derived. At most one row. Two faces are one person with probability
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
    pinned      INTEGER NOT NULL DEFAULT 0 CHECK (pinned IN (0, 1))  -- the three terms are those of `settings`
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

CREATE TABLE regrouped_faces (
    -- Derived. The faces whose person or cluster the latest regroups changed. Read it through `identity_changes`.
    -- A record of the past: the faces, people and clusters may since have gone.
    regroup_id     INTEGER NOT NULL,
    face_id        INTEGER NOT NULL,
    person_id      INTEGER,
    old_person_id  INTEGER,
    cluster_id     INTEGER,
    old_cluster_id INTEGER,
    PRIMARY KEY (regroup_id, face_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX regrouped_faces_by_person ON regrouped_faces (person_id) WHERE person_id IS NOT NULL;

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
