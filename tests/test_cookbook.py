"""Every recipe of the cookbook does something on the demo's catalog, through `facestore sql` and in the shell."""

import json
import re
import shutil
from pathlib import Path

import pytest
import sqlite_vec
from click.testing import CliRunner
from small_library import shell
from stored import user_rows

import facestore
from facestore.cli import main

PAGE = (Path(__file__).parents[1] / "docs" / "cookbook.md").read_text(encoding="utf-8")
RECIPES = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
WRITING = re.findall(r"```sql\n(.*?)```", PAGE.split("## Writing")[1].split("\n## ")[0], re.DOTALL)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    path = tmp_path_factory.mktemp("cookbook") / "demo.db"
    return json.loads(CliRunner().invoke(main, ["demo", str(path), "--json"], catch_exceptions=False).stdout)


@pytest.fixture
def catalog(demo, tmp_path):
    with facestore.open(shutil.copy(demo["path"], tmp_path)) as catalog:
        yield catalog


def by_command(catalog, recipe):
    options = ["--write"] if recipe in WRITING else ["--csv"]
    result = CliRunner().invoke(main, ["sql", str(catalog.path), recipe, *options])
    assert result.exit_code == 0, result.output
    return result.stdout.splitlines()[1:]


def by_shell(catalog, recipe):
    needs_extension = PAGE.index(recipe) > PAGE.index("with sqlite-vec loaded")
    result = shell(catalog, f".load '{sqlite_vec.loadable_path()}'\n" * needs_extension + recipe)
    assert result.stderr == "", recipe
    return result.stdout.splitlines()


@pytest.mark.parametrize("run", [by_command, by_shell])
@pytest.mark.parametrize("recipe", [one for one in RECIPES if one not in WRITING], ids=lambda one: one[:60])
def test_a_question_gives_rows(catalog, run, recipe):
    assert run(catalog, recipe)


@pytest.mark.parametrize("run", [by_command, by_shell])
def test_each_recipe_that_writes_changes_something_and_leaves_a_sound_catalog(demo, catalog, run):
    for recipe in WRITING:
        before = user_rows(catalog)
        run(catalog, recipe)
        assert user_rows(catalog) != before, recipe
    assert catalog.info().faces == demo["faces"]
    assert catalog.check().problems == ()


def test_the_cookbooks_neighbours_are_those_of_the_method(catalog):
    everyone, one_person = (recipe for recipe in RECIPES if "vec_distance" in recipe)
    for recipe, person in (everyone, None), (one_person, "Grandma"):
        expected = [row.face_id for row in catalog.neighbours(1, person=person, exact=True)]
        assert [row.face_id for row in catalog.sql(recipe)] == expected
