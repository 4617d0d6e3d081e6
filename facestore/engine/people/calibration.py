"""What "same person" looks like for this model and this library, learnt with no labels.

Strangers give the scale (strangers.py). A sample of faces is then compared with the whole library. The share of pairs
that match is the prior: it sets the reach, the z score that as many strangers as true matches would pass. The typical
match gives the other side. Probability 0.8 is put half way between the two, where groups are pure but not yet whole.
"""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

import numpy as np

from facestore.common.probability import log_sizes, logit
from facestore.engine.people.known import known_pairs
from facestore.engine.people.strangers import (
    CLEAR,
    FEW,
    Cut,
    Scale,
    find_strangers,
    fingerprints,
    fisher,
    lower_strangers,
)
from facestore.engine.workers import Workers, spans
from facestore.records import Array, Calibration, Fit, Library

SAMPLE = 600
QUERIES = 384
LEVELS = np.arange(1.5, 40, 0.05)  # the z scores at which matches are counted
ODDS_PER_Z = 1.5
FIRST_PASS = 0.8
CHANCE = 0.1  # a match is clear if only this share of faces would find such a stranger
MATCHED_SHARE = 0.15  # when fewer faces than this have a match, they may be chance lookalikes
UNRELATED_COSINE = 0.2  # no model that tells people apart puts one person's faces this far apart on average
CAUTION = 1.0
REFIT_GROWTH = 1.2

# Strangers as measured on labelled photographs, by a word in the declared name of the model.
MODELS = {
    "edgeface": Scale(0.01, 0.078),
    "arcface": Scale(0.02, 0.078),
    "buffalo": Scale(0.02, 0.078),
    "dlib": Scale(1.22, 0.12),
}


class Profile(NamedTuple):
    """All that the later steps know of the model and the library."""

    scale: Scale
    reach: float  # the z score that as many strangers pass as there are true matches
    same: float  # the z score of a typical match
    settled: bool  # whether anything shows that the scale is that of strangers
    strictness: float = 0.0  # more log odds needed, for thin evidence or a pinned calibration's difference

    @classmethod
    def of(cls, fit: Fit) -> Profile:
        learnt = fit.parameters
        scale = Scale(learnt["mean"], learnt["spread"])
        profile = cls(scale, learnt["reach"], learnt["same"], bool(learnt["settled"]))
        odds = fit.calibration.log_odds(scale.cosine(profile.threshold), learnt["log_size"])
        return profile._replace(strictness=logit(FIRST_PASS) - odds if fit.pinned else CAUTION * (not fit.trustworthy))

    @property
    def threshold(self) -> float:
        """The z score of probability FIRST_PASS."""
        return max((self.reach + self.same) / 2, self.reach + 1)


class Matches(NamedTuple):
    reach: float
    same: float
    share: float  # of the faces that have one beyond chance
    pairs: int


