"""How likely each face is to be its cluster's person, who else it may be, and which clusters may be one person.

The odds that placed a face (odds.py) also say how near the decision was. They cannot see that a whole cluster is
doubtful, so confidence is a logistic regression on them and on the cluster, fitted to how often faces are right.
"""

from __future__ import annotations

import numpy as np

from facestore.engine.calibration import Profile
from facestore.engine.centroids import Groups
from facestore.engine.confidence import group_people
from facestore.engine.nearby import Nearest, nearest
from facestore.engine.odds import Options, doubtful, face_options, group_options, joining_odds
from facestore.engine.pairs import log_sizes
from facestore.engine.rules import Rules
from facestore.engine.weights import CONFIDENCE, WEIGHTS
from facestore.engine.workers import Workers, spans
from facestore.records import Array, Fit, Library, Outcome

PHASE = "Weighing confidence"
LEAST_ODDS = -5.0  # for a runner-up or a lookalike to be worth a row
MOST_RUNNERS_UP = 3
FACES_AT_ONCE = 65_536
NO_PAIRS, NO_VALUES = np.empty((0, 2), np.int64), np.empty(0, np.float32)


def assess(
    library: Library, fit: Fit, labels: Array, person: Array, workers: Workers, active: Array | None = None
) -> Outcome:
    """Score a finished grouping: `labels` is (n,) int64 with -1 for a face alone, `person` (clusters,) int64.

    With `active`, a (n,) bool mask, only those faces and their clusters are scored; other faces get confidence 0.
    """
    active = np.ones(len(labels), bool) if active is None else active
    confidence = np.zeros(len(labels), np.float32)
    if not active.any():
        return Outcome(labels, person, confidence, NO_PAIRS, NO_VALUES, NO_PAIRS, NO_VALUES)
    workers.progress(PHASE, 0, 0)
    judge = Judge(library, Profile.of(fit), labels, person, workers, active)
    if judge.profile.settled:
        confidence[judge.shots] = sigmoid(sum(weight * judge.terms[name] for name, weight in CONFIDENCE.items()))
        extras = (*judge.runners_up(confidence), *judge.lookalikes())
    else:
        confidence[judge.shots] = judge.by_calibration(fit)
        extras = (NO_PAIRS, NO_VALUES, NO_PAIRS, NO_VALUES)
    confidence = np.where(library.confirmed >= 0, 1, confidence[judge.groups.leader]) * (active & (labels >= 0))
    return Outcome(labels, person, confidence.astype(np.float32), *extras)


def sigmoid(odds: Array) -> Array:
    return np.exp(-np.logaddexp(0, -odds))


