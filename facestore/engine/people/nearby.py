"""Which groups lie near a group or a face, and how closely two groups touch."""

from __future__ import annotations

from typing import NamedTuple

import numba
import numpy as np

from facestore.engine.jit import kernel
from facestore.engine.people.centroids import Groups, Parts
from facestore.engine.workers import spans
from facestore.records import Array

NEAREST = 8
HEAD_START = 0.2  # z per log size: a large group's mean is lower by chance less often, so it makes the list sooner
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
    large = groups.searched_widely = groups.searched_widely or len(parts.row) * len(groups.count) > SMALL_SEARCH
    columns = _worth_searching(groups) if large else np.arange(len(groups.count))
    basis = groups.basis if large else None
    sums = groups.sums[columns] if large else groups.sums
    sums = sums if basis is None else sums @ basis
    weight = np.where(groups.count > 0, 1 / np.maximum(groups.count, 1), np.nan).astype(np.float32)
    head_start = (HEAD_START * groups.cosine_per_z * np.log(groups.count.clip(1, HOST_SAMPLE))).astype(np.float32)
    terms = np.array([weight[columns], head_start[columns]])

    def search(span: slice) -> tuple[Array, Array]:
        means = parts.sums[parts.row[span]] / parts.size[span, None].astype(np.float32)
        shape = (len(means), NEAREST)
        group, cosine = np.full(shape, -1), np.full(shape, -1, np.float32)
        asking = means if basis is None else means @ basis
        for some in spans(len(columns), 1024):
            _keep_nearest(asking @ sums[some].T, terms[:, some].copy(), columns[some], parts.home[span], group, cosine)
        if basis is None:
            cosine = np.where(group >= 0, cosine - head_start[group], -1)
        else:
            cosine = np.where(group >= 0, np.vecdot(groups.sums[group], means[:, None]) * weight[group], -1)
        best = np.argsort(-cosine, axis=1, kind="stable")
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
    faces, starts = groups.members
    return _best_matches(groups, faces, starts[guests], groups.count[guests], hosts, 4)


def face_touch(groups: Groups, shots: Array, hosts: Array) -> Array:
    """The mean cosine of each face to its two best matches in a group."""
    return _best_matches(groups, shots, np.arange(len(shots)), np.ones(len(shots), np.int64), hosts, 1)


def grain(groups: Groups, which: Array) -> Array:
    """For each group of several shots, the mean cosine of a face to its two best matches within it."""
    (faces, starts), (distinct, inverse) = groups.members, np.unique(which, return_inverse=True)
    return _best_matches(groups, faces, starts[distinct], groups.count[distinct], distinct, 1)[inverse]


def _best_matches(groups: Groups, asking: Array, first: Array, count: Array, hosts: Array, one_in: int) -> Array:
    """Guest i is `count[i]` faces of `asking` from `first[i]`. The result is the mean over its best share of them."""
    faces, starts = groups.members
    count = np.minimum(count, GUEST_SAMPLE)
    spots = np.c_[first, first + count, starts[hosts], starts[hosts] + np.minimum(groups.count[hosts], HOST_SAMPLE)]
    by_host = np.argsort(hosts, kind="stable")  # so that a host's faces stay in the cache
    result = np.empty(len(hosts))

    def match(span: slice) -> None:
        pairs = by_host[span]
        best, taken = np.full((len(pairs), count.max()), -1, np.float32), -(-count[pairs] // one_in)
        _two_best(groups.vectors, asking, faces, spots[pairs], best)
        result[pairs] = np.sort(best, axis=1)[:, ::-1].cumsum(1)[np.arange(len(pairs)), taken - 1] / taken

    groups.workers.map(None, match, spans(len(hosts), 1024))
    return result


@numba.njit(nogil=True, fastmath=True)
def _dot(first: Array, second: Array) -> float:
    total = np.float32(0)
    for column in range(len(first)):
        total += first[column] * second[column]
    return total  # type: ignore[return-value]


@kernel
def _two_best(vectors: Array, asking: Array, faces: Array, spots: Array, best: Array) -> None:
    for pair in range(len(spots)):
        for guest in range(spots[pair, 0], spots[pair, 1]):
            first = second = -2.0
            for host in range(spots[pair, 2], spots[pair, 3]):
                if faces[host] != asking[guest]:
                    cosine = _dot(vectors[asking[guest]], vectors[faces[host]])
                    first, second = max(first, cosine), max(second, min(first, cosine))
            best[pair, guest - spots[pair, 0]] = first if second < -1.5 else (first + second) / 2


@kernel
def _keep_nearest(products: Array, terms: Array, columns: Array, home: Array, group: Array, cosine: Array) -> None:
    """Work each row of weighted products into that row of `cosine`, which falls from left to right."""
    last = group.shape[1] - 1
    for row in range(len(products)):
        values, least = products[row], cosine[row, last]
        for column in range(len(columns)):
            value = values[column] * terms[0, column] + terms[1, column]
            if value > least and columns[column] != home[row]:
                place = last
                while place > 0 and cosine[row, place - 1] < value:
                    cosine[row, place], group[row, place] = cosine[row, place - 1], group[row, place - 1]
                    place -= 1
                cosine[row, place], group[row, place] = value, columns[column]
                least = cosine[row, last]
