"""The second step: whole people from the exact engine's pure but partial groups.

Average link asks every pair to be alike, so it leaves a person with many varied faces in pieces. Here a group is judged
as a whole, against its own neighbourhood (odds.py). Two moves take turns. Groups join the group that they most likely
belong to, best first. Then each doubtful face is taken out of its group and put where it most likely belongs, or left
alone, which undoes early mistakes. No move breaks a constraint (rules.py).
"""

from __future__ import annotations

import numpy as np

from facestore.common.probability import logit
from facestore.engine.exact.grouping import by_size
from facestore.engine.people.calibration import FIRST_PASS, Profile
from facestore.engine.people.centroids import Groups
from facestore.engine.people.odds import ALL_DOUBTED, Options, doubtful, face_options, group_options, joining_odds
from facestore.engine.people.rules import Rules
from facestore.engine.people.weights import WEIGHTS
from facestore.engine.workers import Workers
from facestore.records import Array, Fit, Library

PHASE = "Assembling people"
PASSES = 3
SETTLED = 0.002  # a pass that moves no more than this share of the faces is the last
ROUNDS = 5  # of joining, in a pass
NEEDED_ODDS = -0.3  # at the default probability: a join that is missed also withholds evidence from later ones
NEAR_MISS = 3.0  # a group that falls short by less than this is asked again
ODDS_PER_SHARED_PHOTOGRAPH = 2.0
NAMED_ODDS = 0.8
FEW_FOR_A_NAME = 5
SMALL_BESIDE = 4  # a group this many times larger than a newcomer is hardly changed by it
SMALL_GROUP = 100


def assemble(
    library: Library, fit: Fit, labels: Array, min_probability: float, workers: Workers, active: Array | None = None
) -> Array:
    """The (n,) int64 groups, numbered from the largest; a face alone has a number of its own.

    With `active`, a (n,) bool mask, the work starts from the groups of those faces and the rest is left as it is.
    """
    labels = by_size(labels)
    profile = Profile.of(fit)
    if not profile.settled or len(labels) < 2:
        return labels
    needed = NEEDED_ODDS + logit(min_probability) - logit(FIRST_PASS) + profile.strictness
    return Assembly(library, profile, labels, needed, workers, active).run()


