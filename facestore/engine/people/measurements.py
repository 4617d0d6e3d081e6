"""What the scorer is told about a guest (a face or a group) and a host (a group that it may belong to).

All of it is relative to the library's own strangers, so one scorer serves every embedding model. Nearly all of it is
local: the two rows of the table, and their lists of nearest groups. A neighbour no nearer than chance counts as
exactly that near, so it does not matter that an approximate search misses such neighbours.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from facestore.engine.jit import kernel
from facestore.engine.people.groups import COUNT, FAINT, LENGTH, RIVALS, SMALL, SQUARES, UNEVEN, Groups, Table
from facestore.engine.people.search import Neighbours, grouped
from facestore.records import Array

LARGEST_COUNT = 400  # sizes stop at the ends of the range that the scorer was trained on
MOST_GROUPS = 8000
LEAST_LINK = 0.3  # a face's neighbours at a lower cosine are not looked for
LINKED_FACES = 48  # of a guest, whose links are followed
OF_PAIR, OF_SIDE, OF_LIBRARY = 14, 21, 6
MEASUREMENTS = OF_PAIR + 2 * OF_SIDE + OF_LIBRARY
LINKED, BEST_LINK, MEAN_LINK, SHARED, SHARED_PART = range(OF_PAIR - 5, OF_PAIR)
UNKNOWN_WHEN_STORED = [LINKED, BEST_LINK, MEAN_LINK, OF_PAIR + OF_SIDE + 8, OF_PAIR + OF_SIDE + 9]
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
    """(m, 3): whether the host's faces are in the graph, and the best and the mean cosine of a guest's face to them.

    A childhood and an adulthood differ on average, as relatives do, but meet in between.
    """
    links, faces = np.zeros((len(pairs.host), 3), np.float32), len(graph.number)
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
    measured[:, LINKED] = links[:, 0]  # a link that the search missed counts as no closer than the average pair
    measured[:, BEST_LINK:SHARED] = np.maximum(links[:, 1:] - np.maximum(measured[:, 2:3], LEAST_LINK), 0)
    return measured


@kernel
def _follow_links(
    members: Array, bounds: Array, host: Array, label: Array, leader: Array, near: Array, cosine: Array, links: Array
) -> None:
    for pair in range(len(host)):
        faces = members[bounds[pair, 0] : min(bounds[pair, 1], bounds[pair, 0] + LINKED_FACES)]
        for member in faces:
            face, best = leader[member], LEAST_LINK
            for place in range(near.shape[1] if face < len(near) else 0):
                other = near[face, place]
                if other >= 0 and label[other] == host[pair] and leader[other] != leader[face]:
                    best = cosine[face, place]
                    break
            links[pair, 1] = max(links[pair, 1], best)
            links[pair, 2] += best / len(faces)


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
def _describe(facts: Array, along: Array, variance: Array, levels: Array, out: Array) -> None:
    """A side's size, tightness, distance from the centre, flaws, and how widely strangers scatter in its direction."""
    count, scatter = facts[COUNT], variance[-1]
    for axis in range(len(along)):
        scatter += (variance[axis] - variance[-1]) * along[axis] * along[axis]
    out[0] = np.log(min(count, np.float32(LARGEST_COUNT)))
    out[1] = 1 / count
    out[2] = (facts[LENGTH] ** 2 / facts[SQUARES] - 1) / (count - 1) if count > 1 else levels[1]
    out[3] = min(facts[LENGTH] / count, 1.6)
    out[4] = min(facts[SQUARES] / count, 2.5)
    out[5] = np.sqrt(scatter) / levels[0]
    out[6] = facts[FAINT] / count
    out[7] = facts[SMALL] / count
    out[8] = facts[UNEVEN] > 0
    out[9] = min(facts[UNEVEN] / max(1 - out[2], 0.1), 1)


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
    for column in range(len(out)):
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
            out[rank] = max(value - chance[rank], 0)
        if rank == 0:
            out[2], out[3] = mutual, np.log(min(size, np.float32(LARGEST_COUNT)))
        out[4] += (value - floor) / RIVALS
        out[5] += mutual / RIVALS
        out[6] += value > likeness
        if size >= 3:
            out[7] = max(out[7], value - floor)
        if mutual + floor < value - 0.1:  # it is someone other than the other side
            out[8] = max(out[8], value - floor)
        else:
            out[9] = max(out[9], value - floor)
        rank += 1
    out[6] = np.log1p(out[6])
    out[10] = min(max(likeness - chance[0] - out[0], -0.3), 0.3)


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
        for axis in range(len(rest_along)):  # whitening: what many people share counts for less
            rest_along[axis] = (along[host, axis] * whole - taken * one_along[axis] * one[LENGTH]) / rest[LENGTH]
            damping = (variance[axis] - variance[-1]) / (variance[axis] + variance[-1])
            common += damping * one_along[axis] * rest_along[axis]
            first += damping * one_along[axis] ** 2
            second += damping * rest_along[axis] ** 2
        left, right = out[OF_PAIR : OF_PAIR + OF_SIDE], out[OF_PAIR + OF_SIDE : OF_PAIR + 2 * OF_SIDE]
        _describe(one, one_along, variance, levels, left)
        _describe(rest, rest_along, variance, levels, right)
        mine, theirs = (guest_near[guest], guest_cosine[guest]), (near[host], cosine[host])
        _rivals(mine[0], mine[1], host, theirs[0], theirs[1], likeness, facts, chance, left[10:])
        _rivals(theirs[0], theirs[1], own[pair], mine[0], mine[1], likeness, facts, chance, right[10:])
        whitened = min((likeness - common) / np.sqrt(np.maximum((1 - first) * (1 - second), 1e-2)), 1)
        mean = (
            likeness
            * one[LENGTH]
            * rest[LENGTH]
            / np.sqrt(max(one[COUNT] * one[SQUARES], 1e-4) * rest[COUNT] * rest[SQUARES])
        )
        out[0], out[1], out[2] = likeness, whitened, mean
        out[3] = min(mean / np.sqrt(max(left[2], 0.1) * max(right[2], 0.1)), 2)  # corrected for attenuation
        out[4] = likeness - chance[0]
        out[5] = min((likeness - chance[0]) / levels[0], 8)
        out[6] = min(whitened / levels[0], 12)
        out[7] = likeness - whitened
        out[8] = taken
