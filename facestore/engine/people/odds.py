"""The log odds that a group or a face belongs to some group, against its being a person of its own.

They are a weighted sum of measurements, each taken against this library's own strangers and matches, so that one set
of weights (weights.py) serves every model. The part that asks is the guest, and the group that it might join the host.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from facestore.engine.people.blur import excess
from facestore.engine.people.calibration import Profile
from facestore.engine.people.centroids import Groups, Parts
from facestore.engine.people.nearby import Nearest, face_touch, grain, nearest, touch
from facestore.engine.people.strangers import Scale
from facestore.records import Array

# Measurements stop at the ends of the range that the weights were fitted on.
LARGEST_GROUP = 150
HIGHEST_REACH = 4.5
HIGHEST_TYPICAL = 13.0

Z_PER_DECADE = 0.8  # ten times as many strangers come this much closer
SMALLNESS = 1.0  # log odds. Small faces are often passers-by; the labelled sets leave them out, so it is not fitted
OUTWEIGHS_CROWD = 60  # shots. A larger host is likelier in proportion, and the crowd is often its own loose faces
ALL_DOUBTED = 12_000
SEVERAL = 5  # groups of this many shots may be one person although the person's other pieces crowd them


class Options(NamedTuple):
    """The groups that each of m guests might belong to."""

    group: Array  # (m, k) int64; -1 for none
    terms: dict[str, Array]  # each broadcasts to (m, k)

    def odds(self, weights: dict[str, float]) -> Array:
        total = sum(weight * self.terms[name] for name, weight in weights.items())
        return np.where(self.group >= 0, total, -np.inf)

    def only(self, allowed: Array) -> Options:
        return self._replace(group=np.where(allowed, self.group, -1))


def doubtful(groups: Groups, shots: Array, profile: Profile, most: int = ALL_DOUBTED) -> Array:
    """The faces worth comparing with every group: all, or if there are over `most`, those least like their own."""
    if len(shots) <= most:
        return shots
    parts = groups.single(shots)
    cosine = (groups.products(shots, parts.home) - 1) / np.maximum(groups.count[parts.home] - 1, 1)
    z = profile.scale.z(cosine - excess(parts.drift, groups.drift(parts.home)))
    least = np.argsort(z, kind="stable")[: max(most, len(shots) // 10)]
    return shots[np.sort(least[z[least] < profile.threshold])]


def joining_odds(options: Options, weights: dict[str, dict[str, float]]) -> Array:
    """The log odds of `group_options`. A lone face and a group of several are weighed differently."""
    odds = np.where(options.terms["guest size"] > 0, options.odds(weights["group"]), options.odds(weights["lone"]))
    return odds - SMALLNESS * options.terms["smallness"]


def group_options(
    groups: Groups, guests: Array, profile: Profile, near: Nearest | None = None
) -> tuple[Options, Array]:
    """The plausible hosts of each group, which are no smaller than it; and the smaller groups that it might host."""
    parts, scale = groups.whole(guests), profile.scale
    near = near or nearest(groups, parts)
    count, blur = groups.count[near.group], excess(parts.drift[:, None], groups.drift(near.group))
    z = scale.z(near.cosine - blur)
    terms = _terms(groups, parts, z, _crowd(near, scale), count, groups.square[near.group], profile)
    standing_out = (z > terms["crowd"] + 0.25) & (terms["lead"] > -1.5)
    plausible = (
        (near.group >= 0)
        & (z > max(profile.reach - 1.3, 1))
        & (standing_out | (np.minimum(count, parts.size[:, None]) >= SEVERAL))
    )
    upward = plausible & (count >= parts.size[:, None])

    contact, host_grain = z.copy(), z.copy()
    row, column = np.nonzero(upward & (parts.size[:, None] > 1))
    hosts = near.group[row, column]
    contact[row, column] = scale.z(touch(groups, guests[row], hosts) - blur[row, column])
    host_grain[row, column] = scale.z(grain(groups, hosts))
    terms |= {
        "smallness": parts.drift[:, 2:],
        "touch": contact,
        "touch against the host's own": np.clip(contact - host_grain, -5, 1),
        "touch of a large guest": np.clip(contact - terms["typical"], -5, 2) * terms["guest size"],
        "standing out as a small guest": (z - terms["crowd"]) * parts.size[:, None] ** -0.5,
    }
    smaller = near.group[plausible & ~upward & (z > profile.reach)]
    return Options(near.group, terms).only(upward), smaller


def face_options(groups: Groups, shots: Array, profile: Profile, guess: Nearest | None = None) -> Options:
    """The rest of each face's own group, in the first column, and then its plausible other hosts.

    With a `guess` at the nearest groups no face is compared with another, which is for faces that are not in doubt.
    """
    parts, scale = groups.single(shots), profile.scale
    near = guess or nearest(groups, parts)
    product, rest = groups.products(shots, parts.home), groups.count[parts.home] - 1
    group = np.c_[np.where(rest > 0, parts.home, -1), near.group]
    cosine = np.c_[np.where(rest > 0, (product - 1) / np.maximum(rest, 1), -1), near.cosine]
    blur = excess(parts.drift[:, None], groups.drift(group))
    count = np.c_[rest, groups.count[group[:, 1:]]]
    square = np.c_[groups.square[parts.home] - 2 * product + 1, groups.square[group[:, 1:]]]
    terms = _terms(groups, parts, scale.z(cosine - blur), _crowd(near, scale), count, square, profile)
    plausible = terms["lead"] > -2.5
    plausible[:, 0] = True
    contact = terms["likeness"] + 0.3 * terms["host size"]  # about what the best of so many faces gains by chance
    if guess is None:
        row, column = np.nonzero(plausible & (group >= 0) & (count > 1))
        contact[row, column] = scale.z(face_touch(groups, shots[row], group[row, column]) - blur[row, column])
    return Options(group, terms | {"touch": contact}).only(plausible)


def _crowd(near: Nearest, scale: Scale) -> Array:
    """How alike the nearest strangers are: babies and lookalike families resemble many people."""
    unsearched = -Z_PER_DECADE * np.log10(near.searched)
    return np.maximum(scale.z(near.cosine[:, 2:]), 0).mean(1, keepdims=True) + unsearched


def _most_crowd(groups: Groups) -> float:
    """A few people cannot make a crowd: what looks like one among them is the guest's own person, still in pieces."""
    share = groups.count[groups.count > 0] / len(groups.shots)
    decades = float(-share @ np.log10(share))  # of the effective number of people
    return 0.5 + 0.75 * decades**2  # 1.5 for 15 people, and no limit in effect from some hundreds on