def fit_calibration(library: Library, workers: Workers) -> Fit:
    """Learn the calibration. It depends neither on the order of the faces nor on any earlier suggestion."""
    vectors = library.vectors
    order = np.argsort(fingerprints(vectors), kind="stable")
    same, different = known_pairs(library, order)
    evidence = {"confirmed_same": len(same), "known_different": len(different)}
    declared = next((scale for word, scale in MODELS.items() if word in (library.model or "").lower()), None)
    if len(vectors) <= FEW:
        scale = declared or Scale(0.0, 1.0)
        profile = Profile(scale, 3.0, 6.0, declared is not None)
        return _fit(library, profile, 0.0, False, "There are too few faces to learn from.", evidence)

    sample = vectors[order[:SAMPLE]]
    queries = order[: QUERIES if len(vectors) < 50_000 else QUERIES // 2]
    cut = find_strangers(sample @ sample.T, different)
    cosines = _query(vectors, queries, cut.scale, workers)
    matches = _matches(cosines, len(vectors))
    scale, settled, note = _settle(cut, matches, same, different, declared)
    if scale != cut.scale:
        matches = _matches(_query(vectors, queries, scale, workers), len(vectors))
    evidence |= {"likely_different": cut.pairs, "likely_same": matches.pairs}
    trustworthy = settled and matches.share >= MATCHED_SHARE and matches.pairs >= 20
    if settled and not trustworthy:
        note = "Few faces match any other, so grouping is cautious; more photographs will settle it."
    profile = Profile(scale, matches.reach, max(matches.same, 0 if trustworthy else matches.reach + 3), settled)
    return _fit(library, profile, _size_effect(library, order, scale), trustworthy, note, evidence)


def needs_refit(fit: Fit, library: Library) -> bool:
    """Whether the library has changed enough, or the fit is so thin that any decision might settle it."""
    fewer, more = sorted((fit.faces, len(library.vectors)))
    return not fit.trustworthy or more > REFIT_GROWTH * fewer


def _settle(
    cut: Cut, matches: Matches, same: Array, different: Array, declared: Scale | None
) -> tuple[Scale, bool, str]:
    """The strangers' scale, whether anything vouches for it, and what does."""
    found = cut.scale
    credible = declared is not None and lower_strangers(different) < declared.mean + CLEAR * declared.spread
    if declared and credible and (cut.pairs < 100 or declared.z(found.cosine(0)) > CLEAR):
        return declared, True, "Started from what is known of the declared model."
    if matches.share >= 2 * MATCHED_SHARE or found.cosine(0) < UNRELATED_COSINE:
        return found, True, "Learnt from the library's own faces."
    ordinary_same, ordinary_different = int(np.sum(found.z(same) < CLEAR)), int(np.sum(found.z(different) > -CLEAR))
    if ordinary_same >= FEW and ordinary_same > max(ordinary_different, len(same) / 2):
        return _beyond(found), True, "The confirmations show that most faces are one person."
    if len(different) >= FEW and found.z(different).mean() < -1 - 1.5 / len(different) ** 0.5:
        apart = Scale(float(fisher(different).mean()), 0.5 * found.spread)
        return apart, True, "People known to be different are far less alike than most faces, which are one person."
    if ordinary_different >= FEW or declared:
        return found, True, "Learnt from the library's own faces and from people known to be different."
    return found, False, "The faces may be one person or all strangers; confirm or reject a few to settle it."


def _beyond(person: Scale) -> Scale:
    """Where strangers would lie, had the library any, at about the least separation that real models show."""
    return Scale(max(person.mean - 4 * person.spread, 0.0), 0.7 * person.spread)


def _query(vectors: Array, queries: Array, scale: Scale, workers: Workers) -> Array:
    """For each query, how many other faces lie in each step of LEVELS. Copies of it are left out."""
    asking = vectors[queries]

    def count(span: slice) -> Array:
        cosines = asking @ vectors[span].T
        places = np.flatnonzero(cosines > scale.cosine(LEVELS[0]))
        found = cosines.ravel()[places]
        step = ((scale.z(found) - LEVELS[0]) / (LEVELS[1] - LEVELS[0])).astype(int).clip(0, len(LEVELS) - 1)
        cells = (places // cosines.shape[1] * len(LEVELS) + step)[found < min(scale.copy_cosine, 0.9999)]
        return np.bincount(cells, minlength=len(queries) * len(LEVELS))

    return reduce(np.add, workers.stream("Calibrating", count, spans(len(vectors), 8192))).reshape(len(queries), -1)


def _matches(counts: Array, faces: int) -> Matches:
    """Lower the reach from that of a lone match, as long as the matches beyond it justify a higher prior."""
    above = counts[:, ::-1].cumsum(1)[:, ::-1]

    def beyond(z: float) -> Array:
        return above[:, min(int(np.searchsorted(LEVELS, z)), len(LEVELS) - 1)]

    clear = _passed_by(CHANCE / faces)
    share = max(float(np.mean(beyond(clear) > 0)) - CHANCE, 0.0)
    reach = _passed_by(1 / faces)
    for _ in range(8):
        typical = float(np.expm1(np.log1p(beyond(reach + 0.5)).mean()))
        reach = _passed_by(max(typical, 0.02) / faces)
    found = beyond(reach + 0.5)
    if not found.any():
        return Matches(reach, reach + 2, 0.0, 0)
    middle = (2 * above[found > 0] > found[found > 0, None]).sum(1) - 1
    return Matches(reach, float(np.median(LEVELS[middle])), share, int(found.sum()))


def _passed_by(share: float) -> float:
    """The z score that this share of strangers passes. Real tails are long: one unit leaves a tenth of them."""
    return max(0.5 - float(np.log10(share)), 2.0)


def _size_effect(library: Library, order: Array, scale: Scale) -> float:
    """By how many z units faces of one size resemble each other more when that size is halved."""
    known = order[~np.isnan(library.crop_px[order])][:4000]
    if len(known) < 200:
        return 0.0
    bands = np.array_split(known[np.argsort(library.crop_px[known], kind="stable")], min(len(known) // 40, 20))
    size = np.array([np.log2(library.crop_px[band]).mean() for band in bands])
    level = np.array([scale.z(np.quantile(library.vectors[band] @ library.vectors[band].T, 0.2)) for band in bands])
    size -= size.mean()
    return float(np.clip(-(size @ level) / (size @ size + 1), 0, 1))


def _fit(
    library: Library, profile: Profile, size_effect: float, trustworthy: bool, note: str, evidence: dict[str, int]
) -> Fit:
    scale = profile.scale
    threshold = profile.threshold if profile.settled else 12.0
    cosine = min(scale.cosine(threshold), 0.999)
    slope = ODDS_PER_Z / (scale.spread * (1 - cosine**2))
    size_weight = ODDS_PER_Z * size_effect
    typical_size = float(np.quantile(log_sizes(library.crop_px), 0.75)) if len(library.vectors) else 0.0
    calibration = Calibration(slope, logit(FIRST_PASS) - slope * cosine - size_weight * typical_size, size_weight)
    learnt = {**scale._asdict(), "reach": profile.reach, "same": profile.same, "settled": profile.settled}
    return Fit(calibration, trustworthy, note, len(library.vectors), evidence, learnt | {"log_size": typical_size})
