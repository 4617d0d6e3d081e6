"""Choosing and reading the part of a catalog that a quick regroup works on.

It takes apart every cluster that a change bears on, and the lone faces and small clusters that a changed face might
join. The other clusters nearby stand in as their stored means: they can take faces in, and are rivals for them.
"""

from __future__ import annotations

import numpy as np

from facestore.catalog.arrays import look_up
from facestore.catalog.file.connection import Connection, Database
from facestore.catalog.suggestions import pending, surroundings
from facestore.catalog.suggestions.library import read_library
from facestore.catalog.suggestions.snapshot import Scope, Snapshot, Stored, read_snapshot, read_stored
from facestore.engine.people.learnt import Learnt
from facestore.engine.workers import Workers
from facestore.jobs.nearby import around, atlas_of, hosts_among
from facestore.records import Array, Surroundings

SMALL = 8  # shots. So small a cluster is still finding its shape, and is cheap to take apart
ASKING = 8  # faces of a cluster that look for its neighbours


def read_part(
    file: Database, db: Connection, learnt: Learnt, since: int, workers: Workers
) -> tuple[Snapshot, Surroundings]:
    """The faces to regroup because of the changes after a revision, and what lies around them."""
    changed, clusters = pending.changed_faces(db, since)
    scope = pending.whole(db, changed, clusters)
    stored, atlas = read_stored(db, scope), atlas_of(file, db, learnt, workers)
    face_ids, asking, _ = read_library(db, _asking(scope.faces, stored))
    nearby = atlas.near(asking.vectors, workers)
    row, ids = hosts_among(nearby, _ids(scope))
    hosts = surroundings.read_surroundings(db, np.unique(ids))

    # A decision may change what a cluster is, which its mean cannot show.
    person, ignored = asking.confirmed[row], asking.ignored[row]
    at_odds = (person >= 0) & (person != look_up(hosts.ids, hosts.person, ids))
    at_odds |= ignored & ~look_up(hosts.ids, hosts.ignored, ids, False)
    at_odds &= (np.diff(row, prepend=-1) > 0) & (look_up(stored.face_ids, stored.cluster, face_ids[row]) < 0)
    more = np.union1d(pending.unmarked(db, hosts.ids[hosts.shots <= SMALL]), ids[at_odds])
    scope = pending.whole(db, -more[more < 0], more[more > 0], scope)
    snapshot = read_snapshot(db, scope)
    library = snapshot.library
    theirs = pending.clusters_of_people(db, library.confirmed)
    others = around(db, atlas, np.r_[nearby.ids.ravel(), theirs], hosts, _ids(scope), workers)
    others, suggested = surroundings.with_photographs(db, others, library.image, scope.faces)
    return snapshot._replace(library=library._replace(absent=np.r_[library.absent, suggested])), others


def _ids(scope: Scope) -> Array:
    return np.r_[scope.clusters, -scope.faces]


def _asking(faces: Array, stored: Stored) -> Array:
    """The ids that look for neighbours: every face in no cluster, and the least confident few of each cluster."""
    cluster, confidence = (look_up(stored.face_ids, column, faces) for column in (stored.shown, stored.millionths))
    order = np.lexsort((confidence, cluster))
    rank = np.arange(len(order)) - np.searchsorted(cluster[order], cluster[order])
    return np.sort(faces[order[(cluster[order] < 0) | (rank < ASKING) | (rank % 256 == ASKING)]])
