"""Finding people's photographs, gathering them in a folder, and dropping those that were deleted."""

import csv
import datetime
import io
import json
import shutil

import pytest
from click.testing import CliRunner
from small_library import small_catalog

from facestore import ConflictError, InputError, NotFoundError
from facestore.cli import main


def run(catalog, command, *words, input=None):
    return CliRunner().invoke(main, [command, str(catalog.path), *map(str, words)], input, catch_exceptions=False)


@pytest.fixture
def family(tmp_path):
    with small_catalog(tmp_path / "family.db") as catalog:
        catalog.confirm(1, "Grandma")
        catalog.confirm(7, "Uncle")
        taken = {1: "2020-01-01", 2: "2019-12-31T23:30:00-05:00", 3: "2019-07-14 16:30:00", 6: "2018-02-03"}
        for number, time in taken.items():
            catalog.sql("UPDATE images SET taken = ? WHERE path = ?", [time, f"/photos/{number}.jpg"], write=True)
        yield catalog


@pytest.mark.parametrize(
    ("people", "options", "numbers"),
    [
        ("grandma", {}, [6, 3, 2, 1, 4, 5]),
        (["Grandma", 1], {"limit": 2, "offset": 1}, [3, 2]),
        (["Grandma", "Uncle"], {}, [6]),
        (["Grandma", "Uncle"], {"min_confidence": 0.92}, []),
        (["Grandma"], {"without": ["Uncle"], "min_confidence": 0.92}, [3, 2, 1, 4, 5]),
        ([], {"without": ["Grandma", "Uncle"]}, [11, 12, 13]),
        ("Grandma", {"min_confidence": 1}, [1]),
        ("Grandma", {"since": "2019", "until": "2019"}, [3, 2]),
        ("Grandma", {"since": "2019-07-14", "until": datetime.date(2019, 7, 14)}, [3]),
        ("Grandma", {"until": "2019-07-14 16:00"}, [6]),
        ("Grandma", {"since": datetime.datetime(2020, 1, 1)}, [1]),
    ],
)
def test_photos_are_chosen_by_people_confidence_and_date(family, people, options, numbers):
    assert [row.path for row in family.photos(people, **options)] == [f"/photos/{number}.jpg" for number in numbers]


def test_photos_refuses_what_makes_no_sense(family):
    for wrong in {"min_confidence": 90}, {"min_confidence": float("nan")}, {"since": "2019-13"}, {"until": "May"}:
        with pytest.raises(InputError, match=next(iter(wrong))):
            family.photos("Grandma", **wrong)
    with pytest.raises(NotFoundError, match="Nobody"):
        family.photos("Grandma", without="Nobody")


def test_the_photos_command_prints_paths(family):
    result = run(family, "photos", "Grandma", "--without", "Uncle", "--until", "2019")
    assert result.stdout == "/photos/3.jpg\n/photos/2.jpg\n"


