"""Scanning with a stand-in for the models, which takes each patch of a primary colour for a face."""
# ruff: noqa: F401, F811 (fixtures)

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from photographs import BLUE, GREEN, LEFT, MIDDLE, RED, RIGHT, packet, paint, patch, region
from scanning import LOOSE, PAIR, START, TAKEN, catalog, faces, folder, searched

import facestore
from facestore.cli import main
from facestore.jobs import scan as scanning


def test_a_scan_records_every_photograph_and_face(catalog, folder):
    assert faces(catalog) == START
    assert [tuple(row) for row in catalog.sql("SELECT path, width, height, taken FROM images")] == [
        (str(folder / "a.jpg"), 400, 200, "2019-07-04T18:30:00"),
        (str(folder / "trip" / "b.PNG"), 400, 200, None),
        (str(folder / "trip" / "c.webp"), 400, 200, None),
    ]


def test_unchanged_and_touched_files_are_not_searched_again(catalog, folder, searched):
    os.utime(folder / "a.jpg", (5, 5))
    assert str(catalog.scan(folder)) == "3 photographs: 3 unchanged."
    before = catalog.path.read_bytes()
    catalog.scan(folder)
    assert not searched and catalog.path.read_bytes() == before


def test_thumbnails_and_other_files_are_passed_over(catalog, folder, searched):
    for name in ("._a.jpg", ".thumbnails/a.jpg", "@eaDir/a.jpg", "a.pcx"):
        paint(folder / name)
    (folder / "loop").symlink_to(folder)
    assert catalog.scan(folder).photographs == 3 and not searched


def test_unreadable_files_are_listed_and_stop_nothing(catalog, folder):
    (folder / "cut.jpg").write_bytes((folder / "a.jpg").read_bytes()[:900])
    (folder / "empty.heic").touch()
    (folder / "link.jpg").symlink_to(folder / "nowhere")
    paint(folder / "z.jpg")
    report = catalog.scan(folder)
    assert [Path(line.split(": ")[0]).name for line in sorted(report.problems)] == ["cut.jpg", "empty.heic", "link.jpg"]
    assert report.faces_added == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_unicode_is_listed(catalog, folder):
    paint(folder / os.fsdecode(b"\xe9t\xe9.jpg"))
    assert "not valid Unicode" in catalog.scan(folder).problems[0]


def test_a_photograph_that_becomes_unreadable_keeps_its_faces(catalog, folder):
    (folder / "a.jpg").write_bytes(b"")
    assert len(catalog.scan(folder).problems) == 1 and faces(catalog) == START


def test_an_unplugged_drive_deletes_nothing(catalog, folder, tmp_path, searched):
    folder.rename(tmp_path / "away")
    with pytest.raises(facestore.NotFoundError, match="no folder"):
        catalog.scan(folder)
    folder.mkdir()
    assert len(catalog.scan(folder).missing) == 3 and faces(catalog) == START
    folder.rmdir()
    (tmp_path / "away").rename(folder)
    assert catalog.scan(folder).unchanged == 3 and not searched


def test_moved_files_are_followed_and_copies_are_new(catalog, folder, searched):
    shutil.copy(folder / "a.jpg", folder / "trip" / "renamed.jpg")
    (folder / "a.jpg").unlink()
    shutil.copy2(folder / "trip" / "b.PNG", folder / "copy.png")
    assert str(catalog.scan(folder)) == "4 photographs: 1 scanned, 2 unchanged, 1 moved, 1 face added."
    assert faces(catalog)[0] == (1, "renamed.jpg", "Grandma", 0.1) and faces(catalog)[2] == START[2]
    assert searched == ["copy.png"]


@pytest.mark.parametrize(
    ("path", "taken"),
    [
        ("photos/trip/a.png", TAKEN),
        ("photos/b.jpg", TAKEN),
        ("photos/z.jpg", "2001:01:01 10:00:00"),
        ("new/z.jpg", TAKEN),
    ],
)
def test_a_file_that_was_moved_and_edited_keeps_its_decisions(catalog, folder, tmp_path, path, taken):
    (folder / "a.jpg").unlink()
    moved = Path(paint(tmp_path / path, {RED: RIGHT, GREEN: LEFT}, taken=taken))
    report = catalog.scan(moved.parent)
    assert faces(catalog) == [(1, moved.name, "Grandma", 0.8), (2, moved.name, None, 0.1), START[2]]
    assert (report.moved, report.scanned, report.missing) == (1, 1, [])


