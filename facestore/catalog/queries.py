"""The everyday questions, a page at a time. Anything else is a query on the views."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import date
from typing import Any

import apsw

from facestore.catalog.contents.images import stored_path
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import (
    Image,
    Key,
    Person,
    checked_confidence,
    column,
    find_cluster,
    find_faces,
    find_person,
    identifier,
    iso_time,
    several,
    whole_number,
)
from facestore.catalog.row_types import ClusterRow, FaceRow, InfoRow, PersonRow, PhotoRow
from facestore.catalog.rows import Parameters, Rows, fetch
from facestore.catalog.statuses import FIXED_CONFIDENCE, faces_by_status
from facestore.common.words import fold
from facestore.errors import InputError, NotFoundError
from facestore.records import STATUSES

_ORDERS = {"id": "face_id", "best": "confidence DESC, face_id", "uncertain": "confidence, face_id"}
_PAGE = "LIMIT :limit OFFSET :offset"
_END = "CAST(:limit + :offset AS INTEGER)"
_PEOPLE = """SELECT person_id AS id, name, faces, confirmed, suggested, clusters, born, hidden, cover_face_id
             FROM person_summaries"""
_FACE_DETAILS = """
    SELECT page.*, image.taken, face.key, face.crop_px, box_left, box_top, box_width, box_height,
           runner.person_id AS runner_up_id, person.name AS runner_up, runner.probability AS runner_up_probability
    FROM page
    CROSS JOIN faces AS face ON face.id = page.face_id
    CROSS JOIN images AS image ON image.id = face.image_id
    LEFT JOIN runners_up AS runner ON runner.face_id = face.id AND runner.person_id = (
        SELECT person_id FROM face_runners_up WHERE face_id = face.id ORDER BY probability DESC, person_id LIMIT 1)
    LEFT JOIN people AS person ON person.id = runner.person_id"""
# A time is compared as the photograph's clock showed it, and only as finely as both it and the bound are given.
_PHOTOS = """
    SELECT image_id, path, taken, confidence
    FROM ({shown}) AS shown CROSS JOIN images ON images.id = image_id
    WHERE confidence >= :least
      AND (:since IS NULL OR replace(taken, ' ', 'T') >= substr(:since, 1, length(taken)))
      AND (:until IS NULL OR substr(replace(taken, ' ', 'T'), 1, length(:until)) <= :until)
    ORDER BY replace(taken, ' ', 'T') NULLS LAST, path"""
_YEAR_OR_MONTH = re.compile("[0-9]{4}(-(0[1-9]|1[0-2]))?")
_OWN_TRANSACTION = re.compile(
    r"\s*BEGIN(?:\s+(?:DEFERRED|IMMEDIATE|EXCLUSIVE))?(?:\s+TRANSACTION)?\s*;(.*;)\s*COMMIT\s*(?:;\s*)?",
    re.IGNORECASE | re.DOTALL,
)
_INFO = f"""
    SELECT name AS model, dimension,
           (SELECT count(*) FROM images) AS images,
           (SELECT count(*) FROM faces) AS faces,
           (SELECT count(*) FROM confirmations) AS confirmed,
           (SELECT count(*) FROM suggestions WHERE person_id IS NOT NULL AND status = 'suggested') AS suggested,
           (SELECT count(*) FROM suggestions WHERE status = 'grouped') AS grouped,
           0 AS alone,
           (SELECT count(*) FROM ({faces_by_status()["ignored"]})) AS ignored,
           (SELECT count(*) FROM people) AS people,
           (SELECT count(*) FROM clusters WHERE NOT ignored AND EXISTS (
               SELECT 1 FROM suggestions WHERE cluster_id = clusters.id AND status < 'withheld')) AS clusters,
           (SELECT count(*) FROM rejections) AS rejections,
           (SELECT finished FROM regroups ORDER BY id DESC LIMIT 1) AS last_regroup,
           (SELECT revision FROM catalog_revision)
               > coalesce((SELECT revision FROM regroups ORDER BY id DESC LIMIT 1), 0) AS needs_regroup,
           (SELECT note FROM calibration) AS calibration
    FROM embedding_model"""


def people(file: Database, hidden: bool, search: str | None, limit: int | None, offset: int) -> Rows[PersonRow]:
    if not isinstance(search, str | None):
        raise InputError(f"search is text, not {search!r:.60}")
    page = _page(limit, offset)
    with file.reading() as db:
        query = f"{_PEOPLE} WHERE :hidden OR NOT hidden ORDER BY faces DESC, name, id"
        if not search:
            return fetch(db, f"{query} {_PAGE}", {"hidden": bool(hidden), **page}).of(PersonRow)
        everyone, part = fetch(db, query, {"hidden": bool(hidden)}), fold(search)
    return Rows(everyone.columns, [row for row in everyone if part in fold(row.name)][offset:][:limit]).of(PersonRow)


def person(file: Database, person: Person) -> PersonRow:
    with file.reading() as db:
        return fetch(db, f"{_PEOPLE} WHERE person_id = ?", [find_person(db, person)]).of(PersonRow)[0]


def clusters(
    file: Database, person: Person | None, named: bool | None, limit: int | None, offset: int
) -> Rows[ClusterRow]:
    with file.reading() as db:
        if person is not None:
            condition = f"person_id = {find_person(db, person)}"
        else:
            visible = "person_id IN (SELECT id FROM people WHERE NOT hidden)"
            unnamed = "person_id IS NULL"
            condition = f"{unnamed} OR {visible}" if named is None else visible if named else unnamed
        query = f"""SELECT cluster_id AS id, person_id, name, size, cover_face_id FROM cluster_summaries
                    WHERE {condition} ORDER BY size DESC, id {_PAGE}"""
        return fetch(db, query, _page(limit, offset)).of(ClusterRow)


def faces(
    file: Database,
    person: Person | None,
    cluster: int | None,
    image: Image | None,
    status: str | None,
    order: str,
    limit: int | None,
    offset: int,
) -> Rows[FaceRow]:
    for value, what, allowed in (order, "order", tuple(_ORDERS)), (status or "alone", "status", STATUSES):
        if value not in allowed:
            raise InputError(f"{what} must be one of {', '.join(allowed)}, not {value!r}")
    with file.reading() as db:
        wanted = {
            "person_id": None if person is None else find_person(db, person),
            "cluster_id": None if cluster is None else find_cluster(db, cluster)[0],
            "image_id": None if image is None else _find_image(db, image),
            "status": status,
        }
        return _faces(db, wanted, order, _page(limit, offset))


def face(file: Database, face_id: int | None, key: Key | None) -> FaceRow:
    if (face_id is None) == (key is None):
        raise InputError("give either a face's id, or key= with your own key for it")
    with file.reading() as db:
        if key is not None:
            face_id = db.execute("SELECT id FROM faces WHERE key = ?", [identifier(key, "a key")]).get
            if face_id is None:
                raise NotFoundError(f"no face has the key {key}")
        return _faces(db, {"face_id": find_faces(db, [face_id])[0]}, "id", _page(1, 0))[0]


def photos(
    file: Database,
    people: Person | Iterable[Person],
    without: Person | Iterable[Person],
    min_confidence: float,
    since: str | date | None,
    until: str | date | None,
    limit: int | None,
    offset: int,
) -> Rows[PhotoRow]:
    bounds = {
        "least": checked_confidence(min_confidence),
        "since": _bound(since, "since"),
        "until": _bound(until, "until"),
    }
    with file.reading() as db:
        wanted, unwanted = ({str(find_person(db, one)) for one in several(group)} for group in (people, without))
        query = _PHOTOS.format(shown=_showing(db, wanted, unwanted))
        return fetch(db, f"{query} {_PAGE}", bounds | _page(limit, offset)).of(PhotoRow)


def _showing(db: apsw.Connection, wanted: set[str], unwanted: set[str]) -> str:
    """SQL for the photographs that show all of some people and none of others, each with its lowest confidence.

    It goes through those of the person with fewest faces. The confidence is NULL where another is not there.
    """
    people, barred = ", ".join(wanted), ", ".join(unwanted)
    if not wanted:
        return f"""SELECT id AS image_id, 1.0 AS confidence FROM images
                   WHERE id NOT IN (SELECT image_id FROM person_photos WHERE person_id IN ({barred}))"""
    rarest = db.execute(
        f"SELECT person_id FROM person_summaries WHERE person_id IN ({people}) ORDER BY faces LIMIT 1"
    ).get
    # The + and the LIMIT make SQLite look the photograph up, rather than read all of a person's.
    there = "SELECT confidence FROM person_photos WHERE image_id = own.image_id AND +person_id IN ({}) LIMIT -1".format
    lowest = f"(SELECT min(confidence) FROM ({there(people)}) HAVING count(*) = {len(wanted)})"
    return f"""SELECT image_id, {lowest if len(wanted) > 1 else "confidence"} AS confidence FROM person_photos AS own
               WHERE person_id = {rarest} AND NOT EXISTS ({there(barred)})"""


def info(file: Database) -> InfoRow:
    with file.reading() as db:
        facts: dict[str, Any] = {"path": str(file.path), "bytes": file.path.stat().st_size}
        facts |= dict(fetch(db, _INFO)[0])
    facts["alone"] = facts["faces"] - sum(facts[status] for status in STATUSES)
    facts["needs_regroup"] = bool(facts["needs_regroup"])
    return Rows(facts, [facts.values()]).of(InfoRow)[0]


def sql(file: Database, query: str, parameters: Parameters, write: bool) -> Rows:
    """Run SQL in one transaction, which stands in for a BEGIN and COMMIT around the whole script."""
    script = _OWN_TRANSACTION.fullmatch(query) if isinstance(query, str) else None
    return file.sql(script[1] if script else query, parameters, write)


def all_names(file: Database) -> list[str]:
    """The name of every person, hidden or not. A name that people share comes once for each."""
    with file.reading() as db:
        return column(db, "SELECT name FROM people")


def _faces(db: apsw.Connection, wanted: dict[str, Any], order: str, paging: dict[str, Any]) -> Rows[FaceRow]:
    condition = " AND ".join(f"{name} = :{name}" for name, value in wanted.items() if value) or "true"
    page = f"SELECT * FROM face_identities WHERE {condition} ORDER BY {_ORDERS[order]} {_PAGE}"
    if paging["limit"] >= 0 and not any(wanted.get(name) for name in ("face_id", "cluster_id", "image_id")):
        ids = _page_of_ids(wanted["status"], wanted["person_id"], order)
        page = f"SELECT face_identities.* FROM ({ids}) AS chosen CROSS JOIN face_identities USING (face_id)"
    query = f"WITH page AS MATERIALIZED ({page}) {_FACE_DETAILS} ORDER BY page.{_ORDERS[order]}"
    return fetch(db, query, wanted | paging).of(FaceRow)


def _page_of_ids(status: str | None, person_id: int | None, order: str) -> str:
    """SQL that takes a page from the first faces of each status, so that the view need not sort the whole library."""
    firsts = [
        f"SELECT * FROM ({faces} ORDER BY {'face_id' if name in FIXED_CONFIDENCE else _ORDERS[order]} LIMIT {_END})"
        for name, faces in faces_by_status(status, person_id).items()
    ]
    return f"SELECT face_id FROM ({' UNION ALL '.join(firsts)}) ORDER BY {_ORDERS[order]} {_PAGE}"


def _bound(time: Any, what: str) -> str | None:
    """A year, a month, a date or a time as ISO 8601 text, to the second at most and with no zone."""
    if time is None:
        return None
    return str(time) if _YEAR_OR_MONTH.fullmatch(str(time)) else iso_time(time, what)[:19]


def _page(limit: int | None, offset: int) -> dict[str, Any]:
    return {"limit": -1 if limit is None else whole_number(limit, "limit"), "offset": whole_number(offset, "offset")}


def _find_image(db: apsw.Connection, image: Image) -> int:
    path = stored_path(db, image)
    if found := db.execute("SELECT id FROM images WHERE path = ?", [path]).get:
        return int(found)
    raise NotFoundError(f"the catalog has no image at {path}")
