"""Who may join whom while people are assembled: one face per photograph, one confirmed person, no rejected one."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from facestore.engine.people.centroids import Groups
from facestore.records import Array, Library

FACES_PER_MIRROR = 20  # two groups with this many faces between them may share one photograph, and so on


@dataclass
class Company:
    """A set of faces, as the rules see it."""

    faces: dict[int, int]  # by photograph
    person: int  # confirmed among them, or -1
    refused: list[int] = field(default_factory=list)  # a person for each rejection
    shunned: set[int] = field(default_factory=set)  # faces that the user set apart from these

    def take(self, other: Company) -> None:
        self.faces.update(other.faces)
        self.person = max(self.person, other.person)
        self.refused += other.refused
        self.shunned |= other.shunned


class Rules:
    """The constraints on one grouping. A group's `Company` is built on first use and may then take in others."""

    def __init__(self, library: Library, groups: Groups) -> None:
        self._library, self._groups = library, groups
        self._companies: dict[int, Company] = {}
        self._refused, self._shunned = _lists(library.rejected), _lists(np.r_[library.apart, library.apart[:, ::-1]])

    def group(self, group: int) -> Company:
        if group not in self._companies:
            self._companies[group] = self._company(self._groups.inside(group))
        return self._companies[group]

    def shot(self, face: int) -> Company:
        """A face with its copies."""
        inside = self._groups.inside(self._groups.label[face])
        return self._company(inside[self._groups.leader[inside] == face])

    def doubts(self, one: Company, other: Company) -> list[tuple[int, int]] | None:
        """The pairs of faces that would share a photograph, or None if the two cannot be one person.

        A mirror, a collage or a wrong face puts one person in a photograph twice, but seldom. People who share a
        good part of their photographs are two people, however alike.
        """
        if min(one.person, other.person) >= 0 and one.person != other.person:
            return None
        for first, second in ((one, other), (other, one)):
            if first.refused and 2 * first.refused.count(second.person) >= len(first.faces):
                return None
        if one.shunned and not one.shunned.isdisjoint(other.faces.values()):
            return None
        shared = [(face, other.faces[image]) for image, face in one.faces.items() if image in other.faces]
        if not shared:
            return shared
        shots = {self._groups.leader[face] for face, _ in shared}
        fewer, more = sorted((len(one.faces), len(other.faces)))
        rare = len(shots) <= 1 + fewer // FACES_PER_MIRROR and 2 * len(shared) < fewer
        return shared if rare and fewer + more >= FACES_PER_MIRROR else None

    def _company(self, inside: Array) -> Company:
        faces = inside.tolist()
        return Company(
            dict(zip(self._library.image[inside].tolist(), faces, strict=True)),
            int(self._library.confirmed[inside].max()),
            [person for face in faces if face in self._refused for person in self._refused[face]],
            {other for face in faces if face in self._shunned for other in self._shunned[face]},
        )


def _lists(pairs: Array) -> dict[int, list[int]]:
    lists = defaultdict(list)
    for key, value in pairs.tolist():
        lists[key].append(value)
    return lists
