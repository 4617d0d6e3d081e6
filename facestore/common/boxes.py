"""Boxes around faces."""

from collections.abc import Sequence
from typing import TypeAlias

Box: TypeAlias = tuple[float, float, float, float]  # left, top, width, height, as fractions of the image


def overlap(first: Sequence[float], second: Sequence[float]) -> float:
    """Intersection over union of two boxes, each left, top, width and height."""
    width = min(first[0] + first[2], second[0] + second[2]) - max(first[0], second[0])
    height = min(first[1] + first[3], second[1] + second[3]) - max(first[1], second[1])
    shared = max(width, 0) * max(height, 0)
    return shared and shared / (first[2] * first[3] + second[2] * second[3] - shared)
