"""Which part may import which, and where the SQL and the public methods are."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import facestore
from facestore.cli import demo

PACKAGE = Path(facestore.__file__).parent
SOURCES = sorted(PACKAGE.rglob("*.py"))
SHARED = {"common", "errors", "records"}
PUBLIC = {"", *SHARED, *facestore.__all__, "__version__"}
SQL = re.compile(r"\b(SELECT|INSERT INTO|DELETE FROM|UPDATE \w+ SET|PRAGMA|CREATE TABLE)\s")


def nodes_of(path):
    return ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def module_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


def imports_of(path):
    for node in nodes_of(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def parts_used(paths):
    return {
        f"{name}.".split(".")[1] for path in paths for name in imports_of(path) if name.split(".")[0] == "facestore"
    }


@pytest.mark.parametrize(("library", "part"), [("numba", "engine"), ("llvmlite", "engine"), ("apsw", "catalog")])
def test_one_part_alone_imports_the_library(library, part):
    assert {part_of(path) for path in SOURCES for name in imports_of(path) if name.split(".")[0] == library} == {part}


@pytest.mark.parametrize("part", ["engine", "catalog", "formats", "photos"])
def test_a_lower_part_imports_no_sibling(part):
    assert parts_used(path for path in SOURCES if part_of(path) == part) <= {part, *SHARED}


@pytest.mark.parametrize(("part", "also"), [("cli", {"demo", "review"}), ("review", set())])
def test_a_front_end_uses_the_public_object_alone(part, also):
    assert parts_used(path for path in SOURCES if part_of(path) == part) <= {part, *PUBLIC, *also}


def test_the_cron_script_is_the_installed_command():
    assert parts_used([Path(__file__).parents[1] / "tools" / "regroup.py"]) == {"cli"}


def test_a_job_never_uses_the_public_object():
    assert not parts_used(path for path in SOURCES if part_of(path) == "jobs") & {"", "api", "Catalog", "open"}


def test_no_modules_import_each_other_even_inside_functions():
    modules = {module_of(path): path for path in SOURCES}
    graph = {
        module: {name if name in modules else name.rpartition(".")[0] for name in imports_of(path)}
        for module, path in modules.items()
    }
    TopologicalSorter(graph).prepare()  # raises on a cycle


def test_all_sql_is_in_the_catalog_but_the_example_that_the_demo_prints():
    found = {
        node.value
        for path in SOURCES
        if part_of(path) != "catalog"
        for node in nodes_of(path)
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and SQL.search(node.value)
    }
    assert found == {demo.QUERY}


def test_the_catalogs_packages_hold_only_a_docstring():
    for path in (PACKAGE / "catalog").rglob("__init__.py"):
        assert len(ast.parse(path.read_text(encoding="utf-8")).body) == 1, path


def test_the_public_object_inherits_nothing_and_documents_every_method():
    assert facestore.Catalog.__bases__ == (object,)
    assert [name for name, member in vars(facestore.Catalog).items() if name[0] != "_" and not member.__doc__] == []


def test_a_query_loads_no_heavy_library(tmp_path):
    script = "import sys, facestore; facestore.open(sys.argv[1], create=True).people(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path / "library.db"], text=True).split()
    assert not {"numba", "numpy", "scipy", "pyarrow", "cv2", "PIL", "matplotlib", "rich"} & set(loaded)
