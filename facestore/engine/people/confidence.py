"""How likely each face is to be its cluster's person, who else it may be, and which clusters may be one person.

The odds that placed a face (odds.py) also say how near the decision was. They cannot see that a whole cluster is
doubtful, so confidence is a logistic regression on them and on the cluster, fitted to how often faces are right.
"""

from __future__ import annotations

import numpy as np

from facestore.common.probability import log_sizes, sigmoid
from facestore.engine.exact.confidence import group_people
from facestore.engine.people.calibration import Profile
from facestore.engine.people.centroids import Groups
from facestore.engine.people.nearby import Nearest, nearest
from facestore.engine.people.odds import doubtful, face_options, group_options, joining_odds
from facestore.engine.people.rules import Rules
from facestore.engine.people.weights import CONFIDENCE, WEIGHTS
from facestore.engine.workers import Workers, spans
from facestore.records import Array, Fit, Library, Outcome

PHASE = "Weighing confidence"
LEAST_ODDS = -5.0  # for a runner-up or a lookalike to be worth a row
JOINING_CAUTION = 0.9  # the odds of joining err on the safe side by this much, measured on the pairs left apart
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
        confidence[judge.shots] = judge.by_regression()
        extras = (*judge.runners_up(confidence), *judge.lookalikes())
    else:
        confidence[judge.shots] = judge.by_calibration(fit)
        extras = (NO_PAIRS, NO_VALUES, NO_PAIRS, NO_VALUES)
    confidence = np.where(library.confirmed >= 0, 1, confidence[judge.groups.leader]) * (active & (labels >= 0))
    return Outcome(labels, person, confidence.astype(np.float32), *extras)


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
        self.near = nearest(groups, groups.whole(self.clusters))

        anyone_named = (self.person >= 0).any()  # if not, a face alone has no runner-up to look for
        asked = groups.shots[np.isin(groups.shots, groups.leader[active & ((labels >= 0) | anyone_named)])]
        company = groups.count[own[asked]] > 1
        doubted = np.r_[asked[~company], doubtful(groups, asked[company], profile)]
        sure = asked[~np.isin(asked, doubted)]
        self.shots = np.r_[doubted, sure]
        parts = [self._weigh(doubted[span], None) for span in spans(len(doubted), FACES_AT_ONCE) or [slice(0, 0)]]
        parts += [self._weigh(sure[span], self._guess(sure[span])) for span in spans(len(sure), FACES_AT_ONCE)]
        self.terms = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        home = own[self.shots]
        self.terms["cluster's crowd"] = np.bincount(home, self.terms["crowd"])[home] / np.bincount(home)[home]

    def _guess(self, shots: Array) -> Nearest:
        """A face that is not in doubt takes its cluster's neighbours for its own, and is tested on the nearest."""
        groups, row = self.groups, np.searchsorted(self.clusters, self.groups.label[shots])
        group, cosine = self.near.group[row], self.near.cosine[row]
        cosine[:, 0] = groups.products(shots, group[:, 0]) / np.maximum(groups.count[group[:, 0]], 1)
        return Nearest(group, np.where(group >= 0, cosine, -1), self.near.searched)

    def _weigh(self, shots: Array, guess: Nearest | None) -> dict[str, Array]:
        """The terms for each face's own cluster, and its likeliest other people. A person's clusters count as one."""
        options = face_options(self.groups, shots, self.profile, guess)
        alone, person = options.group[:, :1] < 0, self.person[options.group]
        odds = np.where(alone, options.odds(self.weights["lone"]), options.odds(self.weights["face"]))
        own_person = self.person[self.groups.label[shots], None]
        same = (person == own_person) & (own_person >= 0)
        same[:, 0] = True
        strength = np.exp(odds.clip(-30, 30))
        own, rivals = (strength * same).sum(1), 1 + (strength * ~same).sum(1)
        share = np.where(~same & (person >= 0) & (odds > LEAST_ODDS), strength / rivals[:, None], 0)
        best = np.argsort(-share, axis=1, kind="stable")[:, :MOST_RUNNERS_UP]
        terms = {
            name: np.broadcast_to(term, odds.shape)[:, 0].astype(np.float32) for name, term in options.terms.items()
        }
        return terms | {
            "posterior": np.log(own / rivals).clip(-4, 10),
            "ceiling": np.where(own_person[:, 0] >= 0, own / (own + rivals * share.sum(1)), 1),
            "rival": np.take_along_axis(person, best, 1),
            "rival's share": np.take_along_axis(share, best, 1),
        }

    def by_regression(self) -> Array:
        """The confidence of each shot: no more than its share among named people, and high among its own copies."""
        odds = np.column_stack([self.terms[name] for name in CONFIDENCE]) @ list(CONFIDENCE.values())
        return np.where(
            self.groups.count[self.groups.label[self.shots]] > 1, np.minimum(sigmoid(odds), self.terms["ceiling"]), 0.99
        )

    def by_calibration(self, fit: Fit) -> Array:
        """The pair probability at each face's mean cosine to its cluster, for when there is no scale to go by."""
        groups, home = self.groups, self.groups.label[self.shots]
        rest = groups.count[home] - 1
        cosine = np.where(rest > 0, (groups.products(self.shots, home) - 1) / np.maximum(rest, 1), 1)
        return fit.calibration.probability(cosine, log_sizes(self.library.crop_px)[self.shots])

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
        probability = sigmoid(np.array([found[pair] for pair in ranked]) + JOINING_CAUTION)
        return np.array(ranked, np.int64).reshape(-1, 2), probability.astype(np.float32)
