"""Photographs: recording, moving and removing them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import apsw

from facestore.catalog.contents.faces import delete_faces
from facestore.catalog.contents.markers import follow_with_markers
from facestore.catalog.contents.missing import deleted_files
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import GIVEN, Image, column, given, identifier, iso_time, several, whole_number
from facestore.catalog.results import Removal
from facestore.catalog.rows import ImageId, Rows, fetch, with_image_ids
from facestore.common.words import sample
from facestore.errors import ConflictError, InputError, NotFoundError

_SEPARATORS = "/\\"
_FACTS = ("width", "height", "taken", "file_size", "modified_ns", "fingerprint", "sidecar_stamp")


def record_images(file: Database, images: Iterable[Mapping[str, Any]]) -> list[int]:
    with file.writing() as db:
        return [ImageId(_record(db, _as_dict(image))) for image in several(images)]


def _as_dict(image: Any) -> dict[str, Any]:
    if not hasattr(image, "keys"):
        raise InputError(f"images is a list of dicts, each with a path; it cannot hold {image!r:.60}")
    return dict(image)


def image_files(file: Database) -> Rows:
    with file.reading() as db:
        images = fetch(db, "SELECT * FROM images ORDER BY path")
    return Rows(images.columns, with_image_ids(images, images.columns.index("id")))


def move_images(file: Database, old: Image, new: Image) -> int:
    with file.writing() as db:
        source, target = stored_path(db, old), identifier(new, "a path")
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


def remove_images(file: Database, paths: Image | Iterable[Image] | None, missing: bool, strict: bool) -> Removal:
    if paths is None and not missing:
        raise InputError("name the images to remove, or pass missing=True (--missing)")
    deleted, notices = _deleted_files(file, paths) if missing else (None, ())
    with file.writing() as db:
        ids: set[int] = set()
        unknown = []
        for image in several(paths) if deleted is None else deleted:
            _refuse_ambiguous_number(db, image)
            try:
                ids.update(images_at(db, stored_path(db, image)))
            except NotFoundError:
                if strict:
                    raise
                unknown.append(image)
        if unknown:
            notices += (f"The catalog has no image at or under {sample(unknown)}.",)
        faces = column(db, f"SELECT id FROM faces WHERE image_id IN {GIVEN}", given(ids))
        notices += delete_faces(db, faces)
        db.execute(f"DELETE FROM images WHERE id IN {GIVEN}", given(ids))
        return Removal(len(ids), len(faces), notices)


def _deleted_files(file: Database, folders: Image | Iterable[Image] | None) -> tuple[set[str], tuple[str, ...]]:
    """The images whose files were deleted, in the whole catalog or in some folders, and a notice of any in doubt."""
    if folders is None:
        return deleted_files(paths_under(file, None), ())
    roots = [identifier(folder, "a path") for folder in several(folders)]
    return deleted_files({path for root in roots for path in paths_under(file, root)}, roots)


def _refuse_ambiguous_number(db: apsw.Connection, image: Image) -> None:
    """Refuse a plain number that is one image's key and another's id. An id loses its type in a URL or an array."""
    if isinstance(image, Integral) and not isinstance(image, ImageId):
        query = """SELECT path FROM images WHERE id = CAST(?1 AS INTEGER) AND path <> ?1
                   AND EXISTS (SELECT 1 FROM images WHERE path = ?1)"""
        if path := db.execute(query, [identifier(image, "a key")]).get:
            raise InputError(
                f"{image} could be your key for an image, or the catalog's id of the image {path}:"
                f" pass '{image}' for the key, or facestore.ImageId({image}) for the id"
            )


def stored_path(db: apsw.Connection, image: Image) -> str:
    """The text of a path or a key, or the path of the image that has an `ImageId`."""
    if not isinstance(image, ImageId):
        return identifier(image, "a path")
    path = db.execute("SELECT path FROM images WHERE id = ?", [whole_number(image, "an image id")]).get
    if path is None:
        raise NotFoundError(f"no image has the id {image}")
    return str(path)


def paths_under(file: Database, folder: str | None) -> list[str]:
    """The paths of the images at or under `folder`."""
    with file.reading() as db:
        return sorted(column(db, "SELECT path FROM images") if folder is None else images_at(db, folder).values())


def path_of(file: Database, image_id: int) -> str:
    with file.reading() as db:
        return stored_path(db, ImageId(whole_number(image_id, "an image id")))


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
