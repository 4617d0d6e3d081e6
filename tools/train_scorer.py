#!/usr/bin/env python3
"""Train the scorer's weights on simulated libraries.

    tools/train_scorer.py DATA                                  # writes the weights that the package ships
    tools/train_scorer.py DATA --without fiw --output fiw.json  # a source or a model left out

The scorer learns from the pairs that its own runs meet (dataset aggregation): each pass groups fresh libraries with
the latest weights, labels a sample of the pairs that were weighed, and fits to all passes so far.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from face_sets import MODELS, FaceSet, own_labels
from simulation import Simulator
from threadpoolctl import threadpool_limits

from facestore.common.probability import sigmoid
from facestore.engine.people.assembly import Assembly
from facestore.engine.people.groups import COUNT
from facestore.engine.people.measurements import (
    BEYOND_CHANCE,
    INSIDE,
    LINKED,
    MEASUREMENTS,
    OF_LIBRARY,
    SHARED,
    SHARED_PART,
    UNKNOWN_WHEN_STORED,
    Pairs,
)
from facestore.engine.people.scorer import BELONGS, WEIGHTS, Costs, Scorer
from facestore.engine.people.unsupervised import Method, group_library
from facestore.engine.people.weighing import weigh
from facestore.engine.workers import Workers
from facestore.records import Array

PASSES = (0.03, 0.1, 0.27, 0.6)  # shares of the libraries
SMALL_PASS = 0.25  # a last one, of libraries so small that they cost little and the others hardly weigh them
HIDDEN = (128, 48)
BATCH = 1024
MOST_REPEATS = 3  # of an example that matters much, or is from a small library
EPOCHS = 14
DECAY = 1100  # shared out over the steps, so that it is the same for any number of examples
NOISE = 0.03  # in each measurement's standard deviations
LIBRARY_NOISE = 0.6  # an exact census would tell which set a library is cut from
COSTS = Costs(stranger=0.0, stray=-1.2, doubling=0.45)
"""A wrong stranger costs one correction, as a missed face does. A stray costs one either way, so only BCubed F minds.
Corrections alone would charge 0.69 for each doubling, and F nothing."""
simulator: Simulator


def untrained() -> Scorer:
    """For the first pass: join what is clearly nearer than chance."""
    weights = np.zeros((MEASUREMENTS, 3), np.float32)
    weights[BEYOND_CHANCE] = 25
    return Scorer([(weights, np.full(3, -6, np.float32))], Costs(0, 0, 0))


def grouped(faces: FaceSet, scorer: Scorer, kind: type[Assembly] = Assembly) -> Assembly:
    with Workers(1) as workers:
        return group_library(faces.library(), Method(workers, scorer=scorer, assembly=kind))[0]


def answers(truth: Array, assembly: Assembly, pairs: Pairs) -> Array:
    """The (m, 3) right outputs for some pairs, NaN where the labels do not say."""
    groups, person = assembly.groups, own_labels(truth)
    shots = np.flatnonzero(groups.items.weight > 0)
    people = person.max() + 1
    cells, tally = np.unique(groups.label[shots] * people + person[shots], return_counts=True)
    ranked = np.lexsort((-tally, cells // people))
    first = np.searchsorted(cells[ranked] // people, np.arange(len(groups.count)))
    top = np.append(tally[ranked], [0, 0])[first]
    leading = np.bincount(cells // people, tally == top[cells // people], len(top))
    main = np.append(cells[ranked] % people, [0, 0])[first]

    def held(group: Array, who: Array) -> Array:
        place = np.minimum(np.searchsorted(cells, group * people + who), len(cells) - 1)
        return np.where(cells[place] == group * people + who, tally[place], 0)

    one_face = pairs.guests is not groups.table
    who = person[pairs.members[pairs.bounds[pairs.guest, 0]]] if one_face else main[pairs.guest]
    inside, theirs, count = pairs.own == pairs.host, held(pairs.host, who), groups.count[pairs.host]
    purity = 1 if one_face else top[pairs.guest] / groups.count[pairs.guest]
    is_main = (theirs == top[pairs.host]) / np.maximum(leading[pairs.host], 1)
    belongs = np.minimum(purity * (theirs - inside) / (count - inside) / 0.8, 1)  # labels have mistakes of their own
    recurs = np.bincount(person[shots], minlength=people)[who] - (1 if one_face else top[pairs.guest]) >= 5
    labelled = np.bincount(person, truth >= 0) > 0
    known = labelled[who] & labelled[main[pairs.host]]
    known &= (purity > 0.4) | (top[pairs.host] > 0.4 * count)  # whether two jumbles of people join matters to nobody
    return np.where(known[:, None], np.c_[belongs, np.where(inside, is_main, np.nan), recurs], np.nan)


def examples(job: tuple[Scorer, list[int], bool]) -> tuple[Array, Array]:
    """Measurements and answers from one library. Doubtful pairs and large guests count for more."""
    scorer, seed, small = job
    rng = np.random.default_rng(seed)
    faces = simulator.small_library(rng) if small else simulator.library(rng)
    met = [(np.empty((0, MEASUREMENTS), np.float32), np.empty((0, 3)), np.empty(0))]

    unlinked = rng.random() < 0.2  # as stored clusters are, in a quick regroup

    class Recording(Assembly):
        def judge(self, pairs: Pairs, measured: Array) -> Array:
            if unlinked:
                measured[:, UNKNOWN_WHEN_STORED] = 0
            odds, right = super().judge(pairs, measured), answers(faces.truth, self, pairs)
            probability, size = sigmoid(odds[:, BELONGS]), np.minimum(pairs.guests.facts[pairs.guest, COUNT], 20)
            doubt = np.maximum(4 * probability * (1 - probability), np.where(pairs.own == pairs.host, 0.15, 0.03))
            doubt = np.where((measured[:, SHARED] > 0) & (size > 3), np.maximum(3 * doubt, 0.3), doubt)
            met.append((measured, right, doubt * size * ~np.isnan(right[:, BELONGS])))
            return odds

    assembly = grouped(faces, scorer, Recording)
    weigh(assembly, assembly.shots(assembly.active))
    one, other = assembly.groups.label[rng.integers(len(faces.truth), size=(2, 30))]  # as `split` and slips ask
    assembly.odds(assembly.between(one[one != other], other[one != other]), photographs=False)
    measured, right, worth = map(np.concatenate, zip(*met, strict=True))
    wanted = np.minimum(worth * min(MOST_REPEATS, 18 * len(faces.truth) ** 0.5 / max(worth.sum(), 1)), MOST_REPEATS)
    kept = np.repeat(np.arange(len(worth)), (wanted + rng.random(len(worth))).astype(int))
    return measured[kept], right[kept].astype(np.float32)


def fit(measured: Array, right: Array, rng: np.random.Generator) -> list[tuple[Array, Array]]:
    """Logistic loss by Adam with weight decay, at a rate that falls to nothing, on measurements blurred by noise."""
    mean, spread = measured.mean(0, np.float64).astype(np.float32), measured[::7].std(0) + 1e-3
    widths = (MEASUREMENTS, *HIDDEN, 3)
    values = []
    for inputs, outputs in pairwise(widths):
        values += [rng.standard_normal((inputs, outputs), np.float32) / inputs**0.5, np.zeros(outputs, np.float32)]
    moments = [np.zeros((2, *value.shape), np.float32) for value in values]
    steps = EPOCHS * len(right) // BATCH
    blur = np.full(MEASUREMENTS, NOISE, np.float32)
    blur[-OF_LIBRARY:], blur[[INSIDE, LINKED, SHARED, SHARED_PART]] = LIBRARY_NOISE, 0
    noise = blur * rng.standard_normal((50 * BATCH, MEASUREMENTS), np.float32)
    for step in range(1, steps + 1):
        rows = rng.integers(len(right), size=BATCH)
        layers = [(measured[rows] - mean) / spread + noise[rng.integers(49 * BATCH) :][:BATCH]]
        for weights, bias in zip(values[:-2:2], values[1:-2:2], strict=True):
            layers.append(np.maximum(layers[-1] @ weights + bias, 0))
        error = np.nan_to_num(sigmoid(layers[-1] @ values[-2] + values[-1]) - right[rows]) / BATCH
        gradients: list[Array] = []
        for layer, weights in zip(layers[::-1], values[-2::-2], strict=True):
            gradients = [layer.T @ error, error.sum(0), *gradients]
            error = (error @ weights.T) * (layer > 0)
        rate = 5e-3 * min(step / 200, 1) * (1 - step / steps)
        for value, gradient, moment in zip(values, gradients, moments, strict=True):
            moment[0] += 0.1 * (gradient - moment[0])
            moment[1] += 0.005 * (gradient**2 - moment[1])
            value -= rate * (moment[0] / (np.sqrt(moment[1]) + 1e-8) + DECAY / steps * (value.ndim > 1) * value)
            value[np.abs(value) < 1e-12] = moment[0][np.abs(moment[0]) < 1e-20] = 0  # subnormal numbers are slow
            np.maximum(moment[1], 1e-24, out=moment[1])
    values[0] /= spread[:, None]
    values[1] -= mean @ values[0]
    return list(zip(values[::2], values[1::2], strict=True))


def stacked(parts: list[tuple[Array, Array]]) -> tuple[Array, ...]:
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def write(scorer: Scorer, path: Path) -> None:
    def numbers(values: Array) -> str:
        return "[" + ",".join(f"{value:.5g}" for value in np.where(np.abs(values) < 1e-6, 0, values)) + "]"

    layers = [
        "[[\n" + ",\n".join(map(numbers, weights)) + "\n],\n" + numbers(bias) + "]" for weights, bias in scorer.layers
    ]
    head = json.dumps({"costs": scorer.costs._asdict()})[:-1]
    path.write_text(head + ', "layers": [\n' + ",\n".join(layers) + "]}\n")


def rounded(scorer: Scorer) -> Scorer:
    """As it would be shipped."""
    with tempfile.TemporaryDirectory() as folder:
        write(scorer, path := Path(folder, "scorer.json"))
        return Scorer.read(path)


def start(folder: Path, without: str | None) -> None:
    global simulator
    threadpool_limits(1)
    simulator = Simulator(folder, [model for model in MODELS if model != without], without)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of labelled sets")
    parser.add_argument("--without", help="a source or a model to leave out")
    parser.add_argument("--libraries", type=int, default=6000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    scorer, rng, seen = untrained(), np.random.default_rng(options.seed), []
    threadpool_limits(1)
    with get_context("spawn").Pool(None, start, (options.data, options.without)) as pool:

        def lessons(number: int, share: float, small: bool = False) -> list[tuple[Array, Array]]:
            jobs = [(scorer, [options.seed, number, one], small) for one in range(int(share * options.libraries))]
            return pool.map(examples, jobs, chunksize=4)

        for number, share in enumerate(PASSES):
            seen = [stacked((seen if number > 1 else []) + lessons(number, share))]
            scorer = Scorer(fit(*seen[0], rng), COSTS)
            print(f"pass {number}: {len(seen[0][1]):,} examples", flush=True)
        scorer, rng = rounded(scorer), np.random.default_rng([options.seed, len(PASSES)])
        seen += lessons(len(PASSES), SMALL_PASS, small=True)
    write(Scorer(fit(*stacked(seen), rng), COSTS), options.output)


if __name__ == "__main__":
    main()
