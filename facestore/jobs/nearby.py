"""Finding the stored clusters and lone faces around some vectors, for a quick regroup and for `identify`.

The first call on an open catalog reads every cluster's mean and every lone face into an atlas. Later calls add what is
new, so their work hardly grows with the library.
"""

from __future__ import annotations

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from facestore.catalog.file.connection import Connection, Database
from facestore.catalog.suggestions import surroundings
from facestore.catalog.suggestions.snapshot import Marker, read_marker
from facestore.engine.people.assembly import CANDIDATES
from facestore.engine.people.atlas import Atlas, Nearby, encoded
from facestore.engine.people.learnt import Learnt
from facestore.engine.workers import Workers
from facestore.records import Array, Surroundings


class _Kept(NamedTuple):
    atlas: Atlas
    marker: Marker
    last_cluster: int


_kept: WeakKeyDictionary[Database, _Kept] = WeakKeyDictionary()


def atlas_of(file: Database, db: Connection, learnt: Learnt, workers: Workers) -> Atlas:
    """The catalog's atlas, brought up to date. A full regroup, or a tenth more entries, has it read afresh."""
    kept, marker = _kept.get(file), read_marker(db)
    if kept and (
        kept.marker > marker or not np.array_equal(kept.atlas.learnt.background.centre, learnt.background.centre)
    ):
        kept = None
    if kept and kept.marker == marker:
        return kept.atlas
    if kept and len(kept.atlas.recent.ids) < 1000 + len(kept.atlas.first.ids) // 10:
        ids = surroundings.ids_since(db, kept.marker.revision, kept.marker.regroup_id, kept.last_cluster)
        ids, codes = _coded(db, learnt, np.setdiff1d(ids, kept.atlas.recent.ids), workers)
        atlas, last_cluster = kept.atlas.with_more(ids, codes, workers), kept.last_cluster
    else:
        ids, codes = _coded(db, learnt, surroundings.every_id(db), workers)
        atlas, last_cluster = Atlas.of(learnt, ids, codes, workers), 0
    _kept[file] = _Kept(atlas, marker, int(ids.max(initial=last_cluster)))
    return atlas


def _coded(db: Connection, learnt: Learnt, ids: Array, workers: Workers) -> tuple[Array, Array]:
    parts = [(ids[:0], encoded(learnt, ids[:0], workers))]
    parts += [(block.ids, encoded(learnt, block.mean, workers)) for block in surroundings.in_blocks(db, ids)]
    return np.concatenate([ids for ids, _ in parts]), np.concatenate([codes for _, codes in parts])


def hosts_among(nearby: Nearby, taken: Array) -> tuple[Array, Array]:
    """The row and id of each query's first few entries that are not `taken`: those that it might join."""
    open_to = (nearby.ids != 0) & ~np.isin(nearby.ids, taken)
    row, column = np.nonzero(open_to & (open_to.cumsum(1) <= CANDIDATES) & nearby.beyond_chance)
    return row, nearby.ids[row, column]


def around(
    db: Connection, atlas: Atlas, ids: Array, hosts: Surroundings, taken: Array, workers: Workers
) -> Surroundings:
    """The entries `ids`, and the nearest of the hosts too, since the scorer asks who their rivals are."""
    wanted = np.r_[ids.ravel(), atlas.near(hosts.mean, workers).ids.ravel(), hosts.ids]
    return surroundings.read_surroundings(db, np.setdiff1d(wanted, np.append(taken, 0)))
