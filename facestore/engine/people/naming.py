"""From confirmations to named groups, without letting a slip spread.

A confirmation is certain for its own face and only evidence for its group. Where a group holds two names, the better
supported keeps it, and the other takes a part only if that part is distinct or the two are supported alike. Where a
name has one or two votes in a group and more in another, the scorer says whether the two could be one person; if not,
those confirmations are doubted, and name no other face.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from facestore.common.probability import sigmoid
from facestore.engine.people.assembly import Assembly
from facestore.engine.people.background import FEW
from facestore.engine.people.decisions import among, split_off
from facestore.engine.people.scorer import BELONGS
from facestore.records import Array, Library

TRUST = 4.0  # the log odds that one confirmation is worth: about one in fifty is a slip
OUTVOTED = 10  # so many times the votes make even a few agreeing ones look like slips


class Tally(NamedTuple):
    """A row for each person in each group, by group, and within one from the strongest claim down."""

    group: Array
    person: Array
    votes: Array
    affirmed: Array  # whether the user has said so again after a doubt
    home: Array  # the person's other group with most votes, or -1
    elsewhere: Array  # the votes there

    @classmethod
    def of(cls, assembly: Assembly, library: Library, votes: Array) -> Tally:
        faces = np.flatnonzero(library.confirmed >= 0)
        group, person = assembly.groups.label[faces], library.confirmed[faces]
        _, first, row = np.unique((person << 32) + group, return_index=True, return_inverse=True)
        group, person, votes = group[first], person[first], np.bincount(row, votes[faces])
        ranked = np.lexsort((-assembly.groups.count[group], -votes, person))
        best = np.searchsorted(person, person)  # the keys rise by person, so both orders start each at one place
        other = np.minimum(best + (ranked[best] == np.arange(len(group))), len(group) - 1)
        other = np.where(
            (person[ranked[other]] == person) & (ranked[other] != np.arange(len(group))), ranked[other], -1
        )
        affirmed = np.bincount(row, library.affirmed[faces]) > 0
        tally = cls(group, person, votes, affirmed, np.append(group, -1)[other], np.append(votes, 0)[other])
        return cls(*(column[np.lexsort((-votes, tally.stray, group))] for column in tally))

    @property
    def stray(self) -> Array:
        """Whether the votes are few, and no more than the person has in another group."""
        return (self.votes < FEW) & (self.votes <= self.elsewhere) & ~self.affirmed

    @property
    def owner(self) -> Array:
        """The row of the strongest claim to the same group."""
        return np.searchsorted(self.group, self.group)


class Doubts(NamedTuple):
    """Confirmations that name no other face. Groups are given by an item in them, since their numbers may change."""

    faces: Array
    probability: Array  # that the face is the person all the same
    likelier: Array  # an item of the group that it looks like, or -1
    home: Array  # an item of the person's best supported other group, or -1


def give_names(assembly: Assembly, library: Library, votes: Array) -> Doubts:
    """Leave at most one person in each group, and set the doubted faces apart. `votes` is what each item counts for."""
    _divide_contested(assembly, library, Tally.of(assembly, library, votes))
    groups, tally = assembly.groups, Tally.of(assembly, library, votes)
    origin = groups.label.copy()
    outvoted = tally.owner != np.arange(len(tally.group))
    _gather(assembly, library, tally, outvoted)
    tally = Tally.of(assembly, library, votes)
    faces = np.flatnonzero(library.confirmed >= 0)
    row = np.searchsorted(tally.group, groups.label[faces])
    left = np.bincount(row, groups.label[faces] != origin[faces], len(tally.group)) > 0

    odds = _odds(assembly, tally)
    size, stored = groups.count[tally.group], assembly.holding(assembly.fixed)[tally.group]
    worth = np.maximum(TRUST - np.log(np.maximum(size, 1)), 0)  # a slip is likelier to land in a large group
    belief = odds + np.where(left, 0, worth * tally.votes)  # a likelier person cancels what the votes are worth
    weak = (tally.votes < FEW) & (tally.elsewhere > tally.votes) & ((tally.elsewhere >= FEW) | (size > 4 * tally.votes))
    overruled = (tally.elsewhere >= tally.votes) & (_votes_against(assembly, library, tally) > tally.votes + 2)
    doubted = (
        (left & (belief < 0) & ((tally.votes < FEW) | (tally.elsewhere > tally.votes)))
        | (weak & (belief < 0))
        | overruled
    ) & ~stored
    chosen = doubted[row] & ~library.affirmed[faces] & (left | ~tally.affirmed)[row]
    faces, row = faces[chosen], row[chosen]
    home = np.where(tally.home[row] >= 0, assembly.first_items(tally.home[row]), -1)
    assembly.withdraw(faces)
    likelier = np.where(groups.count[origin[faces]] > 0, assembly.first_items(origin[faces]), -1)
    return Doubts(faces, sigmoid(np.minimum(belief[row], 0)), likelier, home)


def _divide_contested(assembly: Assembly, library: Library, tally: Tally) -> None:
    """Give each rival claim to a group its part of it, and likewise the faces rejected as the group's person."""
    groups, owner = assembly.groups, tally.owner
    label, votes = groups.label.copy(), tally.votes

    def claim(row: int, others: Array, surely: bool) -> None:
        inside = groups.inside(tally.group[row])
        inside = inside[label[inside] == tally.group[row]]
        if len(others := others[label[others] == tally.group[row]]):
            ones = inside[library.confirmed[inside] == tally.person[owner[row]]]
            split_off(assembly, label, inside, ones, others, surely)

    scattered = (OUTVOTED * votes < votes[owner]) & (votes < tally.elsewhere)
    for row in np.flatnonzero((owner != np.arange(len(owner))) & ~tally.stray & ~scattered).tolist():
        inside = groups.inside(tally.group[row])
        claim(row, inside[library.confirmed[inside] == tally.person[row]], FEW * votes[row] > votes[owner[row]])
    rejected = _rejected_inside(assembly, library, tally)
    for group in np.flatnonzero(np.bincount(groups.label[rejected]) > 1):  # one rejection is about its own face
        claim(int(np.searchsorted(tally.group, group)), rejected[groups.label[rejected] == group], False)
    assembly.move(label)


