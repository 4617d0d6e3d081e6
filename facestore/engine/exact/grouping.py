"""Constrained average link over a whole library, exactly, without holding its pairs.

1. Group a sample, and put each face in the block of the large sample group that it resembles, if any.
2. Scan the pairs between blocks for edges, and unite the blocks that they tie closely.
3. Within each block, make every merge that no edge could forestall.
4. What is left can merge only within a connected component of the links that may still reach the threshold: those
   between the waiting groups of one block, and those that the edges allow. Finish each component.

Steps 1 and 2 only guess; steps 3 and 4 give the definition's answer for any guess.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from facestore.common.probability import logit
from facestore.engine.exact.blocks import Edges, components, members, pack, strong_links, unite_best
from facestore.engine.exact.link import BATCH, Merges, link
from facestore.engine.exact.pair_search import scan
from facestore.engine.exact.pairs import Faces
from facestore.engine.exact.tiles import Instruction
from facestore.engine.workers import Workers, spans
from facestore.records import Array

FLOOR_GAP = 0.3  # in log odds below the threshold. Wider finds more edges; narrower leaves more links to compute
SAMPLE_STEP = 32
SEED_FACES = 4  # a sample group of this many founds a block
SEED_PROBABILITY = 0.5
SEED_SLACK = 0.3  # a face joins from this much of the way down to the typical cosine, as its best pairs are edges
LARGE_BLOCK = 3000  # a smaller one is not worth sharing between threads


class Budget(NamedTuple):
    """What the engine may spend. None of it changes the result."""

    memory: int | None = None  # the most bytes for edges, and later for rows; by default 1 GB, or 2 KB a face if more
    unscanned: int = 2500  # up to this many faces are one block
    smallest_block: int = BATCH // 2
    instruction: Instruction | None = None  # by default the fastest


class Tree(NamedTuple):
    """Every merge down to some probability."""

    faces: Faces
    merges: Merges
    block: Array  # (n,) int64; a pair above the floor shares a block or is an edge
    edges: Edges

    def cut(self, min_probability: float = 0.0) -> Array:
        """The (n,) int64 groups had the merging stopped there, numbered from the largest."""
        made = self.merges.probability >= math.ceil(min_probability * self.faces.one)
        return by_size(components(self.faces.total, self.merges.first[made], self.merges.second[made]))


def by_size(labels: Array) -> Array:
    """The same groups numbered from 0, largest first and then by lowest face. A face labelled -1 is a group of one."""
    labels = np.where(labels < 0, -1 - np.arange(len(labels)), labels)
    _, first, inverse, size = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -size)))[inverse]


def grow(
    faces: Faces, min_probability: float, workers: Workers, floor: float = 1.0, budget: Budget | None = None
) -> Tree:
    """Merge down to `min_probability`. The tree knows of every pair above `floor` too."""
    budget = budget or Budget()
    memory = budget.memory or max(1 << 30, faces.total << 11)
    floor = min(floor, 1 / (1 + math.exp(FLOOR_GAP - logit(min_probability))))
    threshold = math.ceil(min_probability * faces.one)
    limits = (min(int(floor * faces.one), threshold - 1), threshold)
    block, edges = np.zeros(faces.total, np.int64), Edges.joined([])
    if faces.total > budget.unscanned:
        seeds = _seed_blocks(faces, min_probability, workers, budget)
        block, edges = scan(faces, seeds, limits[0], memory, workers, budget.instruction)
        block, edges = unite_best(edges, block, limits[1] - limits[0])

    link_all = partial(_link_blocks, faces, limits=limits, memory=memory, workers=workers)
    alone, packed = np.arange(faces.total), pack(block, budget.smallest_block)
    accompanied = np.flatnonzero(np.bincount(packed)[packed] > 1)
    early, waiting = link_all(members(packed, accompanied), alone, edges.between(packed).strongest(faces.total))
    lowest = components(faces.total, early.first, early.second)
    late, _ = link_all(_unsettled(lowest, waiting, block, edges, limits), lowest, np.zeros(faces.total, np.int64))
    return Tree(faces, _joined([early, late]), block, edges)


def link_within(faces: Faces, block: Array, min_probability: float, workers: Workers) -> Array:
    """For each face, the lowest face of its group, had each (n,) int64 block been a library of its own."""
    threshold, alone = math.ceil(min_probability * faces.one), np.arange(faces.total)
    blocks = members(block, np.flatnonzero(np.bincount(block)[block] > 1))
    merges, _ = _link_blocks(faces, blocks, alone, np.zeros_like(alone), (threshold - 1, threshold), 1 << 30, workers)
    return components(faces.total, merges.first, merges.second)


def _unsettled(lowest: Array, waiting: Array, block: Array, edges: Edges, limits: tuple[int, int]) -> list[Array]:
    """The faces of each component of groups that may still merge. Groups go by their `lowest` face."""
    first, second, _ = strong_links(edges, lowest, limits[1] - limits[0])
    held = np.flatnonzero(np.isin(lowest, waiting))
    _, earliest, which = np.unique(block[held], return_index=True, return_inverse=True)
    first, second = np.r_[first, lowest[held]], np.r_[second, lowest[held[earliest[which]]]]
    linked = np.isin(lowest, np.r_[first, second][np.tile(first != second, 2)])
    return members(components(len(lowest), first, second)[lowest], np.flatnonzero(linked))


def _seed_blocks(faces: Faces, min_probability: float, workers: Workers, budget: Budget) -> Array:
    """A block for each person with many faces, whose pairs would flood the scan, and one for every other face."""
    sample = np.random.default_rng(0).permutation(faces.total)[: faces.total // SAMPLE_STEP]
    vectors = faces.vectors[sample]
    free = Faces.of(vectors, sample, faces.calibration, np.exp2(faces.log_size[sample]), None)
    probability = min(min_probability, SEED_PROBABILITY)
    labels = grow(free, probability, workers, budget=budget).cut()
    seeds = [rows for rows in members(labels, np.arange(len(sample))) if len(rows) >= SEED_FACES]
    block = np.arange(faces.total)
    if not seeds:
        return block
    means = np.array([vectors[rows].mean(0) for rows in seeds])
    needed = faces.calibration.cosine_at(probability, float(np.median(faces.log_size)))
    needed -= SEED_SLACK * max(needed - float(np.square(vectors.mean(0)).sum()), 0)

    def assign(span: slice) -> None:
        cosines = faces.vectors[span] @ means.T
        block[span] = np.where(cosines.max(1) >= needed, faces.total + cosines.argmax(1), block[span])

    workers.map("Preparing", assign, spans(faces.total, 2048))
    return block


def _link_blocks(
    faces: Faces,
    blocks: list[Array],
    group: Array,
    outside: Array,
    limits: tuple[int, int],
    memory: int,
    workers: Workers,
) -> tuple[Merges, Array]:
    """The merges within each block, and the groups left waiting."""

    def in_turn(function: Callable[[Any], None], jobs: list[Any]) -> None:
        for job in jobs:
            workers.stop_if_abandoned()
            function(job)

    def on_all_threads(function: Callable[[Any], None], jobs: list[Any]) -> None:
        workers.progress("Linking large groups", 0, 0)
        workers.map(None, function, jobs)

    def on_one_thread(inside: Array) -> tuple[Merges, Array]:
        return link(faces, inside, group, outside, limits, memory // workers.threads, in_turn)

    # A block of m faces takes m * m of work, and about as many bytes of rows. One thread gets its share of each.
    share = min(sum(len(inside) ** 2 for inside in blocks), memory) // workers.threads
    blocks = sorted(blocks, key=len, reverse=True)
    shared = sum(len(inside) >= LARGE_BLOCK and len(inside) ** 2 > 1.1 * share for inside in blocks)
    results = [link(faces, inside, group, outside, limits, memory, on_all_threads) for inside in blocks[:shared]]
    results += workers.map("Linking groups", on_one_thread, blocks[shared:])
    waiting = np.concatenate([np.empty(0, np.int64)] + [waiting for _, waiting in results])
    return _joined([merges for merges, _ in results]), waiting


def _joined(parts: list[Merges]) -> Merges:
    nothing = Merges(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
    return Merges(*(np.concatenate(column) for column in zip(nothing, *parts, strict=True)))
