import os
from pathlib import Path

import pytest
from photographs import (
    LEFT,
    MIDDLE,
    RIGHT,
    Image,
    exiftool,
    exiftool_region,
    exiftool_tags,
    needs_exiftool,
    packet,
    paint,
    patch,
    region,
)
from PIL import ImageOps

from facestore.common.matching import match_boxes
from facestore.errors import InputError
from facestore.formats.xmp import sidecars as xmp_sidecars
from facestore.formats.xmp.regions import Packet, Verdict
from facestore.formats.xmp.sidecars import Sidecars
from facestore.photos.decoding import decode, read_header
from facestore.photos.kinds import SUFFIXES

ELEMENTS = """<rdf:li rdf:parseType="Resource">
  <mwg-rs:Area rdf:parseType="Resource"><stArea:h>0.3</stArea:h><stArea:w> 0.15 </stArea:w>
    <stArea:x>0.175</stArea:x><stArea:y>3.5e-1</stArea:y></mwg-rs:Area>
  <mwg-rs:Name>Grandma</mwg-rs:Name><mwg-rs:Type>Face</mwg-rs:Type></rdf:li>"""
PLAIN = packet(region("Grandma"))
FORMS = {
    "attributes": PLAIN,
    "elements": packet(ELEMENTS),
    "wrapped area": packet(
        ELEMENTS.replace('Area rdf:parseType="Resource">', "Area><rdf:Description>").replace(
            "</mwg-rs:Area>", "</rdf:Description></mwg-rs:Area>"
        )
    ),
    "languages": packet(ELEMENTS.replace("Grandma", "<rdf:Alt><rdf:li>Grandma</rdf:li><rdf:li>Oma</rdf:li></rdf:Alt>")),
    "sequence": PLAIN.replace(b"rdf:Bag", b"rdf:Seq"),
    "other prefixes": PLAIN.replace(b"mwg-rs", b"r").replace(b"stArea", b"a"),
    "lower case": PLAIN.replace(b'"Face"', b'"face"'),
    "decimal commas": PLAIN.replace(b'"0.', b'"0,'),
    "no wrapper": PLAIN.split(b"\n", 1)[1].replace(b"</x:xmpmeta>", b""),
    "padded": b'<?xpacket begin="\xef\xbb\xbf" id="x"?>\r\n' + PLAIN + b" " * 2000 + b'<?xpacket end="w"?>',
    "byte order mark": b"\xef\xbb\xbf" + PLAIN,
    "utf-16": PLAIN.decode().encode("utf-16"),
    "given twice": packet(region("Grandma"), region("Grandma")),
}


def read(photograph, problems=None):
    header = read_header(str(photograph))
    found = [] if problems is None else problems
    regions = Sidecars(SUFFIXES).read(str(photograph), header.xmp, header.orientation, found)
    assert problems is not None or not found
    return [(name, pytest.approx(box, abs=1e-4)) for box, name in regions]


def write(photograph, *faces, denied=(), dry_run=False):
    header = read_header(str(photograph))
    verdicts = [Verdict(box, name, denied.__contains__) for name, box in faces]
    return Sidecars(SUFFIXES).write(str(photograph), verdicts, header.orientation, header.size, dry_run).changed


@pytest.fixture
def photograph(tmp_path):
    return paint(tmp_path / "a.jpg")


@pytest.fixture
def sidecar(photograph):
    return Path(photograph + ".xmp")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_region_is_read_and_can_be_changed(photograph, sidecar, form):
    sidecar.write_bytes(FORMS[form])
    assert read(photograph) == [("Grandma", LEFT)]
    write(photograph, ("Zoë", LEFT), ("Uncle", RIGHT))
    assert read(photograph) == [("Zoë", LEFT), ("Uncle", RIGHT)]


def test_only_named_faces_count(photograph, sidecar):
    others = region("Dog", MIDDLE, "Pet"), region("Spot", RIGHT, ""), region(" ", RIGHT), region("f" * 16, MIDDLE)
    sidecar.write_bytes(packet(*others, region("Grandma")))
    assert read(photograph) == [("Grandma", LEFT)]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"0.8250"', '"nan"', "should be a number"),
        ('"0.8250"', '"330"', "outside the photograph"),
        ('"0.1500"', '"0"', "is empty"),
        ("stArea:w", "stArea:d", "has no stArea:w"),
        ("normalized", "pixel", "measured in 'pixel'"),
    ],
)
def test_a_region_that_cannot_be_placed_is_reported_and_spoils_no_other(photograph, sidecar, old, new, cause):
    sidecar.write_bytes(packet(region("Uncle", RIGHT).replace(old, new), region("Grandma")))
    problems = []
    assert read(photograph, problems) == [("Grandma", LEFT)]
    assert len(problems) == 1 and cause in problems[0] and f"{sidecar} line 8: the region of 'Uncle'" in problems[0]


