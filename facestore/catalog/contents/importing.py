"""One import: batches of faces are matched with what earlier imports left, and added or updated."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import apsw
import numpy as np

from facestore.catalog.contents.imported_names import Names, apply_names
from facestore.catalog.contents.keys import has_moved, is_numbered, is_unrelated, is_uuid
from facestore.catalog.contents.markers import Markers
from facestore.catalog.contents.validation import CornerWatch, Incoming, Vectors, checked
from facestore.catalog.lookup import GIVEN, clean_name, given
from facestore.catalog.results import ImportReport
from facestore.catalog.rows import BOX, BOX_COLUMNS, NO_BOX, insert_rows
from facestore.common.boxes import Box
from facestore.common.matching import Sighting, match_faces, same_place
from facestore.errors import ConflictError, InputError
from facestore.records import FaceBatch

_BLOCK = 250  # vectors to a statement: few enough to stay in the processor's cache
_SAMPLE = 32  # stored vectors, to tell what cosine strangers have
_FORGOTTEN = 0  # in place of a face id


class Face(NamedTuple):
    image_id: int
    key: str | None
    crop_px: float | None
    sharp_px: float | None
    box: Box | None
    vector: bytes | None


class Import:
    def __init__(self, db: apsw.Connection, append: bool) -> None:
        self.db, self.append = db, append
        self.markers = Markers(db)
        self.last_earlier_face = self.last_face = _last_id(db, "faces")
        self.last_earlier_image = self.last_image = _last_id(db, "images")
        self.ids: list[int | None] = []
        self.counts: Counter[str] = Counter()
        self.claimed: set[int] = set()
        self.keys: set[str] = set()
        self.described: dict[str, set[int]] = defaultdict(set)
        self.names: Names = defaultdict(list)
        self.unrelated: list[str] = []
        self.corners = CornerWatch()

    def add(self, batch: FaceBatch) -> None:
        faces = checked(batch)
        check_model(self.db, batch.model, faces.vectors, faces.place)
        self._require_distinct_keys(faces)
        self.corners.see(faces)
        images = self._image_ids(faces)
        known = self._known_faces(faces, images)
        unchanged = self._match_unchanged(faces, images, known)
        matches = self._match(faces, images, known, unchanged)
        self.counts["unchanged"] += len(unchanged)
        ids: list[int | None] = []
        new_rows = []
        for row in range(len(images)):
            face_id = matches.get(row)
            if face_id is None:
                self.last_face = face_id = self.last_face + 1
                new_rows.append(row)
            elif face_id == _FORGOTTEN:
                self.counts["forgotten"] += 1
                self.markers.extend(self.db, images[row], faces.paths[row], faces.boxes[row])
            elif row not in unchanged:
                sizes = faces.crop_px[row], faces.sharp_px[row]
                face = Face(images[row], faces.keys[row], *sizes, faces.boxes[row], faces.vectors.blob(row))
                if is_numbered(faces.paths[row]):
                    self._compare_vectors(face_id, known[face_id], face, faces.paths[row], faces.place(row))
                self.counts["updated" if self._update(face_id, known[face_id], face) else "unchanged"] += 1
            ids.append(face_id or None)
        self._insert(faces, images, ids, new_rows)
        self.ids += ids
        for face_id, name, person_key in zip(ids, faces.names, faces.person_keys, strict=True):
            if name and face_id:
                self.names[name, person_key].append(face_id)

    def finish(self) -> ImportReport:
        self._require_related()
        named, conflicts = apply_names(self.db, self.names)
        added, updated, unchanged, forgotten = (self.counts[n] for n in ("added", "updated", "unchanged", "forgotten"))
        return ImportReport(self.ids, added, updated, unchanged, forgotten, named, tuple(conflicts))

    def _require_distinct_keys(self, faces: Incoming) -> None:
        for row, key in enumerate(faces.keys):
            if key in self.keys:
                raise InputError(f"{faces.place(row)}: an earlier row has the same key, {key!r}")
            if key is not None:
                self.keys.add(key)

    def _image_ids(self, faces: Incoming) -> list[int]:
        """Each row's image, added if it is new. The first date and size that an import gives for it count."""
        paths = dict.fromkeys(faces.paths)
        ids = dict(self.db.execute(f"SELECT path, id FROM images WHERE path IN {GIVEN}", given(paths)))
        new = {path: self.last_image + place for place, path in enumerate((p for p in paths if p not in ids), 1)}
        self.last_image += len(new)
        ids |= new
        images = [ids[path] for path in faces.paths]
        taken = self._first_values("taken", images, faces.taken)
        sizes = self._first_values("size", images, faces.image_sizes)
        rows = [(image, path, taken.pop(image, None), *sizes.pop(image, (None, None))) for path, image in new.items()]
        insert_rows(self.db, "images", ["id", "path", "taken", "width", "height"], rows)
        self.db.executemany("UPDATE images SET taken = ?2 WHERE id = ?1 AND taken IS NOT ?2", taken.items())
        self.db.executemany(
            "UPDATE images SET width = ?2, height = ?3 WHERE id = ?1 AND (width, height) IS NOT (?2, ?3)",
            [(image, *size) for image, size in sizes.items()],
        )
        return images

    def _first_values(self, what: str, images: list[int], values: list[Any]) -> dict[int, Any]:
        done = self.described[what]
        if not any(values):
            return {}
        pairs = zip(reversed(images), reversed(values), strict=True)
        first = {image: value for image, value in pairs if value is not None and image not in done}
        done.update(first)
        return first

    def _known_faces(self, faces: Incoming, images: list[int]) -> dict[int, Face]:
        """The faces of earlier imports that share a photograph or a key with this batch."""
        if not self.last_earlier_face:
            return {}
        select = f"""SELECT id, image_id, key, crop_px, sharp_px,
                            (SELECT embedding FROM vectors WHERE face_id = faces.id), {BOX} FROM faces"""
        earlier = {image for image in images if image <= self.last_earlier_image}
        rows: list[Any] = self.db.execute(f"{select} WHERE image_id IN {GIVEN}", given(earlier)).fetchall()
        elsewhere = set(faces.keys) - {None} - {row[2] for row in rows}
        rows += self.db.execute(f"{select} WHERE key IN {GIVEN}", given(elsewhere)).fetchall()
        return {
            face_id: Face(image, key, crop_px, sharp_px, None if box[0] is None else tuple(box), vector)
            for face_id, image, key, crop_px, sharp_px, vector, *box in rows
            if face_id <= self.last_earlier_face
        }

    def _match_unchanged(self, faces: Incoming, images: list[int], known: dict[int, Face]) -> dict[int, int]:
        """Match the rows with a key or a box that equal a known face: a short cut for a repeated import."""
        by_rest = {face[:-1]: face_id for face_id, face in reversed(known.items()) if face.key or face.box}
        matches = {}
        brought = zip(images, faces.keys, faces.crop_px, faces.sharp_px, faces.boxes, strict=True)
        for row, rest in enumerate(brought if by_rest else ()):
            face_id = by_rest.get(rest)
            if face_id and face_id not in self.claimed and known[face_id].vector == faces.vectors.blob(row):
                matches[row] = face_id
                self.claimed.add(face_id)
        return matches

    def _match(
        self, faces: Incoming, images: list[int], known: dict[int, Face], unchanged: dict[int, int]
    ) -> dict[int, int]:
        """The face id, or _FORGOTTEN, of each row that is not a new face."""
        if len(unchanged) == len(images):
            return unchanged
        matches = self._match_keys(faces, images, known, unchanged)
        free: dict[int, dict[int, Sighting]] = defaultdict(dict)
        for face_id, face in known.items():
            if face_id not in self.claimed:
                free[face.image_id][face_id] = Sighting(face.box, face.vector)
        waiting: dict[int, dict[int, Sighting]] = defaultdict(dict)
        for row, image in enumerate(images if free or self.markers.any_box() else ()):
            if row not in matches and (image in free or self.markers.boxes(image, faces.paths[row])):
                sighting = Sighting(faces.boxes[row], faces.vectors.blob(row))
                if any(sighting) or faces.keys[row] is None:  # a new key with nothing else is a new face
                    waiting[image][row] = sighting
        for image, rows in waiting.items():
            matches |= _match_photograph(rows, free[image], self.markers.boxes(image, faces.paths[min(rows)]))
        self.claimed.update(matches.values())
        occupied = {face.image_id for face in known.values()} | self.markers.images
        forgotten = self.markers.rows_with_vector(faces.vectors)
        for row, image in enumerate(images if occupied or forgotten else ()):
            if row in matches:
                continue
            if row in forgotten:
                matches[row] = _FORGOTTEN
            elif image in occupied and not self.append and faces.keys[row] is None and faces.boxes[row] is None:
                raise ConflictError(
                    f"{faces.place(row)}: image {faces.paths[row]} is from an earlier import, and this face has neither"
                    " key nor box to tell it from those there. If it is the same photograph and another face, pass"
                    " append=True (--append)"
                )
        return matches

    def _match_keys(
        self, faces: Incoming, images: list[int], known: dict[int, Face], unchanged: dict[int, int]
    ) -> dict[int, int]:
        by_key = {face.key: face_id for face_id, face in known.items() if face.key is not None}
        matches = dict(unchanged)
        for row, key in enumerate(faces.keys if by_key or self.markers.any_key() else ()):
            if row in matches or key is None:
                continue
            sighting = Sighting(faces.boxes[row], faces.vectors.blob(row))
            if face_id := by_key.get(key):
                if face_id in self.claimed:
                    raise InputError(f"{faces.place(row)}: an earlier row already matched the face with key {key!r}")
                if known[face_id].image_id != images[row] and not is_uuid(key):
                    self._require_moved(known[face_id], sighting, faces.paths[row], faces.place(row))
                matches[row] = face_id
            elif self.markers.has_key(key, images[row], faces.paths[row], sighting):
                matches[row] = _FORGOTTEN
        self.claimed.update(matches.values())
        return matches

    def _require_moved(self, old: Face, new: Sighting, path: str, place: str) -> None:
        """Refuse a row that would overwrite an unrelated face, which has its key in another image."""
        old_path = self.db.execute("SELECT path FROM images WHERE id = ?", [old.image_id]).get
        if not has_moved(Sighting(old.box, old.vector), old_path, new, path):
            raise ConflictError(
                f"{place}: the key {old.key!r} belongs to a face in {old_path}, and this looks like another face, in"
                f" {path}. Give each source keys of its own, or none. If the photograph has moved, record that first"
                " with move_images (move-images)"
            )

    def _compare_vectors(self, face_id: int, old: Face, new: Face, path: str, place: str) -> None:
        """Note whether a row would give a face in a numbered image a stranger's vector."""
        if (
            not old.vector
            or not new.vector
            or old.vector == new.vector
            or (new.key == old.key and is_uuid(new.key or ""))
        ):
            return
        self.counts["replaced"] += 1
        if is_unrelated(old.vector, new.vector, self._sample):
            self.unrelated.append(f"{place}: this would replace face {face_id}, in image {path}")

    def _require_related(self) -> None:
        """Refuse the import if most of its replacements are strangers. A few may only be poor new crops."""
        if 2 * len(self.unrelated) > self.counts["replaced"]:
            raise ConflictError(
                f"{self.unrelated[0]}, by what looks like another face. Give each source image keys and face keys of"
                " its own. If it is the same face, give it its new vector with set_embeddings, or call change_model"
                " (change-model) first if the model is another"
            )

    @cached_property
    def _sample(self) -> list[bytes]:
        """Stored vectors from all over the catalog."""
        query = "SELECT embedding FROM vectors WHERE face_id >= ? ORDER BY face_id LIMIT 1"
        starts = np.linspace(1, self.last_earlier_face, _SAMPLE, dtype=int).tolist()
        return list({vector for start in starts if (vector := self.db.execute(query, [start]).get)})

    def _update(self, face_id: int, old: Face, brought: Face) -> bool:
        """Update a face with the values that its row has. Gives whether anything changed."""
        new = Face._make(kept if value is None else value for kept, value in zip(old, brought, strict=True))
        if new[:-1] != old[:-1]:
            self.db.execute(
                f"UPDATE faces SET (image_id, key, crop_px, sharp_px, {BOX}) = (?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
                [new.image_id, new.key, new.crop_px, new.sharp_px, *(new.box or NO_BOX), face_id],
            )
        if new.vector != old.vector:
            store_vectors(self.db, [(face_id, new.vector)])
        return new != old

    def _insert(self, faces: Incoming, images: list[int], ids: list[int | None], rows: list[int]) -> None:
        columns: dict[str, Any] = {"id": ids, "image_id": images, "key": faces.keys}
        columns |= {"crop_px": faces.crop_px, "sharp_px": faces.sharp_px}
        if any(faces.boxes):
            columns.update(zip(BOX_COLUMNS, zip(*(box or NO_BOX for box in faces.boxes), strict=True), strict=True))
        columns = {name: values for name, values in columns.items() if values.count(None) < len(values)}
        if len(rows) < len(ids):
            columns = {name: [values[row] for row in rows] for name, values in columns.items()}
        insert_rows(self.db, "faces", list(columns), list(zip(*columns.values(), strict=True)))
        embedded = np.array(rows, np.int64)[faces.vectors.present[rows]]
        for start in range(0, len(embedded), _BLOCK):
            block = embedded[start : start + _BLOCK]
            vectors = zip(map(ids.__getitem__, block.tolist()), faces.vectors.blobs(block), strict=True)
            insert_rows(self.db, "vectors", ["face_id", "embedding"], list(vectors))
        self.counts["added"] += len(rows)


