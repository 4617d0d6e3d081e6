"""What each view shows, a page at a time, as values fit for JSON."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from typing import Any

from facestore import Catalog, InputError, NotFoundError, Split
from facestore.review import names
from facestore.review.visits import Mark

Json = dict[str, Any]

PAGE = 60  # faces or cards
SAMPLE = 8  # the surest faces, which stand for a person or a cluster
MOST_PARTS = 30  # of a split that are shown


def overview(catalog: Catalog) -> Json:
    hidden = catalog.review.count_hidden()
    return {**dict(catalog.info()), "hidden": hidden, "file": catalog.path.name}


def people(catalog: Catalog, search: str | None, hidden: bool, offset: int) -> Json:
    if search:
        return _page(names.search(catalog, search, hidden)[offset:])
    return _page(catalog.people(hidden, limit=PAGE + 1, offset=offset))


def unnamed_clusters(catalog: Catalog, ignored: bool, offset: int) -> Json:
    if ignored:
        return _page(catalog.review.ignored_clusters(PAGE + 1, offset))
    return _page(catalog.clusters(named=False, limit=PAGE + 1, offset=offset))


def person(catalog: Catalog, person_id: int) -> Json:
    return {
        **dict(catalog.person(person_id)),
        "possible": catalog.review.count_possible(person_id),
        "sample": catalog.review.confirmed_faces(person_id, SAMPLE),
        "stamps": {f"person {person_id}": catalog.review.person_stamp(person_id)},
    }


def photographs(catalog: Catalog, person_id: int, offset: int) -> Json:
    return _page(catalog.review.photographs(person_id, PAGE + 1, offset))


def cluster(catalog: Catalog, cluster_id: int) -> Json:
    """A cluster. Its `stamp` changes with its person or, while unnamed, with its faces and their decisions."""
    person_id, name, members = catalog.review.cluster(cluster_id)
    if not members:
        raise NotFoundError(f"cluster {cluster_id} is gone: a decision or a regroup has moved its faces")
    state = person_id or sorted(catalog.review.face_stamps(members).items())
    return {
        "id": cluster_id,
        "person_id": person_id,
        "name": name,
        "ignored": catalog.review.is_ignored(cluster_id),
        "size": len(members),
        "sample": members[:SAMPLE],
        "stamp": hashlib.sha256(repr(state).encode()).hexdigest(),
    }


def faces(
    catalog: Catalog, person_id: int | None, cluster_id: int | None, status: Any, order: Any, offset: int
) -> Json:
    """A page of faces. The status "possible" lists those for which the person is a runner-up."""
    if status == "possible":
        return _with_likeness(catalog, catalog.review.possible_faces(person_id, PAGE + 1, offset))
    rows = catalog.faces(person_id, cluster_id, status=status, order=order, limit=PAGE + 1, offset=offset)
    return _page_of_faces(catalog, rows)


def news(catalog: Catalog, since: Mark | None) -> Json:
    """How many faces are new since a visit: in all, and by the id of their person."""
    counts = catalog.review.count_new(since) if since else {}
    return {"faces": sum(counts.values()), "people": {person: faces for person, faces in counts.items() if person}}


def new_faces(catalog: Catalog, since: Mark | None, person_id: int | None, offset: int) -> Json:
    return _page_of_faces(catalog, catalog.review.new_faces(since, person_id, PAGE + 1, offset) if since else [])


def face(catalog: Catalog, face_id: int) -> Json:
    """A face with its photograph, everyone in that, and whom else it may be."""
    identity = catalog.review.identity(face_id)
    return {
        **dict(identity),
        "taken": catalog.review.taken(identity.image_id),
        **stamps(catalog, [face_id]),
        "in_photograph": list(map(dict, catalog.review.in_photograph(identity.image_id))),
        "runners_up": list(map(dict, catalog.review.runners_up(face_id))),
    }


def similar(catalog: Catalog, face_id: int) -> Json:
    """The most similar faces: the nearest few, and as many more as are plausible."""
    try:
        rows = catalog.neighbours(face_id, k=PAGE)
    except InputError:  # it has no sound vector, so nothing is like it
        return _page_of_faces(catalog, [])
    plausible = [row for row in rows[SAMPLE:] if (row.probability or 0) >= catalog.review.plausible]
    with catalog.review.reading():  # only now, because a search may first bring the index up to date
        return _with_likeness(catalog, rows[:SAMPLE] + plausible)


def _with_likeness(catalog: Catalog, rows: Iterable[Any]) -> Json:
    found = ({**dict(catalog.review.identity(row.face_id)), "probability": row.probability} for row in rows)
    return _page_of_faces(catalog, found)


def split(catalog: Catalog, proposal: Split | None) -> Json:
    """The largest parts, each with its surest faces first: those are the ones that applying it confirms."""
    groups = proposal.groups if proposal else []
    parts = [catalog.review.surest_first(ids) for ids in groups[:MOST_PARTS]]
    shown = [face_id for part in parts for face_id in part]
    return {"parts": parts, "others": len(groups) - len(parts), **stamps(catalog, shown)}


def settings(catalog: Catalog) -> Json:
    """The stored calibration, the last regroup, the grouping as it stands and the latest decisions."""
    grouping, info = catalog.review.grouping(), catalog.info()
    return {
        "calibration": _calibration(catalog) if catalog.review.is_calibrated() else None,
        "last_regroup": catalog.review.last_regroup(),
        "grouping": {**dict(grouping), "grouped_share": grouping.faces / max(info.faces - info.ignored, 1)},
        "history": list(map(dict, catalog.history(limit=10))),
    }


def _calibration(catalog: Catalog) -> Json:
    """The calibration, with the cosine at which two faces of the median size reach each of a few probabilities."""
    fit = catalog.calibrate()
    log_size = catalog.review.median_log_size()
    cosines = {str(chance): fit.calibration.cosine_at(chance, log_size) for chance in (0.5, 0.8, 0.99)}
    basis = {"note": fit.note, "trustworthy": fit.trustworthy, "pinned": fit.pinned}
    return {"cosines": cosines, "size_weight": fit.calibration.size_weight, **basis}


def stamps(catalog: Catalog, face_ids: list[int]) -> Json:
    """The stamps of the faces that something has been decided about, which a decision about them must bring back."""
    return {"stamps": {str(face): stamp for face, stamp in catalog.review.face_stamps(face_ids).items() if stamp}}


def _page_of_faces(catalog: Catalog, rows: Iterable[Any]) -> Json:
    page = _page(rows)
    return {**page, **stamps(catalog, [face["face_id"] for face in page["items"]])}


def _page(rows: Iterable[Any]) -> Json:
    """A page from rows, of which one more than it holds says that there are more."""
    items = list(map(dict, rows))
    return {"items": items[:PAGE], "more": len(items) > PAGE, "page": PAGE}
