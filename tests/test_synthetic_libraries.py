import numpy as np
import pytest
from libraries import synthetic


@pytest.mark.parametrize(("kind", "top_five"), [("crowd", 0.11), ("family", 0.57)])
def test_a_library_has_the_shape_and_cosines_that_the_benchmarks_state(kind, top_five):
    library = synthetic(kind, 10_000)
    truth, vectors = library["truth"], library["embeddings"][:1500]
    assert np.sort(np.bincount(truth))[-5:].sum() / len(truth) == pytest.approx(top_five, abs=0.02)
    assert len(set(zip(library["image"], truth, strict=True))) == len(truth)
    first, second = np.triu_indices(len(vectors), 1)
    cosines, same = (vectors @ vectors.T)[first, second], truth[first] == truth[second]
    assert cosines[same].mean() == pytest.approx(0.6, abs=0.05)
    assert cosines[~same].mean() < 0.1


def test_a_seed_repeats_its_library():
    one, again, other = (synthetic("family", 50, 16, seed)["embeddings"] for seed in (1, 1, 2))
    assert np.array_equal(one, again)
    assert not np.array_equal(one, other)