def test_a_region_over_the_edge_is_cut_to_it(photograph, sidecar):
    sidecar.write_bytes(packet(region("Grandma", (-0.05, 0.8, 0.2, 0.3))))
    assert read(photograph) == [("Grandma", (0, 0.8, 0.15, 0.2))]


@pytest.mark.parametrize("data", [PLAIN[:-30], b"<html/>", b"\xff\xd8\xff", b"<a>" * 5000, packet(region("A") * 1001)])
def test_a_bad_sidecar_is_reported_and_never_overwritten(photograph, sidecar, data):
    sidecar.write_bytes(data)
    problems = []
    assert read(photograph, problems) == [] and problems[0].startswith(str(sidecar))
    with pytest.raises(InputError, match=r"a\.jpg\.xmp"):
        write(photograph, ("Grandma", LEFT))
    assert sidecar.read_bytes() == data


def test_a_sidecar_past_the_limit_is_refused(photograph, sidecar, monkeypatch):
    sidecar.write_bytes(PLAIN)
    monkeypatch.setattr(xmp_sidecars, "MOST_BYTES", 100)
    problems = []
    assert read(photograph, problems) == [] and "larger than the limit" in problems[0]


def test_entities_are_refused(tmp_path):
    (tmp_path / "note.txt").write_text("private")
    outside = f'<!ENTITY e9 SYSTEM "{(tmp_path / "note.txt").as_uri()}">'
    growing = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for entities in (outside, growing):
        with pytest.raises(InputError, match=r"a\.xmp") as caught:
            Packet(f"<!DOCTYPE x [{entities}]>".encode() + packet(ELEMENTS.replace("Grandma", "&e9;")), "a.xmp")
        assert "private" not in str(caught.value)


@pytest.mark.parametrize("name", ["a.jpg.xmp", "a.xmp", "a.XMP", "a.JPG.xmp"])
def test_both_naming_habits_are_read_and_updated_in_place(tmp_path, photograph, name):
    (tmp_path / name).write_bytes(PLAIN)
    assert list(write(photograph, ("Uncle", RIGHT))) == [str(tmp_path / name)]
    assert read(photograph) == [("Grandma", LEFT), ("Uncle", RIGHT)]
    assert len(os.listdir(tmp_path)) == 2


def test_a_short_sidecar_that_could_mean_two_pictures_is_not_guessed_at(tmp_path, photograph):
    other = paint(tmp_path / "a.png")
    (tmp_path / "a.xmp").write_bytes(PLAIN)
    problems = []
    assert read(photograph, problems) == [] and "may be about a.jpg or a.png" in problems[0]
    (tmp_path / "a.xmp").write_bytes(packet(region("Grandma"), attributes='photoshop:SidecarForExtension="PNG"'))
    assert (read(photograph), read(other)) == ([], [("Grandma", LEFT)])
    assert list(write(photograph, ("Uncle", RIGHT))) == [photograph + ".xmp"]


def test_another_files_long_sidecar_is_not_taken_for_a_short_one(tmp_path, sidecar):
    sidecar.write_bytes(PLAIN)
    assert read(paint(tmp_path / "a.jpg.png")) == []


def test_a_raw_files_sidecar_names_its_jpeg_if_both_lie_the_same_way(tmp_path):
    data = packet(region("Grandma"), attributes='photoshop:SidecarForExtension="CR3" tiff:Orientation="1"')
    (tmp_path / "a.xmp").write_bytes(data)
    assert read(paint(tmp_path / "a.jpg")) == [("Grandma", LEFT)]
    problems = []
    assert read(paint(tmp_path / "a.jpg", orientation=6), problems) == [] and "another way up" in problems[0]


def test_a_sidecar_outranks_embedded_xmp_face_by_face(photograph, sidecar):
    paint(photograph, xmp=packet(region("Old name"), region("Uncle", RIGHT)) + b"\0")
    sidecar.write_bytes(PLAIN)
    assert read(photograph) == [("Grandma", LEFT), ("Uncle", RIGHT)]


def test_writing_changes_nothing_else_and_then_nothing_at_all(photograph, sidecar):
    data = b"<!-- mine -->" + packet(region("Dog", LEFT, "Pet"), region("Aunt", MIDDLE), attributes='tiff:Make="X"')
    sidecar.write_bytes(data)
    sidecar.chmod(0o640)
    picture = Path(photograph).read_bytes()
    assert write(photograph, ("Grandma", LEFT), (None, MIDDLE), dry_run=True) and sidecar.read_bytes() == data
    assert write(photograph, ("Grandma", LEFT), (None, MIDDLE)) == {str(sidecar): [("", "Grandma")]}
    assert read(photograph) == [("Aunt", MIDDLE), ("Grandma", LEFT)]
    assert all(kept in sidecar.read_bytes() for kept in (b"<!-- mine -->", b'"Dog"', b'tiff:Make="X"'))
    assert write(photograph, ("Grandma", LEFT)) == {}
    assert Path(photograph).read_bytes() == picture and sidecar.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("form", ["attributes", "elements"])
