"""Sketches of vectors: 64 bytes that recognise one vector at any length and precision, and no other face of its person.

Each byte is a random projection of the unit vector, modulo a short period. Rounding the vector barely moves a
projection, so the bytes stay close. Another photograph of the same person moves each by more than the period, so its
bytes are as unrelated as a stranger's. The whole periods, which say where the vector points, are never stored.
"""

from __future__ import annotations

import hashlib
from functools import lru_cache

import numpy as np

from facestore.records import Array

PROJECTIONS = 64
_PERIOD = 0.25  # in standard deviations of a projection
_MIN_AGREEMENT = 0.75  # the mean cosine between two sketches' angles: 1 for one vector, 0 +- 0.09 for unrelated ones
_BLOCK = 1024  # vectors and sketches compared at a time


def sketch(vector: bytes) -> bytes:
    """The sketch of a vector of little-endian float32."""
    turns = _turns(np.frombuffer(vector, "<f4")[None])
    return bytes((np.round(turns * 256) % 256).astype(np.uint8))


def recognised(vectors: Array, sketches: list[bytes]) -> Array:
    """(n,) bool: which of the (n, d) vectors one of the sketches was made from."""
    known = _on_circles(np.frombuffer(b"".join(sketches), np.uint8).reshape(-1, PROJECTIONS) / 256)
    found = np.zeros(len(vectors), bool)
    for start in range(0, len(vectors), _BLOCK):
        points = _on_circles(_turns(vectors[start : start + _BLOCK]))
        for first in range(0, len(known), _BLOCK):
            agreement = points @ known[first : first + _BLOCK].T / PROJECTIONS
            found[start : start + _BLOCK] |= agreement.max(axis=1) >= _MIN_AGREEMENT
    return found


def _turns(vectors: Array) -> Array:
    """(n, PROJECTIONS): each projection of each unit vector, in periods. Zero for a vector with no direction."""
    vectors = vectors.astype(np.float64)
    with np.errstate(all="ignore"):
        projections = vectors @ _directions(vectors.shape[1]) / np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.nan_to_num(projections / _PERIOD, posinf=0, neginf=0)


def _on_circles(turns: Array) -> Array:
    angles = (2 * np.pi * turns).astype(np.float32)
    return np.hstack([np.cos(angles), np.sin(angles)])


@lru_cache(maxsize=2)
def _directions(dimension: int) -> Array:
    """(dimension, PROJECTIONS) of unit variance. Stored sketches depend on them, so a hash draws them, not numpy."""
    drawn = np.frombuffer(hashlib.shake_256(b"facestore sketch").digest(dimension * PROJECTIONS), np.uint8)
    return (drawn.reshape(dimension, PROJECTIONS) - 127.5) * (np.sqrt(12) / 256)
