"""The everyday questions, a page at a time. Anything else is a query on the views."""

from __future__ import annotations

from typing import Any

import apsw

from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import Image, Person, column, find_cluster, find_person, fold, identifier, whole_number
from facestore.catalog.rows import Row, Rows, fetch, make_row
from facestore.errors import InputError, NotFoundError
from facestore.records import STATUSES

_ORDERS = {"id": "face_id", "best": "confidence DESC, face_id", "uncertain": "confidence, face_id"}
_PAGE = "LIMIT :limit OFFSET :offset"
_PEOPLE = """SELECT person_id AS id, name, faces, confirmed, suggested, clusters, born, hidden, cover_face_id
             FROM person_summaries"""
_FACE_DETAILS = """
    SELECT page.*, image.taken, face.key, face.crop_px, box_left, box_top, box_width, box_height,
           runner.person_id AS runner_up_id, person.name AS runner_up, runner.probability AS runner_up_probability
    FROM page
    CROSS JOIN faces AS face ON face.id = page.face_id
    CROSS JOIN images AS image ON image.id = face.image_id
    LEFT JOIN runners_up AS runner ON runner.face_id = face.id AND runner.person_id = (
        SELECT person_id FROM face_runners_up WHERE face_id = face.id ORDER BY probability DESC LIMIT 1)
    LEFT JOIN people AS person ON person.id = runner.person_id"""
_INFO = """
    SELECT name AS model, dimension,
           (SELECT count(*) FROM images) AS images,
           (SELECT count(*) FROM faces) AS faces,
           (SELECT count(*) FROM confirmations) AS confirmed,
           (SELECT count(*) FROM suggestions WHERE person_id IS NOT NULL AND status = 'suggested') AS suggested,
           (SELECT count(*) FROM suggestions WHERE status = 'grouped') AS grouped,
           0 AS alone,
           (SELECT count(*) FROM ignored_faces) AS ignored,
           (SELECT count(*) FROM people) AS people,
           (SELECT count(*) FROM clusters WHERE EXISTS (
               SELECT 1 FROM suggestions WHERE cluster_id = clusters.id AND status < 'withheld')) AS clusters,
           (SELECT count(*) FROM rejections) AS rejections,
           (SELECT finished FROM regroups ORDER BY id DESC LIMIT 1) AS last_regroup,
           (SELECT revision FROM catalog_revision)
               > coalesce((SELECT revision FROM regroups ORDER BY id DESC LIMIT 1), 0) AS needs_regroup,
           (SELECT note FROM calibration) AS calibration
    FROM embedding_model"""


def people(file: Database, hidden: bool, search: str | None, limit: int | None, offset: int) -> Rows:
    page = _page(limit, offset)
    with file.reading() as db:
        query = f"{_PEOPLE} WHERE :hidden OR NOT hidden ORDER BY faces DESC, name, id"
        if not search:
            return fetch(db, f"{query} {_PAGE}", {"hidden": bool(hidden), **page})
        everyone, part = fetch(db, query, {"hidden": bool(hidden)}), fold(search)
    return Rows(everyone.columns, [row for row in everyone if part in fold(row.name)][offset:][:limit])


def person(file: Database, person: Person) -> Row:
    with file.reading() as db:
        return fetch(db, f"{_PEOPLE} WHERE person_id = ?", [find_person(db, person)])[0]


def clusters(file: Database, person: Person | None, named: bool | None, limit: int | None, offset: int) -> Rows:
    with file.reading() as db:
        if person is not None:
            condition = f"person_id = {find_person(db, person)}"
        else:
            visible = "person_id IN (SELECT id FROM people WHERE NOT hidden)"
            unnamed = "person_id IS NULL"
            condition = f"{unnamed} OR {visible}" if named is None else visible if named else unnamed
        query = f"""SELECT cluster_id AS id, person_id, name, size, cover_face_id FROM cluster_summaries
                    WHERE {condition} ORDER BY size DESC, id {_PAGE}"""
        return fetch(db, query, _page(limit, offset))


def faces(
    file: Database,
    person: Person | None,
    cluster: int | None,
    image: Image | None,
    status: str | None,
    order: str,
    limit: int | None,
    offset: int,
) -> Rows:
    for value, what, allowed in (order, "order", _ORDERS), (status or "alone", "status", STATUSES):
        if value not in allowed:
            raise InputError(f"{what} must be one of {', '.join(allowed)}, not {value!r}")
    with file.reading() as db:
        wanted = {
            "person_id": None if person is None else find_person(db, person),
            "cluster_id": None if cluster is None else find_cluster(db, cluster)[0],
            "image_id": None if image is None else _find_image(db, image),
            "status": status,
        }
        condition = " AND ".join(f"{name} = :{name}" for name, value in wanted.items() if value) or "true"
        page = f"SELECT * FROM face_identities WHERE {condition} ORDER BY {_ORDERS[order]} {_PAGE}"
        query = f"WITH page AS MATERIALIZED ({page}) {_FACE_DETAILS} ORDER BY page.{_ORDERS[order]}"
        return fetch(db, query, wanted | _page(limit, offset))


def info(file: Database) -> Row:
    with file.reading() as db:
        facts: dict[str, Any] = {"path": str(file.path), "bytes": file.path.stat().st_size}
        facts |= dict(fetch(db, _INFO)[0])
    facts["alone"] = facts["faces"] - sum(facts[status] for status in STATUSES)
    facts["needs_regroup"] = bool(facts["needs_regroup"])
    return make_row(facts, facts.values())


def all_names(file: Database) -> list[str]:
    """The name of every person, hidden or not. A name that people share comes once for each."""
    with file.reading() as db:
        return column(db, "SELECT name FROM people")


def _page(limit: int | None, offset: int) -> dict[str, Any]:
    return {"limit": -1 if limit is None else whole_number(limit, "limit"), "offset": whole_number(offset, "offset")}


def _find_image(db: apsw.Connection, image: Image) -> int:
    path = identifier(image, "an image")
    if found := db.execute("SELECT id FROM images WHERE path = ?", [path]).get:
        return int(found)
    raise NotFoundError(f"the catalog has no image at {path}")
