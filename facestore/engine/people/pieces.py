"""The first step: copies of one shot, and small pure pieces of people by exact constrained average link.

Both come from each face's few nearest neighbours. The exact engine runs within neighbourhoods that those links tie
together, and at a strict level, since a later step can join what this one leaves apart.
"""

from __future__ import annotations

import numpy as np

from facestore.engine.exact.blocks import components, pack
from facestore.engine.exact.grouping import link_within
from facestore.engine.exact.pairs import Faces
from facestore.engine.jit import kernel
from facestore.engine.people.background import Strangers
from facestore.engine.people.groups import encode
from facestore.engine.people.measurements import LEAST_LINK
from facestore.engine.people.search import ONE, Neighbours, build_index, nearest
from facestore.engine.workers import Workers
from facestore.records import Array, Calibration

NEIGHBOURS = 6
COPY_DISTANCE = 0.1  # of the strangers' distance: closer faces are one shot, from a burst, a video or a second file
STRICTNESS = 9.0  # spreads of the strangers, at probability 0.8
LARGEST_NEIGHBOURHOOD = 48


def strict_calibration(strangers: Strangers) -> Calibration:
    """One whose probability is 0.8 far beyond where strangers reach, and 0.5 about a spread nearer to them."""
    distance = strangers.distance * np.exp(-STRICTNESS * strangers.spread)
    slope = 1.4 / (distance * strangers.spread)
    return Calibration(float(slope), float(np.log(4) - slope * (1 - distance)))


def neighbour_graph(vectors: Array, order: Array, strangers: Strangers, workers: Workers, effort: float) -> Neighbours:
    """For each face of `order`, its nearest few among those that could be the same person. Others have none."""
    codes = encode(vectors, strangers.centre, workers)
    found = nearest(build_index(codes, order, workers, effort), codes, order, NEIGHBOURS, workers, LEAST_LINK, order)
    graph = Neighbours(np.full((len(codes), NEIGHBOURS), -1, np.int32), np.zeros((len(codes), NEIGHBOURS), np.float32))
    graph.number[order], graph.cosine[order] = found
    return graph


def find_copies(graph: Neighbours, order: Array) -> Array:
    """For each face, the one that stands for it: itself, or the most central of its copies."""
    first, column = np.nonzero(graph.cosine > 1 - COPY_DISTANCE)
    shot = components(len(order), first, graph.number[first, column].astype(np.int64))
    copies = order[(np.bincount(shot)[shot] > 1)[order]]
    ranked, best = copies[np.argsort(-graph.cosine[copies].sum(1), kind="stable")[::-1]], np.arange(len(order))
    best[shot[ranked]] = ranked
    return best[shot]


def exact_pieces(
    faces: Faces, graph: Neighbours, order: Array, leader: Array, least: float, probability: float, workers: Workers
) -> Array:
    """The (n,) piece of each face, as the row of a face in it. Only links above the cosine `least` tie faces."""
    place, column = np.nonzero(graph.cosine[order] > least)
    first, second, shot = order[place], graph.number[order[place], column], np.empty_like(order)
    strongest = np.argsort((-ONE * graph.cosine[first, column]).astype(np.int16), kind="stable")
    shot[order] = np.arange(len(order))  # faces go by their place in `order`, so that the input's plays no part
    parent, size = np.arange(len(order)), np.ones(len(order), np.int64)
    _tie(shot[leader[first[strongest]]], shot[leader[second[strongest]]], parent, size)
    block = pack(components(len(order), np.arange(len(order)), parent), 2 * LARGEST_NEIGHBOURHOOD)[shot]
    return link_within(faces, block, probability, workers)[leader]


@kernel
def _tie(first: Array, second: Array, parent: Array, size: Array) -> None:
    """Kruskal's algorithm, in which no tree grows past LARGEST_NEIGHBOURHOOD."""
    for link in range(len(first)):
        one, other = first[link], second[link]
        while parent[one] != one:
            one = parent[one]
        while parent[other] != other:
            other = parent[other]
        if one != other and size[one] + size[other] <= LARGEST_NEIGHBOURHOOD:
            one, other = (one, other) if size[one] >= size[other] else (other, one)
            parent[other] = one
            size[one] += size[other]
