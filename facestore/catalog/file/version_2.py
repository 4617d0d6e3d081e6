"""The step from format version 1 to 2."""

from __future__ import annotations

import apsw

from facestore.catalog.file import definitions, version_2_decisions
from facestore.catalog.rows import make_regroup_due
from facestore.errors import CatalogError

NEW_TABLES = (
    "affirmations",
    "ignored_cluster_faces",
    "marks",
    "marked_faces",
    "merges",
    "merged_faces",
    "settings",
    "scanned_folders",
    "turned_images",
    "xmp_names",
    "mark_places",
    "folded_names",
    "cluster_vectors",
    "doubts",
    "regrouped_faces",
)
NEW_INDEXES = ("people_by_cover", "vectors_by_face")
OTHER_NEW_NAMES = (  # of views and an index, which would silently take the place of an app's
    *("marked_clusters", "marked_places", "naming_rules", "routine_place", "routine_reconfirm", "routine_release"),
    *("doubtful_confirmations", "identity_changes", "cluster_index"),
)

_NEW_COLUMNS = """
    ALTER TABLE faces ADD COLUMN sharp_px REAL CHECK (sharp_px > 0 AND sharp_px <= 1e6);
    ALTER TABLE people ADD COLUMN cover_face_id INTEGER REFERENCES faces;
    ALTER TABLE clusters ADD COLUMN ignored INTEGER NOT NULL DEFAULT 0 CHECK (ignored IN (0, 1))"""

# SQLite's way to loosen a CHECK. Building the table anew would lose an app's columns, indexes and triggers on it.
_NEW_STATUS = """
    PRAGMA writable_schema = ON;
    UPDATE sqlite_master
        SET sql = replace(sql, 'OR status = ''withheld''', 'OR status = ''withheld'' OR status = ''ignored''')
        WHERE type = 'table' AND name = 'suggestions';
    PRAGMA writable_schema = RESET"""

_SETTINGS = """
    INSERT INTO settings (id, slope, intercept, size_weight)
        SELECT 1, slope, intercept, size_weight FROM calibration WHERE pinned;
    DELETE FROM calibration WHERE faces = 0 AND parameters = '{}'  -- what a repair left of an unreadable one"""


def migrate(db: apsw.Connection) -> None:
    taken = {definition.name.lower() for definition in definitions.stored(db).values()}
    if clashes := sorted(taken.intersection(NEW_TABLES + NEW_INDEXES + OTHER_NEW_NAMES)):
        raise CatalogError(
            f"format version 2 needs the name {', '.join(clashes)}, which another program uses in {db.filename}:"
            " rename that table or view, then open the catalog again"
        )
    db.execute(_NEW_STATUS).fetchall()
    db.execute(_NEW_COLUMNS)
    definitions.create_tables(db, *NEW_TABLES, *NEW_INDEXES)
    db.execute(_SETTINGS)
    version_2_decisions.convert(db)
    make_regroup_due(db)  # to fill the new derived tables
