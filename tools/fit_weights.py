#!/usr/bin/env python3
"""Fit the weights in facestore/engine/weights.py, print them, and score the whole sets with them.

    fit_weights.py DATA [--leave-out fiw|lfw|pins] [--polish STEPS]

It assembles libraries cut from the sets, notes each decision with its right answer, and fits a logistic regression to
the notes; then again with the new weights, since they lead to other decisions; then it polishes them on whole
groupings. It starts from a plain rule and not from the present weights, so a source left out has no say in the result.
"""

from __future__ import annotations

import argparse
import json
from concurrent.futures import Executor, ProcessPoolExecutor
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
from face_sets import SETS, SOURCES, FaceSet, load, majority, score, varied_libraries
from polish_weights import Weights, polish

from facestore.engine.exact.grouping import group
from facestore.engine.people.assembly import NEEDED_ODDS, Assembly
from facestore.engine.people.calibration import FIRST_PASS, Profile, fit_calibration
from facestore.engine.people.confidence import Judge
from facestore.engine.people.known import pairs_sharing
from facestore.engine.people.odds import Options
from facestore.engine.people.weights import CONFIDENCE, WEIGHTS
from facestore.engine.workers import Workers
from facestore.records import Array

PLAIN = {"constant": -1.0, "likeness": 2.0, "reach": -1.2, "typical": -0.4, "crowd": -0.2}
ROUNDS = 4
MISLABELLED = 0.005  # how often the labels are taken to be wrong, however clear the case
RIDGE = 3.0


class Case(NamedTuple):
    faces: FaceSet
    profile: Profile
    first: Array  # the exact engine's groups


class Notes(NamedTuple):
    """Decisions. Each is a choice among some consecutive options, or of none."""

    terms: Array  # (options, terms)
    right: Array  # (options,) bool
    options: Array  # (decisions,) how many it has
    weight: Array  # (decisions,)


class Trial(Assembly):
    """The second step with other weights, which notes what it decides."""

    def __init__(self, case: Case, weights: Weights, workers: Workers) -> None:
        super().__init__(case.faces.library(), case.profile, case.first, NEEDED_ODDS, workers, None, weights)
        self.truth, self.rng = case.faces.truth, np.random.default_rng(0)
        self.notes: dict[str, list[Notes]] = {kind: [] for kind in weights}

    def group_odds(self, options: Options, guests: Array) -> Array:
        odds, person, label = super().group_odds(options, guests), self._people(), self.groups.label
        met = label[pairs_sharing(self.library.image, np.arange(len(label)), 20)]
        barred = np.isin(guests[:, None] * len(label) + options.group, np.r_[met, met[:, ::-1]] @ [len(label), 1])
        usable = (options.group >= 0) & (person[options.group] >= 0) & (person[guests, None] >= 0) & ~barred
        right, size = person[options.group] == person[guests, None], self.groups.count[guests, None] + 0 * options.group
        for kind, chosen in (("lone", usable & (size == 1)), ("group", usable & (size > 1))):
            columns = (self._terms(kind, options), odds, right, usable)
            self._note(kind, *(column[chosen][:, None] for column in columns), size[chosen] ** 0.75)
        return odds

    def face_odds(self, options: Options, shots: Array) -> Array:
        odds, person, label = super().face_odds(options, shots), self._people(), self.groups.label
        truth, image = self.truth, self.library.image
        right = person[options.group] == truth[shots, None]
        _, cell, alike = np.unique(label * (truth.max() + 2) + truth + 1, return_inverse=True, return_counts=True)
        others = np.bincount(label, truth >= 0)[label[shots]] - 1
        right[:, 0] = 2 * (alike[cell[shots]] - 1) >= others
        usable = ~np.isin(image[shots, None] * len(label) + options.group, image * len(label) + label)
        usable[:, 0] = True
        usable &= (options.group >= 0) & (person[options.group] >= 0) & ((truth[shots] >= 0) & (others > 0))[:, None]
        size = self.groups.count[options.group] * (right & usable)
        largest = 2 * size > size.max(1, keepdims=True)  # of a person's pieces, a face should choose a large one
        self._note("face", self._terms("face", options), odds, largest, usable, np.ones(len(shots)))
        return odds

    def _people(self) -> Array:
        person = np.full(len(self.groups.count), -1)
        person[self.groups.label] = majority(self.truth, self.groups.label)
        return person

    def _terms(self, kind: str, options: Options) -> Array:
        return np.stack([np.broadcast_to(options.terms[name], options.group.shape) for name in WEIGHTS[kind]], -1)

    def _note(self, kind: str, terms: Array, odds: Array, right: Array, usable: Array, stake: Array) -> None:
        """Keep a sample, rich in close calls and large groups, with weights that make up for it."""
        strength = np.exp(odds.clip(-30, 30)) * usable
        likelihood = np.where(right.any(1), (strength * right).sum(1), 1) / (1 + strength.sum(1))
        chance = np.minimum(np.clip(3 * np.sqrt(1 - likelihood), 0.03, 1) * min(400 / len(self.truth), 0.5) * stake, 1)
        kept = usable.any(1) & (self.rng.random(len(stake)) < chance)
        cells, weight = usable & kept[:, None], (stake / chance)[kept] / len(self.truth) ** 0.6
        self.notes[kind].append(Notes(terms[cells], right[cells], usable[kept].sum(1), weight))


