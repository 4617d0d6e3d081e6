"""What the catalog has to say to a photograph's XMP, and what that XMP said when the two last agreed.

With both, a difference between them tells which side has changed.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from facestore.catalog.contents.images import images_at
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, column, given
from facestore.catalog.rows import BOX
from facestore.common.words import fold

_SURE = "suggestion.status = 'suggested' AND suggestion.confidence >= :least AND NOT guess.hidden"
_PATHS = f"""
    SELECT DISTINCT path FROM faces AS face CROSS JOIN images ON images.id = image_id WHERE {{}} AND (
        face.id IN (SELECT face_id FROM confirmations) OR face.id IN (SELECT face_id FROM unconfirmed_faces)
        OR EXISTS (SELECT 1 FROM rejections WHERE face_id = face.id)
        OR EXISTS (SELECT 1 FROM xmp_names WHERE face_id = face.id AND how = 'suggested')
        OR :least IS NOT NULL AND EXISTS (
            SELECT 1 FROM suggestions AS suggestion JOIN people AS guess ON guess.id = person_id
            WHERE face_id = face.id AND {_SURE}))"""


def _names_of(people: str) -> str:
    """SQL for the present and former names of some people, as a JSON array."""
    return f"""(SELECT json_group_array(name) FROM (
        SELECT name FROM people WHERE id IN ({people})
        UNION SELECT name FROM former_names WHERE person_id IN ({people})))"""


_FACES = f"""
    SELECT face.id, person.id, person.name, confirmation.face_id IS NOT NULL,
           face.id IN (SELECT face_id FROM unconfirmed_faces),
           last.person_id, last.how,
           {_names_of("person.id")}, {_names_of("last.person_id")},
           {_names_of("SELECT person_id FROM rejections WHERE face_id = face.id")}, {BOX}
    FROM faces AS face
    LEFT JOIN confirmations AS confirmation ON confirmation.face_id = face.id
    LEFT JOIN suggestions AS suggestion ON suggestion.face_id = face.id
    LEFT JOIN people AS guess ON guess.id = suggestion.person_id AND {_SURE}
    LEFT JOIN people AS person ON person.id = coalesce(confirmation.person_id, guess.id)
    LEFT JOIN xmp_names AS last ON last.face_id = face.id
    WHERE face.image_id = (SELECT id FROM images WHERE path = :path) ORDER BY face.id"""


class NamedFace(NamedTuple):
    id: int
    person_id: int | None  # confirmed, or suggested surely enough
    name: str | None
    confirmed: bool
    unconfirmed: bool
    last_person_id: int | None  # these two are its row of `xmp_names`
    how: str | None
    names: set[str]  # folded, as are the next two: what its person is or was called
    last_names: set[str]
    rejected_names: set[str]
    box: Any  # four fractions, or None

    def was_suggested_as(self, name: str) -> bool:
        return self.how in ("suggested", "withdrawn") and fold(name) in self.last_names

    def replaces(self, name: str, xmp_unchanged: bool) -> bool:
        """Whether a name in the XMP is one that the catalog has left behind, and not somebody's correction."""
        return fold(name) in self.names | self.last_names | self.rejected_names or (xmp_unchanged and not self.how)

    def denies(self, name: str, xmp_unchanged: bool) -> bool:
        """Whether a name is to leave the XMP although the face has no other."""
        guessed = self.how == "suggested" and fold(name) in self.last_names
        withdrawn = self.unconfirmed and self.replaces(name, xmp_unchanged)
        return withdrawn or guessed or fold(name) in self.rejected_names


def paths_to_write(file: Database, folder: str | None, min_confidence: float | None) -> list[str]:
    """The images at or under `folder` with a decision about a name, or a suggestion to write or to take back."""
    with file.reading() as db:
        among = "true" if folder is None else f"image_id IN {GIVEN}"
        images = () if folder is None else images_at(db, folder)
        return sorted(column(db, _PATHS.format(among), given(images, least=min_confidence)))


def named_faces(file: Database, path: str, min_confidence: float | None = None) -> list[NamedFace]:
    with file.reading() as db:
        rows: list[Any] = db.execute(_FACES, {"path": path, "least": min_confidence}).fetchall()
    return [
        NamedFace._make(
            [
                *row[:7],
                *(set(map(fold, json.loads(names))) for names in row[7:10]),
                None if row[10] is None else row[10:],
            ]
        )
        for row in rows
    ]


def outdate_names(file: Database, path: str) -> None:
    """Note that an edit may have moved a photograph's faces away from their regions."""
    theirs = "face_id IN (SELECT faces.id FROM faces JOIN images ON images.id = image_id WHERE path = ?)"
    with file.writing() as db:
        db.execute(f"DELETE FROM xmp_names WHERE how IN ('read', 'written') AND {theirs}", [path])
        db.execute(f"UPDATE xmp_names SET how = 'withdrawn' WHERE {theirs}", [path])


def record_names(file: Database, rows: Iterable[tuple[int, int | None, str]]) -> None:
    """Store rows of `xmp_names`, but for faces and people that have gone meanwhile."""
    with file.writing() as db:
        db.executemany(
            """INSERT INTO xmp_names (face_id, person_id, how)
               SELECT id, (SELECT id FROM people WHERE id = ?2), ?3 FROM faces WHERE id = ?1
               ON CONFLICT DO UPDATE SET person_id = excluded.person_id, how = excluded.how""",
            rows,
        )
