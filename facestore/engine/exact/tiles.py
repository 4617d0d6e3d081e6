"""Which pairs of int8 codes have a dot product, plus a bias from each side, of zero or more.

One register tile serves every instruction. A lane holds one column, and a step multiplies `depth` of its bytes with the
same bytes of a row, broadcast. The instructions want one side unsigned, so rows are raised by LARGEST_CODE and each
column's bias takes that back out. Lanes wrap around, so a sum is right whenever its final value fits the lane.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from facestore.engine.jit import cpu_features, kernel
from facestore.records import Array

LARGEST_CODE = 90  # 2 * (90 + 90) * 90 fits 16 bits, so vpmaddubsw never saturates
TILE_ROWS = 6
STRETCH = 4096

Stretches = list[tuple[int, int]]


class Instruction(NamedTuple):
    feature: str  # the CPU feature that it needs
    lane: Any  # the accumulator's type, which gives the bytes per step and lane
    lanes: int
    registers: int  # across one row of the tile

    @property
    def depth(self) -> int:
        return np.dtype(self.lane).itemsize

    @property
    def columns(self) -> int:
        return self.lanes * self.registers


INSTRUCTIONS = {
    "vnni": Instruction("avx512vnni", np.int32, 16, 4),
    "avx2": Instruction("avx2", np.int16, 16, 2),
}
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


def _call(builder: Any, name: str, result: Any, operands: list[Any]) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _multiply_add(builder: Any, total: Any, unsigned: Any, signed: Any) -> Any:
    """Add to each lane of `total` the products of that lane's bytes."""
    if total.type.element.width == 16:
        return builder.add(total, _call(builder, "llvm.x86.avx2.pmadd.ub.sw", total.type, [unsigned, signed]))
    operand = unsigned.type if binding.llvm_version_info[0] >= 22 else total.type
    operands = [total, builder.bitcast(unsigned, operand), builder.bitcast(signed, operand)]
    return _call(builder, "llvm.x86.avx512.vpdpbusd.512", total.type, operands)


def _broadcast(builder: Any, value: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, count)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), count)(None))


def _generate_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    rows, row_bias, columns, column_bias, masks = (
        context.make_array(kind)(context, builder, value) for kind, value in zip(signature.args, arguments, strict=True)
    )
    way = next(way for way in INSTRUCTIONS.values() if 8 * way.depth == signature.args[1].dtype.bitwidth)
    index = ir.IntType(64)
    sums = ir.VectorType(ir.IntType(8 * way.depth), way.lanes)
    packed = ir.VectorType(ir.IntType(8), way.lanes * way.depth)

    def load(array: Any, kind: Any, position: Any, plus: int) -> Any:
        address = builder.gep(builder.bitcast(array.data, kind.as_pointer()), [builder.add(position, index(plus))])
        return builder.load(address, align=1)

    totals = []
    for row in range(TILE_ROWS):
        own = _broadcast(builder, load(row_bias, sums.element, index(0), row), way.lanes)
        starts = [builder.add(own, load(column_bias, sums, index(0), part)) for part in range(way.registers)]
        totals.append([cgutils.alloca_once_value(builder, start) for start in starts])
    with cgutils.for_range(builder, builder.extract_value(rows.shape, 0)) as step:
        parts = [load(columns, packed, builder.mul(step.index, index(way.registers)), p) for p in range(way.registers)]
        for row in range(TILE_ROWS):
            word = load(rows, ir.IntType(32), builder.mul(step.index, index(TILE_ROWS)), row)
            spread = builder.bitcast(_broadcast(builder, word, packed.count // 4), packed)
            for total, part in zip(totals[row], parts, strict=True):
                builder.store(_multiply_add(builder, builder.load(total), spread, part), total)
    anything = index(0)
    for row in range(TILE_ROWS):
        mask = index(0)
        for part, total in enumerate(totals[row]):
            bits = builder.bitcast(builder.icmp_signed(">=", builder.load(total), sums(None)), ir.IntType(way.lanes))
            mask = builder.or_(mask, builder.shl(builder.zext(bits, index), index(part * way.lanes)))
        builder.store(mask, builder.gep(masks.data, [index(row)]))
        anything = builder.or_(anything, mask)
    return anything


def _type_tile(context: Any, rows: Any, row_bias: Any, columns: Any, column_bias: Any, masks: Any) -> Any:
    """Fill `masks` with one bit per passing column for each row of a tile, and return their union."""
    return types.int64(rows, row_bias, columns, column_bias, masks), _generate_tile


_tile: Any = intrinsic(_type_tile)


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
    masks = np.empty(TILE_ROWS, np.int64)
    for start in range(stretch[0], stretch[1], width):
        panel, panel_bias = panels[start // width], column_bias[start:]
        for tile in range(len(tiles)):
            top = tile * TILE_ROWS
            if first_column[top] >= start + width:
                break
            if not _tile(tiles[tile], row_bias[top:], panel, panel_bias, masks):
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