def test_a_forgotten_face_stays_out_of_a_file_that_was_moved_and_edited(catalog, folder):
    catalog.remove_faces(2)
    catalog.forget("Grandma")
    (folder / "a.jpg").unlink()
    paint(folder / "trip" / "a.png", {RED: LEFT}, taken=TAKEN)
    assert catalog.scan(folder).moved == 1 and faces(catalog) == START[2:]


def test_other_people_under_the_same_name_and_time_are_a_new_photograph(catalog, folder):
    (folder / "a.jpg").unlink()
    paint(folder / "trip" / "a.jpg", {BLUE: LEFT}, taken=TAKEN)
    assert catalog.scan(folder).missing == [str(folder / "a.jpg")] and faces(catalog)[:3] == START


@pytest.mark.parametrize("unplugged", [False, True])
def test_an_edited_copy_takes_no_decision_from_its_original(catalog, folder, tmp_path, unplugged):
    if unplugged:
        folder.rename(tmp_path / "away")
    paint(tmp_path / "exports" / "a.jpg", PAIR, taken=TAKEN, quality=50)
    assert catalog.scan(tmp_path / "exports").faces_added == 2
    assert catalog.face(1).path == str(folder / "a.jpg")


def test_identical_copies_keep_their_own_decisions_when_the_tree_moves(catalog, folder, tmp_path):
    for album in "xyz":
        shutil.copytree(folder / "trip", folder / album)
    catalog.scan(folder)
    catalog.confirm(5, "Uncle")
    shutil.rmtree(folder / "x")
    folder.rename(tmp_path / "elsewhere")
    assert catalog.scan(tmp_path / "elsewhere").moved == 7
    assert catalog.faces(person="Uncle")[0].path == str(tmp_path / "elsewhere" / "y" / "b.PNG")


def test_a_folder_reached_through_a_link_is_the_same_folder(catalog, folder, tmp_path):
    (tmp_path / "link").symlink_to(folder)
    assert catalog.scan(tmp_path / "link").moved == 3 and faces(catalog) == START


def test_files_that_swap_names_take_their_faces_along(catalog, folder, searched):
    a, b, spare = folder / "a.jpg", folder / "trip" / "b.PNG", folder / "spare"
    for old, new in ((a, spare), (b, a), (spare, b)):
        old.rename(new)
    catalog.scan(folder)
    assert [name for _, name, _, _ in faces(catalog)] == ["b.PNG", "b.PNG", "a.jpg"] and not searched


def test_a_photograph_that_another_was_moved_over_keeps_its_decisions(catalog, folder):
    (folder / "trip" / "b.PNG").replace(folder / "a.jpg")
    assert catalog.scan(folder).missing == [f"{folder / 'a.jpg'} (replaced, image 1)"]
    assert faces(catalog)[0][2] == "Grandma" and faces(catalog)[2] == (3, "a.jpg", None, 0.4)


def test_an_interrupted_scan_resumes(tmp_path, folder, searched, monkeypatch):
    def interrupt(phase, done, total):
        if phase == "Finding faces" and done == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(scanning, "BATCH", 1)
    with facestore.open(tmp_path / "other.db", create=True) as catalog:
        with pytest.raises(KeyboardInterrupt):
            catalog.scan(folder, progress=interrupt)
        assert str(catalog.scan(folder)) == "3 photographs: 1 scanned, 2 unchanged."
        assert len(faces(catalog)) == 3


def test_decisions_follow_their_faces_when_two_change_places(catalog, folder):
    catalog.reject(2, "Grandma")
    catalog.write_xmp()
    paint(folder / "a.jpg", {RED: RIGHT, GREEN: LEFT})
    report = catalog.scan(folder)
    assert faces(catalog)[:2] == [(1, "a.jpg", "Grandma", 0.8), (2, "a.jpg", None, 0.1)] and not report.conflicts
    assert catalog.sql("SELECT face_id FROM rejections")[0].face_id == 2
    assert catalog.sql("SELECT taken FROM images")[0].taken == "2019-07-04T18:30:00"


