"""The probability that two faces are one person, fitted to the finished groups; and how far the library shows it.

A library of one person can look just like a library of strangers under a model that puts all faces close together.
Where the scorer finds no shape in it, a declared model, a pinned calibration or the user's confirmations decide.
"""

from __future__ import annotations

import numpy as np

from facestore.common.probability import UNKNOWN_CROP_PX, log_sizes, sigmoid
from facestore.engine.people.assembly import Assembly
from facestore.engine.people.background import CLOSE, FEW, SAMPLE, Strangers, centred
from facestore.engine.people.learnt import Learnt
from facestore.engine.people.measurements import Census
from facestore.engine.people.pieces import strict_calibration
from facestore.records import Array, Calibration, Fit, Library

PAIRS = 3000  # of each kind
MATCHED_SHARE = 0.15  # when fewer shots than this have company, it may be by chance
UNRELATED = 0.8  # no model that tells people apart puts one person's faces this far apart on average
LOOSE, TIGHT = 0.3, 0.5  # the cosine within groups: of one person's moods, and from which they are different people
DISTANCES = {"edgeface": 0.99, "arcface": 0.98, "buffalo": 0.98, "sface": 0.93, "dlib": 0.16}
"""The strangers' distance as measured on labelled photographs, by a word in the declared name of the model."""


