"""Which faces are linked together: blocks, and the edges between them.

Blocks are a guess at which faces will end up in one group. Any guess gives the same groups, so blocks may always be
united; a good guess only saves work. An edge is a pair of faces in different blocks, with its excess: how far its
probability lies above the floor. Every other such pair is at or below the floor, so the mean probability between two
sets of faces is at most the floor plus their summed excess over their number of pairs.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from facestore.engine.jit import kernel
from facestore.records import Array


class Edges(NamedTuple):
    first: Array  # (m,) int32 face
    second: Array  # (m,) int32 face
    excess: Array  # (m,) int32, in fixed point

    @classmethod
    def joined(cls, parts: list[Edges]) -> Edges:
        return cls(*(np.concatenate([np.empty(0, np.int32)] + [part[column] for part in parts]) for column in range(3)))

    def between(self, block: Array) -> Edges:
        """Those whose faces lie in different blocks."""
        crossing = block[self.first] != block[self.second]
        return Edges(*(column[crossing] for column in self))

    def strongest(self, count: int) -> Array:
        """The (count,) int64 largest excess at each face."""
        largest = np.zeros(count, np.int32)
        np.maximum.at(largest, self.first, self.excess)
        np.maximum.at(largest, self.second, self.excess)
        return largest.astype(np.int64)


def strong_links(edges: Edges, block: Array, needed: float) -> tuple[Array, Array, Array]:
    """The pairs of blocks whose excess per pair of faces reaches `needed`, and that excess."""
    size = np.bincount(block)
    first, second = block[edges.first], block[edges.second]
    low, high = np.minimum(first, second).astype(np.int32), np.maximum(first, second).astype(np.int32)
    del first, second
    starts = np.r_[0, np.cumsum(np.bincount(low, minlength=len(size)))]
    order, partner, total = np.empty(len(low), np.int32), np.empty(len(low), np.int32), np.empty(len(low))
    _sum_by_pair(low, high, edges.excess, starts.copy(), order, np.full(len(size), -1), partner, total)
    used = np.flatnonzero(partner >= 0)
    low, high = low[order[used]].astype(np.int64), partner[used].astype(np.int64)
    strength = total[used] / (size[low] * size[high])
    strong = (strength >= needed * (1 - 1e-9)) & (low != high)
    return low[strong], high[strong], strength[strong]


def unite_best(edges: Edges, block: Array, needed: float, keep: int = 0) -> tuple[Array, Edges]:
    """Join each block to its strongest link, again and again, until none reaches `needed` or only `keep` edges remain.

    A face that resembles two people joins only one of them, so blocks do not chain as connected components would.
    """
    while len((edges := edges.between(block)).first) > keep:
        low, high, strength = strong_links(edges, block, needed)
        if not len(low):
            break
        best = np.zeros(block.max() + 1)
        np.maximum.at(best, low, strength)
        np.maximum.at(best, high, strength)
        chosen = (strength == best[low]) | (strength == best[high])
        block = components(len(best), low[chosen], high[chosen])[block]
    return block, edges


def components(count: int, first: Array, second: Array) -> Array:
    """For each of `count` items, the lowest item that the int64 pairs connect it to."""
    parent = np.arange(count)
    _unite(parent, np.ascontiguousarray(first), np.ascontiguousarray(second))
    return parent


def members(block: Array, among: Array) -> list[Array]:
    """The faces `among`, block by block, in their order."""
    ordered = among[np.argsort(block[among], kind="stable")]
    cuts = [0, *(np.flatnonzero(np.diff(block[ordered])) + 1).tolist(), len(ordered)]
    return [ordered[start:stop] for start, stop in pairwise(cuts) if stop]


def pack(block: Array, smallest: int) -> Array:
    """Unite small blocks into ones of about `smallest` faces, which share the cost of a call. Lone faces stay so."""
    size = np.bincount(block)
    small = np.flatnonzero((size > 1) & (size < smallest))
    parcel = (np.cumsum(size[small]) - size[small]) // smallest
    renamed = np.arange(len(size))
    renamed[small] = small[np.searchsorted(parcel, parcel)]
    return renamed[block]


@kernel
def _sum_by_pair(
    low: Array, high: Array, excess: Array, cursor: Array, order: Array, place: Array, partner: Array, total: Array
) -> None:
    """Sort edges by `low` into `order`, and add up each pair of blocks at its first place. Others get partner -1."""
    for edge in range(len(low)):
        order[cursor[low[edge]]] = edge
        cursor[low[edge]] += 1
    for position in range(len(order)):
        edge = order[position]
        earlier = place[high[edge]]
        if earlier >= 0 and low[order[earlier]] == low[edge]:
            total[earlier] += excess[edge]
            partner[position] = -1
        else:
            place[high[edge]], partner[position], total[position] = position, high[edge], excess[edge]


@kernel
def _root(parent: Array, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@kernel
def _unite(parent: Array, first: Array, second: Array) -> None:
    for pair in range(len(first)):
        one, other = _root(parent, first[pair]), _root(parent, second[pair])
        parent[max(one, other)] = min(one, other)
    for item in range(len(parent)):
        parent[item] = parent[parent[item]]
