"""Constrained average link within one block, in bounded memory.

The linkage is reducible, so two groups that are each other's best link merge in the definition too, whatever else
happens first. A chain of best links finds such pairs. It needs only the chain's own rows of summed probabilities, so
rows are computed on demand and kept while memory allows. A new row takes its entries for the kept rows from them, so
with enough memory each pair of faces is computed once. When the main chain misses a row, side chains start from the
other kept rows, and the rows that they all miss are computed as one batch.

Faces outside the block are known only by an upper bound on each group's link to them. A group whose best link does not
beat its bound is left waiting, and so is a group whose best link is to a waiting one.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from facestore.engine.exact.pairs import Faces
from facestore.engine.jit import kernel
from facestore.engine.workers import spans
from facestore.records import Array

FORBIDDEN = -(1 << 62)  # a sum that stays negative whatever is added to it
OPEN, WAITING, GONE = 0, 1, 2  # a group is gone once it has merged into another or has no link left here
CHAIN, MISSED, MERGED = 0, 1, 2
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
    best: Array  # (g,) int64 its best link when last looked up, or -1
    chain: Array  # (g,) int64 the main chain, then a side chain
    missed: Array  # (g,) int64 the groups whose rows the chains need, the main chain's first
    merged: Array  # (g, 2) int64 the two groups of each merge
    height: Array  # (g,) float64
    counts: Array  # (3,) int64 how much of `chain`, `missed` and `merged` is in use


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
        best=np.full(count, -1),
        chain=np.empty(count, np.int64),
        missed=np.empty(count, np.int64),
        merged=np.empty((count, 2), np.int64),
        height=np.empty(count),
        counts=np.zeros(3, np.int64),
    )
    parent, columns = np.arange(count), np.arange(count)
    if len(inside) <= 2 * BATCH and slots == count:  # every row at once, with no choosing
        state.slot[:], state.holder[:], state.sums[:] = columns, columns, 0
        _add_grid(
            faces.grid(inside, inside), inside, inside, current, current, faces.image, faces.confirmed, state.sums
        )
    while _advance(state, parent, columns, *limits):
        columns = columns[state.status[columns] != GONE]
        current = parent[current]
        alive = state.status[current] != GONE
        inside, current = inside[alive], current[alive]
        _compute_rows(faces, state, _admit(state, columns), inside, current, spread)
    merged = state.merged[: state.counts[MERGED]]
    merges = Merges(lowest[merged[:, 0]], lowest[merged[:, 1]], state.height[: len(merged)])
    return merges, lowest[state.status == WAITING]


def _admit(state: _State, columns: Array) -> Array:
    """The groups whose rows to compute now, with a slot for each: the missed ones, then the likely next."""
    free = np.flatnonzero(state.holder < 0)
    missed = state.missed[: state.counts[MISSED]]
    spare = len(free) - (len(state.holder) // 8 if len(state.holder) < len(state.size) else 0)
    room = BATCH if len(columns) > 2 * BATCH else 2 * BATCH
    batch = np.r_[missed, _likely_next(state, columns, missed, min(room, spare) - len(missed))]
    most = max(2 * BATCH, len(columns) // 16)  # faces; the pairs within a batch are computed twice
    batch = np.r_[batch[0], batch[1:][state.size[batch[1:]] <= most // 2]]
    fitting = np.searchsorted(np.cumsum(state.size[batch]), most, side="right")
    batch = batch[: max(1, min(fitting, max(len(free), len(state.holder) // 4)))]
    if len(free) < len(batch):
        free = _drop_rows(state, max(len(batch), len(state.holder) // 4))
    return np.column_stack([batch, free[: len(batch)]])


def _likely_next(state: _State, columns: Array, missed: Array, room: int) -> Array:
    """Up to `room` more groups without a row: those that the main chain is about to take in."""
    if room <= 0:
        return missed[:0]
    wanted = (state.slot < 0) & (state.status == OPEN)
    wanted[missed] = False
    others = columns[wanted[columns]]
    if len(others) > room:
        pull = _pull(state, others)
        best = np.flatnonzero(pull >= np.partition(pull, -room)[-room])
        others = others[best[np.argsort(-pull[best], kind="stable")]]  # a tie goes to the lowest, as in merging
    return others[:room]


def _pull(state: _State, groups: Array) -> Array:
    """The best mean of each of `groups` with the main chain's two largest, which keeps the work on one person."""
    chain = state.chain[: state.counts[CHAIN]]
    chain = chain[state.slot[chain] >= 0]
    largest = chain[np.argsort(-state.size[chain])[:2]]
    largest = largest[8 * state.size[largest] >= state.size[largest].max(initial=0)]
    means = state.sums[np.ix_(state.slot[largest], groups)] / state.size[largest, None]
    return means.max(0, initial=0) / state.size[groups]


