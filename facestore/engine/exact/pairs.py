"""The exact probability of a pair of faces, as a fixed-point integer.

A pair gets the same integer wherever it is computed. Its cosine is always summed in one order (lane by lane, then by a
fixed tree), which BLAS does not promise, and the sigmoid is plain float32 arithmetic. Sums of these integers are
therefore exact, and equal means tie whatever the order of summing or the number of threads.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from facestore.common.probability import log_sizes
from facestore.engine.jit import cpu_features, kernel
from facestore.records import Array, Calibration

LANES = 16 if "avx512f" in cpu_features() else 8
FINEST_BITS = 30


class Faces(NamedTuple):
    """Faces with all that a pair's probability and constraints depend on."""

    vectors: Array  # (n, d) float32, unit length, d a multiple of LANES
    log_size: Array  # (n,) float32 log2 of the crop size
    image: Array  # (n,) int64
    confirmed: Array  # (n,) int64 person, or -1
    calibration: Calibration
    one: int  # probability 1 in fixed point

    @classmethod
    def of(
        cls, vectors: Array, image: Array, calibration: Calibration, crop_px: Array | None, confirmed: Array | None
    ) -> "Faces":
        count, dimension = vectors.shape
        if dimension % LANES:
            vectors = np.pad(vectors, ((0, 0), (0, -dimension % LANES)))
        confirmed = np.full(count, -1) if confirmed is None else confirmed
        most_cross_pairs = count * count // 4
        return cls(
            np.require(vectors, np.float32, ["C", "W"]),
            log_sizes(np.full(count, np.nan) if crop_px is None else crop_px),
            np.array(image, np.int64),
            np.array(confirmed, np.int64),
            Calibration(*map(float, calibration)),
            1 << min(FINEST_BITS, 62 - most_cross_pairs.bit_length()),
        )

    @property
    def total(self) -> int:
        return len(self.vectors)

    def grid(self, rows: Array, columns: Array) -> Array:
        """The (rows, columns) int32 probabilities between two int64 lists of faces."""
        cosines = np.empty((len(rows) + -len(rows) % 3, len(columns) + -len(columns) % 4), np.float32)
        _grid_cosines(self.vectors, rows, columns, cosines)
        probabilities = np.empty((len(rows), len(columns)), np.int32)
        _to_probabilities(cosines, self.log_size[rows], self.log_size[columns], self._terms(), probabilities)
        return probabilities

    def listed(self, first: Array, second: Array) -> Array:
        """The int32 probability of each pair (first[i], second[i])."""
        cosines = np.empty((1, len(first) + -len(first) % 4), np.float32)
        _listed_cosines(self.vectors, first, second, cosines)
        smaller = np.minimum(self.log_size[first], self.log_size[second])
        probabilities = np.empty((1, len(first)), np.int32)
        _to_probabilities(cosines, np.full(1, np.inf, np.float32), smaller, self._terms(), probabilities)
        return probabilities[0]

    def _terms(self) -> Array:
        return np.array([*self.calibration, self.one], np.float32)


def _lanes(builder: Any, first: Any, second: Any, picked: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(picked)), list(picked)))


