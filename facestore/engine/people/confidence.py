"""How likely each face is to be its cluster's person, who else it may be, and which clusters may be one person.

All three are the scorer's own probabilities for the finished groups. Named people share a face's probability: a
person's clusters add up, and together with the runners-up they never pass 1.
"""

from __future__ import annotations

from itertools import combinations
from typing import NamedTuple

import numpy as np

from facestore.common.probability import sigmoid
from facestore.engine.people.assembly import Assembly
from facestore.engine.people.decisions import identities, people_of, ruled_out
from facestore.engine.people.scorer import BELONGS
from facestore.engine.people.weighing import weigh
from facestore.records import Array, Library

LEAST_PROBABILITY = 0.01  # for a runner-up or a lookalike to be worth a row
AMONG_COPIES = 0.99  # the confidence of a face that is a copy of a confirmed one, or has no company but its copies


class Beliefs(NamedTuple):
    confidence: Array  # (n,) float32
    runners_up: Array  # (m, 2) int64 face and another person that it may be
    probability: Array  # (m,) float32 of each of those
    outdone: Array  # the faces that are likelier someone else than the person whose group they are in


def believe(assembly: Assembly, library: Library, faces: Array) -> Beliefs:
    """The beliefs about the (n,) bool `faces`. Copies share those of their shot."""
    groups, leader, person = assembly.groups, assembly.leader, people_of(assembly, library)
    company = groups.count[groups.label] > 1
    weighed = weigh(assembly, assembly.shots(faces & (company | (person >= 0).any())))  # else it has no runner-up
    people = person[np.column_stack([groups.label[weighed.faces], weighed.group[:, 1:]])]
    shared = shares(sigmoid(np.column_stack([weighed.main, weighed.odds[:, 1:]])), people, weighed.faces, library)
    vouched = np.isin(weighed.faces, leader[library.confirmed >= 0])
    shared[vouched] = shared[vouched] * (1 - AMONG_COPIES) + AMONG_COPIES * (np.arange(shared.shape[1]) == 0)
    own, rival, probability = shared[:, 0], people[:, 1:], shared[:, 1:] * (people[:, 1:] >= 0)
    confidence = np.zeros(len(leader), np.float32)
    confidence[weighed.faces] = own
    confidence = np.where(company, confidence[leader], AMONG_COPIES * (np.diff(groups.starts)[groups.label] > 1))

    place = np.full(len(leader), -1)
    place[weighed.faces] = np.arange(len(weighed.faces))
    asking = np.flatnonzero(faces & (library.confirmed < 0) & ~library.ignored & (place[leader] >= 0))
    row, column = np.nonzero(probability[place[leader[asking]]] >= LEAST_PROBABILITY)
    allowed = ~ruled_out(library, asking[row], rival[place[leader[asking[row]]], column])  # copies have their own rules
    row, column = row[allowed], column[allowed]
    face, spot = asking[row], (place[leader[asking[row]]], column)
    outdone = (probability[spot] > confidence[face]) & (person[groups.label[face]] >= 0)
    pairs = np.column_stack([face, rival[spot]])
    return Beliefs(confidence.astype(np.float32), pairs, probability[spot], np.unique(face[outdone]))


def shares(probability: Array, person: Array, faces: Array, library: Library) -> Array:
    """Share out the (m, k) probabilities of each face's groups, its own first, among the people that they belong to.

    A person's probability stands at their first group, and is 0 if the face cannot be them.
    """
    probability, (row, column) = probability.copy(), np.nonzero(person[:, 1:] >= 0)
    probability[row, column + 1] *= ~ruled_out(library, faces[row], person[row, column + 1])
    for earlier, later in combinations(range(person.shape[1]), 2):
        moved = probability[:, later] * ((person[:, later] == person[:, earlier]) & (person[:, later] >= 0))
        probability[:, earlier] += moved * (1 - probability[:, earlier])
        probability[:, later] -= moved
    total = np.maximum((probability * (person >= 0)).sum(1, keepdims=True), 1)
    return np.where(person >= 0, probability / total, probability)


def lookalikes(assembly: Assembly, library: Library, clusters: Array, asking: Array) -> tuple[Array, Array]:
    """The (m, 2) pairs of `clusters` that may be one person and do not have one name, and the probability of each.

    Both masks have an entry for each group, and each pair has an `asking` one.
    """
    pairs, identity = assembly.nearby_pairs(np.flatnonzero(clusters & asking)), identities(assembly, library)
    pairs = pairs.take(clusters[pairs.guest] & clusters[pairs.host] & (identity[pairs.guest] != identity[pairs.host]))
    probability = sigmoid(assembly.odds(pairs)[:, BELONGS])
    likely = probability >= LEAST_PROBABILITY
    return np.column_stack([pairs.guest, pairs.host])[likely], probability[likely]
