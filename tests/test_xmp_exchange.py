"""Names on their way between a catalog and other programs."""
# ruff: noqa: F401, F811 (fixtures)

import re

import pytest
from click.testing import CliRunner
from photographs import (
    GREEN,
    LEFT,
    MIDDLE,
    RED,
    RIGHT,
    exiftool,
    exiftool_tags,
    needs_exiftool,
    packet,
    paint,
    paint_raw,
    region,
)
from scanning import PAIR, START, catalog, faces, folder, searched

import facestore
from facestore.cli import main

MICROSOFT = """<MP:RegionInfo rdf:parseType="Resource" xmlns:MP="http://ns.microsoft.com/photo/1.2/"
  xmlns:MPRI="http://ns.microsoft.com/photo/1.2/t/RegionInfo#" xmlns:MPReg="http://ns.microsoft.com/photo/1.2/t/Region#">
  <MPRI:Regions><rdf:Bag><rdf:li MPReg:PersonDisplayName="Somewhere"/>
  <rdf:li MPReg:PersonDisplayName="Eve" MPReg:Rectangle="0.75, 0.1, 0.15, 0.3"/>
  </rdf:Bag></MPRI:Regions></MP:RegionInfo>"""
ACDSEE = """<a:Regions rdf:parseType="Resource" xmlns:a="http://ns.acdsee.com/regions/"
  xmlns:b="http://ns.acdsee.com/sType/Area#"><a:RegionList><rdf:Bag><rdf:li rdf:parseType="Resource">
  <a:Name>Eve</a:Name><a:Type>Face</a:Type><a:ALGArea b:x="0.5" b:y="0.9" b:w="0.1" b:h="0.1"/>
  <a:DLYArea b:x="0.825" b:y="0.25" b:w="0.15" b:h="0.3"/></rdf:li></rdf:Bag></a:RegionList></a:Regions>"""
DESCRIBED = """<xmp:Rating xmlns:xmp="http://ns.adobe.com/xap/1.0/">4</xmp:Rating>
  <dc:subject xmlns:dc="http://purl.org/dc/elements/1.1/"><rdf:Bag><rdf:li>picnic</rdf:li></rdf:Bag></dc:subject>"""


def with_properties(properties, *regions, attributes=""):
    text = packet(*regions, attributes=attributes).decode().replace("<mwg-rs:Regions ", f"{properties}<mwg-rs:Regions ")
    return (text if regions else re.sub("(?s)<mwg-rs:Regions.*</mwg-rs:Regions>", "", text)).encode()


def correct(sidecar, old, new):
    assert old in sidecar.read_text()
    sidecar.write_text(sidecar.read_text().replace(old, new, 1) + "\n")


@pytest.fixture
def sidecar(folder):
    return folder / "a.jpg.xmp"


@pytest.fixture
def guessed(catalog, folder):
    """The sidecar of face 3, which is suggested as Grandma."""
    catalog.sql(
        """INSERT INTO clusters (id, person_id) VALUES (1, 1);
           INSERT INTO suggestions (face_id, cluster_id, person_id, status, confidence)
           VALUES (3, 1, 1, 'suggested', 0.95)""",
        write=True,
    )
    return folder / "trip" / "b.PNG.xmp"


def confirmed(catalog):
    return [tuple(row) for row in catalog.sql("SELECT face_id, name FROM face_identities WHERE status = 'confirmed'")]


@pytest.mark.parametrize("schema", [MICROSOFT, MICROSOFT.replace('"0.75, 0.1,', '"0,75, 0,1,'), ACDSEE])
@pytest.mark.parametrize("embedded", [False, True])
def test_microsofts_and_acdsees_regions_are_read_and_kept_in_step(catalog, folder, sidecar, schema, embedded):
    if embedded:
        paint(folder / "a.jpg", PAIR, xmp=with_properties(schema))
    else:
        sidecar.write_bytes(with_properties(schema))
    assert not catalog.scan(folder).problems and confirmed(catalog) == [(1, "Grandma"), (2, "Eve")]
    catalog.rename("Eve", "Eva")
    assert catalog.write_xmp().replaced == [f"{sidecar}: Eve becomes Eva"]
    assert (sidecar.read_text().count("Eve"), sidecar.read_text().count("Eva")) == (0, 2)
    assert catalog.write_xmp().written == []


