"""The script that times a catalog."""

import re
from pathlib import Path

import benchmark_catalog
import catalog_work
from click.testing import CliRunner

import facestore


def test_it_times_every_public_method_and_documented_view():
    result = CliRunner().invoke(benchmark_catalog.main, ["1000", "--dimension", "64", "--no-commands"])
    assert result.exit_code == 0, result.output
    timed = set(re.findall(r"^\| (\w+)", result.output, re.MULTILINE))
    methods = {name for name, value in vars(facestore.Catalog).items() if callable(value) and name[0] != "_"}
    views = Path(facestore.__file__).with_name("catalog").joinpath("sql/views.sql").read_text()
    assert methods - timed == {"close", "transaction", "scan"}
    assert set(catalog_work.VIEWS) == set(re.findall(r"CREATE VIEW (\w+)", views)) <= timed
