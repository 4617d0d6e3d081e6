import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from sharing import make_catalog, outside

import facestore

SCRIPT = Path(__file__).parents[1] / "tools" / "regroup.py"


def run(*arguments):
    return CliRunner().invoke(runpy.run_path(str(SCRIPT))["main"], list(map(str, arguments)))


def library(path, **shape):
    path.parent.mkdir(exist_ok=True)
    with make_catalog(path, **shape) as catalog:
        catalog.calibrate(pin=facestore.Calibration(16.0, -8.0))
    return path


def clusters(path):
    return outside(path, "SELECT count(*) FROM clusters", [])[0][0]


def test_each_catalog_gets_one_line_and_one_failure_does_not_stop_the_rest(tmp_path):
    good = library(tmp_path / "good.db")
    done = subprocess.run([sys.executable, SCRIPT, tmp_path / "missing.db", good], capture_output=True, text=True)
    assert done.returncode == 1
    assert [line.split(": ")[0] for line in done.stdout.splitlines()] == [str(good)]
    assert "missing.db: FAILED: there is no catalog" in done.stderr and "Traceback" not in done.stderr
    assert clusters(good) == 4


@pytest.mark.parametrize("options", [[], ["--quick"]])
def test_the_backup_is_taken_before_the_regroup(tmp_path, options):
    path = library(tmp_path / "library.db")
    assert run(path, "--backup", tmp_path / "backups", *options).exit_code == 0
    (backup,) = (tmp_path / "backups").iterdir()
    assert (clusters(backup), clusters(path)) == (0, 4)


def test_keep_deletes_only_older_backups_of_the_same_catalog(tmp_path):
    first, second, folder = library(tmp_path / "a/library.db"), library(tmp_path / "b/library.db"), tmp_path / "backups"
    run(second, "--backup", folder)
    (folder / "library-notes.db").touch()
    others = set(folder.iterdir())
    lines = [run(first, "--backup", folder, "--keep", 2).output for _ in range(3)]
    kept = set(folder.iterdir())
    assert others < kept
    assert [any(file.name in line for file in kept) for line in lines] == [False, True, True]


def test_a_damaged_catalog_fails_before_it_displaces_a_backup(tmp_path):
    path, folder = library(tmp_path / "library.db"), tmp_path / "backups"
    run(path, "--backup", folder, "--keep", 1)
    good = list(folder.iterdir())
    outside(path, "DROP TABLE rejections")
    result = run(path, "--backup", folder, "--keep", 1)
    assert (result.exit_code, list(folder.iterdir())) == (1, good)
    assert "rejections is missing" in result.stderr


def test_derived_damage_is_repaired_and_a_bad_vector_is_mentioned(tmp_path):
    path = library(tmp_path / "library.db")
    outside(path, "DROP TABLE lookalikes; UPDATE vectors SET embedding = zeroblob(256) WHERE face_id = 7")
    result = run(path)
    assert result.exit_code == 0
    assert "repaired the table lookalikes" in result.stdout and "wrong length: 7" in result.stdout


def test_a_catalog_is_compacted_once_much_of_it_is_free(tmp_path):
    path = library(tmp_path / "library.db", people=40, each=10, dimension=512)
    outside(path, "DELETE FROM faces WHERE id > 20")
    size = path.stat().st_size
    assert "Compacted" in run(path).stdout
    assert path.stat().st_size < size - 380 * 2048
    assert "Compacted" not in run(path).stdout