def test_a_name_does_not_pass_to_a_stranger_in_the_same_place(catalog, folder):
    paint(folder / "a.jpg", {BLUE: LEFT})
    report = catalog.scan(folder)
    assert faces(catalog) == [(1, "a.jpg", "Grandma", None), START[2], (4, "a.jpg", None, 0.1)]
    assert report.faces_removed == 1 and "face 1 is no longer in the picture" in report.problems[0]
    paint(folder / "a.jpg", PAIR)
    catalog.scan(folder)
    assert faces(catalog)[0] == START[0]


@pytest.mark.parametrize("change", ["edit", "turn", "swap", "move", "remove"])
def test_a_forgotten_face_stays_forgotten(catalog, folder, change):
    (folder / "a.xmp").write_bytes(packet(region("Grandma", LOOSE)) if change not in ("turn", "swap") else b"")
    catalog.forget("Grandma")
    if change == "move":
        (folder / "a.jpg").rename(folder / "a.jpeg")
    elif change == "remove":
        catalog.remove_images(str(folder / "a.jpg"))
    else:
        patches = {RED: RIGHT, GREEN: LEFT} if change == "swap" else PAIR
        paint(folder / "a.jpg", patches, orientation=6 if change == "turn" else 1, quality=90)
    catalog.scan(folder)
    catalog.change_model("other")
    catalog.scan(folder, "other")
    catalog.read_xmp()
    assert len(faces(catalog)) == len(catalog.sql("SELECT 1 FROM vectors")) == 2
    assert not catalog.people()


def test_another_recogniser_is_refused_until_the_catalog_moves_to_it(catalog, folder, searched):
    with pytest.raises(
        facestore.ConflictError, match=r"model is default, and this scan's is other.*change-model other"
    ):
        catalog.scan(folder, "other")
    assert not searched
    catalog.change_model("other")
    assert catalog.scan(folder, "other").faces_added == 0 and faces(catalog) == START
    assert [row[0] for row in catalog.sql("SELECT length(embedding) FROM vectors")] == [64] * 3


def test_vectors_of_an_undeclared_model_are_not_mixed_with_a_scans(tmp_path, folder):
    with facestore.open(tmp_path / "imported.db", create=True) as catalog:
        catalog.add_faces(np.eye(8)[:1], ["x.jpg"])
        with pytest.raises(facestore.ConflictError, match="undeclared"):
            catalog.scan(folder)


def test_a_scan_takes_in_embedded_names_and_new_sidecars(catalog, folder, searched):
    paint(folder / "d.jpg", xmp=packet(region("grandma", LOOSE), region("Unseen", RIGHT), region("x" * 300, MIDDLE)))
    (folder / "trip" / "b.xmp").write_bytes(packet(region("Uncle", MIDDLE)))
    report = catalog.scan(folder)
    assert [name for _, _, name, _ in faces(catalog)] == ["Grandma", None, "Uncle", "Grandma", "Unseen"]
    assert (report.named, report.without_vector, len(report.problems), searched) == (3, 1, 1, ["d.jpg"])


def test_a_name_in_xmp_never_overrides_a_decision(catalog, folder):
    catalog.reject(2, "Grandma")
    (folder / "a.xmp").write_bytes(packet(region("Aunt"), region("Grandma", RIGHT)))
    assert [conflict.face_id for conflict in catalog.read_xmp().conflicts] == [1, 2]
    assert faces(catalog) == START


def test_names_read_before_a_scan_end_on_the_faces_that_it_finds(tmp_path, folder):
    (folder / "a.xmp").write_bytes(packet(region("Grandma", LOOSE)))
    with facestore.open(tmp_path / "other.db", create=True) as catalog:
        catalog.record_images([{"path": folder / "a.jpg"}, {"path": 17}])
        assert str(catalog.read_xmp()) == "2 photographs: 1 named from XMP, 1 of them with no vector, 1 missing."
        catalog.scan(folder)
        assert faces(catalog) == START


