"""Nearest neighbours by cosine, among unit vectors held as int8 codes.

Products of codes are whole numbers, so a result depends on neither the threads nor the CPU. Among few vectors the
search is exhaustive. Among many it uses an inverted file: each vector is filed under the centres nearest to it, and a
query reads the lists of as many of its own nearest centres as its effort allows.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from facestore.engine.jit import cpu_features, kernel
from facestore.engine.tile import INSTRUCTIONS, LARGEST_CODE, TILE_ROWS, tile_sums
from facestore.engine.workers import Workers
from facestore.records import Array

ONE = LARGEST_CODE**2  # the product of a code with itself; rounding moves a cosine by about 0.005
LISTS_PER_VECTOR = 4
CROWDED = 3  # times the average list
PANEL_BYTES = 1 << 28
QUERIES_AT_ONCE = 32 * TILE_ROWS  # their codes stay in the second-level cache
_WAY = INSTRUCTIONS["vnni" if INSTRUCTIONS["vnni"].feature in cpu_features() else "avx2"]


class Neighbours(NamedTuple):
    """Each query's nearest, best first. Where there are no more, the number is -1 and the cosine 0."""

    number: Array  # (m, k) int32
    cosine: Array  # (m, k) float32


class Panels(NamedTuple):
    """Codes laid out for the tile, list after list. A list starts at a panel, and its last is filled with -1."""

    lanes: Array  # (panels, steps, columns)
    bias: Array  # (panels, columns) of lanes
    number: Array  # (panels, columns) int32 row in the codes
    starts: Array  # (lists + 1,) int64 first panel


class Index(NamedTuple):
    codes: Array
    rows: Array  # of the codes, list after list
    starts: Array  # (lists + 1,) int64 first place in `rows`
    panels: Panels | None  # None if they would be too large: a search then lays out some lists at a time
    centres: Index | None
    probes: int
    halvings: Array  # (centres,) how often each centre's list is cut in two


def code_width(dimension: int) -> int:
    return dimension + -dimension % 4


