"""The queries in docs/import-export.md, run on databases with the tables and columns of the managers they are for."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from stored import stored

import facestore

PAGE = (Path(__file__).parents[1] / "docs" / "import-export.md").read_text(encoding="utf-8")
IMMICH_QUERY, PHOTOPRISM_QUERY = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)

IMMICH = """
    DROP TABLE IF EXISTS asset, asset_face, face_search, person;
    CREATE FUNCTION pg_temp.id(n int) RETURNS uuid RETURN lpad(n::text, 32, '0')::uuid;
    CREATE TABLE asset (id uuid PRIMARY KEY, "ownerId" uuid, "originalPath" varchar, "localDateTime" timestamptz,
                        "deletedAt" timestamptz);
    CREATE TABLE asset_face (id uuid PRIMARY KEY, "assetId" uuid, {face_person} uuid, "imageWidth" int,
                             "imageHeight" int, "boundingBoxX1" int, "boundingBoxY1" int, "boundingBoxX2" int,
                             "boundingBoxY2" int, "deletedAt" timestamptz);
    CREATE TABLE face_search ("faceId" uuid PRIMARY KEY, embedding vector(3));
    CREATE TABLE person ({person} uuid, "ownerId" uuid, name varchar, "faceAssetId" uuid);
    INSERT INTO asset VALUES (#1, #9, '/data/a, b.jpg', '2019-07-14 23:30Z', NULL),
                             (#2, #9, '/data/c.jpg', '2020-01-01 00:00Z', NULL),
                             (#3, #9, '/data/trashed.jpg', '2020-01-01 00:00Z', now());
    INSERT INTO asset_face VALUES (#1, #1, #1,   800, 400, 100, 100, 300, 300, NULL),
                                  (#2, #1, #2,   800, 400, 700, -50, 900, 150, NULL),
                                  (#3, #2, #1,   800, 400, 100, 100, 300, 300, NULL),
                                  (#4, #2, #3,   800, 400, 400, 100, 500, 200, NULL),
                                  (#5, #2, #4,     0,   0,   0,   0,   0,   0, NULL),
                                  (#6, #2, NULL, 800, 400, 600, 100, 700, 200, now()),
                                  (#7, #3, #1,   800, 400, 100, 100, 300, 300, NULL);
    INSERT INTO face_search VALUES (#1, '[1,0.5,-0.25]'), (#2, '[0,1,0]'), (#3, '[1,0.5,0]'), (#5, '[0,0,1]'),
                                   (#6, '[1,1,1]'), (#7, '[1,1,1]');
    INSERT INTO person VALUES (#1, #9, 'Grandma', #1), (#2, #9, 'Grandma', #2), (#3, #9, 'Zoë', #4), (#4, #9, '', #5),
                              (#5, #9, 'Moved to another person', #3);
    DROP TYPE IF EXISTS sourcetype;
    CREATE TYPE sourcetype AS ENUM ('machine-learning', 'exif', 'manual');
    ALTER TABLE asset_face ADD "sourceType" sourcetype NOT NULL DEFAULT 'machine-learning';
"""
SECOND_OWNER = "INSERT INTO person VALUES (#1, #8, 'What the partner calls her', #1);"

PHOTOPRISM = """
    CREATE TABLE files (file_uid VARBINARY(42), file_name VARBINARY(1024), file_root VARBINARY(16),
                        photo_taken_at DATETIME, deleted_at DATETIME);
    CREATE TABLE subjects (subj_uid VARBINARY(42), subj_name VARCHAR(160), subj_src VARBINARY(8), deleted_at DATETIME);
    CREATE TABLE markers (marker_uid VARBINARY(42), file_uid VARBINARY(42), marker_type VARBINARY(8),
                          marker_invalid BOOL, subj_uid VARBINARY(42), subj_src VARBINARY(8),
                          embeddings_json MEDIUMBLOB, x FLOAT, y FLOAT, w FLOAT, h FLOAT, size INTEGER);
    INSERT INTO files VALUES ('f1', '2019/a, b.jpg', '/', '2019-07-14 23:30:00+00:00', NULL),
                             ('f2', 'c.heic.jpg', 'sidecar', NULL, NULL),
                             ('f3', 'deleted.jpg', '/', NULL, '2021-01-01 00:00:00');
    INSERT INTO subjects VALUES ('s1', 'Zoë', 'marker', NULL), ('s2', 'Deleted', 'manual', '2021-01-01 00:00:00');
    INSERT INTO markers VALUES
        ('m1', 'f1', 'face',  0, 's1', 'manual', CAST('[[1,0.5,-0.25]]' AS BLOB), 0.125, 0.25, 0.25, 0.5, 90),
        ('m2', 'f1', 'face',  0, 's2', 'manual', CAST('[[0,1,0]]' AS BLOB), 0.5, 0.25, 0.25, 0.5, -1),
        ('m3', 'f2', 'face',  0, 's1', '',       CAST('[[1,0.5,0]]' AS BLOB), 0.125, 0.25, 0.25, 0.5, 60),
        ('m4', 'f2', 'face',  0, 's1', 'manual', NULL, 0.5, 0.25, 0.25, 0.5, 60),
        ('m5', 'f2', 'face',  1, '',   '',       CAST('[[1,1,1]]' AS BLOB), 0.8, 0.8, 0.1, 0.1, 20),
        ('m6', 'f2', 'label', 0, '',   '',       NULL, 0.8, 0.1, 0.1, 0.1, 20),
        ('m7', 'f3', 'face',  0, '',   '',       CAST('[[1,1,1]]' AS BLOB), 0.1, 0.1, 0.1, 0.1, 20);
"""


def output(*command, script="", **options):
    result = subprocess.run(command, input=script.encode(), capture_output=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def psql():
    """Runs SQL on a server of its own, which listens only on a socket in a private folder."""
    if not (server := shutil.which("postgres")):
        pytest.skip("no PostgreSQL server is on PATH")
    programs = Path(server).resolve().parent
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "env": {"PGHOST": folder, "PGUSER": "postgres", "PGTZ": "Asia/Tokyo"}}
        if os.geteuid() == 0:  # the server refuses to run as root
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")

        def psql(script):
            return output(programs / "psql", "-X", "--csv", "-v", "ON_ERROR_STOP=1", script=script, **options)

        output(programs / "initdb", "data", "-U", "postgres", "-E", "UTF8", "--no-sync", **options)
        output(programs / "pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-h '' -k {folder} -F", **options)
        try:
            if b"vector" not in psql("SELECT name FROM pg_available_extensions").split():
                pytest.skip("the PostgreSQL server on PATH lacks pgvector")
            psql("CREATE EXTENSION vector")
            yield psql
        finally:
            output(programs / "pg_ctl", "stop", "-D", "data", "-m", "immediate", **options)


def chosen(query, all_names):
    return query.replace("false AS all_names", f"{all_names} AS all_names")


def imported(text, tmp_path, *fields):
    (tmp_path / "faces.csv").write_bytes(text)
    with facestore.open(tmp_path / "library.db", create=True) as catalog:
        assert catalog.import_files(tmp_path / "faces.csv").unused == ()
        assert catalog.import_files(tmp_path / "faces.csv").added == 0
        faces = stored(catalog)
        people = [row.name for row in catalog.sql("SELECT name FROM people ORDER BY name")]
    return faces[0], [tuple(face[field] for field in fields) for face in faces], people


@pytest.mark.parametrize(
    "schema",
    [
        IMMICH.format(face_person='"personId"', person="id"),
        IMMICH.format(face_person='"personGroupId"', person='"personGroupId"') + SECOND_OWNER,
    ],
    ids=["before 3.2", "from 3.2"],
)
@pytest.mark.parametrize(
    ("source", "all_names", "name"),
    [
        ("machine-learning", False, None),
        ("machine-learning", True, "Grandma"),
        ("manual", False, "Grandma"),
        ("exif", False, "Grandma"),
    ],
)
def test_the_immich_query_confirms_a_guess_only_if_asked(psql, tmp_path, schema, source, all_names, name):
    schema += f"""UPDATE asset_face SET "sourceType" = '{source}' WHERE id = #3;"""
    psql(re.sub(r"#(\d)", r"pg_temp.id(\1)", schema))
    first, faces, people = imported(psql(chosen(IMMICH_QUERY, all_names)), tmp_path, "name", "box", "embedding")
    assert (first["path"], first["taken"], first["crop_px"]) == ("/data/a, b.jpg", "2019-07-14T23:30:00", 200)
    assert faces == [
        ("Grandma", [0.125, 0.25, 0.25, 0.5], [1, 0.5, -0.25]),
        ("Grandma", [0.875, -0.125, 0.25, 0.5], [0, 1, 0]),
        (name, [0.125, 0.25, 0.25, 0.5], [1, 0.5, 0]),
        ("Zoë", [0.5, 0.25, 0.125, 0.25], None),
        (None, None, [0, 0, 1]),
    ]
    assert people == ["Grandma", "Grandma", "Zoë"]


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="the sqlite3 shell is not installed")
@pytest.mark.parametrize(("source", "all_names", "name"), [("", False, None), ("", True, "Zoë"), ("xmp", False, "Zoë")])
def test_the_photoprism_query_confirms_a_guess_only_if_asked(tmp_path, source, all_names, name):
    output(
        "sqlite3",
        tmp_path / "index.db",
        script=f"{PHOTOPRISM} UPDATE markers SET subj_src = '{source}' WHERE marker_uid = 'm3';",
    )
    text = output(
        "sqlite3", "-readonly", "-csv", "-header", tmp_path / "index.db", script=chosen(PHOTOPRISM_QUERY, all_names)
    )
    first, faces, people = imported(text, tmp_path, "key", "path", "name", "crop_px", "embedding")
    assert (first["taken"], first["box"]) == ("2019-07-14T23:30:00", [0.125, 0.25, 0.25, 0.5])
    assert faces == [
        ("m1", "/photoprism/originals/2019/a, b.jpg", "Zoë", 90, [1, 0.5, -0.25]),
        ("m2", "/photoprism/originals/2019/a, b.jpg", None, None, [0, 1, 0]),
        ("m3", "/photoprism/storage/sidecar/c.heic.jpg", name, 60, [1, 0.5, 0]),
        ("m4", "/photoprism/storage/sidecar/c.heic.jpg", "Zoë", 60, None),
    ]
    assert people == ["Zoë"]
