"""What each view shows, a page at a time, as values fit for JSON."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable
from typing import Any

from facestore import Catalog, InputError, NotFoundError, Split

Json = dict[str, Any]

PAGE = 60  # faces or cards
SAMPLE = 8  # the surest faces, which stand for a person or a cluster
PLAUSIBLE = 0.1  # a match that is less likely is not worth the user's time
MOST_PARTS = 30  # of a split that are shown


def overview(catalog: Catalog) -> Json:
    hidden = catalog.review.count_hidden()
    return {**dict(catalog.info()), "hidden": hidden, "file": catalog.path.name}


def people(catalog: Catalog, search: str | None, hidden: bool, offset: int) -> Json:
    return _page(catalog.people(hidden, search, PAGE + 1, offset))


def unnamed_clusters(catalog: Catalog, offset: int) -> Json:
    return _page(catalog.clusters(named=False, limit=PAGE + 1, offset=offset))


def person(catalog: Catalog, person_id: int) -> Json:
    possible = catalog.review.count_possible(person_id, PLAUSIBLE)
    return {**dict(catalog.person(person_id)), "possible": possible, "sample": confirmed_sample(catalog, person_id)}


def confirmed_sample(catalog: Catalog, person_id: int) -> list[int]:
    return catalog.review.confirmed_faces(person_id, SAMPLE)


def cluster(catalog: Catalog, cluster_id: int) -> Json:
    """A cluster as one statement saw it. Its `stamp` changes with its person or, while unnamed, with its faces."""
    person_id, name, members = catalog.review.cluster(cluster_id)
    if not members:
        raise NotFoundError(f"cluster {cluster_id} is gone: a decision or a regroup has moved its faces")
    return {
        "id": cluster_id,
        "person_id": person_id,
        "name": name,
        "size": len(members),
        "sample": members[:SAMPLE],
        "stamp": hashlib.sha256(repr(person_id or sorted(members)).encode()).hexdigest(),
    }


def faces(
    catalog: Catalog, person_id: int | None, cluster_id: int | None, status: str | None, order: str, offset: int
) -> Json:
    """A page of faces. The status "possible" lists those for which the person is a runner-up."""
    if status != "possible":
        return _page(catalog.faces(person_id, cluster_id, status=status, order=order, limit=PAGE + 1, offset=offset))
    rows = catalog.review.possible_faces(person_id, PLAUSIBLE, PAGE + 1, offset)
    return _page({**dict(catalog.review.identity(row.face_id)), "probability": row.probability} for row in rows)


def face(catalog: Catalog, face_id: int) -> Json:
    """A face with its photograph, everyone in that, and whom else it may be."""
    identity = catalog.review.identity(face_id)
    return {
        **dict(identity),
        "taken": catalog.review.taken(identity.image_id),
        "in_photograph": list(map(dict, catalog.review.in_photograph(identity.image_id))),
        "runners_up": list(map(dict, catalog.review.runners_up(face_id))),
    }


def similar(catalog: Catalog, face_id: int) -> Json:
    """The most similar faces: the nearest few, and as many more as are plausible."""
    try:
        rows = catalog.neighbours(face_id, k=PAGE)
    except InputError:  # it has no sound vector, so nothing is like it
        return _page([])
    return _page(rows[:SAMPLE] + [row for row in rows[SAMPLE:] if (row.probability or 0) >= PLAUSIBLE])


def split(catalog: Catalog, proposal: Split | None) -> Json:
    """The largest parts, each with its surest faces first: those are the ones that applying it confirms."""
    groups = proposal.groups if proposal else []
    parts = [catalog.review.surest_first(ids) for ids in groups[:MOST_PARTS]]
    return {"parts": parts, "others": len(groups) - len(parts)}


def settings(catalog: Catalog) -> Json:
    """The stored calibration, the last regroup and the latest decisions."""
    finished, options = catalog.review.last_regroup()
    return {
        "calibration": _calibration(catalog) if catalog.review.is_calibrated() else None,
        "min_probability": options.get("min_probability"),
        "last_regroup": finished,
        "history": list(map(dict, catalog.history(limit=10))),
    }


def _calibration(catalog: Catalog) -> Json:
    """The calibration, with the cosine at which two faces of the median size reach each of a few probabilities."""
    fit = catalog.calibrate()
    slope, intercept, size_weight = fit.calibration
    at_zero = intercept + size_weight * math.log2(catalog.review.median_crop_px())
    cosines = {str(chance): (math.log(chance / (1 - chance)) - at_zero) / slope for chance in (0.5, 0.8, 0.99)}
    basis = {"note": fit.note, "trustworthy": fit.trustworthy, "pinned": fit.pinned}
    return {"cosines": cosines, "size_weight": size_weight, **basis}


def _page(rows: Iterable[Any]) -> Json:
    """A page from rows, of which one more than it holds says that there are more."""
    items = list(map(dict, rows))
    return {"items": items[:PAGE], "more": len(items) > PAGE, "page": PAGE}
