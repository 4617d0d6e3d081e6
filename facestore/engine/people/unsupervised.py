"""Grouping faces by their vectors and photographs alone.

No decision of the user's enters here, so a decision cannot disturb people whom it is not about, and a slip can be told
by how it disagrees with these groups.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from facestore.common.probability import logit
from facestore.engine import DEFAULT_PROBABILITY
from facestore.engine.exact.grouping import grow
from facestore.engine.exact.pairs import Faces
from facestore.engine.people import pieces
from facestore.engine.people.assembly import Assembly
from facestore.engine.people.background import SAMPLE, Strangers, background_of, canonical_order, find_strangers
from facestore.engine.people.groups import Groups, Items
from facestore.engine.people.joining import join
from facestore.engine.people.learnt import Learnt, Usual
from facestore.engine.people.measurements import Census
from facestore.engine.people.mending import divide_uneven, move_faces, part_companions
from facestore.engine.people.scorer import Scorer, shipped
from facestore.engine.people.search import Neighbours
from facestore.engine.workers import Workers
from facestore.records import Array, Calibration, Library, Surroundings

PHASE = "Assembling people"
USUAL_THRESHOLD = 6.0  # spreads of the strangers, at about which a learnt calibration has the default probability
EARLY, LATE, LAST = (3.5, 3.0, 2.5, 2.0), (1.5, 0.6, 0.0, 0.0, 0.0), (0.0,) * 4  # margins, round by round


class Effort(NamedTuple):
    """About how many vectors a query meets in a library too large to search exhaustively."""

    exhaustive: int = 20_000  # faces
    faces: float = 1500
    early: float = 4000
    late: float = 30_000

    def among(self, faces: int) -> float:
        return np.inf if faces <= self.exhaustive else self.faces


class FirstStep(NamedTuple):
    label: Array  # (n,) each face's piece
    leader: Array  # (n,) the face that stands for it among its copies
    graph: Neighbours  # each face's nearest other faces

    @classmethod
    def skipped(cls, count: int) -> FirstStep:
        return cls(
            np.arange(count), np.arange(count), Neighbours(np.empty((0, 1), np.int32), np.empty((0, 1), np.float32))
        )


class Method(NamedTuple):
    """How to group, and with what."""

    workers: Workers
    min_probability: float = DEFAULT_PROBABILITY
    pin: Calibration | None = None  # takes the place of the first step's own, whose groups then stay whole
    scorer: Scorer | None = None  # by default the shipped one
    effort: Effort = Effort()
    assembly: type[Assembly] = Assembly

    def on(self, groups: Groups, first: FirstStep, strangers: Strangers) -> Assembly:
        strictness = logit(self.min_probability) - logit(DEFAULT_PROBABILITY)
        if self.pin:  # by how much it is stricter than a learnt calibration usually is
            usual = 1 - strangers.distance * np.exp(-USUAL_THRESHOLD * strangers.spread)
            strictness += max(logit(DEFAULT_PROBABILITY) - self.pin.log_odds(usual, np.log2(Usual().crop_px)), 0)
        return self.assembly(groups, first.leader, first.graph, self.scorer or shipped(), strictness)


def group_library(library: Library, method: Method, strangers: Strangers | None = None) -> tuple[Assembly, Learnt]:
    """Group a whole library, learning its geometry on the way. `strangers` places them where it shows none."""
    workers, order, placed = method.workers, canonical_order(library.vectors), strangers is not None
    strangers = strangers or find_strangers(library.vectors[order[:SAMPLE]])
    usual = Usual.of(library)
    first, strangers = _first_step(library, order, strangers, method, learning=not placed)
    label, leader, _ = first
    weight = (leader == np.arange(len(leader))).astype(np.float32)
    items = Items(library.vectors, weight, usual.flaws(library), _from_zero(library.image), order)
    for done, (levels, effort) in enumerate(zip((EARLY, LATE), method.effort[2:], strict=True)):
        workers.progress(PHASE, done, 3)
        label = _numbered(label, order)
        shots = order[weight[order] > 0]
        background = background_of(
            items.vectors, shots, label[shots], strangers.centre, recentre=done > 0 and not placed
        )
        assembly = method.on(Groups(items, label, background, workers, effort), first, strangers)
        join(assembly, levels)
        label = assembly.groups.label
    workers.progress(PHASE, 2, 3)
    _refine(assembly, method)
    workers.progress(PHASE, 3, 3)
    return assembly, Learnt(strangers, background, Census.of(assembly.groups), usual)


def group_part(library: Library, around: Surroundings, learnt: Learnt, method: Method) -> Assembly:
    """Group some faces among the stored clusters around them, as they would be in the whole library."""
    method = method._replace(effort=method.effort._replace(exhaustive=method.effort.exhaustive // 4))
    first, _ = _first_step(library, canonical_order(library.vectors), learnt.strangers, method, learning=False)
    assembly = place_among(library, around, learnt, method, first)
    join(assembly, EARLY + LATE)
    _refine(assembly, method)
    return assembly


def place_among(library: Library, around: Surroundings, learnt: Learnt, method: Method, first: FirstStep) -> Assembly:
    """A grouping whose items are the faces, then the stored clusters, then those clusters' faces beside the first."""
    label, leader, _ = first
    count, stored, mates = len(label), len(around.shots), len(around.beside)
    order = np.r_[canonical_order(library.vectors), count + np.arange(stored + mates)]
    fixed = count + np.r_[np.arange(stored), around.beside[:, 1]]
    items = Items(
        np.concatenate([library.vectors, around.mean]),
        np.r_[leader == np.arange(count), around.shots, np.zeros(mates)].astype(np.float32),
        np.concatenate([learnt.usual.flaws(library), around.flaws, np.zeros((mates, 2))], dtype=np.float32),
        _from_zero(np.r_[library.image, library.image.min() - 1 - np.arange(stored), around.beside[:, 0]]),
        order,
    )
    groups = Groups(items, _numbered(np.r_[label, fixed], order), learnt.background, method.workers, method.effort.late)
    groups.population = learnt.census.groups
    assembly = method.on(groups, first._replace(leader=np.r_[leader, fixed]), learnt.strangers)
    assembly.census, assembly.fixed[count:], assembly.active[count:] = learnt.census, True, False
    assembly.closed[count : count + stored] = around.ids < 0
    return assembly