def test_a_name_that_the_user_decided_against_is_taken_out(photograph, sidecar, form):
    sidecar.write_bytes(FORMS[form])
    assert write(photograph, (None, LEFT), denied=["Grandma"]) == {str(sidecar): [("Grandma", "")]}
    assert b"Grandma" not in sidecar.read_bytes() and b"0.175" in sidecar.read_bytes()


def test_a_name_stays_text(photograph, sidecar):
    name = '<b>&amp; "O\'Neil" ]]> 祖母 🙂'
    write(photograph, (name, LEFT))
    with pytest.raises(InputError, match="cannot hold"):
        write(photograph, ("bell\a", LEFT))
    assert read(photograph) == [(name, LEFT)]


def test_a_failed_write_leaves_the_old_sidecar_and_no_litter(tmp_path, photograph, sidecar, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    sidecar.write_bytes(PLAIN)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write(photograph, ("Uncle", RIGHT))
    assert sidecar.read_bytes() == PLAIN and len(os.listdir(tmp_path)) == 2


def test_a_sidecar_that_links_to_the_photograph_is_not_written_through(photograph, sidecar):
    picture = Path(photograph).read_bytes()
    sidecar.symlink_to(photograph)
    with pytest.raises(InputError):
        write(photograph, ("Grandma", LEFT))
    assert Path(photograph).read_bytes() == picture


def test_a_loose_region_finds_its_face_and_not_the_one_beside_it():
    faces = [(0.30, 0.4, 0.1, 0.1), (0.42, 0.4, 0.1, 0.1)]
    assert match_boxes([(0.345, 0.33, 0.25, 0.25), (0.32, 0.42, 0.06, 0.06)], faces) == {0: 1, 1: 0}
    assert match_boxes([(0.345, 0.33, 0.25, 0.25)], faces[:1]) == {}


@needs_exiftool
def test_exiftools_regions_land_on_the_face_in_all_eight_orientations(tmp_path):
    paths, commands = [], []
    for orientation in range(1, 9):
        tags = [f"-EXIF:Orientation#={orientation}", "-overwrite_original"]
        for suffix in (".jpg", ".png", ".webp", ".tif"):
            paths.append(paint(tmp_path / f"embedded{orientation}{suffix}"))
            commands.append([*tags, exiftool_region("Zoë", LEFT), paths[-1]])
        paths.append(paint(tmp_path / f"embedded{orientation}.heic", orientation=orientation))
        commands.append(["-overwrite_original", exiftool_region("Zoë", LEFT), paths[-1]])
        paths.append(paint(tmp_path / f"beside{orientation}.jpg"))
        commands += [[*tags, paths[-1]], [exiftool_region("Zoë", LEFT), paths[-1] + ".xmp"]]
    exiftool(*commands)
    places = set()
    for path in paths:
        [(name, box)] = read(path)
        assert name == "Zoë" and box.expected == pytest.approx(patch(decode(path, 400)[0]), abs=0.015), path
        places.add(tuple(round(value, 2) for value in box.expected))
    assert len(places) == 8


@needs_exiftool
def test_exiftool_finds_our_regions_on_the_stored_face_in_all_eight_orientations(tmp_path):
    paths = [paint(tmp_path / f"{orientation}.png", orientation=orientation) for orientation in range(1, 9)]
    for path in paths:
        write(path, ("Zoë", patch(ImageOps.exif_transpose(Image.open(path)))))
    area = {"X": 0.175, "Y": 0.35, "W": 0.15, "H": 0.3, "Unit": "normalized"}
    expected = {
        "AppliedToDimensions": {"W": 400, "H": 200, "Unit": "pixel"},
        "RegionList": [{"Name": "Zoë", "Type": "Face", "Area": area}],
    }
    assert [tags["RegionInfo"] for tags in exiftool_tags(*(path + ".xmp" for path in paths))] == [expected] * 8
    assert exiftool(["-validate", "-warning", "-s3", paths[0] + ".xmp"]).strip() == "OK"


@needs_exiftool
def test_exiftool_sees_the_rest_of_a_sidecar_unchanged(photograph, sidecar):
    exiftool(["-Rating=4", "-Subject=sea", "-Subject=été", "-Title-de=Meer", "-GPSLatitude=51.5", sidecar])
    [before] = exiftool_tags(sidecar)
    write(photograph, ("Grandma", LEFT))
    [after] = exiftool_tags(sidecar)
    assert after.pop("RegionInfo")["RegionList"][0]["Name"] == "Grandma"
    assert after == before and len(before) >= 5


@needs_exiftool
def test_regions_in_a_jpegs_extended_xmp_are_read(photograph):
    long_note = exiftool_region("Grandma", LEFT).replace("Type=", f"Description={'x' * 70_000},Type=")
    exiftool(["-overwrite_original", long_note, photograph])
    assert len(read_header(photograph).xmp) == 2
    assert read(photograph) == [("Grandma", LEFT)]
