"""How sure a face is of its identity: "which person", not "how similar".

An identity is a named person, with all their groups, or an unnamed group. A face's evidence for one is its best few
matches there. Only named people compete: an unnamed lookalike is most often a fragment of the same person. A match
lies in the face's block or along an edge, so the scan that made the groups also names everyone who could compete.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from facestore.engine.exact.blocks import members
from facestore.engine.exact.grouping import Tree
from facestore.engine.exact.link import BATCH, COLUMNS
from facestore.engine.jit import kernel
from facestore.engine.workers import Workers, spans
from facestore.records import Array

MATCHES = 10
MATCH_PROBABILITY = 0.5


def group_people(labels: Array, confirmed: Array) -> Array:
    """The (groups,) int64 person confirmed in each group, or -1."""
    person = np.full(labels.max(initial=-1) + 1, -1)
    named = (confirmed >= 0) & (labels >= 0)
    person[labels[named]] = confirmed[named]
    return person


def confidences(tree: Tree, labels: Array, workers: Workers) -> Array:
    """The (n,) float32 confidences. With confirmations, the tree's floor must be below MATCH_PROBABILITY."""
    faces = tree.faces
    person = group_people(labels, faces.confirmed)[labels]
    identity = np.where(person >= 0, faces.total + np.unique(person, return_inverse=True)[1], labels)
    grouped = np.bincount(labels)[labels] > 1

    def evidence(job: tuple[Array, Array]) -> Array:
        rows, columns = job
        best = np.zeros((len(rows), MATCHES), np.int32)
        for span in spans(len(columns), COLUMNS):
            grid = faces.grid(rows, columns[span])
            _keep_best(grid, rows, columns[span], int(MATCH_PROBABILITY * faces.one), best)
        return best

    jobs = [
        (rows[span], columns)
        for rows, columns in _comparisons(tree, identity, grouped, person >= 0)
        for span in spans(len(rows), BATCH)
    ]
    own, matches, total = np.zeros(faces.total), np.zeros(faces.total), np.zeros(faces.total)
    for (rows, columns), best in zip(jobs, workers.stream("Scoring", evidence, jobs), strict=True):
        summed, home = best.sum(1) / faces.one, identity[rows] == identity[columns[0]]
        total[rows] += summed
        own[rows[home]], matches[rows[home]] = summed[home], np.count_nonzero(best[home], axis=1)
    return np.divide(own * own, matches * total, out=np.zeros(faces.total), where=own > 0).astype(np.float32)


def _comparisons(tree: Tree, identity: Array, grouped: Array, named: Array) -> Iterator[tuple[Array, Array]]:
    """The grouped faces that may have a match in an identity, and that identity's faces."""
    for inside in members(identity, np.flatnonzero(grouped & ~named)):
        yield inside, inside
    if not named.any():
        return
    blocks = {tree.block[inside[0]]: inside for inside in members(tree.block, np.arange(len(identity)))}
    near, far = np.r_[tree.edges.first, tree.edges.second], np.r_[tree.edges.second, tree.edges.first]
    reached = {identity[near[ends[0]]]: far[ends] for ends in members(identity[near], np.flatnonzero(named[near]))}
    for inside in members(identity, np.flatnonzero(named)):
        around = [blocks[block] for block in np.unique(tree.block[inside])]
        rows = np.unique(np.concatenate([*around, reached.get(identity[inside[0]], inside)]))
        yield rows[grouped[rows]], inside


@kernel
def _keep_best(grid: Array, rows: Array, columns: Array, least: int, best: Array) -> None:
    """Work each row of the grid into that row of `best`, which falls from left to right. No face matches itself."""
    for row in range(len(rows)):
        for column in range(len(columns)):
            probability = grid[row, column]
            if probability > best[row, MATCHES - 1] and probability >= least and columns[column] != rows[row]:
                place = MATCHES - 1
                while place > 0 and best[row, place - 1] < probability:
                    best[row, place] = best[row, place - 1]
                    place -= 1
                best[row, place] = probability