def photographs(catalog, root, *names):
    paths = [root / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(path.parent.name)
    catalog.add_faces(None, paths, names=["Uncle"] * len(paths))
    return paths


@pytest.mark.parametrize("option", ["--copy-to", "--link-to"])
def test_gathering_overwrites_no_namesake_and_a_second_run_adds_nothing(catalog, tmp_path, option):
    *_, gone = photographs(catalog, tmp_path, "a/1.jpg", "b/1.jpg", "b/2.jpg")
    gone.unlink()
    album = tmp_path / "album"
    album.mkdir()
    (album / "1.jpg").write_text("mine")
    for added in 2, 0:
        result = run(catalog, "photos", "Uncle", option, album, "--json")
        assert (result.exit_code, json.loads(result.stdout)["added"]) == (1, added)
        assert f"no file is at {gone}" in result.stderr
        assert {path.name: path.read_text() for path in album.iterdir()} == {
            "1.jpg": "mine",
            "1-2.jpg": "a",
            "1-3.jpg": "b",
        }
    assert (album / "1-2.jpg").is_symlink() == (option == "--link-to")


def test_only_deleted_files_are_removed_as_missing(catalog, tmp_path):
    _, gone, linked = photographs(catalog, tmp_path, "a/1.jpg", "a/2.jpg", "a/3.jpg")
    catalog.add_faces(None, [7, "relative.jpg", "https://example.com/1.jpg", f"{tmp_path}/a/faces.npy#0"])
    gone.unlink()
    linked.unlink()
    linked.symlink_to(tmp_path / "unplugged" / "3.jpg")
    assert run(catalog, "remove-images", "--missing", input="n\n").exit_code == 1
    assert run(catalog, "remove-images", "--missing", input="y\n").stdout.endswith("Removed 1 image and 1 face.\n")
    assert str(gone) not in [image.path for image in catalog.image_files()]
    assert run(catalog, "remove-images", "--missing").exit_code == 0
    assert run(catalog, "remove-images").exit_code == 2
    assert run(catalog, "remove-images", "/misspelt", "--yes").exit_code == 1


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_an_unplugged_drive_loses_no_image(catalog, tmp_path, mount_point_stays):
    photographs(catalog, tmp_path, "home/1.jpg", "drive/1.jpg", "drive/2019/1.jpg")
    shutil.rmtree(tmp_path / "drive")
    if mount_point_stays:
        (tmp_path / "drive").mkdir()
        (tmp_path / "drive" / ".hidden").touch()
    for paths in None, tmp_path / "drive":
        removal = catalog.remove_images(paths, missing=True)
        assert removal.images == 0 and f"Kept 2 images in {tmp_path / 'drive'}" in str(removal)


def test_a_folder_that_vanished_from_inside_a_named_one_counts_as_deleted(catalog, tmp_path):
    photographs(catalog, tmp_path, "library/2018/1.jpg", "library/2019/1.jpg", "other/1.jpg", "other/2.jpg")[3].unlink()
    shutil.rmtree(tmp_path / "library" / "2019")
    assert catalog.remove_images(tmp_path / "library", missing=True).images == 1
    assert catalog.info().images == 3


def test_sql_prints_csv_that_reads_back_and_that_a_spreadsheet_does_not_run(catalog):
    query = """SELECT 'a,"b"' || char(13) AS "=x", '=1+1' AS f, -0.1234567891 AS n, NULL AS gap, x'00ff' AS b"""
    rows = list(csv.reader(io.StringIO(run(catalog, "sql", query, "--csv").stdout, newline="")))
    assert rows == [["'=x", "f", "n", "gap", "b"], ['a,"b"\r', "'=1+1", "-0.1234567891", "", "00ff"]]
    assert run(catalog, "sql", "SELECT id FROM faces", "--csv").stdout == "id\n"


@pytest.mark.parametrize("options", [[], ["--csv"]])
def test_face_ids_from_sql_can_be_piped_into_a_decision_and_other_numbers_cannot(family, options):
    for columns, status in ("face_id, cluster_id", 2), ("cluster_id", 2), ("face_id", 0):
        ids = run(family, "sql", f"SELECT {columns} FROM face_identities WHERE cluster_id = 3", *options).stdout
        assert run(family, "confirm", "-", "Cousin", input=ids).exit_code == status
    assert [row.face_id for row in family.faces("Cousin", status="confirmed")] == [11, 12]


def test_a_script_in_its_own_transaction_runs_whole_or_not_at_all(catalog):
    script = (
        "BEGIN IMMEDIATE;\nINSERT INTO people (name) VALUES ('A'); INSERT INTO people (name) VALUES (?);\nCOMMIT;\n"
    )
    for name, write in ("B", False), ("", True):
        with pytest.raises(ConflictError if write else InputError):
            catalog.sql(script, [name], write)
    catalog.sql(script, ["B"], write=True)
    assert [person.name for person in catalog.people()] == ["A", "B"]
