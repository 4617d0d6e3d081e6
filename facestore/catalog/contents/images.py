"""Photographs: recording, moving and removing them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import apsw

from facestore.catalog.contents.faces import delete_faces
from facestore.catalog.contents.markers import follow_with_markers
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, Image, column, given, identifier, iso_time, several, whole_number
from facestore.catalog.results import Removal
from facestore.catalog.rows import Row, Rows, fetch
from facestore.common.words import sample
from facestore.errors import ConflictError, InputError, NotFoundError

_SEPARATORS = "/\\"
_FACTS = ("width", "height", "taken", "file_size", "modified_ns", "fingerprint", "sidecar_stamp")

_DECIDED_PATHS = """
    SELECT DISTINCT path FROM faces JOIN images ON images.id = image_id WHERE faces.id IN (
        SELECT face_id FROM confirmations UNION SELECT face_id FROM unconfirmed_faces
        UNION SELECT face_id FROM rejections)"""


def record_images(file: Database, images: Iterable[Mapping[str, Any]]) -> list[int]:
    with file.writing() as db:
        return [_record(db, dict(image)) for image in images]


def image_files(file: Database) -> Rows:
    with file.reading() as db:
        return fetch(db, "SELECT * FROM images ORDER BY path")


def move_images(file: Database, old: Image, new: Image) -> int:
    source, target = (identifier(path, "a path") for path in (old, new))
    with file.writing() as db:
        found = images_at(db, source)
        stem, root = source.rstrip(_SEPARATORS), target.rstrip(_SEPARATORS)
        paths = {image: target if path == source else root + path[len(stem) :] for image, path in found.items()}
        holders = db.execute(f"SELECT id, path FROM images WHERE path IN {GIVEN}", given(paths.values()))
        if taken := [path for image, path in holders if image not in paths]:
            raise ConflictError(f"the catalog already has an image at {sample(taken)}: remove one of the two first")
        # When a folder moves into or out of itself, this order frees each path before it is needed.
        order = sorted(paths, key=lambda image: len(found[image]), reverse=len(root) > len(stem))
        db.executemany("UPDATE images SET path = ? WHERE id = ?", [(paths[image], image) for image in order])
        follow_with_markers(db, paths)
        return len(paths)


def remove_images(file: Database, paths: Image | list[Image]) -> Removal:
    with file.writing() as db:
        ids = {image for path in several(paths) for image in images_at(db, identifier(path, "a path"))}
        faces = column(db, f"SELECT id FROM faces WHERE image_id IN {GIVEN}", given(ids))
        notices = delete_faces(db, faces)
        db.execute(f"DELETE FROM images WHERE id IN {GIVEN}", given(ids))
        return Removal(len(ids), len(faces), notices)


def images_by_path(file: Database) -> dict[str, Row]:
    return {image.path: image for image in image_files(file)}


def paths_under(file: Database, folder: str | None, decided_only: bool = False) -> list[str]:
    """The paths of the images at or under `folder`; if asked, only of those with a decision about a name."""
    with file.reading() as db:
        paths = column(db, _DECIDED_PATHS if decided_only else "SELECT path FROM images")
        return sorted(paths if folder is None else set(paths).intersection(images_at(db, folder).values()))


def path_of(file: Database, image_id: int) -> str:
    with file.reading() as db:
        path = db.execute("SELECT path FROM images WHERE id = ?", [whole_number(image_id, "an image id")]).get
    if path is None:
        raise NotFoundError(f"no image has the id {image_id}")
    return str(path)


def follow_moves(file: Database, moves: Mapping[str, str]) -> None:
    """Give images their new paths all at once, since files may have swapped names.

    An image whose file was overwritten by a moved one is set aside under another path, with its decisions.
    """
    with file.writing() as db:
        involved = given({*moves, *moves.values()})
        ids = dict(db.execute(f"SELECT path, id FROM images WHERE path IN {GIVEN}", involved))
        aside = {image: f"{path} (replaced, image {image})" for path, image in ids.items()}
        arrived = {ids[old]: new for old, new in moves.items() if old in ids}
        db.executemany("UPDATE images SET path = ?2 WHERE id = ?1", [*aside.items(), *arrived.items()])
        follow_with_markers(db, aside | arrived)


def _record(db: apsw.Connection, image: dict[str, Any]) -> int:
    path = identifier(image.pop("path", None), "an image's path")
    if unknown := [name for name in image if name not in _FACTS]:
        raise InputError(f"{path}: an image has no {sample(unknown)}; it has {', '.join(_FACTS)}")
    if image.get("taken") is not None:
        image["taken"] = iso_time(image["taken"], f"{path}: the time taken")
    db.execute("INSERT INTO images (path) SELECT ?1 WHERE NOT EXISTS (SELECT 1 FROM images WHERE path = ?1)", [path])
    image_id = int(db.execute("SELECT id FROM images WHERE path = ?", [path]).get)
    if image:
        settings = ", ".join(f"{name} = ?" for name in image)
        db.execute(f"UPDATE images SET {settings} WHERE id = {image_id}", list(image.values()))
    return image_id


def images_at(db: apsw.Connection, path: str) -> dict[int, str]:
    """The ids and paths of the image with this path, or else of all those in this folder."""
    found = dict(db.execute("SELECT id, path FROM images WHERE path = ?", [path]))
    folder = path.rstrip(_SEPARATORS)
    for separator in "" if found else _SEPARATORS:
        bounds = [folder + separator, folder + chr(ord(separator) + 1)]
        found.update(db.execute("SELECT id, path FROM images WHERE path >= ? AND path < ?", bounds))
    if not found:
        raise NotFoundError(f"the catalog has no image at or under {path}")
    return found
