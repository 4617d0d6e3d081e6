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
from itertools import pairwise
from multiprocessing import get_context
from multiprocessing.pool import Pool
from pathlib import Path

import numpy as np
from face_sets import MODELS, FaceSet, own_labels, score
from simulation import Simulator
from threadpoolctl import threadpool_limits

from facestore.common.probability import sigmoid
from facestore.engine.people.assembly import Assembly
from facestore.engine.people.groups import COUNT
from facestore.engine.people.measurements import MEASUREMENTS, SHARED, UNKNOWN_WHEN_STORED, Pairs
from facestore.engine.people.scorer import BELONGS, WEIGHTS, Costs, Scorer
from facestore.engine.people.unsupervised import Method, group_library
from facestore.engine.workers import Workers
from facestore.records import Array

PASSES = (0.03, 0.1, 0.27, 0.6)  # shares of the libraries
HIDDEN = (128, 48)
BATCH = 1024
EPOCHS = 14
FIRST_COSTS, COST_STEPS = Costs(0.0, -1.3, 0.3), (0.3, 0.5, 0.1)
simulator: Simulator


def untrained() -> Scorer:
    """For the first pass: join what is clearly nearer than chance."""
    weights = np.zeros((MEASUREMENTS, 3), np.float32)
    weights[4] = 25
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


def examples(job: tuple[Scorer, list[int]]) -> tuple[Array, Array]:
    """Measurements and answers from one library. Doubtful pairs and large guests are kept more often."""
    scorer, seed = job
    rng = np.random.default_rng(seed)
    faces, met = simulator.library(rng), [(np.empty((0, MEASUREMENTS), np.float32), np.empty((0, 3)), np.empty(0))]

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
    assembly.weigh(assembly.shots(assembly.active))
    measured, right, worth = map(np.concatenate, zip(*met, strict=True))
    kept = rng.random(len(worth)) < worth * min(1, 20 * len(faces.truth) ** 0.5 / max(worth.sum(), 1))
    return measured[kept], right[kept].astype(np.float32)


def fit(measured: Array, right: Array, rng: np.random.Generator) -> list[tuple[Array, Array]]:
    """Logistic loss by Adam with weight decay, at a rate that falls to nothing."""
    mean, spread = measured.mean(0, np.float64).astype(np.float32), measured[::7].std(0) + 1e-3
    widths = (MEASUREMENTS, *HIDDEN, 3)
    values = []
    for inputs, outputs in pairwise(widths):
        values += [rng.standard_normal((inputs, outputs), np.float32) / inputs**0.5, np.zeros(outputs, np.float32)]
    moments = [np.zeros((2, *value.shape), np.float32) for value in values]
    steps = EPOCHS * len(right) // BATCH
    for step in range(1, steps + 1):
        rows = rng.integers(len(right), size=BATCH)
        layers = [(measured[rows] - mean) / spread]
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
            value -= rate * (moment[0] / (np.sqrt(moment[1]) + 1e-8) + 0.03 * (value.ndim > 1) * value)
            value[np.abs(value) < 1e-12] = moment[0][np.abs(moment[0]) < 1e-20] = 0  # subnormal numbers are slow
            np.maximum(moment[1], 1e-24, out=moment[1])
    values[0] /= spread[:, None]
    values[1] -= mean @ values[0]
    return list(zip(values[::2], values[1::2], strict=True))


def losses(job: tuple[list[Scorer], list[int]]) -> list[float]:
    """How badly each scorer groups one library. A tenth more corrections weighs as much as 0.01 less of BCubed F."""
    scorers, seed = job
    faces = simulator.library(np.random.default_rng(seed))
    scores = [score(faces.truth, grouped(faces, scorer).groups.label) for scorer in scorers]
    return [np.log(one.corrections + 10) - 10 * one.bcubed for one in scores]


def fit_costs(scorer: Scorer, seeds: list[list[int]], pool: Pool) -> Scorer:
    """Move each cost to the lowest point of the parabola through a step to either side, but no further than those."""
    steps = np.diag(COST_STEPS)
    tried = [scorer._replace(costs=Costs(*(scorer.costs + step))) for step in (0 * steps[0], *steps, *-steps)]
    loss = np.mean(pool.map(losses, [(tried, seed) for seed in seeds], chunksize=2), axis=0)
    above, below = loss[1:4] - loss[0], loss[4:] - loss[0]
    moves = np.clip((below - above) / np.maximum(2 * (above + below), 1e-9), -1, 1)
    return scorer._replace(costs=Costs(*np.round(scorer.costs + moves * COST_STEPS, 2).tolist()))


def write(scorer: Scorer, path: Path) -> None:
    def numbers(values: Array) -> str:
        return "[" + ",".join(f"{value:.5g}" for value in np.where(np.abs(values) < 1e-6, 0, values)) + "]"

    layers = [
        "[[\n" + ",\n".join(map(numbers, weights)) + "\n],\n" + numbers(bias) + "]" for weights, bias in scorer.layers
    ]
    head = json.dumps({"costs": scorer.costs._asdict()})[:-1]
    path.write_text(head + ', "layers": [\n' + ",\n".join(layers) + "]}\n")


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
        for number, share in enumerate(PASSES):
            jobs = [(scorer, [options.seed, number, one]) for one in range(int(share * options.libraries))]
            seen = (seen if number > 1 else []) + pool.map(examples, jobs, chunksize=4)
            seen = [tuple(map(np.concatenate, zip(*seen, strict=True)))]
            scorer = Scorer(fit(*seen[0], rng), FIRST_COSTS)
            print(f"pass {number}: {len(seen[0][1]):,} examples", flush=True)
        scorer = fit_costs(scorer, [[options.seed, len(PASSES), one] for one in range(options.libraries // 15)], pool)
    write(scorer, options.output)
    print(scorer.costs)


if __name__ == "__main__":
    main()
