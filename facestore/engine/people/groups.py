"""A grouping, with each group summed up in one row: its direction, a few numbers, and its nearest other groups.

The mean cosine between two groups, and within one, follows from the sums of their vectors. So the scorer needs no pair
of faces, and a stored cluster can stand in a grouping as a single weighted row.
"""

from __future__ import annotations

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from facestore.engine.jit import kernel
from facestore.engine.people.background import AXES, Background
from facestore.engine.people.search import Index, Neighbours, build_index, code_width, cosines, grouped, nearest
from facestore.engine.tile import LARGEST_CODE
from facestore.engine.workers import Workers
from facestore.records import Array, Summaries

NEAREST = 12
RIVALS = 8  # beyond this many, the nearest groups count as no nearer than chance
TURNED = 0.97  # a group whose direction has kept less than this cosine looks for its neighbours again
COMPARED = 20  # shots of a group, whose cosines show how uneven it is
COUNT, LENGTH, SQUARES, FAINT, SMALL, UNEVEN = range(6)
"""The columns of `Table.facts`: its shots; the length of their sum and the sum of their squared lengths, both seen
from the centre in units of the strangers' distance; the sums of their two flaws; and the standard deviation of their
cosines, or 0 for unknown. That is larger for two people, or for things that are no faces, than for one person."""


class Items(NamedTuple):
    """The rows that are grouped: faces, and in a quick regroup stored clusters too."""

    vectors: Array  # float32 unit vectors, or the mean of a cluster's; the last items may lack one if they weigh 0
    weight: Array  # (n,) float32 shots: 1, or 0 for a copy of another face, or a cluster's number
    flaws: Array  # (n, 2) float32: by how much the vector was shorter, and the face smaller, than is usual
    image: Array  # (n,) int64 from 0; equal within one photograph
    order: Array  # (n,) the rows in an order that ignores that of the input


class Table(NamedTuple):
    """A row for each of some groups, or of some faces."""

    code: Array  # (m, code_width) int8 direction from the centre
    facts: Array  # (m, 6) float32
    along: Array  # (m, AXES) float32 cosine to each of the background's axes
    near: Array  # (m, NEAREST) int32 groups, nearest first; -1 where there are no more
    cosine: Array  # (m, NEAREST) float32 to those


def chance_cosines(spread: float, groups: int) -> Array:
    """The cosine that the 1st to the RIVALS-th nearest of so many strangers reaches by chance."""
    levels = [NormalDist().inv_cdf(1 - min(rank / (groups + 1), 0.5)) for rank in range(1, RIVALS + 1)]
    return np.tanh(spread * np.array(levels)).astype(np.float32)


def encode(vectors: Array, centre: Array, workers: Workers) -> Array:
    """The int8 codes of the directions of (n, d) vectors from a centre."""
    rows, weight = np.arange(len(vectors) + 1), np.ones(len(vectors), np.float32)
    items = Items(vectors, weight, np.zeros((len(vectors), 2), np.float32), rows, rows)
    return _sums(items, rows, np.c_[rows[:-1], rows[1:]], centre, 1.0, workers)[0]


def summarise(items: Items, members: Array, bounds: Array, background: Background, workers: Workers) -> Table:
    """A row for each set of items `members[start:stop]`, given (m, 2) bounds. None has neighbours yet."""
    code, facts = _sums(items, members, bounds, background.centre, background.distance, workers)
    axes, shape = np.tile(np.arange(AXES, dtype=np.int32), (len(code), 1)), (len(code), NEAREST)
    along = cosines(code, np.arange(len(code)), background.axes, axes)
    return Table(code, facts, along, np.full(shape, -1, np.int32), np.zeros(shape, np.float32))


def _sums(
    items: Items, members: Array, bounds: Array, centre: Array, distance: float, workers: Workers
) -> tuple[Array, Array]:
    code = np.zeros((len(bounds), code_width(len(centre))), np.int8)
    facts = np.zeros((len(bounds), 6), np.float32)

    def add(span: slice) -> None:
        _add_up(
            items.vectors, items.weight, items.flaws, members, bounds[span], centre, distance, code[span], facts[span]
        )

    workers.in_spans(add, len(bounds), 2048)
    return code, facts