def _rejected_inside(assembly: Assembly, library: Library, tally: Tally) -> Array:
    """The faces rejected as the person with the strongest claim to their group."""
    faces, person = library.rejected.T
    owners = np.column_stack([tally.group, tally.person])[tally.owner]
    return faces[among(np.column_stack([assembly.groups.label[faces], person]), owners)]


def _votes_against(assembly: Assembly, library: Library, tally: Tally) -> Array:
    """Rejections of typical members speak against a group's name; those of outliers do not. Half are above average."""
    faces = _rejected_inside(assembly, library, tally)
    typical = faces[assembly.typicality(faces) > 0]
    return 2 * np.bincount(assembly.groups.label[typical], minlength=len(assembly.groups.count))[tally.group]


def _gather(assembly: Assembly, library: Library, tally: Tally, outvoted: Array) -> None:
    """Take the faces of each of those claims out of their group, into one of their own."""
    groups = assembly.groups
    stored = np.flatnonzero(assembly.holding(assembly.fixed)[tally.group] & ~outvoted)
    claims = np.column_stack([tally.group, tally.person])[np.r_[np.flatnonzero(outvoted), stored]]
    pairs = np.column_stack([groups.label, library.confirmed])
    settled = among(pairs, pairs[assembly.fixed & (groups.items.weight > 0)])  # a stored cluster keeps its person
    faces = groups.items.order[(among(pairs, claims) & ~settled)[groups.items.order]]
    assembly.separate(faces)
    label = groups.label.copy()
    label[faces] = len(groups.count) + np.unique(pairs[faces], axis=0, return_inverse=True)[1].ravel()
    assembly.move(label)


def _odds(assembly: Assembly, tally: Tally) -> Array:
    """The log odds that each group is the same person as that person's other group, whatever photographs they share."""
    odds, rows = np.full(len(tally.group), -TRUST), np.flatnonzero(tally.home >= 0)
    odds[rows] = assembly.odds(assembly.between(tally.group[rows], tally.home[rows]), photographs=False)[:, BELONGS]
    return odds.clip(-20, 20)
