"""The schema as another client meets it: through the sqlite3 shell, with no extension."""

import pytest
from small_library import marking, shell, shown, small_catalog, vectors
from stored import USER_TABLES, user_rows

from facestore.catalog.file.definitions import schema

SETTINGS = ["", "PRAGMA foreign_keys = ON; PRAGMA recursive_triggers = ON; PRAGMA trusted_schema = OFF;"]


@pytest.fixture
def catalog(tmp_path):
    with small_catalog(tmp_path / "library.db") as catalog:
        catalog.name_cluster(1, "Grandma")
        catalog.reject(7, "Grandma")
        catalog.detach(9)
        catalog.ignore(13)
        yield catalog


def write(catalog, script):
    result = shell(catalog, script)
    assert (result.returncode, result.stderr) == (0, "")
    assert catalog.check().problems == ()
    return result.stdout


def test_the_shell_can_build_the_schema_and_read_every_table_and_view(catalog, tmp_path):
    names = [row.name for row in catalog.sql("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")]
    write(
        catalog,
        "".join(
            f"SELECT count(*) FROM (SELECT * FROM {name});"
            for name in names
            if name not in ("face_index", "cluster_index")
        ),
    )
    assert shell(catalog, f".open '{tmp_path}/new.db'\n{schema()} PRAGMA user_version").stdout == "2\n"


def test_each_table_says_whose_it_is(catalog):
    tables = catalog.sql(
        "SELECT name, sql FROM sqlite_master WHERE type = 'table'"
        " AND name NOT GLOB 'face_index*' AND name NOT GLOB 'cluster_index*'"
    )
    assert {name for name, sql in tables if "-- The user's" in sql} == set(USER_TABLES)
    assert {name for name, sql in tables if "-- Derived" not in sql} == {*USER_TABLES, "sqlite_sequence"}


def test_a_face_inserted_from_outside_is_seen_by_neighbours_and_asks_for_a_regroup(catalog):
    vector, (before,) = vectors(1, seed=4)[0], catalog.sql("SELECT revision FROM catalog_revision")
    write(
        catalog,
        f"""INSERT INTO images (path) VALUES ('/new.jpg'); INSERT INTO faces (image_id) VALUES (last_insert_rowid());
            INSERT INTO vectors VALUES (last_insert_rowid(), x'{vector.tobytes().hex()}')""",
    )
    assert catalog.neighbours(vector, k=1)[0].path == "/new.jpg"
    assert catalog.sql("SELECT face_id FROM changes WHERE revision > ?", before) == [(14,)]


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("INSERT INTO rejections VALUES (6, 1)", "alone"),
        ("INSERT INTO ignored_faces VALUES (6)", "ignored"),
        ("INSERT INTO confirmations VALUES (10, 1)", "alone"),
        (marking("different", [1], [6]), "alone"),
        (marking("detached", [6], [4, 5]), "alone"),
        ("INSERT INTO people (name) VALUES ('Uncle'); INSERT INTO confirmations VALUES (6, 2)", "confirmed Uncle"),
        ("UPDATE people SET born = '2000-01-01'; UPDATE images SET taken = '1999-05-05'", "alone"),
        ("UPDATE faces SET image_id = 1 WHERE id = 6", "alone"),
        ("DELETE FROM vectors WHERE face_id = 6", "alone"),
        ("DELETE FROM confirmations", "grouped"),
        ("DELETE FROM people", "grouped"),
        ("DELETE FROM images WHERE id <= 3", "grouped"),
        (
            """INSERT INTO people (name) VALUES ('Uncle');
               INSERT OR REPLACE INTO confirmations VALUES (1, 2), (2, 2), (3, 2)""",
            "suggested Uncle",
        ),
    ],
)
def test_a_suggestion_that_an_outside_write_contradicts_is_never_shown(catalog, settings, script, expected):
    (before,) = catalog.sql("SELECT revision FROM catalog_revision")
    write(catalog, settings + script)
    assert shown(catalog, 6) == [expected]
    assert catalog.sql("SELECT * FROM person_photos WHERE face_id = 6 AND name = 'Grandma'") == []
    assert catalog.sql("SELECT revision FROM catalog_revision")[0] > before


