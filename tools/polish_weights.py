"""Tune weights on whole groupings. Regression judges each decision alone, but one join changes the odds of the next.

This is an evolution strategy: nudge the weights both ways at random on one library, and lean towards the better side.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from facestore.records import Array

Weights = dict[str, dict[str, float]]

NUDGE = 0.6  # in log odds
RATE = 0.5
BATCH = 16  # libraries a step


def shifted(weights: Weights, change: dict[str, Array], by: float) -> Weights:
    return {
        kind: {name: float(weight + by * step) for (name, weight), step in zip(old.items(), change[kind], strict=True)}
        for kind, old in weights.items()
    }


def nudges(terms: Array, weights: dict[str, float]) -> Array:
    """A matrix that turns standard normal numbers into a change of about NUDGE in the odds of the close calls."""
    close = terms[abs(terms @ list(weights.values())) < 2]
    moment = close.T @ close / len(close) + np.diag(0.1 * close.var(0) + 1e-4)
    return np.linalg.inv(np.linalg.cholesky(moment).T) * NUDGE / len(moment) ** 0.5


def polish(
    weights: Weights,
    terms: dict[str, Array],
    loss: Callable[[Any, Weights], float],
    cases: Sequence[Any],
    steps: int,
    pool: Executor,
) -> Weights:
    """The mean weights over the second half of the steps. `terms` holds a sample of options of each kind."""
    rng, history = np.random.default_rng(0), []
    shapes = {kind: nudges(terms[kind], weights[kind]) for kind in weights}
    for step in range(steps):
        batch = [cases[at] for at in rng.choice(len(cases), BATCH)]
        changes = [{kind: shape @ rng.normal(size=len(shape)) for kind, shape in shapes.items()} for _ in batch]
        tried = [shifted(weights, change, by) for by in (1, -1) for change in changes]
        up, down = np.reshape(list(pool.map(loss, batch * 2, tried)), (2, -1))
        for change, gain in zip(changes, np.clip(down - up, -0.2, 0.2), strict=True):
            weights = shifted(weights, change, RATE * gain * (1.3 - step / steps))
        history.append(weights)
    return {
        kind: {name: round(float(np.mean([then[kind][name] for then in history[steps // 2 :]])), 2) for name in names}
        for kind, names in weights.items()
    }
