"""A library over the years: what a scan reads, what it passes over, and what the catalog remembers."""
# ruff: noqa: F401, F811 (fixtures)

import json
import os
import shutil
import struct

import pytest
from click.testing import CliRunner
from photographs import BLUE, GREEN, LEFT, MIDDLE, RED, RIGHT, Image, packet, paint, paint_raw, patch, region
from scanning import PAIR, START, catalog, faces, folder, searched

import facestore
from facestore.cli import main

DATED = 'photoshop:DateCreated="{}"'.format


def run(catalog, command, *arguments):
    return CliRunner().invoke(main, [command, str(catalog.path), *map(str, arguments)])


def image(catalog, name):
    return catalog.sql("SELECT * FROM images WHERE path LIKE ?", [f"%{os.sep}{name}"])[0]


def takeout(seconds):
    return json.dumps({"title": "a.jpg", "photoTakenTime": {"timestamp": str(seconds)}})


def test_all_that_is_passed_over_is_counted_by_kind(catalog, folder, tmp_path, searched):
    previews = ["Lr Previews.lrdata/1/a.jpg", "@eaDir/a.jpg", "#snapshot/day/a.jpg", "My.photoslibrary/resources/a.jpg"]
    for name in [*previews, "My.photoslibrary/originals/0/d.jpg", ".hidden.jpg", "../outside/e.jpg"]:
        paint(folder / name)
    for name in "a.mp4", "b.MP4", "c.psd", "a.jpg.json":
        (folder / name).touch()
    (folder / "link").symlink_to(tmp_path / "outside")
    result = run(catalog, "scan", folder)
    assert searched == ["d.jpg"] and result.exit_code == 0
    assert "Passed over: 4 preview folders, 2 .mp4 files, 1 .psd file, 1 hidden, 1 linked folder." in result.stdout
    assert f"as a linked folder: {folder / 'link'}" in result.stderr
    catalog.scan(folder / "link")
    assert "linked folder" not in catalog.scan(folder).passed_over and len(catalog.folders()) == 2


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("scans", ["old.jpg", "x.jpg"]),
        ("/Scans/", ["old.jpg", "x.jpg", "z.jpg"]),
        ("./Scans", ["old.jpg", "x.jpg", "z.jpg"]),
        ("{folder}/Scans", ["old.jpg", "x.jpg", "z.jpg"]),
        ("*/scans", ["old.jpg", "x.jpg", "y.jpg"]),
        ("o*.JPG", ["x.jpg", "y.jpg", "z.jpg"]),
        ("[2019] Rome", ["old.jpg", "y.jpg", "z.jpg"]),
    ],
)
def test_an_exclusion_is_a_name_or_a_path_and_is_remembered(catalog, folder, searched, pattern, left):
    catalog.scan(folder, exclude=pattern.format(folder=folder))
    for name in "old.jpg", "[2019] Rome/x.jpg", "Scans/y.jpg", "other/scans/z.jpg":
        paint(folder / name)
    assert catalog.scan(folder).passed_over["excluded"] >= 1 and sorted(searched) == left


def test_excluded_photographs_stay_in_the_catalog_and_exclusions_can_be_dropped(catalog, folder):
    report = catalog.scan(folder, exclude=["trip"])
    assert (len(report.left_in_catalog), report.missing, faces(catalog)) == (2, [], START)
    assert run(catalog, "folders").stdout == f"{folder}; without trip\n"
    run(catalog, "set-folder", folder, "--exclude-nothing")
    assert catalog.scan(folder).unchanged == 3
    for pattern in "", ".", str(folder.parent):
        with pytest.raises(facestore.InputError, match="exclu"):
            catalog.scan(folder, exclude=pattern)


def test_a_scan_of_a_subfolder_obeys_the_exclusions_above_it_and_is_not_remembered(catalog, folder, searched):
    catalog.set_folder(folder, exclude="*.gif")
    paint(folder / "trip" / "d.gif")
    catalog.scan(folder / "trip")
    assert not searched and [row.path for row in catalog.folders()] == [str(folder)]


def test_the_recogniser_is_remembered(catalog, folder, tmp_path):
    catalog.change_model("other")
    catalog.scan(folder, tmp_path / "other")
    paint(tmp_path / "more" / "d.jpg")
    assert catalog.scan(folder).model == catalog.scan(tmp_path / "more").model == "other"


def test_the_recogniser_is_remembered_before_any_face_is_found(tmp_path):
    paint(tmp_path / "empty" / "d.jpg", {})
    with facestore.open(tmp_path / "new.db", create=True) as catalog:
        catalog.scan(tmp_path / "empty", tmp_path / "other")
        assert catalog.maintain().scans[0].model == "other"


def test_a_change_of_model_does_not_read_a_sidecar_that_an_edit_left_behind(catalog, folder):
    (folder / "a.xmp").write_bytes(packet(region("Grandma"), attributes='tiff:Orientation="1"'))
    catalog.scan(folder)
    paint(folder / "a.jpg", PAIR, orientation=3)
    catalog.scan(folder)
    turned = faces(catalog)
    catalog.change_model("other")
    assert not catalog.scan(folder, "other").conflicts and faces(catalog) == turned != START