def _four_sums(builder: Any, totals: list[Any]) -> Any:
    """One vector of the lane sums of four vectors, each added up by the same tree."""
    while (width := totals[0].type.count) > 4:
        low, high = range(width // 2), range(width // 2, width)
        totals = [builder.fadd(_lanes(builder, t, t, low), _lanes(builder, t, t, high)) for t in totals]
    while len(totals) > 1:
        totals = [
            builder.fadd(_lanes(builder, a, b, (0, 2, 4, 6)), _lanes(builder, a, b, (1, 3, 5, 7)))
            for a, b in zip(totals[::2], totals[1::2], strict=True)
        ]
    return totals[0]


def _dot_products(layout: list[list[tuple[int, int]]]) -> Any:
    """An intrinsic that takes a tuple of faces and stores, for each row of `layout`, the four cosines that it lists."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vectors = context.make_array(signature.args[0])(context, builder, arguments[0])
        output = context.make_array(signature.args[2])(context, builder, arguments[2])
        dimension, width = builder.extract_value(vectors.shape, 1), builder.extract_value(output.shape, 1)
        starts = [
            builder.gep(vectors.data, [builder.mul(f, dimension)]) for f in cgutils.unpack_tuple(builder, arguments[1])
        ]
        vector = ir.VectorType(ir.FloatType(), LANES)
        name = f"llvm.{'fma' if 'fma' in cpu_features() else 'fmuladd'}.v{LANES}f32"
        multiply_add = cgutils.get_or_insert_function(builder.module, ir.FunctionType(vector, [vector] * 3), name)
        totals = {pair: cgutils.alloca_once_value(builder, vector(None)) for row in layout for pair in row}
        with cgutils.for_range_slice(builder, dimension.type(0), dimension, dimension.type(LANES)) as (position, _):
            loaded: dict[int, Any] = {}
            for pair in sorted(totals, key=lambda pair: pair[::-1]):
                for face in set(pair) - set(loaded):
                    address = builder.bitcast(builder.gep(starts[face], [position]), vector.as_pointer())
                    loaded[face] = builder.load(address, align=4)
                operands = [loaded[pair[0]], loaded[pair[1]], builder.load(totals[pair])]
                builder.store(builder.call(multiply_add, operands), totals[pair])
        for number, row in enumerate(layout):
            sums = _four_sums(builder, [builder.load(totals[pair]) for pair in row])
            offset = builder.add(builder.mul(builder.add(arguments[3], width.type(number)), width), arguments[4])
            builder.store(sums, builder.bitcast(builder.gep(output.data, [offset]), sums.type.as_pointer()), align=4)

    @intrinsic
    def dot_products(context: Any, vectors: Any, faces: Any, output: Any, row: Any, column: Any) -> Any:
        return types.void(vectors, faces, output, types.int64, types.int64), generate

    return dot_products


_three_by_four = _dot_products([[(row, column) for column in range(3, 7)] for row in range(3)])
_four_pairs = _dot_products([[(pair, pair + 4) for pair in range(4)]])


@kernel
def _four(faces: Array, start: int) -> tuple[int, int, int, int]:
    """Four faces from `start`, repeating the last at the end of the list."""
    last = len(faces) - 1
    return faces[start], faces[min(start + 1, last)], faces[min(start + 2, last)], faces[min(start + 3, last)]


@kernel
def _grid_cosines(vectors: Array, rows: Array, columns: Array, cosines: Array) -> None:
    for column in range(0, len(columns), 4):
        right = _four(columns, column)
        for row in range(0, len(rows), 3):
            _three_by_four(vectors, _four(rows, row)[:3] + right, cosines, row, column)


@kernel
def _listed_cosines(vectors: Array, first: Array, second: Array, cosines: Array) -> None:
    for pair in range(0, len(first), 4):
        _four_pairs(vectors, _four(first, pair) + _four(second, pair), cosines, 0, pair)


@kernel
def _to_probabilities(cosines: Array, row_size: Array, column_size: Array, terms: Array, output: Array) -> None:
    """`Calibration.probability` in fixed point, written out so that it vectorises.

    The smaller tail is computed, to keep precision near 1.
    """
    slope, intercept, size_weight, one = terms[0], terms[1], terms[2], terms[3]
    single = np.float32
    for row in range(len(row_size)):
        size, source, target = row_size[row], cosines[row], output[row]
        for column in range(len(column_size)):
            smaller = size if size < column_size[column] else column_size[column]
            odds = slope * source[column] + (intercept + size_weight * smaller)
            power = abs(odds) * single(-1.4426950408889634)  # exp(-|odds|) is 2 ** power
            power = power if power > single(-40) else single(-40)
            whole = np.rint(power)
            part = (power - whole) * single(0.6931471805599453)
            series = single(1 / 24) + part * (single(1 / 120) + part * (single(1 / 720) + part * single(1 / 5040)))
            series = single(1) + part * (single(1) + part * (single(1 / 2) + part * (single(1 / 6) + part * series)))
            small = series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)
            tail = np.int32(small / (single(1) + small) * one + single(0.5))
            target[column] = np.int32(one) - tail if odds > 0 else tail
