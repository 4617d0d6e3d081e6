"""`facestore maintain` on a scanned library. test_cron_script.py has its checks, backups and compacting."""
# ruff: noqa: F401, F811 (fixtures)

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from photographs import packet, paint, region
from scanning import START, catalog, faces, folder, searched

import facestore
from facestore.cli import main


def run(catalog, *arguments, command="maintain"):
    return CliRunner().invoke(main, [command, str(catalog.path), *map(str, arguments)])


def test_the_night_takes_in_new_photographs_but_for_the_excluded(catalog, folder, searched):
    catalog.scan(folder, exclude="private")
    paint(folder / "May" / "d.jpg")
    paint(folder / "private" / "e.jpg")
    assert run(catalog, "--quick").exit_code == 0 and not searched
    result = run(catalog)
    assert (result.exit_code, result.stdout.count("\n"), searched) == (0, 1, ["d.jpg"])
    assert "4 faces" in result.stdout and "1 face added. Passed over: 1 excluded" in result.stdout
    assert not list(folder.rglob("*.xmp"))


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_an_unplugged_drive_fails_and_stops_nothing_else(catalog, folder, tmp_path, mount_point_stays):
    paint(tmp_path / "second" / "d.jpg")
    catalog.scan(tmp_path / "second")
    paint(tmp_path / "second" / "e.jpg")
    shutil.rmtree(folder)
    if mount_point_stays:
        folder.mkdir()
        assert run(catalog, folder, command="scan").exit_code == 1
    result = run(catalog, "--json", "--write-xmp")
    [report] = json.loads(result.stdout)
    assert (result.exit_code, report["ok"], report["regroup"]["faces"]) == (1, False, 5)
    assert len(report["failures"]) == 1 and str(folder) in report["failures"][0]
    assert run(catalog, folder, command="drop-folder").exit_code == run(catalog).exit_code == 0


def test_xmp_is_written_in_the_folders_that_ask_for_it(catalog, folder, tmp_path):
    paint(tmp_path / "second" / "d.jpg")
    catalog.scan(tmp_path / "second")
    catalog.confirm(4, "Grandma")
    assert (
        "suggestions from 0.9"
        in run(catalog, folder, "--write-xmp", "--min-confidence", 0.9, command="set-folder").stdout
    )
    assert "1 sidecar written" in run(catalog).stdout and list(tmp_path.rglob("*.xmp")) == [folder / "a.jpg.xmp"]
    assert run(catalog, "--write-xmp").exit_code == 0 and (tmp_path / "second" / "d.jpg.xmp").exists()
    (folder / "a.jpg.xmp").write_text("<")
    assert "FAILED: could not write all the XMP" in run(catalog).stderr


def test_choices_that_make_no_sense_are_refused(catalog, folder, tmp_path):
    with pytest.raises(facestore.NotFoundError, match="does not remember"):
        catalog.set_folder(tmp_path, write_xmp=True)
    for call in (
        lambda: catalog.set_folder(folder, min_confidence=0.9),
        lambda: catalog.write_xmp(min_confidence=90),
        lambda: catalog.maintain(min_confidence=0.9),
        lambda: catalog.maintain(keep=3),
    ):
        with pytest.raises(facestore.InputError):
            call()


def test_a_catalog_that_was_scanned_and_remembers_no_folder_says_so(catalog, folder):
    catalog.drop_folder(folder)
    assert "no folder is remembered" in str(catalog.maintain())


def test_two_runs_never_work_on_one_catalog_at_once(catalog):
    seen = []

    def meanwhile(phase, done, total):
        if not seen:
            with facestore.open(catalog.path, timeout=0.05) as other:
                seen.append(other.maintain(quick=True))
                with pytest.raises(facestore.BusyError, match="another maintain"):
                    other.maintain()

    assert catalog.maintain(progress=meanwhile).ok
    assert seen[0].regroup is None and "skipped" in str(seen[0]) and catalog.maintain(quick=True).regroup


def test_only_a_scanned_catalog_needs_the_photos_extra(catalog, tmp_path):
    with facestore.open(tmp_path / "imported.db", create=True) as imported:
        imported.add_faces(np.eye(8)[:2], ["a.jpg", "b.jpg"])
    code = "import sys; sys.modules.update(cv2=None, PIL=None, lxml=None); from facestore.cli import main; main()"
    command = [sys.executable, "-c", code, "maintain", catalog.path, imported.path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and result.stdout.startswith(f"{imported.path}: 2 faces")
    assert all(part in result.stderr for part in ("FAILED", "pipx install", "uv tool install", "3 faces"))
