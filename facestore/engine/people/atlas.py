"""An index in memory of a library's clusters and lone faces, which says what lies near a few others.

It only proposes ids, whose rows are then read from the catalog. So an entry that is out of date costs a place among
the nearest, and nothing else.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from facestore.engine.people.groups import NEAREST, chance_cosines, encode
from facestore.engine.people.learnt import Learnt
from facestore.engine.people.search import Index, build_index, code_width, nearest
from facestore.engine.workers import Workers
from facestore.records import Array


class Page(NamedTuple):
    ids: Array  # (m,) int64 cluster id, or minus the id of a face alone
    codes: Array  # (m, code_width) int8
    lists: Index


class Nearby(NamedTuple):
    """What lies nearest to each of m queries, best first. Where there is no more, the id is 0."""

    ids: Array  # (m, NEAREST) int64
    beyond_chance: Array  # (m, NEAREST) bool: nearer than the nearest stranger is expected to be


class Atlas(NamedTuple):
    """What the library held when it was first read, and what has come since."""

    learnt: Learnt
    first: Page
    recent: Page

    @classmethod
    def of(cls, learnt: Learnt, ids: Array, codes: Array, workers: Workers) -> Atlas:
        return cls(learnt, _page(ids, codes, workers), _page(ids[:0], codes[:0], workers))

    def with_more(self, ids: Array, codes: Array, workers: Workers) -> Atlas:
        return self._replace(recent=_page(np.r_[self.recent.ids, ids], np.r_[self.recent.codes, codes], workers))

    def near(self, vectors: Array, workers: Workers) -> Nearby:
        """The entries nearest to (m, d) unit vectors, or to clusters' means."""
        codes, rows = encoded(self.learnt, vectors, workers), np.arange(len(vectors))
        chance = chance_cosines(self.learnt.background.spread, self.learnt.census.groups)
        ids, cosines = [], []
        for page in (self.first, self.recent) if len(self.recent.ids) else (self.first,):
            found = nearest(page.lists, codes, rows, NEAREST + 2, workers, float(chance[-1]))
            ids.append(np.where(found.number >= 0, page.ids[found.number] if len(page.ids) else 0, 0))
            cosines.append(found.cosine)
        cosine = np.hstack(cosines)
        best = np.argsort(-cosine, axis=1, kind="stable")[:, : NEAREST + 2]
        return Nearby(np.take_along_axis(np.hstack(ids), best, 1), np.take_along_axis(cosine, best, 1) > chance[0])


def encoded(learnt: Learnt, vectors: Array, workers: Workers) -> Array:
    if not len(vectors):
        return np.empty((0, code_width(len(learnt.background.centre))), np.int8)
    return encode(vectors, learnt.background.centre, workers)


def _page(ids: Array, codes: Array, workers: Workers) -> Page:
    return Page(ids, codes, build_index(codes, np.arange(len(ids)), workers))
