"""What the scorer is told about a guest (a face or a group) and a host (a group that it may belong to).

All of it is relative to the library's own strangers, so one scorer serves every embedding model. Nearly all of it is
local: the two rows of the table, and their lists of nearest groups. A neighbour no nearer than chance counts as
exactly that near, so it does not matter that an approximate search misses such neighbours.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from facestore.engine.jit import kernel
from facestore.engine.people.groups import (
    COUNT,
    FAINT,
    LENGTH,
    RIVALS,
    SMALL,
    SQUARES,
    UNEVEN,
    Groups,
    Table,
)
from facestore.engine.people.search import Neighbours, grouped
from facestore.records import Array

LARGEST_COUNT = 400  # sizes stop at the ends of the range that the scorer was trained on
MOST_GROUPS = 8000
LEAST_LINK = 0.3  # a face's neighbours at a lower cosine are not looked for
LINKED_FACES = 48  # of a guest, whose links are followed

# The columns: those of the pair, then those of the guest's side and of the host's, then those of the library.
(
    COSINE,  # between the two mean directions
    WHITENED,  # the same, with what many people share counting for less
    MEAN_COSINE,  # between a face of each
    TRUE_COSINE,  # corrected for attenuation: what endless faces of each would show
    BEYOND_CHANCE,  # COSINE less that of the nearest stranger
    IN_SPREADS,  # the same, in the strangers' spreads
    WHITENED_IN_SPREADS,
    COMMON,  # what whitening took away
    INSIDE,  # 1 if the guest is measured against the rest of its own group
    NEARNESS,  # by the mean squared distance between a face of each
    APART_FOR_THEM,  # that distance over their own scatter, as a logarithm
    APART_FOR_ANYONE,  # the same over the library's usual scatter
    LINKED,  # 1 if both sides' faces are in the neighbour graph
    BEST_LINK,  # by how much the closest two faces exceed MEAN_COSINE
    MEAN_LINK,  # the same for each of the guest's faces, on average
    LINK_SHARE,  # of the nearest faces to the guest's, those that are the host's
    LINKED_BACK,  # the share of the guest's faces that are among the nearest to one of those
    SHARED,  # photographs that hold both, as a logarithm
    SHARED_PART,  # as a share of the guest's
    OF_PAIR,
) = range(20)
(
    LOG_SIZE,
    FEWNESS,  # 1 over its shots
    TIGHTNESS,  # the mean cosine within it
    MEAN_REACH,  # how far its mean lies from the centre
    FACE_REACH,  # the same for its faces, squared
    CROWDING,  # how widely strangers scatter in its direction
    FAINTNESS,
    SMALLNESS,
    UNEVEN_KNOWN,
    UNEVENNESS,
    FIRST_RIVAL,  # how far its nearest group, the other side left out, is beyond chance
    SECOND_RIVAL,
    FIRST_MUTUAL,  # how near the first rival is to the other side
    FIRST_SIZE,
    MEAN_RIVAL,
    MEAN_MUTUAL,
    NEARER,  # how many rivals are nearer than the other side, as a logarithm
    FREQUENT_RIVAL,  # the nearest of three shots or more
    OTHER_RIVAL,  # the nearest that is unlike the other side
    ALIKE_RIVAL,  # the nearest that is like the other side too
    LEAD,  # of the other side over the first rival
    OF_SIDE,
) = range(22)
OF_LIBRARY = 6  # the strangers' spread, and the census
MEASUREMENTS = OF_PAIR + 2 * OF_SIDE + OF_LIBRARY
UNKNOWN_WHEN_STORED = [*range(LINKED, SHARED), OF_PAIR + OF_SIDE + UNEVEN_KNOWN, OF_PAIR + OF_SIDE + UNEVENNESS]
"""What is 0 for a host that is a stored cluster. The trainer hides it from some libraries too."""


class Census(NamedTuple):
    """The few measurements that describe the whole grouping."""

    groups: int
    tightness: float  # the typical cosine within a group
    lone_groups: float  # the share of the groups that are one shot
    lone_shots: float  # the share of the shots that are alone
    frequent_shots: float  # the share of the shots in groups of ten or more

    @classmethod
    def of(cls, groups: Groups) -> Census:
        count, length, squares = groups.table.facts[groups.alive, :3].T.astype(np.float64)
        weight = np.minimum(count - 1, 10)
        within = (length**2 - squares) / np.maximum((count - 1) * squares, 1e-6)
        tightness, lone, shots = (weight @ within + 2 * 0.6) / (weight.sum() + 2), np.sum(count == 1), count.sum()
        return cls(len(count), tightness, lone / len(count), lone / shots, count[count >= 10].sum() / shots)


class Pairs(NamedTuple):
    """Guests and hosts. A guest is a row of `guests`, made of the items `members[start:stop]`."""

    guests: Table
    members: Array
    bounds: Array  # (len(guests), 2) int64 start and stop
    guest: Array  # (m,) int64
    own: Array  # (m,) int64 the group that the guest is, or is in
    host: Array  # (m,) int64 group; if it is `own`, the guest is measured against the rest of it
    cosine: Array  # (m,) float32 between the guest and the whole host

    def take(self, rows: Array | slice) -> Pairs:
        return Pairs(*self[:3], *(column[rows] for column in self[3:]))


class Photographs:
    """Which items share a photograph."""

    def __init__(self, image: Array) -> None:
        self.image = image
        self.items, self.starts = grouped(image, int(image.max(initial=0)) + 1)

    def shared(self, pairs: Pairs, label: Array) -> Array:
        """In how many photographs each guest stands beside another face of its host."""
        shared = np.zeros(len(pairs.host), np.float32)
        bounds = pairs.bounds[pairs.guest]
        _count_shared(pairs.members, bounds, pairs.host, label, self.image, self.items, self.starts, shared)
        return shared


def closest_links(pairs: Pairs, graph: Neighbours, groups: Groups, leader: Array) -> Array:
    """The measurements from LINKED to LINKED_BACK, which come from each face's nearest other faces.

    A childhood and an adulthood differ on average, as relatives do, but meet in between.
    """
    links, faces = np.zeros((len(pairs.host), SHARED - LINKED), np.float32), len(graph.number)
    _follow_links(pairs.members, pairs.bounds[pairs.guest], pairs.host, groups.label, leader, *graph, links)
    stored = np.bincount(groups.label[faces:], minlength=len(groups.count)) > 0
    links[:, 0] = ~stored[pairs.host] & ~stored[pairs.own]
    return links * links[:, :1]


def measure(pairs: Pairs, shared: Array, links: Array, groups: Groups, census: Census) -> Array:
    """The (m, MEASUREMENTS) float32 measurements of some pairs."""
    background, measured = groups.background, np.empty((len(pairs.host), MEASUREMENTS), np.float32)
    measured[:, -OF_LIBRARY:] = np.log(min(census.groups, MOST_GROUPS)), np.log(background.spread), *census[1:]
    faces = np.diff(pairs.bounds[pairs.guest])[:, 0].astype(np.float32)
    measured[:, SHARED], measured[:, SHARED_PART] = np.log1p(shared), shared / faces
    levels = np.array([background.spread, census.tightness], np.float32)
    tables = (*pairs.guests[1:], *groups.table[1:])
    _measure(*tables, *pairs[3:], levels, groups.chance, background.variance, measured)
    measured[:, LINKED:SHARED] = links  # a link that the search missed counts as no closer than the average pair
    average = np.maximum(measured[:, MEAN_COSINE, None], LEAST_LINK)
    measured[:, BEST_LINK:LINK_SHARE] = np.maximum(measured[:, BEST_LINK:LINK_SHARE] - average, 0)
    return measured


@kernel
def _follow_links(
    members: Array, bounds: Array, host: Array, label: Array, leader: Array, near: Array, cosine: Array, links: Array
) -> None:
    for pair in range(len(host)):
        faces = members[bounds[pair, 0] : min(bounds[pair, 1], bounds[pair, 0] + LINKED_FACES)]
        out = links[pair]
        for member in faces:
            face, best, back = leader[member], LEAST_LINK, False
            for place in range(near.shape[1] if face < len(near) else 0):
                other = near[face, place]
                if other >= 0 and label[other] == host[pair] and leader[other] != leader[face]:
                    best = max(best, cosine[face, place])
                    out[LINK_SHARE - LINKED] += 1 / (near.shape[1] * len(faces))
                    for spot in range(near.shape[1]):
                        back |= near[other, spot] == face
            out[BEST_LINK - LINKED] = max(out[BEST_LINK - LINKED], best)
            out[MEAN_LINK - LINKED] += best / len(faces)
            out[LINKED_BACK - LINKED] += back / len(faces)


@kernel
def _count_shared(
    members: Array, bounds: Array, host: Array, label: Array, image: Array, items: Array, starts: Array, shared: Array
) -> None:
    for pair in range(len(host)):
        for place in range(bounds[pair, 0], bounds[pair, 1]):
            face, whole = members[place], bounds[pair, 1] - bounds[pair, 0] > 1
            beside = repeated = False
            for spot in range(starts[image[face]], starts[image[face] + 1]):
                other = items[spot]
                beside |= other != face and label[other] == host[pair]
                repeated |= whole and other < face and label[other] == label[face]  # a collage counts once
            shared[pair] += beside and not repeated


@kernel(fastmath=True, forceinline=True)
def _scatter(facts: Array, usual: float) -> float:
    """The mean squared distance of a side's faces from their look. With few faces, it is nearer the usual one."""
    return (max(facts[SQUARES] - facts[LENGTH] ** 2 / facts[COUNT], 0) + 2 * usual) / (facts[COUNT] + 1)


