"""Which groups lie near a group or a face, and how closely two groups touch."""

from __future__ import annotations

from typing import NamedTuple

import numba
import numpy as np

from facestore.engine.centroids import Groups, Parts
from facestore.engine.jit import kernel
from facestore.engine.workers import spans
from facestore.records import Array

NEAREST = 8
SMALL_SEARCH = 1 << 23  # pairs
ALL_SEARCHED = 13_000  # among more groups than this, a large search meets only a sample of the lone faces
LONE_SAMPLE = 1500
GUEST_SAMPLE = 24
HOST_SAMPLE = 128


class Nearest(NamedTuple):
    group: Array  # (m, NEAREST) int64, best first; -1 where there are no more
    cosine: Array  # (m, NEAREST) float32 mean cosine; -1 where there are no more
    searched: float  # the share of all groups that was looked at


def nearest(groups: Groups, parts: Parts) -> Nearest:
    """The groups with the highest mean cosine to each part, its home aside."""
    large = len(parts.row) * len(groups.count) > SMALL_SEARCH
    columns = _worth_searching(groups) if large else np.arange(len(groups.count))
    basis = groups.basis if large else None
    sums = groups.sums[columns] if large else groups.sums
    sums = sums if basis is None else sums @ basis
    weight = np.where(groups.count > 0, 1 / np.maximum(groups.count, 1), np.nan).astype(np.float32)

    def search(span: slice) -> tuple[Array, Array]:
        means = parts.sums[parts.row[span]] / parts.count[span, None].astype(np.float32)
        shape = (len(means), NEAREST if basis is None else NEAREST + 2)
        group, cosine = np.full(shape, -1), np.full(shape, -1, np.float32)
        asking = means if basis is None else means @ basis
        for some in spans(len(columns), 1024):
            _keep_nearest(asking @ sums[some].T, weight[columns[some]], columns[some], parts.home[span], group, cosine)
        if basis is None:
            return group, cosine
        cosine = np.where(group >= 0, np.vecdot(groups.sums[group], means[:, None]) * weight[group], -1)
        best = np.argsort(-cosine, axis=1, kind="stable")[:, :NEAREST]
        return np.take_along_axis(group, best, 1), np.take_along_axis(cosine, best, 1)

    found = groups.workers.map(None, search, spans(len(parts.row), 256) or [slice(0, 0)])
    group, cosine = (np.concatenate(column) for column in zip(*found, strict=True))
    return Nearest(group, cosine, min(len(columns) / np.count_nonzero(groups.count), 1))


def _worth_searching(groups: Groups) -> Array:
    """Among very many groups, two lone faces that the first pass left apart would seldom have the odds to join."""
    if np.count_nonzero(groups.count) <= ALL_SEARCHED:
        return np.flatnonzero(groups.count)
    homes = groups.label[groups.shots]
    return np.r_[np.flatnonzero(groups.count > 1), homes[groups.count[homes] == 1][:LONE_SAMPLE]]


def touch(groups: Groups, guests: Array, hosts: Array) -> Array:
    """For each pair of groups, the cosine at which the guest's nearest quarter meets its two best matches there.

    A person's childhood and adulthood differ on average, like relatives, but touch where the ages meet.
    """
    return _best_matches(groups, guests, hosts, 4)


def grain(groups: Groups, which: Array) -> Array:
    """For each group of several shots, the mean cosine of a face to its two best matches within it."""
    distinct, inverse = np.unique(which, return_inverse=True)
    return _best_matches(groups, distinct, distinct, 1)[inverse]


def _best_matches(groups: Groups, guests: Array, hosts: Array, one_in: int) -> Array:
    faces, starts = groups.members

    def match(span: slice) -> Array:
        best = np.full((len(guests[span]), GUEST_SAMPLE), -1, np.float32)
        _two_best(groups.vectors, faces, starts, groups.count, guests[span], hosts[span], best)
        taken = -(-np.minimum(groups.count[guests[span]], GUEST_SAMPLE) // one_in)
        return np.sort(best, axis=1)[:, ::-1].cumsum(1)[np.arange(len(best)), taken - 1] / taken

    return np.concatenate([np.empty(0), *groups.workers.map(None, match, spans(len(guests), 512))])


@numba.njit(nogil=True, fastmath=True)
def _dot(first: Array, second: Array) -> float:
    total = np.float32(0)
    for column in range(len(first)):
        total += first[column] * second[column]
    return total  # type: ignore[return-value]


@kernel
def _two_best(
    vectors: Array, faces: Array, starts: Array, count: Array, guests: Array, hosts: Array, best: Array
) -> None:
    for pair in range(len(guests)):
        guest, host = starts[guests[pair]], starts[hosts[pair]]
        for row in range(min(count[guests[pair]], GUEST_SAMPLE)):
            first = second = -2.0
            for place in range(host, host + min(count[hosts[pair]], HOST_SAMPLE)):
                if place != guest + row:
                    cosine = _dot(vectors[faces[guest + row]], vectors[faces[place]])
                    first, second = max(first, cosine), max(second, min(first, cosine))
            best[pair, row] = first if second < -1.5 else (first + second) / 2


@kernel
def _keep_nearest(products: Array, weight: Array, columns: Array, home: Array, group: Array, cosine: Array) -> None:
    """Work each row of weighted products into that row of `cosine`, which falls from left to right."""
    last = group.shape[1] - 1
    for row in range(len(products)):
        values, least = products[row], cosine[row, last]
        for column in range(len(columns)):
            value = values[column] * weight[column]
            if value > least and columns[column] != home[row]:
                place = last
                while place > 0 and cosine[row, place - 1] < value:
                    cosine[row, place], group[row, place] = cosine[row, place - 1], group[row, place - 1]
                    place -= 1
                cosine[row, place], group[row, place] = value, columns[column]
                least = cosine[row, last]
