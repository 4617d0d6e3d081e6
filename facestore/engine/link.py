"""Constrained average link within one block, in bounded memory.

The linkage is reducible, so two groups that are each other's best link merge in the definition too, whatever else
happens first. A chain of best links finds such pairs. It needs only the chain's own rows of summed probabilities, so
rows are computed on demand, a batch at a time, and kept while memory allows. A new row takes its entries for the other
kept rows from them, so with enough memory each pair of faces is computed once.

Faces outside the block are known only by an upper bound on each group's link to them. A group whose best link does not
beat its bound is left waiting, and so is a group whose best link is to a waiting one.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from facestore.engine.jit import kernel
from facestore.engine.pairs import Faces
from facestore.engine.workers import spans
from facestore.records import Array

FORBIDDEN = -(1 << 62)  # a sum that stays negative whatever is added to it
OPEN, WAITING, GONE = 0, 1, 2  # a group is gone once it has merged into another or has no link left here
BATCH = 96  # faces whose rows are computed together
COLUMNS = 2048

Spread = Callable[[Callable[[Any], None], list[Any]], Any]  # runs a function on each of some jobs


class Merges(NamedTuple):
    """Each merge joins the groups of two faces, at a mean probability."""

    first: Array  # (m,) int64
    second: Array  # (m,) int64
    probability: Array  # (m,) float64 in fixed point


class _State(NamedTuple):
    """Groups are numbered by their lowest face, so the lower number wins a tie and survives a merge."""

    size: Array  # (g,) int64 faces
    excess: Array  # (g,) int64 sum over its faces of the largest excess on an edge that leaves the block
    status: Array  # (g,) int64
    slot: Array  # (g,) int64 its row in `sums`, or -1
    holder: Array  # (slots,) int64 the group whose row it is, or -1
    sums: Array  # (slots, g) int64 summed probability of all cross pairs; negative when they must not merge
    chain: Array  # (g,) int64
    merged: Array  # (g, 2) int64 the two groups of each merge
    height: Array  # (g,) float64
    counts: Array  # (2,) int64 the chain's length and the number of merges


def link(
    faces: Faces, inside: Array, group: Array, outside: Array, limits: tuple[int, int], memory: int, spread: Spread
) -> tuple[Merges, Array]:
    """Make the merges that are certain among the faces `inside`; also returns a face of each waiting group.

    `group` (n,) names each face's group by its lowest face, `outside` (n,) is each face's largest excess to a face not
    inside, and `limits` are the floor and the threshold in fixed point.
    """
    lowest, current = np.unique(group[inside], return_inverse=True)
    count = len(lowest)
    slots = int(np.clip(memory // (8 * count), min(2, count), count))
    state = _State(
        size=np.bincount(current),
        excess=np.bincount(current, outside[inside]).astype(np.int64),
        status=np.full(count, OPEN),
        slot=np.full(count, -1),
        holder=np.full(slots, -1),
        sums=np.empty((slots, count), np.int64),
        chain=np.empty(count, np.int64),
        merged=np.empty((count, 2), np.int64),
        height=np.empty(count),
        counts=np.zeros(2, np.int64),
    )
    parent, columns = np.arange(count), np.arange(count)
    while (wanted := _advance(state, parent, columns, *limits)) >= 0:
        columns = columns[state.status[columns] != GONE]
        current = parent[current]
        alive = state.status[current] != GONE
        inside, current = inside[alive], current[alive]
        _compute_rows(faces, state, _admit(state, columns, wanted), inside, current, spread)
    merged = state.merged[: state.counts[1]]
    merges = Merges(lowest[merged[:, 0]], lowest[merged[:, 1]], state.height[: len(merged)])
    return merges, lowest[state.status == WAITING]


def _admit(state: _State, columns: Array, wanted: int) -> Array:
    """Give slots to the wanted group and to those likely to be wanted next: the best links of the one before it."""
    ends = state.chain[max(state.counts[0] - 2, 0) : state.counts[0]]
    before = ends[0]
    others = columns[(state.slot[columns] < 0) & (state.status[columns] == OPEN) & (columns != wanted)]
    room = min(BATCH, len(state.holder) // 2) if len(state.holder) < len(state.size) else BATCH
    if len(others) > room and state.slot[before] >= 0:
        others = others[np.argpartition(-state.sums[state.slot[before], others] / state.size[others], room)[:room]]
    batch = np.r_[wanted, others[: room - 1]]
    batch = batch[: max(1, np.searchsorted(np.cumsum(state.size[batch]), BATCH, side="right"))]
    free = np.flatnonzero(state.holder < 0)[: len(batch)]
    if len(free) < len(batch):  # drop the rows that are cheapest to compute again
        cost = np.where(state.holder < 0, 0, state.size[state.holder])
        cost[np.isin(state.holder, ends)] = state.size.sum()
        free = np.argsort(cost, kind="stable")[: len(batch)]
        dropped = state.holder[free]
        state.slot[dropped[dropped >= 0]] = -1
        state.holder[free] = -1
    return np.column_stack([batch, free])


def _compute_rows(faces: Faces, state: _State, batch: Array, inside: Array, current: Array, spread: Spread) -> None:
    """Fill and register the rows of `batch`, which lists groups and their slots."""
    groups, slots = batch.T
    kept = np.flatnonzero(state.holder >= 0)
    state.sums[slots] = 0
    state.sums[np.ix_(slots, state.holder[kept])] = state.sums[np.ix_(kept, groups)].T
    unknown = state.slot[current] < 0
    state.slot[groups], state.holder[slots] = slots, groups
    own = unknown & (state.slot[current] >= 0)
    if len(groups) == 1:
        unknown &= ~own
    rows, row_slot = inside[own], state.slot[current[own]]
    order = np.argsort(current[unknown], kind="stable")
    columns, column_group = inside[unknown][order], current[unknown][order]

    def add(job: tuple[slice, slice]) -> None:
        these, part = job
        for those in spans(part.stop - part.start, COLUMNS):
            left, right, target = rows[these], columns[part][those], column_group[part][those]
            grid = faces.grid(left, right)
            _add_grid(grid, left, right, row_slot[these], target, faces.image, faces.confirmed, state.sums)

    cuts = np.r_[np.unique(np.searchsorted(column_group, column_group[::COLUMNS])), len(columns)].tolist()
    for these in spans(len(rows), BATCH):  # jobs that run together write to different groups' columns
        spread(add, [(these, slice(start, stop)) for start, stop in pairwise(cuts)])


@kernel
def _add_grid(
    grid: Array, rows: Array, columns: Array, slot: Array, group: Array, image: Array, confirmed: Array, sums: Array
) -> None:
    column_image, column_person = np.empty_like(columns), np.empty_like(columns)
    for column in range(len(columns)):
        column_image[column], column_person[column] = image[columns[column]], confirmed[columns[column]]
    for row in range(len(rows)):
        own_image, person, source, target = image[rows[row]], confirmed[rows[row]], grid[row], sums[slot[row]]
        for column in range(len(columns)):
            position = np.uint64(group[column])
            if column_image[column] == own_image or (person >= 0 and 0 <= column_person[column] != person):
                target[position] = FORBIDDEN
            else:
                target[position] += source[column]


@kernel
def _best_link(row: Array, size: Array, status: Array, columns: Array, own: int, needed: int) -> int:
    """The lowest group with the highest sum per face, if that is `needed` or more. Compares fractions exactly."""
    best, quotient, remainder, divisor = -1, needed, 0, 1
    for position in range(len(columns)):
        group = np.uint64(columns[position])
        above = row[group] - quotient * size[group]
        if above < 0 or status[group] == GONE or columns[position] == own:
            continue
        if best < 0 or above >= size[group] or above * divisor > remainder * size[group]:
            best, divisor = columns[position], size[group]
            quotient, remainder = row[group] // divisor, row[group] % divisor
    return best


@kernel
def _added(one: int, other: int) -> int:
    return FORBIDDEN if (one | other) < 0 else one + other


@kernel
def _advance(state: _State, parent: Array, columns: Array, floor: int, threshold: int) -> int:
    """Follow the chain until a row is missing, and return its group, or -1 when no group is open.

    Afterwards `parent` takes each group to the one that it is now part of.
    """
    size, excess, status, slot, holder, sums, chain, merged, height, counts = state
    length, done, wanted, newest = counts[0], counts[1], -1, -1
    while True:
        if length == 0:
            for group in holder:  # a kept row costs nothing to start from
                if newest < 0 and group >= 0:
                    newest = group
            for group in columns:
                if newest >= 0:
                    break
                if status[group] == OPEN:
                    newest = group
            if newest < 0:
                break
            chain[0], length, newest = newest, 1, -1
        top = chain[length - 1]
        if slot[top] < 0:
            wanted = top
            break
        row = sums[slot[top]]
        best = _best_link(row, size, status, columns, top, threshold * size[top])
        leaving = top
        if best < 0:
            status[top] = GONE
        elif status[best] == WAITING or row[best] <= (floor * size[top] + excess[top]) * size[best]:
            status[top] = WAITING
        elif length == 1 or chain[length - 2] != best:
            chain[length] = best
            length += 1
            continue
        elif slot[best] < 0:  # its row was dropped meanwhile
            wanted = best
            break
        else:
            low, leaving = min(top, best), max(top, best)
            merged[done, 0], merged[done, 1], height[done] = low, leaving, row[best] / (size[top] * size[best])
            done += 1
            target, source = sums[slot[low]], sums[slot[leaving]]
            for position in range(len(columns)):
                group = np.uint64(columns[position])
                target[group] = _added(target[group], source[group])
            for kept in range(len(holder)):
                if holder[kept] >= 0:
                    sums[kept, low] = _added(sums[kept, low], sums[kept, leaving])
            size[low] += size[leaving]
            excess[low] += excess[leaving]
            status[leaving], parent[leaving] = GONE, low
            length -= 1
            newest = low if length == 1 else -1
        holder[slot[leaving]], slot[leaving] = -1, -1
        length -= 1
    for merge in range(done - 1, counts[1] - 1, -1):
        parent[merged[merge, 1]] = parent[merged[merge, 0]]
    counts[0], counts[1] = length, done
    return wanted