def _match_photograph(rows: dict[int, Sighting], known: dict[int, Sighting], forgotten: list[Box]) -> dict[int, int]:
    """Match one photograph's rows. Forgotten boxes compete with the stored faces, then stop any new face on one."""
    markers = {_FORGOTTEN - place: Sighting(box) for place, box in enumerate(forgotten)}
    matches = {row: max(face, _FORGOTTEN) for row, face in match_faces(rows, known | markers).items()}
    for row, (box, *_) in rows.items():
        if row not in matches and box and any(same_place(box, marker) for marker in forgotten):
            matches[row] = _FORGOTTEN
    return matches


def check_model(db: apsw.Connection, model: str | None, vectors: Vectors, place: Callable[[int], str]) -> None:
    """Refuse vectors of another model or dimension than the catalog's. The first to declare a model names it."""
    if not vectors.present.any():
        return
    row, length = int(vectors.present.argmax()), vectors.matrix.shape[1]
    name, dimension = db.execute("SELECT name, dimension FROM embedding_model").get
    model = clean_name(model) if model else None
    move = "Vectors of two models are never compared; change_model moves a catalog to another"
    if model and name and model.casefold() != name.casefold():
        raise ConflictError(f"{place(row)}: these vectors are from {model} and the catalog's from {name}. {move}")
    if dimension and length != dimension:
        raise InputError(f"{place(row)}: the vector has {length} dimensions, not {dimension}. {move}")
    if model and not name:
        db.execute("UPDATE embedding_model SET name = ?", [model])


def store_vectors(db: apsw.Connection, rows: Any) -> None:
    insert = "INSERT INTO vectors (face_id, embedding) VALUES (?, ?)"
    db.executemany(f"{insert} ON CONFLICT (face_id) DO UPDATE SET embedding = excluded.embedding", rows)


def _last_id(db: apsw.Connection, table: str) -> int:
    query = (
        f"SELECT max(coalesce((SELECT seq FROM sqlite_sequence WHERE name = ?), 0), coalesce(max(id), 0)) FROM {table}"
    )
    return int(db.execute(query, [table]).get)
