"""Weighing single faces against the rest of their own group, and against the other groups near them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from facestore.engine.people.assembly import CANDIDATES, Assembly
from facestore.engine.people.groups import LENGTH, Table, rank_neighbours, summarise
from facestore.engine.people.measurements import Pairs
from facestore.engine.people.scorer import BELONGS, MAIN
from facestore.engine.people.search import cosines
from facestore.engine.workers import spans
from facestore.records import Array

SEARCHED_PAIRS = 2e8  # beyond so many, only the faces least like their own group search for others


class Weighed(NamedTuple):
    """Faces, each against its own group in the first column, and against its nearest other groups."""

    faces: Array  # (m,) rows
    group: Array  # (m, 1 + CANDIDATES); -1 for none
    odds: Array  # (m, 1 + CANDIDATES) that it is that group's person; -inf for none
    margin: Array  # (m, 1 + CANDIDATES) by how much it is worth being there; -inf for none
    likeness: Array  # (m, 1 + CANDIDATES) cosine to each group's look, which a group's size does not raise
    main: Array  # (m,) log odds that it is its own group's main person


def weigh(assembly: Assembly, faces: Array) -> Weighed:
    """Weigh shots against their own groups, if they have company there, and against the nearest others."""
    share = SEARCHED_PAIRS / max(len(faces) * len(assembly.groups.alive), 1)
    parts = [_weigh(assembly, faces[span], max(share, 0.1)) for span in spans(len(faces), 65_536) or [slice(0, 0)]]
    return Weighed(*map(np.concatenate, zip(*parts, strict=True)))


def _weigh(assembly: Assembly, faces: Array, searching: float) -> Weighed:
    groups, places = assembly.groups, np.arange(len(faces))
    home, bounds = groups.label[faces], np.column_stack([places, places + 1])
    table = summarise(groups.items, faces, bounds, groups.background, groups.workers)
    whole = cosines(table.code, places, groups.table.code, home[:, None])[:, 0]
    own, length = table.facts[:, LENGTH], groups.table.facts[home, LENGTH]
    to_rest = (whole * length - own) / np.sqrt(np.maximum(length**2 + own * (own - 2 * whole * length), 1e-4))
    to_rest[groups.count[home] <= 1] = -1
    _find_neighbours(assembly, table, home, np.argsort(to_rest, kind="stable")[: int(searching * len(faces))])
    assembly.hide_shunned(faces, table.near, table.cosine)
    group = np.column_stack([np.where(groups.count[home] > 1, home, -1), table.near[:, :CANDIDATES]])
    cosine = np.column_stack([whole, table.cosine[:, :CANDIDATES]])
    group[:, 1:][cosine[:, 1:] < to_rest[:, None] - 0.25] = -1
    table.near[:, -1], table.cosine[:, -1] = group[:, 0], to_rest  # its own group is a rival to the others
    rank_neighbours(table.near, table.cosine, groups.chance[-1])
    row, column = np.nonzero(group >= 0)
    groups.search(np.flatnonzero(np.bincount(group[row, column])))
    pairs = Pairs(table, faces, bounds, row, home[row], group[row, column], cosine[row, column])
    scored, (odds, margin, main) = assembly.odds(pairs), np.full((3, *group.shape), -np.inf, np.float32)
    odds[row, column], main[row, column] = scored[:, BELONGS], scored[:, MAIN]
    margin[row, column] = assembly.margin(pairs, scored)
    likeness = np.column_stack([to_rest, cosine[:, 1:]]) / assembly.clarity(group, np.arange(group.shape[1]) == 0)
    return Weighed(faces, group, odds, margin, np.where(odds > -np.inf, likeness, -1), main[:, 0])


def _find_neighbours(assembly: Assembly, table: Table, home: Array, searching: Array) -> None:
    """Some faces search for their nearest groups. The others take those of their own group."""
    groups, rest = assembly.groups, np.flatnonzero(np.bincount(searching, minlength=len(home)) == 0)
    groups.search(np.flatnonzero(np.bincount(home[rest])))
    near = groups.table.near[home[rest]]
    cosine = cosines(table.code, rest, groups.table.code, near)
    rank_neighbours(near, cosine, groups.chance[-1])
    table.near[rest], table.cosine[rest] = near, cosine
    table.near[searching], table.cosine[searching] = groups.nearest_to(table.code, searching, home[searching])