def test_written_names_reach_another_catalog_and_suggestions_do_not(catalog, folder, tmp_path):
    catalog.sql(
        """INSERT INTO clusters (id, person_id) VALUES (1, 1);
           INSERT INTO suggestions (face_id, cluster_id, person_id, status, confidence)
           VALUES (3, 1, 1, 'suggested', 0.99)""",
        write=True,
    )
    assert catalog.write_xmp(folder / "trip").written == []
    assert catalog.write_xmp(dry_run=True).written and not list(folder.rglob("*.xmp"))
    assert catalog.write_xmp().written == [str(folder / "a.jpg.xmp")]
    assert catalog.write_xmp().written == []
    with facestore.open(tmp_path / "other.db", create=True) as other:
        other.scan(folder)
        assert faces(other) == START


def test_sidecars_follow_renames_and_corrections(catalog, folder):
    catalog.confirm(2, "Uncle")
    catalog.write_xmp()
    catalog.rename("Grandma", "Oma")
    catalog.reject(2, "Uncle")
    changes = [line.split(": ")[1] for line in catalog.write_xmp().replaced]
    assert changes == ["Grandma becomes Oma", "Uncle becomes unnamed"]


def test_a_scan_does_not_read_back_an_undone_name(catalog, folder):
    catalog.write_xmp()
    catalog.undo()
    assert catalog.scan(folder).named == 0


def test_an_undone_name_is_not_read_back_and_leaves_the_sidecar_at_the_next_write(catalog, folder):
    catalog.write_xmp()
    catalog.undo()
    assert catalog.read_xmp().named == 0 and catalog.people() == []
    assert catalog.write_xmp().replaced == [f"{folder / 'a.jpg.xmp'}: Grandma becomes unnamed"]


def test_a_photograph_and_a_crop_come_by_id_and_upright(catalog, folder):
    paint(folder / "a.jpg", PAIR, orientation=6)
    catalog.scan(folder)
    assert catalog.photograph(1, 100).size == (50, 100)
    assert catalog.crop(2, 32).getpixel((16, 16)) == pytest.approx(GREEN, abs=9)
    [boxless] = catalog.add_faces(None, [str(catalog.path)], keys=["k"])
    with pytest.raises(facestore.InputError, match="not a JPEG"):
        catalog.photograph(4)
    with pytest.raises(facestore.InputError, match="from 1 to"):
        catalog.crop(1, 10**6)
    for absent in (lambda: catalog.photograph(99), lambda: catalog.crop(99), lambda: catalog.crop(boxless)):
        with pytest.raises(facestore.NotFoundError):
            absent()


def test_the_commands_report_and_a_failed_scan_leaves_no_catalog(tmp_path, folder):
    def run(*arguments):
        return CliRunner().invoke(main, [arguments[0], str(tmp_path / "new.db"), *map(str, arguments[1:])])

    assert run("scan", tmp_path / "nowhere").exit_code == 1 and not (tmp_path / "new.db").exists()
    (folder / "bad.jpg").touch()
    result = run("scan", folder)
    assert (result.exit_code, result.stdout) == (0, "4 photographs: 3 scanned, 3 faces added, 1 problem.\nRegrouped.\n")
    assert "bad.jpg: not a JPEG" in result.stderr
    (folder / "a.xmp").write_bytes(packet(region("Grandma")))
    assert json.loads(run("read-xmp", "--json").stdout)["named"] == 1
    (folder / "a.xmp").unlink()
    assert run("write-xmp").stdout == "1 photograph: 1 sidecar written.\n"
    (folder / "a.jpg.xmp").write_text("<")
    assert run("write-xmp").exit_code == 1


@pytest.mark.parametrize(("absent", "command"), [("cv2", "scan"), ("PIL", "read-xmp"), ("lxml", "write-xmp")])
def test_a_missing_extra_is_one_line(catalog, folder, absent, command):
    code = f"import sys; sys.modules[{absent!r}] = None; from facestore.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", code, command, catalog.path, folder], capture_output=True, text=True)
    assert result.returncode == 1 and result.stderr.count("\n") == 1 and 'pip install ".[photos]"' in result.stderr
