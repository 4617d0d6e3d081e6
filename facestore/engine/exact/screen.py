"""Int8 codes that let through every pair of faces at or above a probability, and few others.

Write a vector as mean + P y + r, where P holds the leading principal directions and r is what they miss, and let the
code be q = round(scale * y), off by e = y - q / scale. Then, exactly,

    cosine = mean.x1 + mean.x2 - mean.mean + q1.q2 / scale^2 + e1.y2 + (q1 / scale).e2 + r1.r2

Each of the last three terms is at most the product of two lengths, and ab <= (k a^2 + b^2 / k) / 2 for any k > 0. So
the cosine is at most q1.q2 / scale^2 plus one number from each face, built from that face's own measured errors. That
number, less half the cosine needed, is its bias. Samples choose the rank and the scale, which affect only the speed.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from facestore.common.probability import logit
from facestore.engine.exact.pairs import Faces
from facestore.engine.exact.tiles import LARGEST_CODE, Codes, Instruction
from facestore.engine.workers import Workers, spans
from facestore.records import Array

RANK_STEP = 16
RESCORING_COST = 12_000  # rescoring one pair takes as long as screening about this many dimensions
LARGEST_SUM = 32_767  # what the narrowest lane holds
TRIAL_FACES = 768


class _Basis(NamedTuple):
    mean: Array  # (d,) float32
    directions: Array  # (d, rank) float32, orthonormal
    scale: float
    balance: float  # k above: a typical length of y over a typical length of e


def encode(faces: Faces, order: Array, cell: Array, floor: float, way: Instruction, workers: Workers) -> Codes:
    """The codes of the faces in `order`. Pairs within one `cell` are not going to be screened."""
    needed = _half_needed(faces, floor)
    basis = _choose_basis(faces.vectors, needed, cell, workers)
    codes = Codes(faces.total, basis.directions.shape[1], way)

    def store(span: slice) -> float:
        rounded, bias = _quantise(faces.vectors[order[span]], needed[order[span]], basis)
        codes.store(span.start, rounded.astype(np.int8), bias)
        return float((_squares(rounded) + 2 * bias).max())  # no pair's sum exceeds the larger of its two faces' own

    while (largest := max(workers.map("Preparing", store, spans(faces.total, 1024)))) > LARGEST_SUM:
        basis = basis._replace(scale=0.97 * basis.scale * (LARGEST_SUM / largest) ** 0.5)
    return codes


def _half_needed(faces: Faces, floor: float) -> Array:
    """A number per face, such that a pair reaches `floor` only if its cosine reaches the sum of its two numbers."""
    slope, intercept, size_weight = faces.calibration
    term = size_weight * faces.log_size.astype(np.float64)
    half = term / 2  # the pair has the smaller term, which is at most their mean
    if size_weight < 0:  # then it has the larger
        half = np.median(half) + np.maximum(term - np.median(term), 0)
    rounding = 1e-3 + 1e-6 * (abs(intercept) + np.abs(term).max())  # of the float32 log odds
    needed = ((logit(floor) - intercept - rounding) / 2 - half) / slope - 2.0**-21 * faces.vectors.shape[1] - 1e-5
    return np.clip(needed, -4, 2)  # a pair with a face at -4 passes, as it would with less


def _squares(vectors: Array) -> Array:
    return np.einsum("ij,ij->i", vectors, vectors)


def _quantise(vectors: Array, needed: Array, basis: _Basis) -> tuple[Array, Array]:
    """Whole-numbered float32 codes, and int64 biases."""
    centred = vectors - basis.mean
    kept = centred @ basis.directions
    missed = np.maximum(_squares(centred) - _squares(kept), 0)
    kept *= np.float32(basis.scale)
    rounded = np.clip(np.rint(kept), -LARGEST_CODE, LARGEST_CODE)
    length = np.maximum(_squares(kept), _squares(rounded))
    error = (basis.balance * _squares(kept - rounded) + length / basis.balance) / 2
    own = vectors @ basis.mean - basis.mean @ basis.mean / 2 + missed / 2 - needed
    return rounded, np.ceil(own * basis.scale**2 + error).astype(np.int64)


def _choose_basis(vectors: Array, needed: Array, cell: Array, workers: Workers) -> _Basis:
    """The rank at which screening and rescoring cost least together, tried on faces that the directions never saw."""
    shuffled = np.random.default_rng(0).permutation(len(vectors))
    trial, sample = shuffled[:TRIAL_FACES], shuffled[-min(len(vectors) // 4 + 1, 16_384) :]
    mean = vectors[sample[:2048]].mean(0)

    def scatter(span: slice) -> Array:
        centred = vectors[sample[span]] - mean
        return centred.T @ centred

    total = sum(workers.stream(None, scatter, spans(len(sample), 2048)))
    directions = workers.map(None, np.linalg.eigh, [np.asarray(total, np.float64)])[0][1][:, ::-1]
    rank, scale, balance = _cheapest(vectors[trial], needed[trial], cell[trial], mean, directions.astype(np.float32))
    mixing = np.linalg.qr(np.random.default_rng(0).standard_normal((rank, rank)))[0]  # evens out the components
    return _Basis(mean, (directions[:, :rank] @ mixing).astype(np.float32), scale, balance)


def _cheapest(vectors: Array, needed: Array, cell: Array, mean: Array, directions: Array) -> tuple[int, float, float]:
    projected = (vectors - mean) @ directions
    own = (vectors @ mean - mean @ mean / 2 - needed).astype(np.float32)
    left, right = slice(0, None, 2), slice(1, None, 2)
    screened = cell[left, None] != cell[right]
    margins = own[left, None] + own[right]
    exact = margins + projected[left] @ projected[right].T
    lowest = -np.quantile(exact, 0.001) if exact.size else 0  # sums below the lane's range would pass, at a cost
    whole, kept = _squares(projected), np.zeros(len(vectors), np.float32)
    options = []
    for rank in range(RANK_STEP, directions.shape[1] + RANK_STEP, RANK_STEP):
        added = projected[:, rank - RANK_STEP : rank]
        margins += added[left] @ added[right].T
        kept += _squares(added)
        rank, length = min(rank, directions.shape[1]), max(float(np.median(kept)) ** 0.5, 1e-3)
        widest = max(float((whole + 2 * own).max()) + 0.08 * length, lowest, 1e-3)
        scale = min((LARGEST_SUM / widest) ** 0.5, LARGEST_CODE * rank**0.5 / (4.5 * length))
        error = (rank / 12) ** 0.5 / scale
        slack = (whole - kept) / 2 + error * length
        passing = np.count_nonzero(screened & (margins + slack[left, None] + slack[right] >= 0)) / max(margins.size, 1)
        options.append((rank + RESCORING_COST * passing, rank, scale, length / error))
    return min(options)[1:]