@kernel(fastmath=True, forceinline=True)
def _describe(facts: Array, along: Array, variance: Array, levels: Array, out: Array) -> None:
    """A side's size, tightness, distance from the centre, flaws, and how widely strangers scatter in its direction."""
    count, scatter = facts[COUNT], variance[-1]
    for axis in range(len(along)):
        scatter += (variance[axis] - variance[-1]) * along[axis] * along[axis]
    out[LOG_SIZE] = np.log(min(count, np.float32(LARGEST_COUNT)))
    out[FEWNESS] = 1 / count
    out[TIGHTNESS] = (facts[LENGTH] ** 2 / facts[SQUARES] - 1) / (count - 1) if count > 1 else levels[1]
    out[MEAN_REACH] = min(facts[LENGTH] / count, 1.6)
    out[FACE_REACH] = min(facts[SQUARES] / count, 2.5)
    out[CROWDING] = np.sqrt(scatter) / levels[0]
    out[FAINTNESS] = facts[FAINT] / count
    out[SMALLNESS] = facts[SMALL] / count
    out[UNEVEN_KNOWN] = facts[UNEVEN] > 0
    out[UNEVENNESS] = min(facts[UNEVEN] / max(1 - out[TIGHTNESS], 0.1), 1)


@kernel(fastmath=True, forceinline=True)
def _rivals(
    near: Array,
    cosine: Array,
    other: int,
    its_near: Array,
    its_cosine: Array,
    likeness: float,
    facts: Array,
    chance: Array,
    out: Array,
) -> None:
    """How near a side's nearest groups are, the other side left out, and how far they resemble the other side too."""
    for column in range(FIRST_RIVAL, OF_SIDE):
        out[column] = 0
    rank, floor = 0, chance[RIVALS - 1]
    for place in range(len(near)):
        rival, value = near[place], cosine[place]
        if rival < 0 or rank == RIVALS:
            break
        if rival == other:
            continue
        mutual, size = np.float32(0), facts[rival, COUNT]
        for spot in range(len(its_near)):
            mutual += its_cosine[spot] - floor if its_near[spot] == rival else np.float32(0)
        if rank < 2:
            out[FIRST_RIVAL + rank] = max(value - chance[rank], 0)
        if rank == 0:
            out[FIRST_MUTUAL], out[FIRST_SIZE] = mutual, np.log(min(size, np.float32(LARGEST_COUNT)))
        out[MEAN_RIVAL] += (value - floor) / RIVALS
        out[MEAN_MUTUAL] += mutual / RIVALS
        out[NEARER] += value > likeness
        if size >= 3:
            out[FREQUENT_RIVAL] = max(out[FREQUENT_RIVAL], value - floor)
        if mutual + floor < value - 0.1:
            out[OTHER_RIVAL] = max(out[OTHER_RIVAL], value - floor)
        else:
            out[ALIKE_RIVAL] = max(out[ALIKE_RIVAL], value - floor)
        rank += 1
    out[NEARER] = np.log1p(out[NEARER])
    out[LEAD] = min(max(likeness - chance[0] - out[FIRST_RIVAL], -0.3), 0.3)


