"""Undoing the mistakes of early joins, once the groups are whole enough to show them."""

from __future__ import annotations

import numpy as np

from facestore.engine.people.assembly import Assembly
from facestore.engine.people.background import FEW
from facestore.engine.people.dividing import FEWEST_FOR_A_GAP, sides
from facestore.engine.people.groups import UNEVEN
from facestore.engine.people.joining import SMALL_BESIDE, SURE, are_siblings, have_one_look
from facestore.engine.people.weighing import weigh
from facestore.records import Array


def move_faces(assembly: Assembly) -> None:
    """Put each active face that has company in its likeliest group, or on its own."""
    groups = assembly.groups
    weighed = weigh(assembly, assembly.shots(assembly.active & (groups.count[groups.label] > 1)))
    rows, size = np.arange(len(weighed.faces)), groups.count[weighed.group]
    best = (np.minimum(weighed.odds, SURE) + np.log(size + 1) / 100).argmax(1)  # two sure choices are one person
    chosen = np.where(weighed.margin[rows, best] > 0, weighed.group[rows, best], -1)
    nearest = weighed.group[rows, np.where(size >= FEW, weighed.likeness, -1).argmax(1)]
    torn = np.flatnonzero((chosen >= 0) & (nearest >= 0) & (nearest != chosen))
    torn = torn[are_siblings(assembly, chosen[torn], nearest[torn])]
    chosen[torn] = nearest[torn]  # or the more photographed of the two would draw in the other's faces
    label = groups.label.copy()
    label[weighed.faces] = chosen
    assembly.move(label)


def divide_uneven(assembly: Assembly) -> None:
    """Divide the most uneven groups where they have distinct sides: two people fused by the faces in between."""
    groups, label = assembly.groups, assembly.groups.label.copy()
    large = np.flatnonzero(
        (groups.count >= 2 * FEWEST_FOR_A_GAP) & ~assembly.holding(assembly.fixed) & assembly.holding(assembly.active)
    )
    tried, room = large[np.argsort(-groups.table.facts[large, UNEVEN], kind="stable")], len(groups.count)
    for group in tried[: 48 + len(large) // 20]:
        shots = groups.inside(group)[groups.items.weight[groups.inside(group)] > 0]
        for side in sides(shots, assembly.directions)[1:]:
            label[side], room = room, room + 1
    assembly.move(label)


def companions(assembly: Assembly, items: Array, identity: Array, preferred: Array) -> Array:
    """Of the items with one identity in one photograph, all but the one that is preferred, or else most typical."""
    keys = (assembly.groups.items.image[items] << 32) + identity[items]
    ordered = np.sort(keys)
    contested = np.isin(keys, ordered[1:][np.diff(ordered) == 0])
    items, keys, worth = items[contested], keys[contested], np.full(np.count_nonzero(contested), np.inf)
    worth[~preferred[items]] = assembly.typicality(items[~preferred[items]])
    ranked = np.lexsort((-worth, keys))
    return items[ranked][1:][np.diff(keys[ranked]) == 0]


def part_companions(assembly: Assembly) -> None:
    """Leave each group one face of a photograph."""
    spare = companions(assembly, assembly.groups.items.order, assembly.groups.label, assembly.fixed)
    assembly.set_aside(spare[~assembly.fixed[spare]])


def return_reflections(assembly: Assembly) -> None:
    """Undo each small group that has formed around the second faces of a person's mirrors and collages."""
    groups, moving = assembly.groups, ~assembly.holding(assembly.fixed)
    pairs = assembly.nearby_pairs(np.flatnonzero(moving & (groups.count > 1)), clear=True)
    size, open_to = groups.count[pairs.guest], ~assembly.holding(assembly.closed)[pairs.host]
    small = moving[pairs.guest] & open_to & (size > 1) & (SMALL_BESIDE * size <= groups.count[pairs.host])
    pairs = pairs.take(small & have_one_look(assembly, pairs))
    pairs = pairs.take(4 * assembly.photographs.shared(pairs, groups.label) >= groups.count[pairs.guest])
    if len(pairs.guest):
        successor = np.arange(len(groups.count))
        successor[pairs.guest] = pairs.host
        groups.relabel(successor[groups.label])
        part_companions(assembly)