class Assembly:
    """One run of the second step."""

    def __init__(
        self,
        library: Library,
        profile: Profile,
        labels: Array,
        needed: float,
        workers: Workers,
        active: Array | None,
        weights: dict[str, dict[str, float]] = WEIGHTS,
    ) -> None:
        self.weights = weights
        self.library, self.profile, self.needed, self.workers = library, profile, needed, workers
        self.active = np.ones(len(labels), bool) if active is None else active
        self.groups = Groups(library, labels, self.active, profile.scale, workers)
        self.open = self.active.copy()  # the faces whose groups may yet join another

    def run(self) -> Array:
        for done in range(PASSES):
            self.workers.progress(PHASE, done, PASSES)
            moved = self.move_faces() if done else len(self.active)
            for _ in range(ROUNDS):
                if not self.join_groups():
                    break
            if moved <= SETTLED * len(self.active):
                break
        self.workers.progress(PHASE, PASSES, PASSES)
        return by_size(self.groups.label)

    def group_odds(self, options: Options, guests: Array) -> Array:
        return joining_odds(options, self.weights)

    def face_odds(self, options: Options, shots: Array) -> Array:
        return options.odds(self.weights["face"])

    def join_groups(self) -> bool:
        """Let groups join ones at least as large, and say whether another round could change anything."""
        groups = self.groups
        guests = np.unique(groups.label[self.open])
        options, smaller = group_options(groups, guests, self.profile)
        margin = self.group_odds(options, guests) + self._named_odds(guests, options.group) - self.needed
        target, spare = self._joins(guests, options.group, margin)
        grown = target[target != np.arange(len(target))]
        unasked = np.setdiff1d(smaller, guests)
        self.open = np.isin(groups.label, np.r_[guests[margin.max(1, initial=-np.inf) > -NEAR_MISS], grown, unasked])
        destination = target[groups.label]
        destination[groups.leader[spare]] = -1
        self._move(groups.shots, destination[groups.shots])
        return len(grown) + len(unasked) > 0

    def _named_odds(self, guests: Array, hosts: Array) -> Array:
        """People get names because they recur, so a name with few faces is likely to own an unnamed group."""
        count, named = self.groups.count, np.zeros(len(self.groups.count), bool)
        named[self.groups.label[self.library.confirmed >= 0]] = True
        seeking, free = named & (count < FEW_FOR_A_NAME), ~named & (count > 1)
        return NAMED_ODDS * ((seeking[guests, None] & free[hosts]) | (free[guests, None] & seeking[hosts]))

    def _joins(self, guests: Array, hosts: Array, margin: Array) -> tuple[Array, list[int]]:
        """Where each group goes, and the faces that must stay out. One that a join changed waits for the next round."""
        groups, rules = self.groups, Rules(self.library, self.groups)
        target, spare = np.arange(len(groups.count)), []
        waiting: set[int] = set()
        for row, host, excess in _best_first(hosts, margin):
            guest = int(guests[row])
            if guest in waiting or host in waiting:
                waiting.add(guest)
                continue
            shared = rules.doubts(rules.group(guest), rules.group(host))
            if shared is None or excess < ODDS_PER_SHARED_PHOTOGRAPH * len({groups.leader[face] for face, _ in shared}):
                continue
            spare += [self._worse(pair, guest, host) for pair in shared]
            rules.group(host).take(rules.group(guest))
            target[guest] = host
            waiting.add(guest)
            if shared or groups.count[host] < SMALL_BESIDE * groups.count[guest]:
                waiting.add(host)
        while (target != target[target]).any():
            target = target[target]
        return target, spare

    def _worse(self, pair: tuple[int, int], guest: int, host: int) -> int:
        """Of two faces in one photograph, the one that stays out: unconfirmed, or else less like the person."""
        person = self.groups.sums[guest] + self.groups.sums[host]
        return min(pair, key=lambda face: (self.library.confirmed[face] >= 0, self.library.vectors[face] @ person))

    def move_faces(self) -> int:
        """Put each doubtful face in its likeliest group, or on its own, and say how many moved."""
        groups, rules = self.groups, Rules(self.library, self.groups)
        shots = self._doubtful()
        options, home = face_options(groups, shots, self.profile), groups.label[shots]
        options = options.only(groups.count[options.group] >= np.minimum(groups.count[home], 3)[:, None])
        margin = self.face_odds(options, shots) - self.needed
        margin[self._drawn_by_size(options, home, margin, rules)] = -np.inf
        destination, placed = np.where(margin[:, 0] > 0, home, -1), set()
        for row, host, _ in _best_first(options.group, np.where(margin > margin[:, :1], margin, -np.inf)):
            if row not in placed and rules.doubts(shot := rules.shot(shots[row]), rules.group(host)) == []:
                rules.group(host).take(shot)
                destination[row] = host
                placed.add(row)
        moving = destination != home
        self._move(shots, destination)
        self.open |= np.isin(groups.label, np.r_[home[moving], groups.label[shots[moving]]])
        return int(moving.sum())

    def _drawn_by_size(self, options: Options, home: Array, margin: Array, rules: Rules) -> Array:
        """The options that are less alike than home and known to be someone else: a much photographed sibling."""
        likeness = options.terms["likeness"]
        drawn = (margin > margin[:, :1]) & (margin[:, :1] > 0) & (likeness < likeness[:, :1])
        pairs = list(zip(home[np.nonzero(drawn)[0]].tolist(), options.group[drawn].tolist(), strict=True))
        different = {pair: rules.doubts(*map(rules.group, pair)) is None for pair in set(pairs)}
        drawn[np.nonzero(drawn)] = [different[pair] for pair in pairs]
        return drawn

    def _doubtful(self) -> Array:
        groups = self.groups
        count = groups.count[groups.label]
        eligible = (count > 1) & (self.active | (groups.beside(self.active) & (count <= SMALL_GROUP)))
        most = min(ALL_DOUBTED, 100 + 2 * int(self.active.sum()))
        return doubtful(groups, groups.shots[eligible[groups.shots]], self.profile, most)

    def _move(self, shots: Array, destination: Array) -> None:
        moving = destination != self.groups.label[shots]
        self.groups.move(shots[moving], destination[moving])


def _best_first(group: Array, margin: Array) -> list[tuple[int, int, float]]:
    """The row, group and margin of each option with a positive margin."""
    row, column = np.nonzero(margin > 0)
    order = np.argsort(-margin[row, column], kind="stable")
    row, column = row[order], column[order]
    return list(zip(row.tolist(), group[row, column].tolist(), margin[row, column].tolist(), strict=True))
