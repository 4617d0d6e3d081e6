"""The log odds that a group or a face belongs to some group, against its being a person of its own.

They are a weighted sum of measurements, each taken against this library's own strangers and matches, so that one set
of weights (weights.py) serves every model. The part that asks is the guest, and the group that it might join the host.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from facestore.engine.blur import excess
from facestore.engine.calibration import Profile
from facestore.engine.centroids import Groups, Parts
from facestore.engine.nearby import Nearest, grain, nearest, touch
from facestore.engine.strangers import Scale
from facestore.records import Array

# Measurements stop at the ends of the range that the weights were fitted on.
LARGEST_GROUP = 150
MOST_GROUPS = 10_000
HIGHEST_TYPICAL = 13.0


class Options(NamedTuple):
    """The groups that each of m guests might belong to."""

    group: Array  # (m, k) int64; -1 for none
    terms: dict[str, Array]  # each broadcasts to (m, k)

    def odds(self, weights: dict[str, float]) -> Array:
        total = sum(weight * self.terms[name] for name, weight in weights.items())
        return np.where(self.group >= 0, total, -np.inf)

    def only(self, allowed: Array) -> Options:
        return self._replace(group=np.where(allowed, self.group, -1))


def doubted(faces: int) -> int:
    """How many of a library's faces may each be compared with every group."""
    return max(10_000, faces // 10)


def joining_odds(options: Options, weights: dict[str, dict[str, float]]) -> Array:
    """The log odds of `group_options`. A lone face and a group of several are weighed differently."""
    return np.where(options.terms["guest size"] > 0, options.odds(weights["group"]), options.odds(weights["lone"]))


def group_options(groups: Groups, guests: Array, profile: Profile) -> tuple[Options, Array]:
    """The plausible hosts of each group, which are no smaller than it; and the smaller groups that it might host."""
    parts, scale = groups.whole(guests), profile.scale
    near = nearest(groups, parts)
    count, blur = groups.count[near.group], excess(parts.drift[:, None], groups.drift(near.group))
    z = scale.z(near.cosine - blur)
    terms = _terms(groups, parts, z, _crowd(near, scale), count, groups.square[near.group], profile)
    plausible = (near.group >= 0) & (z > np.maximum(terms["crowd"] + 0.25, 1)) & (terms["lead"] > -1.5)
    upward = plausible & (count >= parts.count[:, None])

    contact, host_grain = z.copy(), np.full(z.shape, terms["typical"])
    guest_grain = np.full(len(guests), terms["typical"])
    row, column = np.nonzero(upward & (count > 1))
    hosts, several = near.group[row, column], np.unique(row[parts.count[row] > 1])
    contact[row, column] = scale.z(touch(groups, guests[row], hosts) - blur[row, column])
    host_grain[row, column] = scale.z(grain(groups, hosts))
    guest_grain[several] = scale.z(grain(groups, guests[several]))
    terms |= {
        "touch": contact,
        "touch for host": np.clip(contact - host_grain, -5, 1),
        "touch for guest": np.clip(contact - guest_grain[:, None], -5, 1),
        "guest tightness": _tightness(parts.count, groups.square[guests], terms["typical"], scale)[:, None],
    }
    smaller = near.group[plausible & ~upward & (z > profile.reach)]
    return Options(near.group, terms).only(upward), smaller


def face_options(groups: Groups, shots: Array, profile: Profile, near: Nearest | None = None) -> Options:
    """The rest of each face's own group, in the first column, and then its nearest other groups."""
    parts = groups.single(shots)
    near = near or nearest(groups, parts)
    product, rest = groups.products(shots, parts.home), groups.count[parts.home] - 1
    group = np.c_[np.where(rest > 0, parts.home, -1), near.group]
    cosine = np.c_[np.where(rest > 0, (product - 1) / np.maximum(rest, 1), -1), near.cosine]
    z = profile.scale.z(cosine - excess(parts.drift[:, None], groups.drift(group)))
    count = np.c_[rest, groups.count[near.group]]
    square = np.c_[groups.square[parts.home] - 2 * product + 1, groups.square[near.group]]
    terms = _terms(groups, parts, z, _crowd(near, profile.scale), count, square, profile)
    return Options(group, terms)


def _crowd(near: Nearest, scale: Scale) -> Array:
    """How alike the nearest strangers are: babies and lookalike families resemble many people."""
    unsearched = -0.7 * np.log10(near.searched)  # ten times as many strangers come this much closer
    return np.maximum(scale.z(near.cosine[:, 2:]), 0).mean(1, keepdims=True) + unsearched


def _within(count: Array, square: Array, scale: Scale) -> Array:
    """The z score of the mean cosine within a group, from the squared length of its sum."""
    return np.minimum(scale.z((square - count) / np.maximum(count * (count - 1), 1)), 2 * HIGHEST_TYPICAL)


def _tightness(count: Array, square: Array, typical: Array, scale: Scale) -> Array:
    return np.clip(_within(count, square, scale) - typical, -4, 4) * (count - 1) / (count + 1)


def _terms(
    groups: Groups, parts: Parts, z: Array, crowd: Array, count: Array, square: Array, profile: Profile
) -> dict[str, Array]:
    several, people = groups.count > 1, np.count_nonzero(groups.count)
    within = np.r_[_within(groups.count[several], groups.square[several], profile.scale), profile.same]
    typical = np.minimum(np.average(within, weights=np.r_[groups.count[several] - 1, 5]), HIGHEST_TYPICAL)
    z, count = np.maximum(z, -3), np.maximum(count, 1)
    second, best = np.sort(np.maximum(z, 0), axis=1)[:, -2:, None].transpose(1, 0, 2)
    guest, host = np.minimum(parts.count[:, None], LARGEST_GROUP), np.minimum(count, LARGEST_GROUP)
    repeats = np.log(np.minimum(len(groups.shots) / people, LARGEST_GROUP))
    known = 1 - host**-0.5
    lone = np.array((np.count_nonzero(groups.count == 1) + 1) / (people + 2))
    return {
        "constant": np.ones(()),
        "likeness": z,
        "crowd": crowd,
        "lead": np.clip(z - np.where(z == best, second, best), -3, 3),
        "typical": typical,
        "host size": np.log(host),
        "host known": known,
        "standing out": known * (z - crowd),
        "host tightness": _tightness(count, square, typical, profile.scale),
        "guest size": np.log(guest),
        "repeats": repeats,
        "groups": np.log(min(people, MOST_GROUPS)),
        "lone share": lone,
    }