class Judge:
    """The odds of the active faces, and the terms of their confidence."""

    def __init__(
        self,
        library: Library,
        profile: Profile,
        labels: Array,
        person: Array,
        workers: Workers,
        active: Array,
        weights: dict[str, dict[str, float]] = WEIGHTS,
    ) -> None:
        self.library, self.profile, self.active, self.weights = library, profile, active, weights
        own = np.where(labels < 0, len(person) + np.cumsum(labels < 0) - 1, labels)
        groups = self.groups = Groups(library, own, active, profile.scale, workers)
        self.person = np.r_[person, group_people(own, library.confirmed)[len(person) :]]
        self.clusters = np.unique(labels[active & (labels >= 0)])
        asked = np.isin(groups.shots, groups.leader[active])
        self.shots = groups.shots[asked & ((labels[groups.shots] >= 0) | (self.person >= 0).any())]
        self.near = nearest(groups, groups.whole(self.clusters))
        close = doubtful(groups, self.shots[groups.count[own[self.shots]] > 1], profile)
        searched = np.isin(self.shots, close) | (groups.count[own[self.shots]] == 1)
        self.shots = np.r_[self.shots[searched], self.shots[~searched]]
        parts = [
            self._weigh(shots, face_options(groups, shots, profile, near)) for shots, near in self._batches(searched)
        ]
        self.terms = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        home = own[self.shots]
        for name in ("posterior", "odds", "lead", "crowd"):
            self.terms[f"cluster's {name}"] = np.bincount(home, self.terms[name])[home] / np.bincount(home)[home]

    def _batches(self, searched: Array) -> list[tuple[Array, Nearest | None]]:
        """The least typical faces look for their own rivals. The rest take their cluster's, and test the nearest."""
        groups, count = self.groups, np.count_nonzero(searched)
        batches: list[tuple[Array, Nearest | None]] = [
            (self.shots[span], None) for span in spans(count, FACES_AT_ONCE) or [slice(0, 0)]
        ]
        for span in spans(len(self.shots) - count, FACES_AT_ONCE):
            shots = self.shots[count:][span]
            row = np.searchsorted(self.clusters, groups.label[shots])
            group, cosine = self.near.group[row], self.near.cosine[row]
            cosine[:, 0] = groups.products(shots, group[:, 0]) / np.maximum(groups.count[group[:, 0]], 1)
            batches.append((shots, Nearest(group, np.where(group >= 0, cosine, -1), self.near.searched)))
        return batches

    def _weigh(self, shots: Array, options: Options) -> dict[str, Array]:
        odds, person = options.odds(self.weights["face"]), self.person[options.group]
        own_person = self.person[self.groups.label[shots], None]
        same = (person == own_person) & (own_person >= 0)
        same[:, 0] = True
        weight = np.exp(odds.clip(-30, 30))
        own, rivals = (weight * same).sum(1), 1 + (weight * ~same).sum(1)
        lone_shot = self.groups.count[self.groups.label[shots]] == 1
        terms = {name: np.broadcast_to(term, odds.shape)[:, 0].astype(float) for name, term in options.terms.items()}
        named = np.where(~same & (person >= 0) & (odds > LEAST_ODDS), weight / rivals[:, None], 0)
        best = np.argsort(-named, axis=1, kind="stable")[:, :MOST_RUNNERS_UP]
        return terms | {
            "posterior": np.where(lone_shot, 8, np.log(own / rivals).clip(-4, 8)),
            "odds": np.where(lone_shot, 12, np.log(own).clip(-4, 12)),
            "lone shot": lone_shot,
            "pair": self.groups.count[self.groups.label[shots]] == 2,
            "rival": np.take_along_axis(person, best, 1),
            "rival's share": np.take_along_axis(named, best, 1),
        }

    def by_calibration(self, fit: Fit) -> Array:
        """The pair probability at each face's mean cosine to its cluster, for when there is no scale to go by."""
        groups, home = self.groups, self.groups.label[self.shots]
        rest = groups.count[home] - 1
        cosine = np.where(rest > 0, (groups.products(self.shots, home) - 1) / np.maximum(rest, 1), 1)
        slope, intercept, size_weight = fit.calibration
        return sigmoid(slope * cosine + intercept + size_weight * log_sizes(self.library.crop_px)[self.shots])

    def runners_up(self, confidence: Array) -> tuple[Array, Array]:
        """Other named people that an unconfirmed face may be. They share what its confidence leaves over."""
        library, leader = self.library, self.groups.leader
        faces = np.flatnonzero(self.active & (library.confirmed < 0) & np.isin(leader, self.shots))
        place = np.zeros(len(leader), np.int64)
        place[self.shots] = np.arange(len(self.shots))
        share, rival = (self.terms[name][place[leader[faces]]] for name in ("rival's share", "rival"))
        row, column = np.nonzero(share)
        pairs, inverse = np.unique(np.c_[faces[row], rival[row, column]], axis=0, return_inverse=True)
        in_cluster = np.bincount(self.groups.label)[self.groups.label[pairs[:, 0]]] > 1
        left_over = 1 - confidence[leader[pairs[:, 0]]] * in_cluster
        return pairs, (np.bincount(inverse.ravel(), share[row, column]) * left_over).astype(np.float32)

    def lookalikes(self) -> tuple[Array, Array]:
        """Pairs of clusters that no rule keeps apart and no name has joined, likeliest first."""
        groups, rules = self.groups, Rules(self.library, self.groups)
        options, _ = group_options(groups, self.clusters, self.profile, self.near)
        odds = joining_odds(options, self.weights)
        found: dict[tuple[int, int], float] = {}
        for row, column in np.argwhere(odds > LEAST_ODDS).tolist():
            first, second = sorted((int(self.clusters[row]), int(options.group[row, column])))
            named = min(self.person[first], self.person[second]) >= 0
            if not named and len(groups.inside(second)) > 1 and rules.doubts(*map(rules.group, (first, second))) == []:
                found[first, second] = max(odds[row, column], found.get((first, second), -np.inf))
        ranked = sorted(found, key=found.__getitem__, reverse=True)
        probability = sigmoid(np.array([found[pair] for pair in ranked]))
        return np.array(ranked, np.int64).reshape(-1, 2), probability.astype(np.float32)
