"""Which part may import which."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import facestore

PACKAGE = Path(facestore.__file__).parent
SOURCES = sorted(PACKAGE.rglob("*.py"))
SHARED = {"common", "errors", "records"}
PUBLIC = {"", *SHARED, *facestore.__all__, "__version__"}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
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


def test_the_cron_script_uses_the_public_object_alone():
    assert parts_used([Path(__file__).parents[1] / "tools" / "regroup.py"]) <= PUBLIC


def test_a_query_loads_no_heavy_library(tmp_path):
    script = "import sys, facestore; facestore.open(sys.argv[1], create=True).people(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path / "library.db"], text=True).split()
    assert not {"numba", "numpy", "scipy", "pyarrow", "cv2", "PIL", "matplotlib", "rich"} & set(loaded)