class Groups:
    """A grouping that can be changed. A group keeps its number, and one that has been emptied has the count 0."""

    def __init__(self, items: Items, label: Array, background: Background, workers: Workers, effort: float) -> None:
        self.items, self.background, self.workers = items, background, workers
        self.effort, self.population = effort, 0  # of a search; and the library's groups, if these are only a part
        self.reweighted = np.empty(0, np.int64)  # items whose weight has changed since their group was summed up
        self._index: Index | None = None
        self._place(label, int(label.max()) + 1)
        self.table = self._summary(np.arange(len(self.starts) - 1))
        self.searched = np.zeros(len(self.count), bool)

    @property
    def count(self) -> Array:
        return self.table.facts[:, COUNT]

    @property
    def alive(self) -> Array:
        return np.flatnonzero(self.count > 0)

    @property
    def chance(self) -> Array:
        return chance_cosines(self.background.spread, self.population or int(np.count_nonzero(self.count)))

    def bounds(self, groups: Array) -> Array:
        """Where each group starts and stops in `members`."""
        return np.column_stack([self.starts[groups], self.starts[groups + 1]])

    def inside(self, group: int) -> Array:
        return self.members[self.starts[group] : self.starts[group + 1]]

    def hide(self, groups: Array) -> None:
        """Let no search find these groups."""
        self.count[groups], self._index = 0, None

    def nearest_to(self, code: Array, rows: Array, home: Array) -> Neighbours:
        """The groups nearest to some rows of codes, each without its home."""
        if self._index is None:
            self._index = build_index(self.table.code, self.alive, self.workers, self.effort)
        return nearest(self._index, code, rows, NEAREST, self.workers, float(self.chance[-1]), home)

    def search(self, groups: Array) -> None:
        """Find the neighbours of those of these groups that have none, or outdated ones."""
        groups = groups[~self.searched[groups]]
        if len(groups):
            self.table.near[groups], self.table.cosine[groups] = self.nearest_to(self.table.code, groups, groups)
            self.searched[groups] = True

    def relabel(self, label: Array, successor: Array | None = None) -> Array:
        """Move items to other groups, or to new numbers, and give the groups that changed.

        `successor` says which group has taken in each of the emptied ones.
        """
        moved, room = label != self.label, max(int(label.max()) + 1, len(self.count))
        changed = np.flatnonzero(np.bincount(np.r_[label[moved], self.label[moved], self.label[self.reweighted]]))
        self.reweighted = changed[:0]
        if not len(changed):
            return changed
        if more := room - len(self.count):
            self.table = Table(*(np.pad(column, ((0, more), (0, 0))) for column in self.table))
            self.searched = np.pad(self.searched, (0, more))
        self._place(label, room)
        table, fresh = self.table, self._summary(changed)
        kept = cosines(fresh.code, np.arange(len(changed)), table.code, changed[:, None])[:, 0]
        table.code[changed], table.facts[changed], table.along[changed] = fresh[:3]
        self.searched[changed[kept < TURNED]], self._index = False, None
        self._update_neighbours(changed, np.arange(room) if successor is None else successor)
        return changed

    def _update_neighbours(self, changed: Array, successor: Array) -> None:
        table, is_changed = self.table, np.zeros(len(self.count) + 1, bool)
        is_changed[changed] = True
        self.searched &= self.count > 0
        rows = np.flatnonzero(self.searched & (is_changed[:-1] | is_changed[table.near].any(1)))
        before = table.near[rows]
        near = np.append(np.where(self.count[successor] > 0, successor, -1), -1).astype(np.int32)[before]
        near[near == rows[:, None]] = -1
        outdated = is_changed[before] | is_changed[rows, None]
        cosine = np.where(
            outdated, cosines(table.code, rows, table.code, np.where(outdated, near, -1)), table.cosine[rows]
        )
        rank_neighbours(near, cosine, self.chance[-1])
        table.near[rows], table.cosine[rows] = near, cosine
        self.searched[rows[(before[:, -1] >= 0) & (near[:, NEAREST // 3] < 0)]] = False  # merging has used them up

    def _place(self, label: Array, room: int) -> None:
        places, self.starts = grouped(label[self.items.order], room)
        self.label, self.members = label, self.items.order[places]

    def _summary(self, groups: Array) -> Table:
        return summarise(self.items, self.members, self.bounds(groups), self.background, self.workers)


def summed(groups: Groups, which: Array) -> Summaries:
    """These groups as the catalog keeps them."""
    facts, mean = groups.table.facts[which], np.zeros((len(which), groups.items.vectors.shape[1]), np.float32)
    bounds, items, shots = groups.bounds(which), groups.items, np.maximum(facts[:, COUNT], 1)
    groups.workers.in_spans(lambda span: _means(*items[:2], groups.members, bounds[span], mean[span]), len(which), 512)
    cohesion = np.where(shots > 1, (shots * np.vecdot(mean, mean) - 1) / np.maximum(shots - 1, 1), 1).clip(-1, 1)
    return Summaries(mean, shots.astype(np.int64), cohesion, facts[:, [FAINT, SMALL]] / shots[:, None])


@kernel(fastmath=True)
def _means(vectors: Array, weight: Array, members: Array, bounds: Array, mean: Array) -> None:
    for group in range(len(bounds)):
        total, row = np.float32(0), mean[group]
        for item in members[bounds[group, 0] : bounds[group, 1]]:
            if weight[item] > 0:
                total += weight[item]
                share, vector = weight[item] / total, vectors[item]
                for axis in range(len(row)):
                    row[axis] += share * (vector[axis] - row[axis])


@kernel
def rank_neighbours(near: Array, cosine: Array, least: float) -> None:
    """Sort each row from the nearest down, without repeats and without those at or below `least`."""
    for row in range(len(near)):
        groups, values, kept = near[row], cosine[row], 0
        for column in range(len(groups)):
            group, value = groups[column], values[column]
            wanted = group >= 0 and value > least
            for earlier in range(kept):
                wanted &= groups[earlier] != group
            if wanted:
                place, kept = kept, kept + 1
                while place > 0 and values[place - 1] < value:
                    groups[place], values[place] = groups[place - 1], values[place - 1]
                    place -= 1
                groups[place], values[place] = group, value
        for column in range(kept, len(groups)):
            groups[column], values[column] = -1, 0


@kernel(fastmath=True)
def _unevenness(vectors: Array, weight: Array, members: Array) -> float:
    shots, count, total, squares = np.empty(COMPARED, np.int64), 0, np.float64(0), np.float64(0)
    for item in members:
        if weight[item] > 1:  # a stored cluster
            return 0.0
        if weight[item] > 0 and count < COMPARED:
            for earlier in range(count):
                cosine, one, other = np.float32(0), vectors[item], vectors[shots[earlier]]
                for axis in range(len(one)):
                    cosine += one[axis] * other[axis]
                total, squares = total + cosine, squares + np.float64(cosine) ** 2
            shots[count], count = item, count + 1
    pairs = count * (count - 1) / 2
    return np.sqrt(np.maximum(squares / pairs - (total / pairs) ** 2, 1e-8))


@kernel(fastmath=True)
def _add_up(
    vectors: Array,
    weight: Array,
    flaws: Array,
    members: Array,
    bounds: Array,
    centre: Array,
    distance: float,
    code: Array,
    facts: Array,
) -> None:
    total = np.empty(len(centre), np.float32)
    for group in range(len(bounds)):
        total[:], fact = 0, facts[group]
        for place in range(bounds[group, 0], bounds[group, 1]):
            item = members[place]
            if weight[item] == 0:
                continue
            shots, vector = weight[item], vectors[item]
            for axis in range(len(centre)):
                total[axis] += shots * (vector[axis] - centre[axis])
            fact[COUNT] += shots
            fact[FAINT] += shots * flaws[item, 0]
            fact[SMALL] += shots * flaws[item, 1]
        square = outward = offset = np.float32(0)
        for axis in range(len(centre)):
            square += total[axis] * total[axis]
            outward += total[axis] * centre[axis]
            offset += centre[axis] * centre[axis]
        if fact[COUNT] >= 6:
            fact[UNEVEN] = _unevenness(vectors, weight, members[bounds[group, 0] : bounds[group, 1]]) / distance
        fact[LENGTH] = np.sqrt(square / distance)
        fact[SQUARES] = (fact[COUNT] * (1 - offset) - 2 * outward) / distance  # since each vector has length 1
        scale, row = np.float32(LARGEST_CODE / np.sqrt(square + 1e-12)), code[group]
        for axis in range(len(centre)):
            row[axis] = np.rint(scale * total[axis])
