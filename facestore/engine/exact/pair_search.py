"""The pair scan: every pair of faces in different blocks whose probability is above a floor.

Faces are sorted by block, so that the pairs within one are skipped whole. The screen loses no pair, and what it lets
through is rescored exactly. When the edges outgrow their memory, blocks are united until enough of them lie inside.
"""

from __future__ import annotations

import numpy as np

from facestore.engine.exact.blocks import Edges, unite_best
from facestore.engine.exact.pairs import Faces
from facestore.engine.exact.screen import encode
from facestore.engine.exact.tiles import BLAS, STRETCH, Instruction, usable_instructions
from facestore.engine.workers import Workers, spans
from facestore.records import Array

ROWS = 384  # their codes stay in the second-level cache; a multiple of every tile's rows and columns
COLUMNS = 8 * STRETCH
BYTES_PER_EDGE = 48  # with the working copies that uniting blocks needs


def scan(
    faces: Faces, block: Array, floor: int, memory: int, workers: Workers, way: Instruction | None = None
) -> tuple[Array, Edges]:
    """The blocks, united if `memory` bytes demanded it, and all edges between them.

    `block` is (n,) int64; `np.arange(n)` asks for every pair. `floor` is in fixed point.
    """
    way = way or next(iter(usable_instructions().values()))
    order = np.argsort(block, kind="stable")
    first_column = np.searchsorted(block[order], block[order], side="right")
    jobs = _jobs(first_column, way)
    if not jobs:
        return block, Edges.joined([])
    codes = encode(faces, order, block, max(floor, 0.25) / faces.one, way, workers)

    def find(job: tuple[slice, slice]) -> Edges:
        found = []
        for row, column in codes.passing(*job, first_column):
            first, second, now = order[row], order[column], block
            crossing = now[first] != now[second]
            first, second = first[crossing], second[crossing]
            excess = faces.listed(first, second) - np.int32(floor)
            above = excess > 0
            found.append(Edges(first[above].astype(np.int32), second[above].astype(np.int32), excess[above]))
        return Edges.joined(found)

    parts, held, most = [], 0, memory // BYTES_PER_EDGE
    for part in workers.stream("Comparing faces", find, jobs):
        parts.append(part)
        held += len(part.first)
        if held > most:
            block, part = unite_best(Edges.joined(parts), block, 0.0, keep=most // 2)
            parts, held = [part], len(part.first)
    return block, Edges.joined(parts).between(block)


def _jobs(first_column: Array, way: Instruction) -> list[tuple[slice, slice]]:
    count = len(first_column)
    return [
        (rows, slice(start, min(start + COLUMNS, count)))
        for rows in spans(count, 4 * ROWS if way is BLAS else ROWS)
        if (first := int(first_column[rows.start])) < count
        for start in range(first - first % way.columns, count, COLUMNS)
    ]