@needs_exiftool
def test_exiftool_finds_a_new_name_among_microsofts_regions_too(catalog, sidecar):
    sidecar.write_bytes(with_properties(MICROSOFT))
    catalog.write_xmp()
    added = exiftool_tags(sidecar)[0]["RegionInfoMP"]["Regions"][-1]
    assert added["PersonDisplayName"] == "Grandma"
    assert [float(part) for part in added["Rectangle"].split(",")] == pytest.approx(LEFT, abs=0.01)


@needs_exiftool
@pytest.mark.parametrize("regions_only", [False, True])
def test_a_sidecar_does_not_hide_the_photographs_rating_and_keywords(catalog, folder, sidecar, regions_only):
    attributes = 'tiff:Orientation="1" photoshop:City="Rome" photoshop:DateCreated="2019-07-04T18:30:00"'
    embedded = with_properties(DESCRIBED, region("Uncle", RIGHT), attributes=attributes)
    paint(folder / "a.jpg", PAIR, taken="2019:07:04 18:30:00", xmp=embedded)
    if regions_only:
        sidecar.write_bytes(packet(region("Grandma")))
    catalog.scan(folder)
    assert catalog.write_xmp().written == [str(sidecar)] and catalog.write_xmp().written == []
    [tags] = exiftool_tags(sidecar)
    assert sorted(face["Name"] for face in tags.pop("RegionInfo")["RegionList"]) == ["Grandma", "Uncle"]
    del tags["Copied"]
    assert tags == {"SourceFile": str(sidecar), "Rating": 4, "Subject": ["picnic"], "City": "Rome"}


@needs_exiftool
def test_a_later_change_in_the_photograph_reaches_its_sidecar_and_undoes_none_made_there(catalog, folder, sidecar):
    attributes = 'photoshop:City="Rome" photoshop:State="Lazio" photoshop:Country="Italy"'
    photograph = paint(folder / "a.jpg", PAIR, xmp=with_properties(DESCRIBED, attributes=attributes))
    catalog.write_xmp()
    exiftool(
        ["-XMP:City=Ostia", "-XMP:State=", sidecar],
        ["-XMP:Rating=5", "-XMP:Subject+=sea", "-XMP:Title=Lunch", "-XMP:Country=", "-XMP:City=Roma", photograph],
    )
    assert catalog.write_xmp().written == [str(sidecar)] and catalog.write_xmp().written == []
    [tags] = exiftool_tags(sidecar)
    shown = [tags.get(name) for name in ("Rating", "Subject", "Title", "Country", "City", "State")]
    assert shown == [5, ["picnic", "sea"], "Lunch", None, "Ostia", None]
    assert [face["Name"] for face in tags["RegionInfo"]["RegionList"]] == ["Grandma"]


def test_a_time_copied_into_a_sidecar_does_not_outrank_a_correction_in_the_photograph(catalog, folder):
    for taken in "1970-05-01T12:00:00", "1968-05-01T12:00:00":
        paint(folder / "a.jpg", PAIR, xmp=packet(attributes=f'photoshop:DateCreated="{taken}"'))
        catalog.scan(folder)
        assert catalog.write_xmp().written and catalog.photos("Grandma")[0].taken == taken


def test_no_nameless_region_comes_before_a_named_one(catalog, sidecar):
    catalog.confirm(2, "Uncle")
    catalog.write_xmp()
    catalog.unconfirm(1)
    catalog.write_xmp()
    assert ["Uncle" in item for item in sidecar.read_text().split("<rdf:li")[1:]] == [True, False]
    catalog.confirm(1, "Grandma")
    assert not catalog.write_xmp().disputed and "Grandma" in sidecar.read_text()


