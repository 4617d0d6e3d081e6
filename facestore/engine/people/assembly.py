"""The second step: whole people from pure pieces, by one trained scorer.

Two moves take turns. Groups join the nearby group that they most likely belong to, surest first, so that the doubtful
joins are judged when most is known. Then each face is weighed against the rest of its own group and against the other
groups near it, and goes where it most likely belongs, or alone, which undoes early mistakes.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from facestore.engine.people.background import FEW
from facestore.engine.people.dividing import FEWEST_FOR_A_GAP, sides
from facestore.engine.people.groups import COUNT, LENGTH, UNEVEN, Groups, Table, rank_neighbours, summarise
from facestore.engine.people.measurements import Census, Pairs, Photographs, closest_links, measure
from facestore.engine.people.scorer import BELONGS, MAIN, Scorer
from facestore.engine.people.search import Neighbours, cosines
from facestore.engine.tile import LARGEST_CODE
from facestore.engine.workers import spans
from facestore.records import Array

CANDIDATES = 3
SURE = 3.0  # log odds beyond what is needed. Such joins are made side by side, without waiting to see each other
SMALL_BESIDE = 3  # a host this many times larger than a guest is hardly changed by it
HOPELESS = -4.0  # a pair this far short is not weighed again until one of the two changes
ONE_LOOK = 0.9  # the cosine between two true looks, above which they are one
SEARCHED_PAIRS = 2e8  # beyond so many, only the faces least like their own group search for others


class Weighed(NamedTuple):
    """Faces, each against its own group in the first column, and against its nearest other groups."""

    faces: Array  # (m,) rows
    group: Array  # (m, 1 + CANDIDATES); -1 for none
    odds: Array  # (m, 1 + CANDIDATES) that it is that group's person; -inf for none
    margin: Array  # (m, 1 + CANDIDATES) by how much it is worth being there; -inf for none
    likeness: Array  # (m, 1 + CANDIDATES) cosine to each group's look, which a group's size does not raise
    main: Array  # (m,) log odds that it is its own group's main person


class Assembly:
    """The moves on one grouping. The masks have an entry for each item."""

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
        reach = length / np.sqrt(
            np.maximum(squares, 1e-6) / np.maximum(count, 1)
        )  # the length of the sum of directions
        return (reach * cosine / LARGEST_CODE - reach**2 / np.maximum(count, 1)) / np.maximum(count - 1, 1)

    def _hide_shunned(self, faces: Array, near: Array, cosine: Array) -> tuple[Array, Array]:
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
            lists = self._hide_shunned(self.first_items(asking), table.near[asking], table.cosine[asking])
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

    def join(self, levels: tuple[float, ...]) -> None:
        """A round of joins for each level of margin. Siblings stay apart once the groups are whole enough to tell."""
        groups, asking, pairs, early = self.groups, self.holding(self.active), None, max(levels) > 0
        for level in levels:
            if pairs is None:
                pairs = self.nearby_pairs(np.flatnonzero(asking & (groups.count > 0)), clear=min(levels) > 0)
                margin = self.margin(pairs, self.odds(pairs))
                if not early:
                    likely = np.flatnonzero((margin > 0) & (groups.count[pairs.guest] >= FEW))
                    margin[likely[self._are_siblings(pairs.guest[likely], pairs.host[likely])]] = -np.inf
            successor = self._successors(pairs, margin, level)
            if (successor != np.arange(len(successor))).any():
                asking, hopeful = np.zeros_like(asking), margin > HOPELESS
                asking[groups.relabel(successor[groups.label], successor)] = True
                asking |= np.append(asking, False)[groups.table.near[:, :CANDIDATES]].any(1) | ~groups.searched
                asking[pairs.guest[hopeful]] = asking[pairs.host[hopeful]] = True
                asking &= self.holding(self.active)
                pairs = None

    def _successors(self, pairs: Pairs, margin: Array, level: float) -> Array:
        """Where each group goes. A doubtful join waits if its host is leaving, or is about to change much."""
        count, fixed = self.groups.count, self.holding(self.fixed)
        best = np.flatnonzero((margin > level) & ~(fixed[pairs.guest] & fixed[pairs.host]))
        best = best[np.argsort(-margin[best], kind="stable")]
        guest, host = pairs.guest[best], pairs.host[best]
        guest, host = np.where(fixed[guest], host, guest), np.where(fixed[guest], guest, host)
        chosen = _firsts(guest, len(count))
        guest, host, sure = guest[chosen], host[chosen], margin[best[chosen]] > SURE
        staying = np.bincount(guest, minlength=len(count))[host] == 0
        made = sure | (staying & (_firsts(host, len(count)) | (count[host] >= SMALL_BESIDE * count[guest])))
        successor = np.arange(len(count))
        successor[guest[made]] = host[made]
        while (successor != successor[successor]).any():
            successor = successor[successor]
        return successor

    def weigh(self, faces: Array) -> Weighed:
        """Weigh shots against their own groups, if they have company there, and against the nearest others."""
        share = SEARCHED_PAIRS / max(len(faces) * len(self.groups.alive), 1)
        parts = [self._weigh(faces[span], max(share, 0.1)) for span in spans(len(faces), 65_536) or [slice(0, 0)]]
        return Weighed(*map(np.concatenate, zip(*parts, strict=True)))

    def _weigh(self, faces: Array, searching: float) -> Weighed:
        groups, places = self.groups, np.arange(len(faces))
        home, bounds = groups.label[faces], np.column_stack([places, places + 1])
        table = summarise(groups.items, faces, bounds, groups.background, groups.workers)
        whole = cosines(table.code, places, groups.table.code, home[:, None])[:, 0]
        own, length = table.facts[:, LENGTH], groups.table.facts[home, LENGTH]
        to_rest = (whole * length - own) / np.sqrt(np.maximum(length**2 + own * (own - 2 * whole * length), 1e-4))
        to_rest[groups.count[home] <= 1] = -1
        self._find_neighbours(table, home, np.argsort(to_rest, kind="stable")[: int(searching * len(faces))])
        self._hide_shunned(faces, table.near, table.cosine)
        group = np.column_stack([np.where(groups.count[home] > 1, home, -1), table.near[:, :CANDIDATES]])
        cosine = np.column_stack([whole, table.cosine[:, :CANDIDATES]])
        group[:, 1:][cosine[:, 1:] < to_rest[:, None] - 0.25] = -1
        table.near[:, -1], table.cosine[:, -1] = group[:, 0], to_rest  # its own group is a rival to the others
        rank_neighbours(table.near, table.cosine, groups.chance[-1])
        row, column = np.nonzero(group >= 0)
        groups.search(np.flatnonzero(np.bincount(group[row, column])))
        pairs = Pairs(table, faces, bounds, row, home[row], group[row, column], cosine[row, column])
        scored, (odds, margin, main) = self.odds(pairs), np.full((3, *group.shape), -np.inf, np.float32)
        odds[row, column], main[row, column] = scored[:, BELONGS], scored[:, MAIN]
        margin[row, column] = self.margin(pairs, scored)
        likeness = np.column_stack([to_rest, cosine[:, 1:]]) / self._clarity(group, np.arange(group.shape[1]) == 0)
        return Weighed(faces, group, odds, margin, np.where(odds > -np.inf, likeness, -1), main[:, 0])

    def _clarity(self, groups: Array, less: Array | int = 0) -> Array:
        """The expected cosine between each group's direction, `less` faces left out, and its true look."""
        count, length, squares = np.moveaxis(self.groups.table.facts[groups, :3], -1, 0)
        within = np.clip((length**2 / np.maximum(squares, 1e-6) - 1) / np.maximum(count - 1, 1), 0.2, 1)
        count = np.maximum(count - less, 1)
        return np.sqrt(count * within / (1 + (count - 1) * within))

    def _find_neighbours(self, table: Table, home: Array, searching: Array) -> None:
        """Some faces search for their nearest groups. The others take those of their own group."""
        groups, rest = self.groups, np.flatnonzero(np.bincount(searching, minlength=len(home)) == 0)
        groups.search(np.flatnonzero(np.bincount(home[rest])))
        near = groups.table.near[home[rest]]
        cosine = cosines(table.code, rest, groups.table.code, near)
        rank_neighbours(near, cosine, groups.chance[-1])
        table.near[rest], table.cosine[rest] = near, cosine
        table.near[searching], table.cosine[searching] = groups.nearest_to(table.code, searching, home[searching])

    def shots(self, items: Array) -> Array:
        """Those of some (n,) bool items that are faces and no copies, group by group."""
        members = self.groups.members
        return members[(items & ~self.fixed & (self.groups.items.weight > 0))[members]]

    def move_faces(self) -> None:
        """Put each active face that has company in its likeliest group, or on its own."""
        groups = self.groups
        weighed = self.weigh(self.shots(self.active & (groups.count[groups.label] > 1)))
        rows, size = np.arange(len(weighed.faces)), groups.count[weighed.group]
        best = (np.minimum(weighed.odds, SURE) + np.log(size + 1) / 100).argmax(1)  # two sure choices are one person
        chosen = np.where(weighed.margin[rows, best] > 0, weighed.group[rows, best], -1)
        nearest = weighed.group[rows, np.where(size >= FEW, weighed.likeness, -1).argmax(1)]
        torn = np.flatnonzero((chosen >= 0) & (nearest >= 0) & (nearest != chosen))
        torn = torn[self._are_siblings(chosen[torn], nearest[torn])]
        chosen[torn] = nearest[torn]  # or the more photographed of the two would draw in the other's faces
        label = groups.label.copy()
        label[weighed.faces] = chosen
        self.move(label)

    def _are_siblings(self, one: Array, other: Array) -> Array:
        """Whether each two groups are lookalikes often photographed together, and not one person in a mirror."""
        keys, which = np.unique((one << 32) + other, return_inverse=True)
        pairs = self.between(*np.divmod(keys, 1 << 32))
        shared, faces = self.photographs.shared(pairs, self.groups.label), self.groups.count[pairs.guest]
        together = shared >= np.maximum(faces / 4, FEW)
        return (together & (pairs.cosine < ONE_LOOK * self._clarity(pairs.guest) * self._clarity(pairs.host)))[which]

    def divide_uneven(self) -> None:
        """Divide the most uneven groups where they have distinct sides: two people fused by the faces in between."""
        groups, label = self.groups, self.groups.label.copy()
        large = np.flatnonzero(
            (groups.count >= 2 * FEWEST_FOR_A_GAP) & ~self.holding(self.fixed) & self.holding(self.active)
        )
        tried, room = large[np.argsort(-groups.table.facts[large, UNEVEN], kind="stable")], len(groups.count)
        for group in tried[: 48 + len(large) // 20]:
            shots = groups.inside(group)[groups.items.weight[groups.inside(group)] > 0]
            for side in sides(shots, self.directions)[1:]:
                label[side], room = room, room + 1
        self.move(label)

    def move(self, label: Array) -> None:
        """Give the shots these groups, with their copies. -1 stands for a new group of its own."""
        order = self.groups.items.order
        lone = order[((label < 0) & (self.leader == np.arange(len(label))))[order]]
        label[lone] = max(len(self.groups.count), label.max() + 1) + np.arange(len(lone))
        self.groups.relabel(label[self.leader])

    def companions(self, items: Array, identity: Array, preferred: Array) -> Array:
        """Of the items with one identity in one photograph, all but the one that is preferred, or else most typical."""
        keys = (self.groups.items.image[items] << 32) + identity[items]
        ordered = np.sort(keys)
        contested = np.isin(keys, ordered[1:][np.diff(ordered) == 0])
        items, keys, worth = items[contested], keys[contested], np.full(np.count_nonzero(contested), np.inf)
        worth[~preferred[items]] = self.typicality(items[~preferred[items]])
        ranked = np.lexsort((-worth, keys))
        return items[ranked][1:][np.diff(keys[ranked]) == 0]

    def part_companions(self) -> None:
        """Leave each group one face of a photograph."""
        spare = self.companions(self.groups.items.order, self.groups.label, self.fixed)
        self.set_aside(spare[~self.fixed[spare]])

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


def _firsts(keys: Array, room: int) -> Array:
    """Whether each place is the first with its key."""
    first, places = np.empty(room, np.int64), np.arange(len(keys))
    first[keys[::-1]] = places[::-1]
    return first[keys] == places