def _first_step(
    library: Library, order: Array, strangers: Strangers, method: Method, learning: bool
) -> tuple[FirstStep, Strangers]:
    """Also gives the strangers, found again without the copies if they are being learnt."""
    workers, vectors = method.workers, library.vectors
    workers.progress("Comparing faces", 0, 0)
    graph = pieces.neighbour_graph(vectors, order, strangers, workers, method.effort.among(len(order)))
    leader = pieces.find_copies(graph, order)
    if len(shots := order[leader[order] == order]) < 0.95 * len(order):  # they have taken the place of other neighbours
        strangers = find_strangers(vectors[shots[:SAMPLE]]) if learning else strangers
        graph = pieces.neighbour_graph(vectors, shots, strangers, workers, method.effort.among(len(shots)))
    if method.pin:
        faces = Faces.of(library.vectors, library.image, method.pin, library.crop_px, None)
        label = grow(faces, method.min_probability, workers).cut()
        return FirstStep(label, np.where(label == label[leader], leader, np.arange(len(label))), graph), strangers
    calibration, probability = pieces.strict_calibration(strangers), max(method.min_probability, DEFAULT_PROBABILITY)
    faces = Faces.of(vectors, library.image, calibration, None, None)
    least = strangers.from_centre(calibration.cosine_at(probability, 0))
    label = pieces.exact_pieces(faces, graph, order, leader, least, probability, workers)
    return FirstStep(label, leader, graph), strangers


def _refine(assembly: Assembly, method: Method) -> None:
    if not method.pin:
        divide_uneven(assembly)
        part_companions(assembly)  # a sibling's faces in the shared photographs gather, and then draw the others
        join(assembly, LAST[:2])
        move_faces(assembly)
    join(assembly, LAST)
    part_companions(assembly)


def _numbered(label: Array, order: Array) -> Array:
    """The same groups, numbered from 0 by their first item in `order`."""
    first = np.empty(label.max() + 1, np.int64)
    first[label[order[::-1]]] = np.arange(len(order))[::-1]
    return _from_zero(first[label])


def _from_zero(ids: Array) -> Array:
    return np.unique(ids, return_inverse=True)[1]