def _drop_rows(state: _State, count: int) -> Array:
    """Free `count` slots, sparing large groups, those needed soon and the main chain's end. Returns them."""
    kept = state.holder[state.holder >= 0]
    worth = np.where(state.size[kept] > BATCH // 4, 2.0**40 * state.size[kept], _pull(state, kept))
    worth[np.isin(kept, state.chain[: state.counts[CHAIN]][-2:])] = np.inf
    dropped = kept[np.lexsort((-kept, worth))[: count - (len(state.holder) - len(kept))]]
    state.holder[state.slot[dropped]] = -1
    state.slot[dropped] = -1
    return np.flatnonzero(state.holder < 0)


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
def _release(state: _State, group: int, status: int) -> None:
    state.holder[state.slot[group]], state.slot[group], state.status[group] = -1, -1, status


@kernel
def _merge(state: _State, columns: Array, low: int, high: int) -> None:
    sums, done = state.sums, state.counts[MERGED]
    target, source = sums[state.slot[low]], sums[state.slot[high]]
    state.merged[done, 0], state.merged[done, 1] = low, high
    state.height[done] = target[high] / (state.size[low] * state.size[high])
    state.counts[MERGED] += 1
    for position in range(len(columns)):
        group = np.uint64(columns[position])
        target[group] = _added(target[group], source[group])
    for kept in range(len(state.holder)):
        if state.holder[kept] >= 0:
            sums[kept, low] = _added(sums[kept, low], sums[kept, high])
    state.size[low] += state.size[high]
    state.excess[low] += state.excess[high]
    state.best[low] = -1
    _release(state, high, GONE)


@kernel
def _follow(state: _State, columns: Array, stalled: Array, base: int, length: int, floor: int, threshold: int) -> int:
    """Follow the chain in `chain[base:length]` until it runs out or stalls, and return where it then ends."""
    size, chain = state.size, state.chain
    while length > base:
        top = lacking = chain[length - 1]
        if state.slot[top] >= 0:
            row = state.sums[state.slot[top]]
            best = lacking = state.best[top] = _best_link(row, size, state.status, columns, top, threshold * size[top])
            if (
                best < 0
                or state.status[best] == WAITING
                or row[best] <= (floor * size[top] + state.excess[top]) * size[best]
            ):
                _release(state, top, GONE if best < 0 else WAITING)
                length -= 1
                continue
            if not stalled[best] and (length - base == 1 or chain[length - 2] != best):
                chain[length] = best
                length += 1
                continue
            if not stalled[best] and state.slot[best] >= 0:
                _merge(state, columns, min(top, best), max(top, best))
                length -= 2
                if length == base:
                    chain[length] = min(top, best)
                    length += 1
                continue
        if not stalled[lacking]:
            state.missed[state.counts[MISSED]] = lacking
            state.counts[MISSED] += 1
        for position in range(base, length):
            stalled[chain[position]] = True
        break
    return length


@kernel
def _advance(state: _State, parent: Array, columns: Array, floor: int, threshold: int) -> bool:
    """Merge all that the kept rows allow, and say whether rows were missed. `parent` follows the merges."""
    stalled = np.zeros(len(parent), np.bool_)
    earlier, state.counts[MISSED] = state.counts[MERGED], 0
    length = _follow(state, columns, stalled, np.int64(0), state.counts[CHAIN], floor, threshold)
    for position in range(len(state.holder) + len(columns)):
        side = position < len(state.holder)
        if length and (not side or state.counts[MISSED] >= BATCH):
            break
        start = state.holder[position] if side else columns[position - len(state.holder)]
        if start < 0 or stalled[start] or state.status[start] != OPEN:
            continue
        if state.best[start] >= 0 and stalled[state.best[start]]:
            continue
        state.chain[length] = start
        end = _follow(state, columns, stalled, length, length + 1, floor, threshold)
        length = length or end
    for merge in range(state.counts[MERGED] - 1, earlier - 1, -1):
        parent[state.merged[merge, 1]] = parent[state.merged[merge, 0]]
    state.counts[CHAIN] = length
    return length > 0