@kernel(fastmath=True)
def _measure(
    guest_facts: Array,
    guest_along: Array,
    guest_near: Array,
    guest_cosine: Array,
    facts: Array,
    along: Array,
    near: Array,
    cosine: Array,
    guests: Array,
    own: Array,
    hosts: Array,
    likenesses: Array,
    levels: Array,
    chance: Array,
    variance: Array,
    measured: Array,
) -> None:
    rest, rest_along = np.empty(facts.shape[1], np.float32), np.empty(along.shape[1], np.float32)
    for pair in range(len(guests)):
        guest, host, likeness, out = guests[pair], hosts[pair], likenesses[pair], measured[pair]
        one, one_along, inside = guest_facts[guest], guest_along[guest], own[pair] == hosts[pair]
        taken, whole = np.float32(inside), facts[host, LENGTH]
        for column in range(len(rest)):
            rest[column] = facts[host, column] - taken * one[column]
        rest[LENGTH] = np.sqrt(max(whole**2 + taken * one[LENGTH] * (one[LENGTH] - 2 * likeness * whole), 1e-4))
        rest[SQUARES] = max(rest[SQUARES], 1e-4)
        likeness = min((likeness * whole - taken * one[LENGTH]) / rest[LENGTH], 1)
        common = first = second = np.float32(0)
        for axis in range(len(rest_along)):
            rest_along[axis] = (along[host, axis] * whole - taken * one_along[axis] * one[LENGTH]) / rest[LENGTH]
            damping = (variance[axis] - variance[-1]) / (variance[axis] + variance[-1])
            common += damping * one_along[axis] * rest_along[axis]
            first += damping * one_along[axis] ** 2
            second += damping * rest_along[axis] ** 2
        left, right = out[OF_PAIR : OF_PAIR + OF_SIDE], out[OF_PAIR + OF_SIDE : OF_PAIR + 2 * OF_SIDE]
        _describe(one, one_along, variance, levels, left)
        _describe(rest, rest_along, variance, levels, right)
        mine, theirs = (guest_near[guest], guest_cosine[guest]), (near[host], cosine[host])
        _rivals(mine[0], mine[1], host, theirs[0], theirs[1], likeness, facts, chance, left)
        _rivals(theirs[0], theirs[1], own[pair], mine[0], mine[1], likeness, facts, chance, right)
        whitened = min((likeness - common) / np.sqrt(np.maximum((1 - first) * (1 - second), 1e-2)), 1)
        mean = (
            likeness
            * one[LENGTH]
            * rest[LENGTH]
            / np.sqrt(max(one[COUNT] * one[SQUARES], 1e-4) * rest[COUNT] * rest[SQUARES])
        )
        out[COSINE], out[WHITENED], out[MEAN_COSINE] = likeness, whitened, mean
        out[TRUE_COSINE] = min(mean / np.sqrt(max(left[TIGHTNESS], 0.1) * max(right[TIGHTNESS], 0.1)), 2)
        out[BEYOND_CHANCE] = likeness - chance[0]
        out[IN_SPREADS] = min((likeness - chance[0]) / levels[0], 8)
        out[WHITENED_IN_SPREADS] = min(whitened / levels[0], 12)
        out[COMMON] = likeness - whitened
        out[INSIDE] = taken
        across = likeness * one[LENGTH] * rest[LENGTH] / (one[COUNT] * rest[COUNT])
        apart = max(left[FACE_REACH] + right[FACE_REACH] - 2 * across, 0.05)
        usual = max(1 - levels[1], 0.05)
        out[NEARNESS] = 1 - apart / 2
        out[APART_FOR_THEM] = np.log(apart / (_scatter(one, usual) + _scatter(rest, usual)))
        out[APART_FOR_ANYONE] = np.log(apart / (2 * usual))