@pytest.mark.parametrize("settings", SETTINGS)
def test_deleting_from_outside_leaves_no_orphans(catalog, settings):
    assert write(catalog, f"{settings} DELETE FROM images; PRAGMA foreign_key_check") == ""
    left = {table for table, rows in user_rows(catalog).items() if rows}
    assert left == {"embedding_model", "people", "marks", "history", "history_rows"}
    assert catalog.sql("SELECT id FROM clusters UNION SELECT face_id FROM suggestions") == []


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize(
    "script",
    [
        "INSERT OR REPLACE INTO images (path, width) VALUES ('/photos/1.jpg', 5)",
        "REPLACE INTO images (id, path) VALUES (1, '/other.jpg')",
        "INSERT OR REPLACE INTO people (id, name) VALUES (1, 'Nan')",
        "INSERT OR REPLACE INTO faces (id, image_id) VALUES (1, 2)",
    ],
)
def test_replacing_a_row_that_others_depend_on_is_refused(catalog, settings, script):
    before = user_rows(catalog)
    assert "OR REPLACE would discard" in shell(catalog, settings + script).stderr
    assert user_rows(catalog) == before


def test_or_ignore_and_upsert_work_as_usual(catalog):
    write(
        catalog,
        """INSERT OR IGNORE INTO images (path) VALUES ('/photos/1.jpg');
           INSERT INTO images (path) VALUES ('/photos/1.jpg') ON CONFLICT DO UPDATE SET width = 5;
           INSERT INTO people (id, name) VALUES (1, 'Nan') ON CONFLICT DO UPDATE SET name = excluded.name;
           INSERT OR REPLACE INTO vectors SELECT 1, embedding FROM vectors WHERE face_id = 2;
           INSERT OR ROLLBACK INTO vectors SELECT 1, embedding FROM vectors WHERE face_id = 3
               ON CONFLICT DO UPDATE SET embedding = excluded.embedding""",
    )
    assert (shown(catalog, 1), catalog.image_files()[0].width) == (["confirmed Nan"], 5)


def test_the_schema_refuses_what_makes_no_sense(catalog):
    before = user_rows(catalog)
    for script, message in {
        "INSERT INTO faces (image_id) VALUES (99)": "no image has that id",
        "INSERT INTO faces VALUES (NULL, 1, NULL, 10, 20, 90, 90, NULL, NULL)": "a box is",
        "INSERT INTO faces (image_id, box_left) VALUES (1, 0.5)": "a box is",
        "INSERT INTO vectors SELECT 99, embedding FROM vectors LIMIT 1": "no face has that id",
        "INSERT OR REPLACE INTO vectors VALUES (1, x'0000803f0000803f')": "4 bytes",
        "UPDATE vectors SET embedding = x'00'": "4 bytes",
        "UPDATE vectors SET embedding = '[1, 2]'": "cannot store TEXT",
        "UPDATE embedding_model SET name = 'second'": "two models",
        "DELETE FROM embedding_model": "one row",
        "INSERT INTO people (name) VALUES (' ')": "1 to 200",
        "INSERT INTO people (name) VALUES (hex(zeroblob(101)))": "1 to 200",
        "UPDATE people SET born = '1950-02-30'": "born is a date",
        "UPDATE images SET taken = '2019:07:14 16:30:00'": "ISO 8601",
        "UPDATE people SET id = 5": "never changes",
        "UPDATE OR REPLACE images SET path = '/photos/1.jpg' WHERE id = 2": "another image has that path",
        "INSERT OR IGNORE INTO confirmations VALUES (99, 1)": "no face has that id",
        "INSERT INTO rejections VALUES (4, 99)": "no person has that id",
        "INSERT INTO confirmations VALUES (7, 1)": "both confirmed and rejected",
        "INSERT INTO rejections VALUES (1, 1)": "both confirmed and rejected",
        "INSERT INTO confirmations VALUES (13, 1)": "both confirmed and ignored",
        "INSERT INTO marked_faces VALUES (1, 9, 2)": "UNIQUE",
        "INSERT INTO marked_faces VALUES (9, 4, 2)": "no mark has that id",
        "INSERT INTO marked_faces VALUES (1, 99, 2)": "no face has that id",
        "UPDATE marks SET verdict = 'same'": "keeps its id and verdict",
        "UPDATE marks SET person_id = 99": "no person has that id",
        "INSERT INTO affirmations VALUES (4, 1)": "only a confirmation",
        "INSERT INTO ignored_cluster_faces VALUES (4)": "not in ignored_faces",
        "UPDATE people SET cover_face_id = 99": "no face has that id",
        "INSERT INTO settings (min_probability) VALUES (50)": "CHECK",
        "INSERT INTO settings (slope) VALUES (16)": "a pinned calibration is",
    }.items():
        assert message in shell(catalog, script).stderr, script
    assert user_rows(catalog) == before
