"""What each view shows, a page at a time, as values fit for JSON."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterable
from typing import Any

from facestore import Catalog, InputError, NotFoundError, Split

Json = dict[str, Any]

PAGE = 60  # faces or cards
SAMPLE = 8  # the surest faces, which stand for a person or a cluster
PLAUSIBLE = 0.1  # a match that is less likely is not worth the user's time
MOST_PARTS = 30  # of a split that are shown

_CLUSTER = """
    SELECT cluster.person_id, person.name, (
        SELECT json_group_array(face_id) FROM (
            SELECT face_id FROM suggestions WHERE cluster_id = cluster.id AND status <> 'withheld'
            ORDER BY status <> 'confirmed', confidence DESC, face_id)) AS members
    FROM clusters AS cluster LEFT JOIN people AS person ON person.id = cluster.person_id WHERE cluster.id = ?"""
_CONFIRMED = """
    SELECT face_id FROM confirmations LEFT JOIN suggestions USING (face_id)
    WHERE confirmations.person_id = ? ORDER BY confidence DESC, face_id LIMIT ?"""
_POSSIBLE = f"face_runners_up WHERE person_id = ? AND probability >= {PLAUSIBLE}"
_IN_PHOTOGRAPH = """
    SELECT face_id, cluster_id, person_id, name, status, confidence, box_left, box_top, box_width, box_height
    FROM face_identities JOIN faces ON faces.id = face_id WHERE face_identities.image_id = ? ORDER BY box_left"""
_MEDIAN_CROP_PX = """
    SELECT coalesce((SELECT crop_px FROM faces WHERE crop_px IS NOT NULL ORDER BY crop_px
                     LIMIT 1 OFFSET (SELECT count(crop_px) / 2 FROM faces)), 128)"""
_SUREST_FIRST = """
    SELECT value AS face_id FROM json_each(?) LEFT JOIN suggestions ON face_id = value
    ORDER BY confidence DESC, value"""


def overview(catalog: Catalog) -> Json:
    hidden = catalog.sql("SELECT count(*) FROM people WHERE hidden")[0][0]
    return {**dict(catalog.info()), "hidden": hidden, "file": catalog.path.name}


def people(catalog: Catalog, search: str | None, hidden: bool, offset: int) -> Json:
    return _page(catalog.people(hidden, search, PAGE + 1, offset))


def unnamed_clusters(catalog: Catalog, offset: int) -> Json:
    return _page(catalog.clusters(named=False, limit=PAGE + 1, offset=offset))


def person(catalog: Catalog, person_id: int) -> Json:
    possible = catalog.sql(f"SELECT count(*) FROM {_POSSIBLE}", [person_id])[0][0]
    return {**dict(catalog.person(person_id)), "possible": possible, "sample": confirmed_sample(catalog, person_id)}


def confirmed_sample(catalog: Catalog, person_id: int) -> list[int]:
    return [row.face_id for row in catalog.sql(_CONFIRMED, [person_id, SAMPLE])]


def cluster(catalog: Catalog, cluster_id: int) -> Json:
    """A cluster as one statement saw it. Its `stamp` changes with its person or, while unnamed, with its faces."""
    found = catalog.sql(_CLUSTER, [cluster_id])
    members = json.loads(found[0].members) if found else []
    if not members:
        raise NotFoundError(f"cluster {cluster_id} is gone: a decision or a regroup has moved its faces")
    person_id, name, _ = found[0]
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
    """The status "possible" lists the faces for which the person is a runner-up."""
    if status != "possible":
        return _page(catalog.faces(person_id, cluster_id, status=status, order=order, limit=PAGE + 1, offset=offset))
    query = f"SELECT face_id, probability FROM {_POSSIBLE} ORDER BY probability DESC, face_id LIMIT ? OFFSET ?"
    rows = catalog.sql(query, [person_id, PAGE + 1, offset])
    return _page({**_identity(catalog, row.face_id), "probability": row.probability} for row in rows)


def face(catalog: Catalog, face_id: int) -> Json:
    """A face with its photograph, everyone in that, and whom else it may be."""
    identity = _identity(catalog, face_id)
    query = "SELECT person_id, name, probability FROM face_runners_up WHERE face_id = ? ORDER BY probability DESC"
    return {
        **identity,
        "taken": catalog.sql("SELECT max(taken) FROM images WHERE id = ?", [identity["image_id"]])[0][0],
        "in_photograph": list(map(dict, catalog.sql(_IN_PHOTOGRAPH, [identity["image_id"]]))),
        "runners_up": list(map(dict, catalog.sql(query, [face_id]))),
    }


def similar(catalog: Catalog, face_id: int) -> Json:
    """The nearest few, and as many more as are plausible."""
    try:
        rows = catalog.neighbours(face_id, k=PAGE)
    except InputError:  # it has no sound vector, so nothing is like it
        return _page([])
    return _page(rows[:SAMPLE] + [row for row in rows[SAMPLE:] if (row.probability or 0) >= PLAUSIBLE])


def split(catalog: Catalog, proposal: Split | None) -> Json:
    """The largest parts, each with its surest faces first: those are the ones that applying it confirms."""
    groups = proposal.groups if proposal else []
    parts = [[row[0] for row in catalog.sql(_SUREST_FIRST, [json.dumps(ids)])] for ids in groups[:MOST_PARTS]]
    return {"parts": parts, "others": len(groups) - len(parts)}


def settings(catalog: Catalog) -> Json:
    """The calibration is the stored one: learning it is the regroup's job."""
    last = catalog.sql("SELECT finished, options FROM regroups ORDER BY id DESC LIMIT 1")
    return {
        "calibration": _calibration(catalog) if catalog.sql("SELECT 1 FROM calibration") else None,
        "min_probability": json.loads(last[0].options).get("min_probability") if last else None,
        "last_regroup": last[0].finished if last else None,
        "history": list(map(dict, catalog.history(limit=10))),
    }


def version(catalog: Catalog) -> tuple[Any, ...]:
    """Changes whenever the engine might answer differently."""
    query = """SELECT revision, (SELECT max(id) FROM regroups), slope, intercept, size_weight
               FROM catalog_revision LEFT JOIN calibration"""
    return tuple(catalog.sql(query)[0])


def _calibration(catalog: Catalog) -> Json:
    """With the cosine at which two faces of the median size reach each of a few probabilities."""
    fit = catalog.calibrate()
    slope, intercept, size_weight = fit.calibration
    at_zero = intercept + size_weight * math.log2(catalog.sql(_MEDIAN_CROP_PX)[0][0])
    cosines = {str(chance): (math.log(chance / (1 - chance)) - at_zero) / slope for chance in (0.5, 0.8, 0.99)}
    basis = {"note": fit.note, "trustworthy": fit.trustworthy, "pinned": fit.pinned}
    return {"cosines": cosines, "size_weight": size_weight, **basis}


def _identity(catalog: Catalog, face_id: int) -> Json:
    for row in catalog.sql("SELECT * FROM face_identities WHERE face_id = ?", [face_id]):
        return dict(row)
    raise NotFoundError(f"no face has the id {face_id}")


def _page(rows: Iterable[Any]) -> Json:
    """From up to one row more than a page holds."""
    items = list(map(dict, rows))
    return {"items": items[:PAGE], "more": len(items) > PAGE, "page": PAGE}
