"""A register tile of int8 dot products: six rows against a panel of columns, each sum with a bias from either side.

One tile serves every instruction. A lane holds one column, and a step multiplies `depth` of its bytes with the same
bytes of a row, broadcast. The instructions want one side unsigned, so rows are raised by LARGEST_CODE and each column's
bias takes that back out. Lanes wrap around, so a sum is right whenever its final value fits the lane.

The tile is compiled into its callers, whose cache notices no edit here: after one, delete their `__pycache__`.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from facestore.engine.jit import cpu_features

LARGEST_CODE = 90  # 2 * (90 + 90) * 90 fits 16 bits, so vpmaddubsw never saturates
TILE_ROWS = 6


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


def _call(builder: Any, name: str, result: Any, operands: list[Any]) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _byte_products(builder: Any, lanes: Any, unsigned: Any, signed: Any) -> Any:
    """What vpmaddubsw gives, in operations that every CPU has."""
    left, right, eight = builder.bitcast(unsigned, lanes), builder.bitcast(signed, lanes), lanes([8] * lanes.count)
    low = builder.mul(builder.lshr(builder.shl(left, eight), eight), builder.ashr(builder.shl(right, eight), eight))
    return builder.add(low, builder.mul(builder.lshr(left, eight), builder.ashr(right, eight)))


def _multiply_add(builder: Any, total: Any, unsigned: Any, signed: Any) -> Any:
    """Add to each lane of `total` the products of that lane's bytes."""
    if total.type.element.width == 16 and "avx2" not in cpu_features():
        return builder.add(total, _byte_products(builder, total.type, unsigned, signed))
    if total.type.element.width == 16:
        return builder.add(total, _call(builder, "llvm.x86.avx2.pmadd.ub.sw", total.type, [unsigned, signed]))
    operand = unsigned.type if binding.llvm_version_info[0] >= 22 else total.type
    operands = [total, builder.bitcast(unsigned, operand), builder.bitcast(signed, operand)]
    return _call(builder, "llvm.x86.avx512.vpdpbusd.512", total.type, operands)


def _broadcast(builder: Any, value: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, count)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), count)(None))


def _generate_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    rows, row_bias, columns, column_bias, masks, output = (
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
            place = builder.gep(builder.bitcast(output.data, sums.as_pointer()), [index(row * way.registers + part)])
            builder.store(builder.load(total), place, align=1)
            bits = builder.bitcast(builder.icmp_signed(">=", builder.load(total), sums(None)), ir.IntType(way.lanes))
            mask = builder.or_(mask, builder.shl(builder.zext(bits, index), index(part * way.lanes)))
        builder.store(mask, builder.gep(masks.data, [index(row)]))
        anything = builder.or_(anything, mask)
    return anything


def _type_tile(context: Any, rows: Any, row_bias: Any, columns: Any, column_bias: Any, masks: Any, sums: Any) -> Any:
    """Store the sums, fill `masks` with a bit for each that is zero or more, row by row, and return their union."""
    return types.int64(rows, row_bias, columns, column_bias, masks, sums), _generate_tile


tile_sums: Any = intrinsic(_type_tile)
