import inspect
import subprocess
import sys
import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from pyannote.core.utils import hierarchy as oracle
from scipy.cluster.hierarchy import fcluster, is_valid_linkage

from facestore import hierarchy
from facestore.engine.hierarchy.pooled import face_tree
from facestore.errors import InputError

COMPILED = ["euclidean", "sqeuclidean", "cosine", "angular"]
METRICS = [*COMPILED, "cityblock", "chebyshev", "correlation", "minkowski", "canberra", "seuclidean"]
quiet_oracle = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def blobs(seed, count=None, dimension=12):
    random = np.random.default_rng(seed)
    count = count or random.integers(5, 36)
    centres = random.normal(size=(random.integers(1, 6), dimension)) * 2
    return centres[random.integers(len(centres), size=count)] + random.normal(size=(count, dimension))


def constraints(seed, count):
    """Cannot-links and must-links that agree with each other, in either order and with repeats."""
    random = np.random.default_rng(seed)
    side = random.integers(4, size=count)
    pairs = [tuple(pair) for pair in random.integers(count, size=(count, 2)).tolist()]
    return [(a, b) for a, b in pairs if side[a] != side[b]], [(a, b) for a, b in pairs if side[a] == side[b] and a != b]


def assert_same_tree(found, expected):
    np.testing.assert_array_equal(found[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    np.testing.assert_allclose(found[:, 2], expected[:, 2], rtol=1e-9, atol=1e-12)


def midpoint(u, v, C=None, **others):
    return (C[u] + C[v]) / 2


def outermost(u, v, X=None, d=None, K=None, **others):
    members = np.flatnonzero((u == K) | (v == K))
    return X[members[d[members].sum(axis=1).argmax()]]


@pytest.mark.parametrize("name", hierarchy.__all__)
def test_each_function_takes_pyannotes_arguments_and_defaults(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters.values() for module in (hierarchy, oracle))
    assert [(each.name, each.kind, each.default) for each in ours] == [
        (each.name, each.kind, each.default) for each in theirs
    ]


@quiet_oracle
@pytest.mark.parametrize("must_link_method", ["merge", "propagate", "both"])
@pytest.mark.parametrize("pooling", ["average", "centroid", midpoint, outermost])
@pytest.mark.parametrize("metric", METRICS)
def test_pool_agrees_with_pyannote(metric, pooling, must_link_method):
    for seed in range(2):
        points = blobs(seed)
        arguments = (points, metric, pooling, *constraints(seed, len(points)), must_link_method)
        assert_same_tree(hierarchy.pool(*arguments), oracle.pool(*arguments))


@pytest.mark.parametrize("metric", COMPILED)
def test_pool_agrees_with_pyannote_on_hundreds_of_unconstrained_float32_points(metric):
    points = blobs(1, 250, 70).astype(np.float32)
    assert_same_tree(hierarchy.linkage(points, "pool", metric), oracle.linkage(points, "pool", metric))


@pytest.mark.parametrize("metric", ["sqeuclidean", "cityblock", "hamming"])
def test_ties_and_repeated_points_merge_in_pyannotes_order(metric):
    for seed in range(15):
        points = np.random.default_rng(seed).integers(3, size=(30, 2))
        arguments = (points, metric, "centroid", constraints(seed, 30)[0][:8])
        assert_same_tree(hierarchy.pool(*arguments), oracle.pool(*arguments))


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
def test_differences_too_fine_for_the_screen_still_decide(scale):
    points = (blobs(2, 40) * 1e-5 + np.repeat([[0.0], [100.0]], 20, axis=0)) * scale
    found, expected = hierarchy.pool(points), oracle.pool(points)
    assert_same_tree(found / [1, 1, scale, 1], expected / [1, 1, scale, 1])


def test_mahalanobis_is_euclidean_distance_after_whitening():
    points = blobs(3, 40, 4)
    whitened = points @ np.linalg.cholesky(np.linalg.inv(np.cov(points.T)))
    assert_same_tree(hierarchy.pool(points, "mahalanobis"), hierarchy.pool(whitened))


def test_a_pooling_function_is_called_as_pyannote_calls_it():
    def calls(module):
        seen = []

        def pooling(u, v, **state):
            seen.append({"u": u, "v": v} | {name: value.copy() for name, value in state.items()})
            return state["C"][u]

        module.pool(blobs(4, 9), pooling_func=pooling, must_link=[(7, 2), (2, 5)])
        return seen

    np.testing.assert_equal(calls(hierarchy), calls(oracle))


@pytest.mark.parametrize("method", ["single", "complete", "average", "weighted", "centroid", "median", "ward"])
@pytest.mark.parametrize("metric", METRICS)
def test_linkage_agrees_with_pyannote(metric, method):
    arguments = {"X": blobs(5), "method": method, "metric": metric, "optimal_ordering": True}
    assert_same_tree(hierarchy.linkage(**arguments), oracle.linkage(**arguments))


@pytest.mark.parametrize("method", ["single", "average", "median", "ward", "pool"])
@pytest.mark.parametrize("metric", [*COMPILED, "cityblock"])
def test_fcluster_auto_agrees_with_pyannote(metric, method):
    for seed in range(9):
        points = blobs(seed, count=3 + 3 * seed, dimension=2 + seed % 3 * 20)
        links = dict(zip(["cannot_link", "must_link"], constraints(seed, len(points)), strict=True))
        tree = hierarchy.linkage(points, method, metric, **(links if method == "pool" and seed % 2 else {}))
        np.testing.assert_array_equal(
            hierarchy.fcluster_auto(points, tree, metric), oracle.fcluster_auto(points, tree, metric)
        )


def test_propagate_constraints_agrees_with_pyannote():
    for seed in range(30):
        links = constraints(seed, 25)
        assert sorted(hierarchy.propagate_constraints(*links)) == sorted(oracle.propagate_constraints(*links))
    assert hierarchy.propagate_constraints([], []) == []


def test_propagation_follows_a_long_chain_of_sparse_indices():
    chain = np.arange(50_001) * 10**9 + 1
    pairs = hierarchy.propagate_constraints([(1, 0)], np.column_stack([chain[:-1], chain[1:]]))
    assert pairs == [(0, index) for index in chain.tolist()]


@pytest.mark.parametrize("must_link_method", ["merge", "propagate", "both"])
def test_a_conflict_names_the_pair_that_the_caller_gave(must_link_method):
    links = {"cannot_link": [(0, 4), (3, 1)], "must_link": [(1, 2), (2, 3)]}
    with pytest.raises(ValueError, match=r"\(3, 1\)"):
        hierarchy.propagate_constraints(**links)
    with pytest.raises(ValueError, match=r"\(3, 1\)"):
        hierarchy.pool(blobs(0, 5), must_link_method=must_link_method, **links)


def test_constraints_may_be_arrays_sets_or_iterators():
    points = blobs(6)
    apart, together = constraints(6, len(points))
    for convert in (lambda pairs: np.array(pairs, np.uint8), set, iter):
        found = hierarchy.pool(points, cannot_link=convert(apart), must_link=convert(together))
        assert_same_tree(found, oracle.pool(points, cannot_link=apart, must_link=together))


@pytest.mark.parametrize("metric", COMPILED)
def test_forbidden_merges_complete_the_tree_at_infinite_height(metric):
    tree = hierarchy.pool(blobs(0, 4), metric, cannot_link=combinations(range(4), 2))
    assert tree.tolist() == [[0, 1, np.inf, 2], [2, 3, np.inf, 2], [4, 5, np.inf, 4]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cannot_link": [(0, 3)]}, r"cannot_link pair \(0, 3\) is out of range"),
        ({"must_link": [(-1, 2)]}, r"must_link pair \(-1, 2\) is out of range"),
        ({"must_link": [(0.5, 2)]}, "pairs of integer indices"),
        ({"must_link": [0, 1]}, "pairs of integer indices"),
        ({"cannot_link": [(1, 1)]}, "one point"),
        ({"must_link_method": "merged"}, "must_link_method is 'merged'"),
        ({"pooling_func": "median"}, "pooling_func is 'median'"),
        ({"metric": "cosin"}, "cosin"),
        ({"metric": None}, "metric is a name or a function"),
        ({"method": "pooled"}, "method is 'pooled'"),
        ({"X": [[1, 0], [0, 0]], "metric": "cosine"}, "row 1 of X is a zero vector"),
        ({"X": [[1, 0], [0, 0]], "metric": "angular", "method": "ward"}, "row 1 of X is a zero vector"),
        ({"X": [[1, 0], [-1, 0], [0, 1]], "metric": "cosine", "must_link": [(0, 1)]}, "undefined"),
        ({"X": [[1, 0], [0, np.nan]]}, "row 1 of X holds NaN"),
        ({"X": [[1, 0], [0]]}, "differ in length"),
        ({"X": np.empty((0, 4))}, "one row of numbers"),
        ({"X": [1, 2, 3]}, "one row of numbers"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, message):
    with pytest.raises(InputError, match=message):
        hierarchy.linkage(**{"X": np.eye(3), "method": "pool"} | arguments)


def test_fcluster_auto_refuses_a_tree_of_other_points():
    with pytest.raises(InputError, match="5 points"):
        hierarchy.fcluster_auto(blobs(0, 5), hierarchy.pool(blobs(0, 6)))


@pytest.mark.parametrize(("column", "value"), [(0, np.nan), (0, 0.5), (1, 8), (2, np.nan), (2, -1), (3, 0), (3, 1)])
def test_fcluster_auto_refuses_a_damaged_tree_by_its_row(column, value):
    tree = hierarchy.pool(blobs(0, 6))
    tree[2, column] = value
    with pytest.raises(InputError, match="row 2 of Z"):
        hierarchy.fcluster_auto(blobs(0, 6), tree, "cosine")


@pytest.mark.parametrize("method", ["pool", "single", "ward"])
def test_one_and_two_points_make_a_tree_and_one_cluster(method):
    for points, expected in [([[3, 4]], []), ([[3, 4], [0, 0]], [[0, 1, 5, 2]])]:
        tree = hierarchy.linkage(points, method)
        assert tree.tolist() == expected and tree.shape[1] == 4
        assert hierarchy.fcluster_auto(points, tree).tolist() == [1] * len(points)


def test_a_cluster_may_hold_more_than_32767_points():
    points = np.append(np.linspace(0, 2, 33_000), 11)[:, None]
    tree = hierarchy.pool(points, must_link=[(0, point) for point in range(1, 33_000)])
    assert is_valid_linkage(tree) and tree[-1, 2:].tolist() == pytest.approx([10, 33_001])


def test_identical_points_need_only_a_few_searches_for_each_merge(monkeypatch):
    from facestore.engine.hierarchy.pooled import Tree

    searches, search = [], Tree.search
    monkeypatch.setattr(Tree, "search", lambda tree, position: searches.append(search(tree, position)))
    assert not hierarchy.pool(np.ones((500, 8)))[:, 2].any()
    assert len(searches) <= 5 * 500


def test_pool_keeps_no_matrix_of_distances():
    points = blobs(0, 3000, 4)
    hierarchy.pool(points[:9])
    tracemalloc.start()
    hierarchy.pool(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 3000 / 2


def test_scipys_methods_do_not_load_numba():
    code = "import sys, facestore; facestore.hierarchy.linkage([[1], [2]]); print('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_a_catalogs_constraints_equal_their_list_of_pairs():
    for seed in range(20):
        random, points = np.random.default_rng(seed), blobs(seed, 30)
        image, person = random.integers(20, size=30) * 1000, random.choice([-1, -1, -1, 0, 7], size=30)
        pairs = [(0, 1), (2, 3)] + [
            (a, b)
            for a, b in combinations(range(30), 2)
            if (person[a] != person[b] if min(person[a], person[b]) >= 0 else image[a] == image[b])
        ]
        found = face_tree(points, image, person, apart=np.array(pairs[:2])[..., None])
        assert_same_tree(found, oracle.pool(points, "cosine", cannot_link=pairs))


def test_a_person_confirmed_twice_in_one_photograph_may_merge():
    twins, image = np.array([[1, 0], [1, 0.1]]), np.array([5, 5])
    assert fcluster(face_tree(twins, image, np.array([3, 3])), 1, "distance").tolist() == [1, 1]
    assert fcluster(face_tree(twins, image, np.array([3, -1])), 1, "distance").tolist() == [1, 2]


def test_fcluster_auto_never_cuts_above_a_forbidden_merge():
    for seed in range(40):
        points = np.random.default_rng(seed).normal(size=(5, 3))
        for apart in [0, 1, 2, 3], [0, 1, 2, 3, 4]:
            tree = hierarchy.pool(points, cannot_link=[(one, other) for one in apart for other in apart[:one]])
            assert len(set(hierarchy.fcluster_auto(points, tree)[apart])) == len(apart)
