"""The search among int8 codes, against a plain matrix product."""

import os
import subprocess
import sys

import numpy as np
import pytest
from made_up import people

from facestore.engine.people.groups import encode
from facestore.engine.people.search import ONE, build_index, nearest
from facestore.engine.workers import Workers


def searched(dimension, effort=np.inf):
    """The products of the five nearest to each face, as found and as they are."""
    vectors, rows = people((6,) * 150, dimension=dimension).vectors, np.arange(900)
    with Workers(2) as workers:
        codes = encode(vectors, np.zeros(dimension, np.float32), workers)
        found = nearest(build_index(codes, rows, workers, effort), codes, rows, 5, workers, skip=rows)
    products = codes.astype(int) @ codes.T.astype(int)
    assert np.abs(products / ONE - vectors @ vectors.T).max() < 0.04
    np.fill_diagonal(products, 0)
    assert (np.rint(found.cosine * ONE) == np.take_along_axis(products, found.number, 1))[found.number >= 0].all()
    return np.rint(found.cosine * ONE), -np.sort(-products, axis=1)[:, :5]


@pytest.mark.parametrize("dimension", [2, 7, 128, 515])
def test_an_exhaustive_search_finds_the_nearest(dimension):
    assert np.array_equal(*searched(dimension))


def test_an_inverted_file_finds_nearly_all_matches():
    found, true = searched(128, effort=400)
    assert np.mean(found[:, 0] == true[:, 0]) > 0.9 and not np.array_equal(found, true)


def test_a_cpu_without_special_instructions_finds_the_same(tmp_path):
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    script = "import numpy, test_nearest; assert numpy.array_equal(*test_nearest.searched(30))"
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", script], env=os.environ | settings | paths, check=True)