def build_index(codes: Array, among: Array, workers: Workers, effort: float = np.inf) -> Index:
    """An index of the rows `among` of (n, code_width) int8 codes, in which a query meets about `effort` of them."""
    if len(among) <= 1.5 * effort:
        starts = np.array([0, len(among)])
        return Index(codes, among, starts, _packed(codes, among, starts, workers), None, 1, starts[:0])
    lists = int(3 * len(among) ** 0.5)
    chosen = codes[among[np.linspace(0, len(among) - 1, lists).astype(int)]]
    centres = build_index(chosen, np.arange(lists), workers)
    filed = nearest(centres, codes, among, LISTS_PER_VECTOR, workers).number
    sizes = np.bincount(filed[filed >= 0], minlength=lists)
    halvings = np.ceil(np.log2(np.maximum(sizes / (CROWDED * filed.size / lists), 1))).astype(np.int32).clip(0, 7)
    place, starts = grouped(_parts(filed, codes, among, chosen, halvings).ravel(), int((1 << halvings).sum()))
    probes = max(round(effort * lists / filed.size), LISTS_PER_VECTOR)
    rows = among[place // LISTS_PER_VECTOR]
    panels = _packed(codes, rows, starts, workers) if len(rows) * codes.shape[1] <= PANEL_BYTES else None
    return Index(codes, rows, starts, panels, centres, probes, halvings)


def nearest(
    index: Index, codes: Array, rows: Array, k: int, workers: Workers, least: float = 0.0, skip: Array | None = None
) -> Neighbours:
    """The k nearest to those rows of `codes`, among those above the cosine `least`. Each leaves out its `skip`."""
    number = np.full((len(rows), k), -1, np.int32)
    product = np.full((len(rows), k), int(least * ONE), np.int32)
    skip = np.full(len(rows), -1) if skip is None else skip
    lists = len(index.starts) - 1
    probed = np.zeros((len(rows), 1), np.int32)
    if index.centres is not None:
        probed = nearest(index.centres, codes, rows, min(index.probes, len(index.halvings)), workers).number
        probed = _parts(probed, codes, rows, index.centres.codes, index.halvings)

    def search(panels: Panels, key: Array, span: slice) -> None:
        place, starts = grouped(key[span].ravel(), len(panels.starts) - 1)
        asking = span.start + place // key.shape[1]
        _search(*panels, codes, rows, skip, asking, starts, lists > 1, number, product)

    step = max(
        4 * QUERIES_AT_ONCE, min(QUERIES_AT_ONCE * lists // index.probes, len(rows) // (2 * workers.threads) + 1)
    )
    for shelf in _shelves(index, probed, workers):
        workers.in_spans(partial(search, *shelf), len(rows), step)
    return Neighbours(number, np.where(number >= 0, product, 0).astype(np.float32) / ONE)


def _parts(near: Array, codes: Array, rows: Array, centres: Array, halvings: Array) -> Array:
    """The list for each of the (m, k) centres near some rows, or -1.

    The clearest faces of a frequent person are nearest to all of their others. So a crowded centre has several lists,
    and a vector's is told by the side of the centre that it lies on along the first few axes.
    """
    first = np.cumsum(1 << halvings, dtype=np.int32) - (1 << halvings)
    lists, (row, column) = np.where(near >= 0, first[near], -1), np.nonzero((near >= 0) & (halvings > 0)[near])
    centre = near[row, column]
    sides = np.packbits(codes[rows[row], :8] > centres[centre, :8], axis=1, bitorder="little")[:, 0]
    lists[row, column] += sides & ((1 << halvings[centre]) - 1)
    return lists


def _shelves(index: Index, probed: Array, workers: Workers) -> Iterator[tuple[Panels, Array]]:
    """The lists that are probed, as many at a time as memory allows, with each probe's place among them or -1."""
    if index.panels is not None:
        yield index.panels, probed
        return
    wanted = np.flatnonzero(np.bincount(probed[probed >= 0]))
    sizes = np.diff(index.starts)[wanted]
    shelf = np.cumsum(sizes) * index.codes.shape[1] // (PANEL_BYTES // 2)
    for lists in (wanted[shelf == one] for one in np.unique(shelf)):
        place = np.full(len(index.starts), -1, np.int32)
        place[lists] = np.arange(len(lists))
        rows = [index.rows[index.starts[one] : index.starts[one + 1]] for one in lists]
        yield _packed(index.codes, np.concatenate(rows), np.cumsum([0, *map(len, rows)]), workers), place[probed]


def grouped(key: Array, count: int) -> tuple[Array, Array]:
    """The places of the keys from 0 to `count` - 1, in a stable order, and where each key starts among them."""
    places, starts = np.empty(len(key), np.int64), np.zeros(count + 1, np.int64)
    _counting_sort(np.ascontiguousarray(key, np.int64), places, starts)
    return places[: starts[-1]], starts


def cosines(codes: Array, rows: Array, others: Array, other_rows: Array) -> Array:
    """The (m, k) cosines between m rows of `codes` and (m, k) rows of `others`; 0 where the latter is -1."""
    found = np.zeros(other_rows.shape, np.float32)
    _products(codes, np.ascontiguousarray(rows, np.int64), others, np.ascontiguousarray(other_rows, np.int32), found)
    return found


def _packed(codes: Array, rows: Array, starts: Array, workers: Workers) -> Panels:
    width, sizes = _WAY.columns, np.diff(starts)
    first = np.r_[0, np.cumsum(-(-sizes // width))]
    number = np.full((first[-1], width), -1, np.int32)
    number.ravel()[np.arange(len(rows)) + np.repeat(first[:-1] * width - starts[:-1], sizes)] = rows
    panels = np.zeros((len(number), codes.shape[1] // _WAY.depth, width), _WAY.lane)
    bias = np.zeros(number.shape, _WAY.lane)
    words = codes.view(_WAY.lane)
    workers.in_spans(lambda span: _pack(codes, words, number[span], panels[span], bias[span]), len(number), 256)
    return Panels(panels, bias, number, first)


@kernel
def _counting_sort(key: Array, places: Array, starts: Array) -> None:
    for place in range(len(key)):
        if key[place] >= 0:
            starts[key[place]] += 1
    for value in range(1, len(starts)):
        starts[value] += starts[value - 1]
    for place in range(len(key) - 1, -1, -1):
        if key[place] >= 0:
            starts[key[place]] -= 1
            places[starts[key[place]]] = place


@kernel
def _products(codes: Array, rows: Array, others: Array, other_rows: Array, found: Array) -> None:
    for place in range(len(rows)):
        code = codes[rows[place]]
        for column in range(other_rows.shape[1]):
            if other_rows[place, column] >= 0:
                other, total = others[other_rows[place, column]], np.int32(0)
                for axis in range(len(code)):
                    total = np.int32(total + np.int32(code[axis]) * np.int32(other[axis]))
                found[place, column] = total / ONE


@kernel
def _pack(codes: Array, words: Array, number: Array, panels: Array, bias: Array) -> None:
    for panel in range(len(number)):
        for column in range(number.shape[1]):
            row = number[panel, column]
            if row >= 0:
                total = np.int32(0)
                for axis in range(codes.shape[1]):
                    total = np.int32(total + codes[row, axis])
                bias[panel, column] = -LARGEST_CODE * total
                for step in range(words.shape[1]):
                    panels[panel, step, column] = words[row, step]


@kernel(inline="always")
def _keep(number: Array, product: Array, query: int, found: int, value: int, may_repeat: bool) -> None:
    """Put a neighbour in its place among a query's best so far, unless another list has already brought it."""
    place, repeats = number.shape[1] - 1, 0
    for earlier in range(number.shape[1] * may_repeat):
        repeats += number[query, earlier] == found
    while not repeats and place > 0 and product[query, place - 1] < value:
        number[query, place], product[query, place] = number[query, place - 1], product[query, place - 1]
        place -= 1
    if not repeats:
        number[query, place], product[query, place] = found, value


@kernel
def _search(
    panels: Array,
    bias: Array,
    filed: Array,
    first_panel: Array,
    codes: Array,
    rows: Array,
    skip: Array,
    asking: Array,
    starts: Array,
    may_repeat: bool,
    number: Array,
    product: Array,
) -> None:
    """Work each list into the results of the queries `asking[starts[list]:starts[list + 1]]`.

    A query's bias is minus the product that it has to beat, so the tile marks only the columns worth a look.
    """
    steps, depth, last = panels.shape[1], panels.itemsize, number.shape[1] - 1
    tiles = np.zeros((QUERIES_AT_ONCE // TILE_ROWS, steps, TILE_ROWS), np.uint32)
    needed = np.zeros(QUERIES_AT_ONCE, panels.dtype)
    masks, sums = np.empty(TILE_ROWS, np.int64), np.empty((TILE_ROWS, panels.shape[2]), panels.dtype)
    raised = np.empty(codes.shape[1], np.uint8)
    words = raised.view(panels.dtype)
    for one in range(len(starts) - 1):
        for start in range(starts[one], starts[one + 1], QUERIES_AT_ONCE):
            queries = asking[start : min(start + QUERIES_AT_ONCE, starts[one + 1])]
            for place in range(len(queries)):
                code, tile = codes[rows[queries[place]]], tiles[place // TILE_ROWS, :, place % TILE_ROWS]
                for axis in range(len(code)):
                    raised[axis] = code[axis] + LARGEST_CODE
                for step in range(steps):  # a 32-bit broadcast has to fill 16-bit lanes too
                    tile[step] = words[step] if depth == 4 else (words[step] & 0xFFFF) * 0x10001
                needed[place] = -1 - product[queries[place], last]
            for panel in range(first_panel[one], first_panel[one + 1]):
                columns, column_bias = panels[panel], bias[panel]
                for top in range(0, len(queries), TILE_ROWS):
                    if not tile_sums(tiles[top // TILE_ROWS], needed[top:], columns, column_bias, masks, sums):
                        continue
                    for place in range(top, min(top + TILE_ROWS, len(queries))):
                        query, mask, before = queries[place], masks[place - top], needed[place]
                        while mask:
                            column: int = trailing_zeros(mask)  # type: ignore[call-arg]
                            mask &= mask - 1
                            found, value = filed[panel, column], sums[place - top, column] - before
                            if value > product[query, last] and found >= 0 and found != skip[query]:
                                _keep(number, product, query, found, value, may_repeat)
                                needed[place] = -1 - product[query, last]