def test_a_raw_file_gets_the_sidecars_that_digikam_and_lightroom_read(catalog, folder):
    paint_raw(folder / "a.dng", PAIR)
    paint_raw(folder / "d.dng")
    paint_raw(folder / "trip" / "b.dng", orientation=6)
    catalog.scan(folder)
    catalog.confirm([3, 4], "Uncle")
    expected = ["a.jpg.xmp", "a.dng.xmp", "a.xmp", "d.dng.xmp", "d.xmp", "trip/b.PNG.xmp"]
    assert catalog.write_xmp().written == [str(folder / name) for name in expected]
    assert catalog.write_xmp().written == [] and not catalog.scan(folder).problems


def test_a_sure_suggestion_is_written_and_comes_back_in_no_catalog(catalog, folder, guessed, tmp_path):
    assert str(guessed) not in catalog.write_xmp(min_confidence=0.96).written
    assert catalog.write_xmp(min_confidence=0.9).written == [str(guessed)] and "Grandma" in guessed.read_text()
    assert catalog.write_xmp(min_confidence=0.9).written == [] and catalog.read_xmp().named == 0
    with facestore.open(tmp_path / "other.db", create=True) as other:
        other.scan(folder)
        assert faces(other) == START
    guessed.write_bytes(packet(region("Grandma", MIDDLE)))  # as a program would that keeps nothing but the regions
    assert catalog.scan(folder).named == 0


def test_a_suggestion_that_is_confirmed_here_loses_its_mark(catalog, guessed):
    catalog.write_xmp(min_confidence=0.9)
    catalog.confirm(3, "Grandma")
    assert catalog.write_xmp().written == [str(guessed)] and "Suggested" not in guessed.read_text()


@pytest.mark.parametrize("change", ["regrouped", "hidden", "deleted", "forgotten"])
def test_a_suggestion_that_no_longer_holds_leaves_the_sidecar(catalog, guessed, change):
    catalog.write_xmp(min_confidence=0.9)
    if change == "regrouped":
        catalog.sql("DELETE FROM suggestions", write=True)
    else:
        {"hidden": catalog.hide, "deleted": catalog.delete_person, "forgotten": catalog.forget}[change]("Grandma")
    assert f"{guessed}: Grandma becomes unnamed" in catalog.write_xmp(min_confidence=0.9).replaced
    assert "Grandma" not in guessed.read_text()


@pytest.mark.parametrize("name", ["Aunt", "Grandma"])
def test_a_suggestion_never_displaces_or_marks_a_name_that_a_person_gave(catalog, folder, guessed, name):
    guessed.write_bytes(packet(region(name, MIDDLE)))
    assert str(guessed) not in catalog.write_xmp(min_confidence=0.9, overwrite=True).written
    catalog.scan(folder)
    assert (3, name) in confirmed(catalog)


def test_a_suggestion_corrected_in_the_sidecar_is_a_confirmation(catalog, folder, guessed):
    catalog.write_xmp(min_confidence=0.9)
    correct(guessed, "Name>Grandma", "Name>Aunt")
    catalog.scan(folder)
    assert (3, "Aunt") in confirmed(catalog)


@pytest.mark.parametrize("scanned", [False, True])
@pytest.mark.parametrize("ours", [False, True])
def test_a_name_corrected_in_a_sidecar_is_left_and_listed_until_it_is_settled(catalog, folder, sidecar, scanned, ours):
    if ours:
        catalog.write_xmp()
        correct(sidecar, "Grandma", "Aunt")
    else:
        sidecar.write_bytes(packet(region("Aunt")))
    catalog.confirm(2, "Uncle")
    if scanned:
        assert len(catalog.scan(folder).conflicts) == 1
    for _ in range(2):
        assert catalog.write_xmp().disputed == [f"{folder / 'a.jpg'}: face 1 is Grandma here, and Aunt in its XMP"]
        catalog.scan(folder)
    assert "Aunt" in sidecar.read_text() and "Uncle" in sidecar.read_text()
    assert catalog.write_xmp(overwrite=True).replaced == [f"{sidecar}: Aunt becomes Grandma"]