def test_a_photograph_can_be_searched_again_and_keeps_its_decisions(catalog, folder, searched):
    catalog.add_faces(None, [str(folder / "a.jpg")], boxes=[MIDDLE])
    catalog.sql("UPDATE faces SET sharp_px = NULL; UPDATE images SET taken = '1999-01-01'", write=True)
    report = catalog.scan(folder / "a.jpg", again=True)
    assert (searched, report.faces_removed, faces(catalog)) == (["a.jpg"], 1, START)
    assert [row.sharp_px for row in catalog.sql("SELECT sharp_px FROM faces")] == [45, 45, None]
    assert image(catalog, "a.jpg").taken.startswith("1999") and len(catalog.folders()) == 1


def test_a_second_copy_of_the_library_is_not_taken_in_and_the_named_cure_works(catalog, folder, tmp_path, searched):
    catalog.set_folder(folder, write_xmp=True)
    new = shutil.copytree(folder, tmp_path / "new disk", copy_function=shutil.copy)
    paint(new / "d.jpg")
    result = run(catalog, "scan", new)
    assert result.exit_code == 1 and f"move-images {catalog.path} {folder} '{new}'" in result.stderr
    assert searched == ["d.jpg"] and "3 in a second copy" in result.stdout
    catalog.move_images(folder, new)
    assert str(catalog.scan(new)) == "4 photographs: 4 unchanged." and faces(catalog)[:3] == START
    assert [(row.path, row.write_xmp) for row in catalog.folders()] == [(str(new), True)]


def test_a_copy_inside_the_library_is_noticed_and_can_be_kept(catalog, folder, tmp_path):
    shutil.move(shutil.copytree(folder, tmp_path / "backup"), folder)
    assert "second copy of 3 photographs" in catalog.scan(folder).failures[0]
    assert catalog.scan(folder, copies=True).scanned == 3


def test_other_photographs_with_the_same_names_and_sizes_are_no_copy(catalog, folder, tmp_path):
    for old in shutil.copytree(folder, tmp_path / "other").rglob("*.*"):
        old.write_bytes(old.read_bytes()[:-1] + b"x")
    assert not catalog.scan(tmp_path / "other").failures


@pytest.mark.parametrize("scanned", ["moved/photos", "moved"])
def test_a_remembered_folder_follows_its_photographs(catalog, folder, tmp_path, scanned):
    catalog.set_folder(folder, exclude="*.gif")
    os.renames(folder, tmp_path / "moved" / "photos")
    catalog.scan(tmp_path / scanned)
    assert catalog.folders()[-1][:2] == (str(tmp_path / "moved" / "photos"), ("*.gif",)) and catalog.maintain().ok


@pytest.mark.parametrize("name", ["d.avif", "d.bmp", "d.gif", "d.dng"])
def test_further_formats_are_scanned_and_named(catalog, folder, name):
    (paint_raw if name == "d.dng" else paint)(folder / name)
    (folder / f"{name}.xmp").write_bytes(packet(region("Hal")))
    report = catalog.scan(folder)
    assert (report.problems, report.without_vector, faces(catalog)[3:]) == ([], 0, [(4, name, "Hal", 0.1)])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_raw_file_comes_out_upright_with_its_time_and_its_embedded_names(catalog, folder, orientation):
    paint_raw(folder / "d.dng", orientation=orientation, xmp=packet(region("Hal")))
    paint(folder / "e.png", orientation=orientation)
    assert catalog.scan(folder).without_vector == 0 and faces(catalog)[3][2] == "Hal"
    raw, png = (catalog.photograph(image(catalog, name).id) for name in ("d.dng", "e.png"))
    assert raw.size == png.size and patch(raw) == pytest.approx(patch(png), abs=0.02)
    assert image(catalog, "d.dng").taken == "2019-07-04T18:30:00"


def test_a_raw_file_beside_its_jpeg_is_one_photograph_whichever_came_first(catalog, folder, searched):
    paint_raw(folder / "a.DNG", PAIR)
    paint_raw(folder / "d.dng")
    (folder / "a.DNG.xmp").write_bytes(packet(region("Uncle", RIGHT)))
    (folder / "bad.cr2").write_bytes(b"no raw file")
    assert "bad.cr2: not a raw file" in catalog.scan(folder).problems[0] and faces(catalog)[1][2] == "Uncle"
    paint(folder / "d.jpg")
    assert catalog.scan(folder).passed_over == {"half of a raw and JPEG pair": 2} and len(faces(catalog)) == 4


