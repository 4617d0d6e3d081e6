"""Photographs: recording, moving and removing them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import apsw

from facestore.catalog.contents.faces import delete_faces
from facestore.catalog.contents.matching import digest
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, Image, column, given, identifier, iso_time, several
from facestore.catalog.results import Removal
from facestore.catalog.rows import Rows, fetch
from facestore.common.words import sample
from facestore.errors import ConflictError, InputError, NotFoundError

_SEPARATORS = "/\\"
_FACTS = ("width", "height", "taken", "file_size", "modified_ns", "fingerprint", "sidecar_stamp")


class Images(Database):
    def record_images(self, images: Iterable[Mapping[str, Any]]) -> list[int]:
        """Add or update images, with or without faces, and give their ids.

        Each is a dict with a `path` and any other columns of `images`. A column that it leaves out stays as it is.
        """
        with self._writing() as db:
            return [_record(db, dict(image)) for image in images]

    def image_files(self) -> Rows:
        """Every row of `images`, by path."""
        with self._reading() as db:
            return fetch(db, "SELECT * FROM images ORDER BY path")

    def move_images(self, old: Image, new: Image) -> int:
        """Record that a file or a folder now has another path. Gives the number of images; no file is touched."""
        source, target = (identifier(path, "a path") for path in (old, new))
        with self._writing() as db:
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

    def remove_images(self, paths: Image | list[Image]) -> Removal:
        """Delete images, each given by its path, its key or a folder, with their faces. No file is touched."""
        with self._writing() as db:
            ids = {image for path in several(paths) for image in images_at(db, identifier(path, "a path"))}
            faces = column(db, f"SELECT id FROM faces WHERE image_id IN {GIVEN}", given(ids))
            notices = delete_faces(db, faces)
            db.execute(f"DELETE FROM images WHERE id IN {GIVEN}", given(ids))
            return Removal(len(ids), len(faces), notices)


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


def follow_with_markers(db: apsw.Connection, paths: dict[int, str]) -> None:
    """Keep forgotten faces with images whose paths have changed."""
    marked = column(db, f"SELECT DISTINCT image_id FROM forgotten_faces WHERE image_id IN {GIVEN}", given(paths))
    rows = [(digest(paths[image]), image) for image in marked]
    db.executemany("UPDATE forgotten_faces SET path_digest = ? WHERE image_id = ?", rows)
