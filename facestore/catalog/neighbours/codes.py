"""Vectors as short bit strings, for the neighbour index.

Each bit says on which side of a plane through the library's centre a vector lies, so near vectors differ in few bits.
Planes through the origin would not do: some models put every face in one corner of the space. A vector has a plane
for each of its axes, and one with fewer than `LEAST_BITS` axes gets more from fixed rotations.
"""

from __future__ import annotations

import hashlib
from functools import lru_cache

import numpy as np

from facestore.records import Array

LEAST_BITS = 512


def bit_count(dimension: int) -> int:
    return max(LEAST_BITS, -(-dimension // 8) * 8)


def encode(vectors: Array, centre: Array) -> list[bytes]:
    """One code for each of (n, d) float32 unit vectors."""
    sides = vectors > centre if len(centre) >= LEAST_BITS else (vectors - centre) @ _planes(len(centre)) > 0
    packed = np.packbits(sides, axis=1)
    return list(packed.view(f"V{packed.shape[1]}").ravel().tolist())


@lru_cache(maxsize=4)
def _planes(dimension: int) -> Array:
    """(d, LEAST_BITS) normals. They come from a hash, since numpy's random streams may change between versions."""
    rotations = -(-LEAST_BITS // dimension)
    noise = np.frombuffer(hashlib.shake_128(b"facestore").digest(2 * rotations * dimension**2), "<i2")
    bases, triangles = np.linalg.qr(noise.reshape(rotations, dimension, dimension).astype(np.float64))
    bases *= np.sign(np.diagonal(triangles, axis1=1, axis2=2))[:, None, :]  # QR leaves each column's sign open
    return np.ascontiguousarray(np.hstack(list(bases))[:, :LEAST_BITS], dtype=np.float32)
