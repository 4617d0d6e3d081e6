"""Dividing one group's faces between two sides, and telling whether the sides are two people.

Two-means cuts any set of faces in two, so a cut alone proves nothing. The sides are distinct if they are much less like
each other than like themselves, or if hardly a face lies between them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from facestore.records import Array

ROUNDS = 6
TRIED = 300  # faces, on which a large group is first tried for a division
LIKENESS = 0.65  # of the cosine within the sides. One person's looks are nearer to each other than that
GAP = 2.5  # standard deviations from each side to the border. Cutting one hump in two gives about 1.3
FEWEST_TO_DIVIDE = 4
FEWEST_FOR_A_GAP = 5  # on each side


class Division(NamedTuple):
    """Which faces go with the second side."""

    nearest: Array  # (m,) bool, by the seeds alone
    converged: Array  # (m,) bool, by two-means
    distinct: bool  # whether the latter parts two people, each seed with its own


def divide(directions: Array, ones: Array, others: Array) -> Division:
    """Divide (m, d) unit vectors, seen from the library's centre, given two (m,) bool masks of seeds."""
    lean = directions @ (directions[others].mean(0) - directions[ones if ones.any() else ~others].mean(0))
    nearest = side = others | ((lean > 0) & ~ones)
    for _ in range(ROUNDS):
        if min(np.count_nonzero(side), np.count_nonzero(~side)) < 2:
            return Division(nearest, side, False)
        likeness = _likeness(directions, side)
        before, lean = side, likeness[:, 1] - likeness[:, 0]
        side = others | ((lean > 0) & ~ones)
        if (side == before).all():
            break
    first, second, between = likeness[~before, 0].mean(), likeness[before, 1].mean(), likeness[before, 0].mean()
    apart = between < LIKENESS * np.sqrt(max(first * second, 0))
    spread = np.sqrt(np.average([lean[~before].var(), lean[before].var()], weights=np.bincount(before)))
    gap = (
        np.bincount(before).min() >= FEWEST_FOR_A_GAP and lean[before].mean() - lean[~before].mean() > 2 * GAP * spread
    )
    return Division(nearest, before, bool((apart or gap) and lean[others].mean() > 0 >= lean[ones].sum()))


def _likeness(directions: Array, side: Array) -> Array:
    """The (m, 2) mean cosine of each face to the other faces of either side."""
    belongs = np.column_stack([~side, side]).astype(np.float32)
    return (directions @ (belongs.T @ directions).T - belongs) / (belongs.sum(0) - belongs)


def sides(faces: Array, directions: Callable[[Array], Array]) -> list[Array]:
    """Some faces as one side, or as several distinct ones, with no seeds given. `directions` gives unit vectors."""
    if len(faces) < FEWEST_TO_DIVIDE:
        return [faces]
    rows, sample = np.arange(len(faces)), directions(faces[:TRIED])
    residuals = sample - sample.mean(0)
    along = residuals @ residuals[np.argmax(np.vecdot(residuals, residuals))]
    for _ in range(6):  # power iteration finds the main direction, and its two ends are the seeds
        along = residuals @ (along / max(np.linalg.norm(along), 1e-9) @ residuals)
    seeds = rows == along.argmin(), rows == along.argmax()
    division = divide(sample, *(seed[:TRIED] for seed in seeds))
    if division.distinct and len(rows) > TRIED:
        division = divide(directions(faces), *seeds)
    if not division.distinct:
        return [faces]
    return sides(faces[~division.converged], directions) + sides(faces[division.converged], directions)
