import os
from pathlib import Path

import pytest
from sharing import journal, system  # noqa: F401 (fixtures)

import facestore

DATA = Path(os.environ.get("FACESTORE_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of real labelled faces, which is not part of the project."""
    if not (DATA / "lfw_edgeface512.npz").exists():
        pytest.skip("the real face sets are absent; set FACESTORE_DATA to their folder")
    return DATA


@pytest.fixture
def catalog(tmp_path):
    """An empty one. A test module that needs faces in it has a fixture of its own by this name."""
    with facestore.open(tmp_path / "library.db", create=True) as catalog:
        yield catalog