def _within(count: Array, square: Array, scale: Scale) -> Array:
    """The z score of the mean cosine within a group, from the squared length of its sum."""
    return np.minimum(scale.z((square - count) / np.maximum(count * (count - 1), 1)), 2 * HIGHEST_TYPICAL)


def _terms(
    groups: Groups, parts: Parts, z: Array, crowd: Array, count: Array, square: Array, profile: Profile
) -> dict[str, Array]:
    several, people = groups.count > 1, np.count_nonzero(groups.count)
    within = np.r_[_within(groups.count[several], groups.square[several], profile.scale), profile.same]
    typical = np.minimum(np.average(within, weights=np.r_[groups.count[several] - 1, 5]), HIGHEST_TYPICAL)
    z, count = np.maximum(z, -3), np.maximum(count, 1)
    second, best = np.sort(np.maximum(z, 0), axis=1)[:, -2:, None].transpose(1, 0, 2)
    guest, host = np.minimum(parts.size[:, None], LARGEST_GROUP), np.minimum(count, LARGEST_GROUP)
    repeats = np.log(np.minimum((len(groups.shots) - people + 1) / people, LARGEST_GROUP))
    known = 1 - host**-0.5
    crowd = np.minimum(crowd, _most_crowd(groups)) - Z_PER_DECADE * np.log10(np.maximum(count / OUTWEIGHS_CROWD, 1))
    return {
        "constant": np.ones(()),
        "likeness": z,
        "crowd": crowd,
        "lead": np.clip(z - np.where(z == best, second, best), -3, 3),
        "typical": typical,
        "repeats": repeats,
        "reach": np.minimum(profile.reach, HIGHEST_REACH),
        "guest size": np.log(guest),
        "host size": np.log(host),
        "host known": known,
        "standing out to a known host": known * (z - crowd),
        "host tightness": np.clip(_within(count, square, profile.scale) - typical, -4, 4) * (count - 1) / (count + 1),
    }
