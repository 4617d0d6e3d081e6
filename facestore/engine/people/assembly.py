"""A grouping on its way from pure pieces to whole people, with what every move on it needs.

It finds the pairs worth weighing, asks the scorer about them, and keeps copies with their shot when faces move.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from facestore.engine.people.groups import COUNT, Groups, rank_neighbours
from facestore.engine.people.measurements import Census, Pairs, Photographs, closest_links, measure
from facestore.engine.people.scorer import BELONGS, Scorer
from facestore.engine.people.search import Neighbours, cosines
from facestore.engine.tile import LARGEST_CODE
from facestore.records import Array

CANDIDATES = 3


class Assembly:
    """The masks have an entry for each item."""

    def __init__(self, groups: Groups, leader: Array, graph: Neighbours, scorer: Scorer, strictness: float) -> None:
        self.groups, self.scorer, self.strictness = groups, scorer, strictness
        self.leader = leader  # the item that stands for each among its copies
        self.graph = graph  # the nearest other faces of the first so many items
        self.photographs = Photographs(groups.items.image)
        self.active = np.ones(len(leader), bool)  # its group looks for another to join
        self.fixed = np.zeros(len(leader), bool)  # its group stays, though it may take others in
        self.closed = np.zeros(len(leader), bool)  # its group is only a rival, and takes in nobody
        self.census: Census | None = None  # the library's, if these groups are only a part of it
        self.shuns: Callable[[Array, Array], Array] | None = None  # which of (m, k) groups each of m faces cannot be

    @property
    def withdrawn(self) -> Array:
        """Whether each item has been taken out of the grouping."""
        return self.groups.count[self.groups.label] == 0

    def odds(self, pairs: Pairs, photographs: bool = True) -> Array:
        """The scorer's (m, 3) log odds. Those who share half of the guest's photographs are two people."""
        groups, census = self.groups, self.census or Census.of(self.groups)

        def score(span: slice) -> Array:
            some = pairs.take(span)
            shared = self.photographs.shared(some, groups.label) * np.float32(photographs)
            links = closest_links(some, self.graph, groups, self.leader)
            odds = self.judge(some, measure(some, shared, links, groups, census))
            odds[2 * shared >= np.diff(some.bounds[some.guest])[:, 0], BELONGS] = -np.inf
            return odds

        return np.concatenate([np.empty((0, 3), np.float32), *groups.workers.in_spans(score, len(pairs.host), 4096)])

    def judge(self, pairs: Pairs, measured: Array) -> Array:
        """The trainer overrides this to record what the scorer is asked."""
        return self.scorer.odds(measured)

    def holding(self, items: Array) -> Array:
        """Whether each group holds one of these items."""
        return np.bincount(self.groups.label[items], minlength=len(self.groups.count)) > 0

    def first_items(self, groups: Array) -> Array:
        return self.groups.members[np.minimum(self.groups.starts[groups], len(self.leader) - 1)]

    def directions(self, faces: Array) -> Array:
        """The unit vectors from the library's centre to these faces."""
        seen = self.groups.items.vectors[faces]
        seen -= self.groups.background.centre
        seen /= np.sqrt(np.maximum(np.vecdot(seen, seen), 1e-18))[:, None]
        return seen

    def typicality(self, faces: Array) -> Array:
        """By how much each face's mean cosine to the rest of its group exceeds that of the group's faces at large."""
        groups, home = self.groups, self.groups.label[faces]
        count, length, squares = groups.table.facts[home, :3].T
        cosine = np.vecdot(self.directions(faces), groups.table.code[home, : groups.items.vectors.shape[1]])
        reach = length / np.sqrt(np.maximum(squares, 1e-6) / np.maximum(count, 1))  # of the sum of directions
        return (reach * cosine / LARGEST_CODE - reach**2 / np.maximum(count, 1)) / np.maximum(count - 1, 1)

    def hide_shunned(self, faces: Array, near: Array, cosine: Array) -> tuple[Array, Array]:
        if self.shuns:
            near[self.shuns(faces, near)] = -1
            rank_neighbours(near, cosine, 0.0)
        return near, cosine

    def between(self, one: Array, other: Array) -> Pairs:
        """Pairs of groups, with the smaller of each as the guest."""
        groups = self.groups
        swap = (groups.count[one] > groups.count[other]) | ((groups.count[one] == groups.count[other]) & (one < other))
        guest, host = np.where(swap, other, one), np.where(swap, one, other)
        groups.search(np.flatnonzero(np.bincount(np.r_[guest, host])))
        cosine = cosines(groups.table.code, guest, groups.table.code, host[:, None])[:, 0]
        return Pairs(
            groups.table, groups.members, groups.bounds(np.arange(len(groups.count))), guest, guest, host, cosine
        )

    def nearby_pairs(self, asking: Array, clear: bool = False) -> Pairs:
        """These groups with their nearest few, each pair once; if `clear`, only the nearest, beyond chance."""
        groups, table, room = self.groups, self.groups.table, len(self.groups.count)
        groups.search(asking)
        if self.shuns:
            lists = self.hide_shunned(self.first_items(asking), table.near[asking], table.cosine[asking])
            table.near[asking], table.cosine[asking] = lists
        near = table.near[asking, : 1 if clear else CANDIDATES]
        row, column = np.nonzero(table.cosine[asking, :1] > groups.chance[0] if clear else near >= 0)
        one, other = asking[row], near[row, column]
        keys = np.sort(np.minimum(one, other) * room + np.maximum(one, other))
        return self.between(*np.divmod(keys[np.diff(keys, prepend=-1) > 0], room))

    def margin(self, pairs: Pairs, odds: Array) -> Array:
        """By how much each join is worth making. At 0 it is not."""
        margin = self.scorer.margin(odds, pairs.guests.facts[pairs.guest, COUNT]) - self.strictness
        closed = self.holding(self.closed)
        return np.where(closed[pairs.host] | closed[pairs.own], -np.inf, margin)

    def clarity(self, groups: Array, less: Array | int = 0) -> Array:
        """The expected cosine between each group's direction, `less` faces left out, and its true look."""
        count, length, squares = np.moveaxis(self.groups.table.facts[groups, :3], -1, 0)
        within = np.clip((length**2 / np.maximum(squares, 1e-6) - 1) / np.maximum(count - 1, 1), 0.2, 1)
        count = np.maximum(count - less, 1)
        return np.sqrt(count * within / (1 + (count - 1) * within))

    def shots(self, items: Array) -> Array:
        """Those of some (n,) bool items that are faces and no copies, group by group."""
        members = self.groups.members
        return members[(items & ~self.fixed & (self.groups.items.weight > 0))[members]]

    def move(self, label: Array) -> None:
        """Give the shots these groups, with their copies. -1 stands for a new group of its own."""
        order = self.groups.items.order
        lone = order[((label < 0) & (self.leader == np.arange(len(label))))[order]]
        label[lone] = max(len(self.groups.count), label.max() + 1) + np.arange(len(lone))
        self.groups.relabel(label[self.leader])

    def withdraw(self, faces: Array) -> None:
        """Set faces aside for good: no other sees them."""
        self.set_aside(faces)
        self.groups.items.weight[faces], self.groups.reweighted = 0, faces
        self.groups.relabel(self.groups.label)

    def set_aside(self, faces: Array) -> None:
        """Put each of these faces in a new group of its own, without its copies."""
        if not len(faces):
            return
        self.separate(faces)
        label = self.groups.label.copy()
        label[faces] = -1
        self.move(label)

    def separate(self, faces: Array) -> None:
        """Make each of these faces a shot of its own. Copies that lose their leader get a new one."""
        leader, weight, order = self.leader, self.groups.items.weight, self.groups.items.order
        leaving = np.bincount(faces, minlength=len(leader)) > 0
        orphans = order[(leaving[leader] & ~leaving)[order]]
        heir = np.empty_like(leader)
        heir[leader[orphans[::-1]]] = orphans[::-1]
        leader[orphans], leader[faces] = heir[leader[orphans]], faces
        weight[leader[orphans]] = weight[faces] = 1
        self.groups.reweighted = np.r_[self.groups.reweighted, faces]