def one_person(library: Library, assembly: Assembly, strangers: Strangers, pin: Calibration | None) -> Strangers | None:
    """Where strangers would lie, if what was taken for them is one person. None if nothing says so."""
    if strangers.distance > UNRELATED:
        return None
    same, different = (1 - cosines for cosines in known_pairs(library, assembly.groups.items.order))
    ordinary = (CLOSE * strangers.distance, strangers.distance / CLOSE)
    against = int(np.sum((different > ordinary[0]) & (different < ordinary[1])))
    census = Census.of(assembly.groups)
    least = min(DISTANCES.values()) if census.tightness < TIGHT else 0  # no known model puts strangers closer
    declared = next((far for word, far in DISTANCES.items() if word in (library.model or "").lower()), least)
    shapeless = census.tightness < LOOSE or (census.frequent_shots < 0.15 and _matched_share(assembly) < 0.7)
    if pin:  # strangers lie about twice as far as a pair with even odds
        declared = min(2 * (1 - pin.cosine_at(0.5, np.log2(UNKNOWN_CROP_PX))), 1.0)
    if strangers.distance < CLOSE * declared and against < max(FEW, len(library.vectors) // 20):
        distance = declared
    elif shapeless and np.count_nonzero(same > ordinary[0]) >= max(FEW, against + 1, len(same) / 2):
        distance = min(strangers.distance / CLOSE**2, 1.0)
    else:
        return None
    mean = library.vectors[assembly.groups.items.order[:SAMPLE]].mean(0)
    return Strangers(centred(mean, distance), distance, strangers.spread / 2)


def known_pairs(library: Library, order: Array) -> tuple[Array, Array]:
    """Cosines of pairs known to be one person, and of pairs known to be two, sampled from the front of `order`."""
    person, named = library.confirmed, order[library.confirmed[order] >= 0][:PAIRS]
    people, first = np.unique(person[named], return_index=True)
    rejected = library.rejected[np.isin(library.rejected[:, 1], people)][:PAIRS]
    beside = _pairs_sharing(library.image, order[np.isin(library.image[order], library.image[order[:PAIRS]])], 1)
    beside = beside[np.unique(library.image[beside[:, 0]], return_index=True)[1]]  # a collage counts once
    different = [
        beside[(person[beside[:, 0]] < 0) | (person[beside[:, 0]] != person[beside[:, 1]])],
        np.column_stack([named[first[1:]], named[first[:-1]]]),
        np.column_stack([rejected[:, 0], named[first[np.searchsorted(people, rejected[:, 1])]]]),
    ]
    same = np.r_[_pairs_sharing(person, named, 1), _pairs_sharing(person, named, 2)]
    return _cosines(library.vectors, same), _cosines(library.vectors, np.concatenate(different))


def _pairs_sharing(key: Array, among: Array, gap: int) -> Array:
    """The (m, 2) pairs of faces `among` with an equal key that stand `gap` places apart in that order."""
    ordered = among[np.argsort(key[among], kind="stable")]
    pairs = np.column_stack([ordered[:-gap], ordered[gap:]])
    return pairs[key[pairs[:, 0]] == key[pairs[:, 1]]]


def _cosines(vectors: Array, pairs: Array) -> Array:
    return np.vecdot(vectors[pairs[:, 0]], vectors[pairs[:, 1]])


def _matched_share(assembly: Assembly) -> float:
    count = assembly.groups.count
    return float(count[count > 1].sum() / max(count.sum(), 1))


def describe(library: Library, assembly: Assembly, learnt: Learnt, placed: bool) -> Fit:
    """The fit of a library grouped without its decisions. `placed` says that it was found to be one person."""
    count = assembly.groups.count.astype(np.float64)
    pairs, total = int(count @ (count - 1) / 2), int(count.sum() * (count.sum() - 1) / 2)
    same, different = known_pairs(library, assembly.groups.items.order)
    evidence = {"confirmed_same": len(same), "known_different": len(different)}
    evidence |= {"likely_different": total - pairs, "likely_same": pairs}
    shaped = placed or learnt.census.tightness >= LOOSE or learnt.strangers.distance >= UNRELATED
    trustworthy = pairs >= 20 and _matched_share(assembly) >= MATCHED_SHARE and shaped
    if len(library.vectors) <= FEW:
        note = "There are too few faces to learn from."
    elif placed:
        note = "The faces lie closer together than strangers do, so most are taken for one person."
    elif trustworthy:
        note = "Learnt from the library's own faces."
    elif learnt.strangers.distance < UNRELATED and len(different) < FEW:
        note = "The faces may be one person or all strangers; confirm or reject a few to settle it."
    else:
        note = "Few faces match any other, so grouping is cautious; more photographs will settle it."
    fitted = (
        _regression(library, assembly, learnt.strangers, pairs, total - pairs)
        if pairs >= 20 and total > pairs
        else None
    )
    calibration = fitted or strict_calibration(learnt.strangers)
    return Fit(calibration, trustworthy, note, len(library.vectors), evidence, learnt.stored())


def _regression(
    library: Library, assembly: Assembly, strangers: Strangers, same: int, different: int
) -> Calibration | None:
    """Logistic regression on sampled pairs within groups and across them, each weighted for those it stands for."""
    groups, order, rng = assembly.groups, assembly.groups.items.order, np.random.default_rng(0)
    shots = assembly.shots(np.ones(len(order), bool))
    others = groups.count[groups.label[shots]].astype(np.int64) - 1
    first = np.searchsorted(np.cumsum(others), rng.integers(others.sum(), size=PAIRS), side="right")
    start = np.searchsorted(groups.label[shots], groups.label[shots[first]])
    second = start + (first - start + 1 + rng.integers(others[first])) % (others[first] + 1)
    within = np.column_stack([shots[first], shots[second]])

    sample = order[groups.items.weight[order] > 0][:2048]
    cosines = library.vectors[sample[:256]] @ library.vectors[sample].T
    places = np.flatnonzero(groups.label[sample[:256], None] != groups.label[sample])
    if not len(places):
        return None
    near = cosines.ravel()[places] > np.quantile(cosines.ravel()[places[::7]], max(1 - PAIRS / len(places), 0))
    step = len(places) // PAIRS + 1  # all of the nearest strangers, which decide the fit, and a few of the rest
    row, column = np.divmod(np.r_[places[near], places[~near][::step]], len(sample))
    across = np.column_stack([sample[row], sample[column]])
    weight = np.where(np.arange(len(row)) < near.sum(), 1, step) * different / len(places)
    weight = np.r_[np.full(PAIRS, same / PAIRS), weight] * min(same, 1000) / same

    size = log_sizes(library.crop_px)
    typical, unit = float(np.median(size)), strangers.distance * strangers.spread
    smaller, cosine = size[np.r_[within, across]].min(1), np.r_[_cosines(library.vectors, within), cosines[row, column]]
    terms = np.column_stack([(cosine - 1 + strangers.distance) / unit, np.ones(len(cosine)), smaller - typical])
    slope, intercept, size_weight = _logistic(terms, np.arange(len(cosine)) < PAIRS, weight)
    intercept -= slope * (1 - strangers.distance) / unit + size_weight * typical
    return Calibration(slope / unit, intercept, size_weight) if slope > 0.1 else None


def _logistic(terms: Array, outcome: Array, weight: Array) -> list[float]:
    """Newton's method, with a prior that keeps the slope finite where the two kinds of pair do not overlap."""
    prior, values = np.array([1.0, 1e-4, 10.0]), np.zeros(3)
    for _ in range(40):
        probability = sigmoid(terms @ values)
        curvature = (terms.T * (weight * probability * (1 - probability))) @ terms + np.diag(prior)
        step = np.linalg.solve(curvature, terms.T @ (weight * (outcome - probability)) - prior * values)
        values += step
        if np.abs(step).max() < 1e-3:
            break
    return list(values.tolist())
