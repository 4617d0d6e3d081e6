"""Making a grouping obey the user's decisions about who may not be whom, and about which clusters are one.

They are applied to finished groups, not as bars to joining. A rejected face would gather its neighbours first and keep
them all from the person. Taken out afterwards, it takes along only those that form a distinct side with it.
"""

from __future__ import annotations

import numpy as np

from facestore.engine.exact.confidence import group_people
from facestore.engine.people.assembly import Assembly
from facestore.engine.people.dividing import FEWEST_TO_DIVIDE, divide
from facestore.engine.people.joining import join
from facestore.engine.people.mending import companions
from facestore.engine.people.unsupervised import LATE
from facestore.records import Array, Library

_NOWHERE = np.iinfo(np.int64).min  # no group has this identity


def ruled_out(library: Library, faces: Array, person: Array) -> Array:
    """Whether each face cannot be that person (-1 for nobody): rejected, there already, or not yet born."""
    known = np.flatnonzero(library.confirmed >= 0)
    present = np.r_[library.absent, np.column_stack([library.image[known], library.confirmed[known]])]
    people, which = np.unique(person, return_inverse=True)
    born = np.array([library.born.get(one, np.nan) for one in people.tolist()])
    return (
        among(np.column_stack([faces, person]), library.rejected)
        | among(np.column_stack([library.image[faces], person]), present)
        | (library.taken[faces] < born[which])
    )


def among(pairs: Array, others: Array) -> Array:
    """Which rows of one (m, 2) int64 array, with values from -1 to 2 ** 31, stand in another."""
    return np.isin((pairs[:, 0] << 32) + pairs[:, 1], (others[:, 0] << 32) + others[:, 1])


def people_of(assembly: Assembly, library: Library) -> Array:
    """The person confirmed in each group, or -1. One more -1 ends it, so that the group -1 is nobody."""
    person = group_people(assembly.groups.label, library.confirmed)
    return np.pad(person, (0, len(assembly.groups.count) + 1 - len(person)), constant_values=-1)


def identities(assembly: Assembly, library: Library) -> Array:
    """A number for each group, equal for the groups of one person."""
    person = people_of(assembly, library)[:-1]
    return np.where(person >= 0, -1 - person, np.arange(len(person)))


def split_off(assembly: Assembly, label: Array, inside: Array, ones: Array, others: Array, surely: bool) -> None:
    """Give a new number in `label` to the side of the faces `others`, of the group whose members are `inside`.

    If the sides are not distinct, no face goes; unless `surely`, or the shots are too few to show it. Then each face
    goes with the nearer seeds.
    """
    if assembly.fixed[inside].any():
        return
    seeds = np.r_[ones, others]
    torn = np.intersect1d(assembly.leader[ones], assembly.leader[others])  # shots with copies on both sides
    assembly.separate(seeds[np.isin(assembly.leader[seeds], torn)])
    shots = inside[assembly.leader[inside] == inside]
    first, second = (np.isin(shots, assembly.leader[side]) for side in (ones, others))
    if second.all():
        return
    division = divide(assembly.directions(shots), first & ~second, second)
    if division.distinct or surely or (len(shots) < FEWEST_TO_DIVIDE and not len(torn)):
        leaving = shots[division.converged if division.distinct else division.nearest]
        label[inside[np.isin(assembly.leader[inside], leaving)]] = max(label.max() + 1, len(assembly.groups.count))


def part_marked(assembly: Assembly, library: Library) -> None:
    """Divide each group that holds a good part of both sides of a decision that two clusters are different people."""
    label, order = assembly.groups.label.copy(), assembly.groups.items.order
    for verdict, one, other in library.marks:
        for group in np.intersect1d(label[one], label[other]) if verdict == "different" else ():
            ones, others = other[label[other] == group], one[label[one] == group]
            if 4 * min(len(ones), len(others)) > min(len(one), len(other)):
                split_off(assembly, label, order[label[order] == group], ones, others, surely=True)
    assembly.move(label)