def test_a_name_taken_out_of_a_sidecar_is_not_put_back(catalog, sidecar):
    catalog.write_xmp()
    sidecar.write_bytes(packet())
    assert "no longer named" in catalog.write_xmp().disputed[0] and sidecar.read_bytes() == packet()
    sidecar.unlink()
    assert catalog.write_xmp().written == [str(sidecar)]


def test_a_name_that_was_read_and_then_corrected_here_is_replaced(catalog, folder, sidecar):
    sidecar.write_bytes(packet(region("Aunt", RIGHT)))
    catalog.scan(folder)
    catalog.confirm(2, "Uncle")
    sidecar.write_bytes(packet(region("Aunt", RIGHT), attributes='tiff:Make="X"'))
    catalog.scan(folder)
    assert catalog.write_xmp().replaced == [f"{sidecar}: Aunt becomes Uncle"]


def test_names_follow_faces_that_an_edit_has_moved(catalog, folder, sidecar):
    catalog.confirm(2, "Uncle")
    catalog.write_xmp()
    paint(folder / "a.jpg", {RED: RIGHT, GREEN: LEFT})
    catalog.scan(folder)
    assert (len(catalog.write_xmp().replaced), catalog.read_xmp().conflicts) == (2, [])


def test_writing_fails_when_every_photograph_is_missing(catalog, folder, tmp_path):
    folder.rename(tmp_path / "away")
    result = CliRunner().invoke(main, ["write-xmp", str(catalog.path)])
    assert result.exit_code == 1 and "1 missing" in result.stdout


@pytest.mark.parametrize("undone", [False, True])
def test_a_correction_in_a_sidecar_outlasts_a_merge(catalog, folder, sidecar, undone):
    catalog.write_xmp()
    correct(sidecar, "Grandma", "Aunt")
    catalog.scan(folder)
    catalog.merge("Grandma", catalog.add_person("Nan").person_id)
    if undone:
        catalog.undo()
    assert len(catalog.write_xmp().disputed) == 1 and "Aunt" in sidecar.read_text()


@pytest.mark.parametrize("written", [False, True])
@pytest.mark.parametrize("merge", [False, True])
def test_undoing_a_merge_or_a_deletion_knows_what_the_sidecar_says(catalog, sidecar, merge, written):
    catalog.write_xmp()
    before = catalog.sql("SELECT * FROM xmp_names")
    catalog.merge("Grandma", catalog.add_person("Nan").person_id) if merge else catalog.delete_person("Grandma")
    if written:
        catalog.write_xmp()
        assert "Grandma" not in sidecar.read_text()
    catalog.undo()
    assert written or catalog.sql("SELECT * FROM xmp_names") == before
    assert catalog.write_xmp().disputed == [] and "Grandma" in sidecar.read_text()


def test_writing_sidecars_removes_what_a_killed_write_left(catalog, folder):
    (draft := folder / ".facestore-0123456789abcdef.part").touch()
    catalog.write_xmp()
    assert not draft.exists()


def test_sidecars_are_read_and_written_beside_an_apps_own_columns(catalog, folder, sidecar):
    for table in "xmp_names", "turned_images":
        catalog.sql(f"ALTER TABLE {table} ADD COLUMN app_note TEXT", write=True)
    sidecar.write_bytes(packet(attributes='tiff:Orientation="3"'))
    catalog.scan(folder)
    catalog.write_xmp()
    assert catalog.sql("SELECT orientation FROM turned_images") == [(3,)] and catalog.sql("SELECT * FROM xmp_names")


def test_forget_names_the_photographs_whose_xmp_keeps_the_name(catalog, folder):
    catalog.write_xmp()
    erasure = catalog.forget("Grandma")
    assert erasure.named_in_xmp == (str(folder / "a.jpg"),) and f"XMP of {folder / 'a.jpg'}." in str(erasure)
