"""The README and the docs say what is so."""

import re
from pathlib import Path

import pytest
from small_library import small_catalog

import facestore

DOCS = Path(__file__).parents[1] / "docs"


def page(name):
    return (DOCS / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


PAGES = [name for name in ("../README.md", *(path.name for path in DOCS.glob("*.md"))) if blocks(name, "python")]


def run_examples(name):
    names = {}
    exec("\n".join(blocks(name, "python")), names)
    return names


@pytest.fixture
def catalog(tmp_path):
    with small_catalog(tmp_path / "library.db") as catalog:
        catalog.name_cluster(1, "Grandma")
        catalog.name_cluster(2, "Uncle")
        yield catalog


def test_the_schema_page_names_every_table_and_gives_each_views_columns(catalog):
    text = page("schema.md")
    for (name,) in catalog.sql("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"):
        assert f"`{name}`" in text or name.startswith(("routine_", "face_index_", "cluster_index_", "sqlite_"))
    views = re.findall(r"^\| `(\w+)` \| [^|]+ \| (`.+`) \|$", text.partition("A condition")[0], re.MULTILINE)
    assert len(views) >= 10
    for view, columns in views:
        assert tuple(re.findall(r"\w+", columns)) == catalog.sql(f"SELECT * FROM {view}").columns


def test_the_python_examples_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples("python.md")
    assert len(names["photos"]) > 3 and len(names["similar"]) == 10


def test_the_pandas_examples_read_every_face(catalog, monkeypatch):
    pytest.importorskip("pandas")
    monkeypatch.chdir(catalog.path.parent)
    assert len(run_examples("clients.md")["faces"]) == 13


@pytest.mark.parametrize("name", sorted(set(PAGES) - {"python.md", "clients.md"}))
def test_every_other_pages_examples_run_and_their_assertions_hold(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(name)


def test_the_python_page_names_every_public_method():
    public = [name for name in dir(facestore.Catalog) if not name.startswith("_")]
    spellings = [f"`{name}(" if callable(getattr(facestore.Catalog, name)) else f"`{name}`" for name in public]
    assert [spelling for spelling in spellings if spelling not in page("python.md")] == []