def unite_marked(assembly: Assembly, library: Library) -> None:
    """Unite the groups that the user called one person, unless another decision stands against it."""
    groups, person = assembly.groups, people_of(assembly, library)
    root, size = np.arange(len(groups.count)), np.diff(groups.starts)
    opposed = [[_homes(assembly, side, size) for side in mark[1:]] for mark in library.marks if mark.verdict != "same"]
    for mark in library.marks:
        homes = [home for side in mark[1:] for home in _homes(assembly, side, size)] if mark.verdict == "same" else []
        for home in homes[1:]:
            low, high = sorted(root[[homes[0], home]])
            united = np.where(root == high, low, root)
            two_people = min(person[low], person[high]) >= 0 and person[low] != person[high]
            if not two_people and not any(low in united[one] and low in united[other] for one, other in opposed):
                root, person[low] = united, max(person[low], person[high])
    groups.relabel(root[groups.label], root)


def _homes(assembly: Assembly, faces: Array, size: Array) -> Array:
    """The group that holds most of these faces, and then the others of which they are the greater part."""
    homes, held = np.unique(assembly.groups.label[faces[~assembly.withdrawn[faces]]], return_counts=True)
    homes, held = homes[np.argsort(-held, kind="stable")], -np.sort(-held)
    return homes[(2 * held > size[homes]) | (np.arange(len(homes)) == 0)]


def barred(assembly: Assembly, library: Library) -> Array:
    """The faces that must leave their groups. Taking one out never breaks another rule, and none is confirmed."""
    groups = assembly.groups
    person, identity = people_of(assembly, library)[groups.label], identities(assembly, library)[groups.label]
    free = (library.confirmed < 0) & ~assembly.fixed
    leaving, named = np.zeros(len(free), bool), np.flatnonzero(free & (person >= 0))
    leaving[named] = ruled_out(library, named, person[named])
    for verdict, one, other in library.marks:
        for shared in np.intersect1d(identity[one], identity[other]) if verdict != "same" else ():
            sides = [side[(identity[side] == shared) & ~leaving[side]] for side in (one, other)]
            if verdict == "different":
                sides.sort(key=len)
            going = next((side for side in sides if free[side].all()), np.concatenate(sides))
            leaving[going] |= free[going] & all(map(len, sides))
    staying = groups.items.order[~leaving[groups.items.order]]
    spare = companions(assembly, staying, identity, preferred=~free)
    leaving[spare] = free[spare]
    return groups.items.order[leaving[groups.items.order]]


def enforce(assembly: Assembly, library: Library) -> None:
    """Take out the faces that may not stay. Each gets one chance to join others, blind to where it may not go."""
    groups, leaving = assembly.groups, barred(assembly, library)
    if not len(leaving):
        return
    former = np.full(len(assembly.leader), _NOWHERE)
    former[leaving] = identities(assembly, library)[groups.label[leaving]]
    home, label = groups.label[leaving], groups.label.copy()
    most = 2 * np.bincount(home)[home] > np.diff(groups.starts)[home]  # then it is the others who were out of place
    label[leaving] = np.where(most, len(groups.count) + np.unique(home, return_inverse=True)[1], -1)
    assembly.separate(leaving[~most | np.isin(assembly.leader[leaving], assembly.leader[former == _NOWHERE])])
    assembly.move(label)

    fixed, assembly.active = assembly.fixed, former != _NOWHERE
    assembly.fixed = fixed | (library.confirmed >= 0) | (~assembly.active & (groups.count[groups.label] > 1))
    assembly.closed = assembly.closed | library.ignored

    def shuns(faces: Array, groups: Array) -> Array:
        shunned = former[faces, None] == identities(assembly, library)[groups]
        row, column = np.nonzero((former[faces, None] != _NOWHERE) & (groups >= 0))
        shunned[row, column] |= ruled_out(library, faces[row], people_of(assembly, library)[groups[row, column]])
        return shunned

    assembly.shuns = shuns
    join(assembly, LATE)
    assembly.fixed = fixed
    assembly.set_aside(barred(assembly, library))