def test_a_jpeg_that_ends_early_is_searched_and_listed_and_loses_no_face(catalog, folder, searched):
    paint(folder / "a.jpg", {RED: LEFT, GREEN: (0.75, 0.85, 0.15, 0.15)}, quality=100)
    catalog.scan(folder)
    for name in "d.jpg", "a.jpg":
        data = (folder / "a.jpg").read_bytes()
        (folder / name).write_bytes(data[: len(data) * 3 // 4])
    report = catalog.scan(folder)
    assert [problem.split(": ")[1][:19] for problem in report.problems] == ["the file ends early"] * 2
    assert faces(catalog) == [*START, (4, "d.jpg", None, 0.1)] and catalog.crop(4, 9).getpixel((4, 4))[0] > 200


@pytest.mark.parametrize(
    ("sidecar", "text", "taken"),
    [
        ("a.jpg.xmp", packet(attributes=DATED("2011-05-06T07:08:09.5+02:00")), "2011-05-06T07:08:09"),
        ("a.xmp", packet(attributes=DATED("1975")), "1975-12-31T00:00:00"),
        ("a.xmp", packet(attributes=DATED("1976-02")), "1976-02-29T00:00:00"),
        ("a.xmp", packet(attributes=DATED("0000-00-00")), "2019-07-04T18:30:00"),
        ("a.jpg.json", takeout(-86400).encode(), "1969-12-31T00:00:00"),
        ("a.jpg.supplemental-metadata.json", takeout(1304665689).encode(), "2011-05-06T07:08:09"),
        ("a.jpg.json", takeout(1562257800).encode(), "2019-07-04T18:30:00"),  # the same moment in UTC
        ("a.json", b'{"labels": []}', "2019-07-04T18:30:00"),
    ],
)
def test_a_time_corrected_in_a_sidecar_outranks_the_cameras(catalog, folder, searched, sidecar, text, taken):
    (folder / sidecar).write_bytes(text)
    assert not catalog.scan(folder).problems and not searched and image(catalog, "a.jpg").taken == taken
    paint(folder / "a.jpg", PAIR, taken="2019:07:04 18:30:00", quality=90)
    assert catalog.scan(folder).scanned == 1 and image(catalog, "a.jpg").taken == taken


@pytest.mark.parametrize(
    ("name", "sidecar"),
    [
        ("d(1).jpg", "d.jpg.supplemental-metadata(1).json"),
        ("d-edited.jpg", "d.jpg.json"),
        ("PXL_20230815_123456789.PORTRAIT.jpg", "PXL_20230815_123456789.PORTRAIT.jpg.supplement.json"),
    ],
)
def test_takeouts_odd_names_are_understood(catalog, folder, name, sidecar):
    paint(folder / name)
    (folder / sidecar).write_text(takeout(1304665689))
    catalog.scan(folder)
    assert image(catalog, name).taken == "2011-05-06T07:08:09"


@pytest.mark.parametrize("text", [takeout("soon"), takeout(10**30), takeout(5)[:-2], '{"photoTakenTime": 5}'])
def test_damaged_takeout_json_is_listed(catalog, folder, text):
    (folder / "a.jpg.json").write_text(text)
    assert catalog.scan(folder).problems[0].startswith(str(folder / "a.jpg.json"))


def test_embedded_xmp_dates_a_photograph_that_has_no_exif_time(catalog, folder):
    paint(folder / "d.jpg", xmp=packet(attributes=DATED("2011-05-06T07:08:09")))
    catalog.scan(folder)
    assert image(catalog, "d.jpg").taken == "2011-05-06T07:08:09"


@pytest.mark.parametrize("suffix", [".jpg", ".heic", ".tif"])
@pytest.mark.parametrize("later", [False, True])
def test_a_turn_in_a_sidecar_turns_the_picture_and_its_boxes(catalog, folder, suffix, later):
    paint(folder / f"d{suffix}", orientation=3)
    if later:
        catalog.scan(folder)
    sidecar = folder / f"d{suffix}.xmp"
    sidecar.write_bytes(packet(region("Gus"), attributes='tiff:Orientation="6"'))
    assert catalog.scan(folder).scanned == 1 and faces(catalog)[3:] == [(4, f"d{suffix}", "Gus", 0.5)]
    assert catalog.photograph(4).size == (200, 400) == tuple(image(catalog, f"d{suffix}")[2:4])
    assert catalog.crop(4, 9).getpixel((4, 4)) == pytest.approx(RED, abs=20)
    assert str(sidecar) not in catalog.write_xmp().written
    sidecar.unlink()
    catalog.scan(folder)
    assert faces(catalog)[3:] == [(4, f"d{suffix}", "Gus", 0.8)] and catalog.photograph(4).size == (400, 200)


def test_a_heics_regions_follow_its_pixels_when_only_exif_has_a_turn(catalog, folder):
    path = folder / "d.heic"
    paint(path, orientation=1, xmp=packet(region("Jo")))
    upright, turned = (struct.pack(">HHIH", 274, 3, 1, orientation) for orientation in (1, 6))
    assert upright in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(upright, turned))
    assert catalog.scan(folder).without_vector == 0 and faces(catalog)[3:] == [(4, "d.heic", "Jo", 0.1)]
