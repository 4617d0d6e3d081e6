"""The trained scorer: a small neural network from measurements to log odds. tools/train_scorer.py makes its weights."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facestore.common.probability import sigmoid
from facestore.records import Array

WEIGHTS = Path(__file__).with_name("scorer.json")
LARGE_GUEST = 32  # shots, from which the cost of a wrong join counts as growing no more
BELONGS, MAIN, RECURS = range(3)
"""Its outputs: that the guest is the host's person; that a face is the main person of the group that it is in; and
that the guest's person has several other faces, wherever they are."""


class Costs(NamedTuple):
    """What a wrong join costs, as the logarithm of its ratio to what a right one gains."""

    stranger: float  # of someone who belongs nowhere
    stray: float  # of a face that needs correcting anyway, since its person is in some other group
    doubling: float  # added for each doubling of the guest, since each wrong face is a correction


class Scorer(NamedTuple):
    layers: list[tuple[Array, Array]]  # float32 weights and biases, with a ReLU between layers
    costs: Costs

    def margin(self, odds: Array, shots: Array | int) -> Array:
        """The logarithm of a join's expected gain over its expected cost, given its (m, 3) odds and guests' sizes."""
        stranger = np.minimum(sigmoid(-odds[:, RECURS]) / np.maximum(sigmoid(-odds[:, BELONGS]), 1e-6), 1)
        cost = self.costs.stray + stranger * (self.costs.stranger - self.costs.stray)
        return odds[:, BELONGS] - cost - self.costs.doubling * np.log2(np.minimum(shots, LARGE_GUEST))

    def odds(self, measured: Array) -> Array:
        """The (m, 3) log odds of (m, MEASUREMENTS) measurements."""
        for weights, bias in self.layers[:-1]:
            measured = measured @ weights
            measured += bias
            np.maximum(measured, 0, out=measured)
        return measured @ self.layers[-1][0] + self.layers[-1][1]

    @classmethod
    def read(cls, path: Path) -> Scorer:
        stored = json.loads(path.read_bytes())
        layers = [(np.array(weights, np.float32), np.array(bias, np.float32)) for weights, bias in stored["layers"]]
        return cls(layers, Costs(**stored["costs"]))


@cache
def shipped() -> Scorer:
    return Scorer.read(WEIGHTS)