def joined(parts: list[Notes]) -> Notes:
    return Notes(*map(np.concatenate, zip(*parts, strict=True)))


def prepare(faces: FaceSet) -> Case:
    with Workers(1) as workers:
        fit = fit_calibration(faces.library(), workers)
        first = group(faces.vectors, faces.image, fit.calibration, FIRST_PASS, faces.crop_px, None, workers)
    return Case(faces, Profile.of(fit), first)


def attempt(case: Case, weights: Weights) -> tuple[Array, dict[str, Notes]]:
    with Workers(1) as workers:
        trial = Trial(case, weights, workers)
        return trial.run(), {kind: joined(notes) for kind, notes in trial.notes.items() if notes}


def grouped(case: Case, weights: Weights) -> Array:
    with Workers(1) as workers:
        return Assembly(case.faces.library(), case.profile, case.first, NEEDED_ODDS, workers, None, weights).run()


def loss(case: Case, weights: Weights) -> float:
    """The logarithm of the errors, so that an easy library counts as much as a hard one."""
    scores = score(case.faces.truth, grouped(case, weights))
    slips = 0.5 * scores.wrong + 0.3 * scores.corrections + 0.02 * scores.absorbed
    return float(np.log(0.03 + 1 - scores.bcubed + slips / len(case.first)))


def outcomes(case: Case, weights: Weights) -> Notes:
    """For each grouped face, the terms of its confidence and whether it is its cluster's commonest person."""
    labels, truth = grouped(case, weights), case.faces.truth
    labels = np.where(np.bincount(labels)[labels] > 1, labels, -1)
    with Workers(1) as workers:
        unnamed, everyone = np.full(labels.max() + 1, -1), np.ones(len(labels), bool)
        judge = Judge(case.faces.library(), case.profile, labels, unnamed, workers, everyone, weights)
    known = truth[judge.shots] >= 0
    terms, right = np.column_stack([judge.terms[name] for name in CONFIDENCE]), majority(truth, labels) == truth
    ones = np.ones(np.count_nonzero(known), int)
    return Notes(terms[known], right[judge.shots][known], ones, ones / len(truth) ** 0.5)


def regress(notes: Notes, names: list[str], mislabelled: float) -> dict[str, float]:
    """Newton's method on the chance of a right choice, where choosing nothing has log odds 0."""
    terms, right = notes.terms, notes.right
    starts, decision = np.cumsum(notes.options) - notes.options, np.repeat(np.arange(len(notes.options)), notes.options)
    fitted, ridge = np.zeros(len(names)), RIDGE * np.diag([name != "constant" for name in names])
    for step in range(16):
        strength = np.exp((terms @ fitted).clip(-30, 30))
        total, good = 1 + np.add.reduceat(strength, starts), np.add.reduceat(strength * right, starts)
        likelihood = np.where(good > 0, good, 1) / total
        weight = notes.weight / notes.weight.mean() * (likelihood / (likelihood + mislabelled) if step > 6 else 1)
        chance, wanted = strength / total[decision], strength * right / np.maximum(good, 1e-30)[decision]
        expected = np.add.reduceat(terms * chance[:, None], starts)
        curvature = (terms.T * chance * weight[decision]) @ terms - (expected.T * weight) @ expected
        slope = ((wanted - chance) * weight[decision]) @ terms
        fitted += np.linalg.solve(curvature + ridge, slope - ridge @ fitted) * (0.6 if step < 3 else 1)
    return dict(zip(names, fitted.round(2).tolist(), strict=True))


def fit(cases: list[Case], steps: int, pool: Executor) -> tuple[Weights, dict[str, float]]:
    weights: Weights = dict.fromkeys(WEIGHTS, PLAIN)
    rounds = []
    for _ in range(ROUNDS):
        rounds.append([notes for _, notes in pool.map(attempt, cases, repeat(weights))])
        recent = {kind: joined([seen[kind] for one in rounds[-3:] for seen in one if kind in seen]) for kind in WEIGHTS}
        weights = {kind: regress(notes, list(WEIGHTS[kind]), MISLABELLED) for kind, notes in recent.items()}
    if steps:
        weights = polish(weights, {kind: notes.terms for kind, notes in recent.items()}, loss, cases, steps, pool)
    return weights, regress(joined(list(pool.map(outcomes, cases[::3], repeat(weights)))), list(CONFIDENCE), 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of labelled face sets")
    parser.add_argument("--leave-out", choices=SOURCES)
    parser.add_argument("--polish", type=int, default=40, metavar="STEPS")
    options = parser.parse_args()
    sources = [source for source in SOURCES if source != options.leave_out]
    libraries = [faces for source in sources for _, faces in varied_libraries(options.data, source, 0)]
    with ProcessPoolExecutor() as pool:
        weights, confidence = fit(
            [case for case in pool.map(prepare, libraries) if case.profile.settled], options.polish, pool
        )
    print(f"WEIGHTS = {json.dumps(weights)}\nCONFIDENCE = {json.dumps(confidence)}")
    for name in SETS:
        case = prepare(load(options.data, name))
        print(name, score(case.faces.truth, grouped(case, weights)))


if __name__ == "__main__":
    main()
