"""Which pairs of int8 codes have a dot product, plus a bias from each side, of zero or more."""

from collections.abc import Iterator

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from facestore.engine.jit import cpu_features, kernel
from facestore.engine.tile import INSTRUCTIONS, LARGEST_CODE, TILE_ROWS, Instruction, tile_sums
from facestore.records import Array

STRETCH = 4096

Stretches = list[tuple[int, int]]


BLAS = Instruction("", np.int32, 16, 4)  # no instruction: the same codes go through a float32 matrix product


def usable_instructions() -> dict[str, Instruction]:
    """The ways that this CPU can screen, fastest first."""
    return {name: way for name, way in INSTRUCTIONS.items() if way.feature in cpu_features()} | {"blas": BLAS}


class Codes:
    """The codes of all faces, laid out as columns: (panel, step, column, byte)."""

    def __init__(self, count: int, rank: int, instruction: Instruction) -> None:
        self.instruction, self.count, self.rank = instruction, count, rank
        columns, depth = instruction.columns, instruction.depth
        self.panels = np.zeros((-(-count // columns), rank // depth, columns, depth), np.int8)
        self.bias = np.zeros(len(self.panels) * columns, np.int64)
        self.column_bias = np.zeros(len(self.bias), instruction.lane)

    def store(self, start: int, codes: Array, bias: Array) -> None:
        """Keep the (m, rank) int8 codes of the faces from `start`, which is the start of a panel."""
        columns, lane = self.instruction.columns, self.instruction.lane
        words = np.pad(codes, ((0, -len(codes) % columns), (0, 0))).view(lane)
        panels = words.reshape(-1, columns, words.shape[1]).transpose(0, 2, 1)
        self.panels.view(lane)[start // columns : start // columns + len(panels), :, :, 0] = panels
        faces = slice(start, start + len(codes))
        self.bias[faces] = bias
        self.column_bias[faces] = (bias - LARGEST_CODE * codes.sum(1, dtype=np.int32)).astype(lane)

    def load(self, faces: slice) -> Array:
        """The (m, rank) int8 codes of a slice that starts at a panel."""
        columns = self.instruction.columns
        panels = self.panels.view(self.instruction.lane)[faces.start // columns : -(-faces.stop // columns), :, :, 0]
        words = np.ascontiguousarray(panels.transpose(0, 2, 1))
        return words.view(np.int8).reshape(-1, self.rank)[: faces.stop - faces.start]

    def passing(self, rows: slice, columns: slice, first_column: Array) -> Iterator[tuple[Array, Array]]:
        """The rows and columns of the pairs that pass, a stretch of columns at a time. Both slices start at a panel.

        `first_column` (n,) int64 never falls; a row is paired with the columns from its entry on.
        """
        stretches = [
            (start, min(start + STRETCH, columns.stop)) for start in range(columns.start, columns.stop, STRETCH)
        ]
        way = self._passing_by_blas if self.instruction is BLAS else self._passing_by_tile
        return way(rows, stretches, first_column[rows])

    def _passing_by_tile(self, rows: slice, stretches: Stretches, first_column: Array) -> Iterator[tuple[Array, Array]]:
        raised = (self.load(rows).view(np.uint8) + np.uint8(LARGEST_CODE)).view(f"u{self.instruction.depth}")
        words = np.pad(raised, ((0, -len(raised) % TILE_ROWS), (0, 0))).astype(np.uint32)
        words *= 0x10001 if self.instruction.depth == 2 else 1  # a 32-bit broadcast then fills 16-bit lanes
        tiles = np.ascontiguousarray(words.reshape(-1, TILE_ROWS, words.shape[1]).transpose(0, 2, 1))
        row_bias = np.resize(self.bias[rows], len(words)).astype(self.instruction.lane)
        found = np.empty((len(raised) * STRETCH, 2), np.int32)
        for stretch in stretches:
            count = _passing(tiles, row_bias, first_column, self.panels, self.column_bias, stretch, found)
            yield found[:count, 0].astype(np.int64) + rows.start, found[:count, 1].astype(np.int64)

    def _passing_by_blas(self, rows: slice, stretches: Stretches, first_column: Array) -> Iterator[tuple[Array, Array]]:
        left, needed = self.load(rows).astype(np.float32), -self.bias[rows, None].astype(np.float32)
        for start, stop in stretches:
            products = left @ self.load(slice(start, stop)).astype(np.float32).T  # whole numbers, so exact
            products += self.bias[start:stop].astype(np.float32)
            row, column = np.divmod(np.flatnonzero(products >= needed), stop - start)
            wanted = column + start >= first_column[row]
            yield row[wanted] + rows.start, column[wanted] + start


@kernel
def _passing(
    tiles: Array,
    row_bias: Array,
    first_column: Array,
    panels: Array,
    column_bias: Array,
    stretch: tuple[int, int],
    found: Array,
) -> int:
    width, count = panels.shape[2], 0
    masks, sums = np.empty(TILE_ROWS, np.int64), np.empty((TILE_ROWS, width), row_bias.dtype)
    for start in range(stretch[0], stretch[1], width):
        panel, panel_bias = panels[start // width], column_bias[start:]
        for tile in range(len(tiles)):
            top = tile * TILE_ROWS
            if first_column[top] >= start + width:
                break
            if not tile_sums(tiles[tile], row_bias[top:], panel, panel_bias, masks, sums):
                continue
            for row in range(top, min(top + TILE_ROWS, len(first_column))):
                mask = masks[row - top]
                while mask:
                    column = start + trailing_zeros(mask)  # type: ignore[call-arg]
                    mask &= mask - 1
                    if first_column[row] <= column < stretch[1]:
                        found[count, 0], found[count, 1] = row, column
                        count += 1
    return count
