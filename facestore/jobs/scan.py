"""From a folder of photographs to grouped faces, and from the catalog back to a photograph's pixels.

A photograph's faces, its names and the record of its file are committed together, a few seconds' work at a time. So
a scan that is stopped leaves each photograph either done or as it was, and the next scan does the rest.
"""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from facestore.catalog.contents.faces import add_batches, require_model
from facestore.catalog.contents.image_faces import faces_in, place_faces, place_of
from facestore.catalog.contents.images import follow_moves, images_by_path, path_of, record_images
from facestore.catalog.contents.markers import forgotten_boxes, move_forgotten_boxes
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import whole_number
from facestore.catalog.rows import Row
from facestore.common.boxes import Box
from facestore.common.matching import Sighting, match_boxes, match_faces
from facestore.errors import InputError, NotFoundError
from facestore.jobs.regroup import RegroupReport, regroup
from facestore.jobs.xmp import (
    BATCH,
    Named,
    NamesReport,
    explained,
    new_sidecars,
    read_named,
    read_names,
    take_names,
)
from facestore.records import FaceBatch, Progress, silent

if TYPE_CHECKING:
    from PIL.Image import Image

    from facestore.formats.xmp.sidecars import Sidecars
    from facestore.photos.detection import FaceFinder, Found
    from facestore.photos.files import Stamp

COMMIT_SECONDS = 3.0
MOST_PX = 16_384


@dataclass
class ScanReport(NamesReport):
    scanned: int = 0  # photographs searched for faces, being new or changed
    unchanged: int = 0
    moved: int = 0
    faces_added: int = 0
    faces_removed: int = 0  # gone from edited photographs, with no decision on them
    model: str = ""
    regroup: RegroupReport | None = None

    def __str__(self) -> str:
        counts = {"scanned": self.scanned, "unchanged": self.unchanged, "moved": self.moved}
        for verb, number in (("added", self.faces_added), ("removed", self.faces_removed)):
            counts[f"{'face' if number == 1 else 'faces'} {verb}"] = number
        return self._line(counts | self._names())


class Searched(NamedTuple):
    path: str
    facts: dict[str, Any]  # for its row of `images`
    found: Found
    named: Named


def scan(
    file: Database,
    folder: str | os.PathLike[str],
    recogniser: str | os.PathLike[str] | None,
    models: str | os.PathLike[str] | None,
    progress: Progress | None,
    threads: int | None,
) -> ScanReport:
    from facestore.engine.workers import Workers
    from facestore.photos import detection, files
    from facestore.photos.models import locate

    root, progress, sidecars = os.path.abspath(folder), progress or silent, new_sidecars()
    if not os.path.isdir(root):
        raise NotFoundError(f"there is no folder {root}")
    chosen = locate(models, recogniser)
    require_model(file, chosen.name)
    report = ScanReport(model=chosen.name)
    with detection.one_thread_each(), Workers(threads, progress) as workers:
        finder = detection.FaceFinder(chosen)
        present = files.survey(root, report.problems, progress)
        known = _follow_files(file, root, present, report, progress)
        due = {path: stamp for path, stamp in present.items() if _stamp(known.get(path)) != stamp}
        searches = workers.stream(
            "Finding faces", lambda path: _search(path, due[path], known.get(path), finder, sidecars), due
        )
        for batch in _batches(searches, report):
            _take_faces(file, batch, known, report)
    renamed = [path for path in present if path not in due and known[path].sidecar_stamp != sidecars.stamp(path)]
    read_names(file, renamed, sidecars, report, progress)
    report.photographs, report.unchanged = len(present), max(len(present) - len(due) - report.moved, 0)
    report.regroup = regroup(file, progress=progress, threads=threads)
    return report


def photograph(file: Database, image_id: int, max_px: int) -> Image:
    from facestore.photos import decoding

    return decoding.photograph(path_of(file, image_id), _pixels(max_px, "max_px"))


def crop(file: Database, face_id: int, size: int) -> Image:
    from facestore.photos import decoding

    return decoding.crop(*place_of(file, face_id), _pixels(size, "size"))


def _follow_files(
    file: Database, root: str, present: dict[str, Stamp], report: ScanReport, progress: Progress
) -> dict[str, Row]:
    """Follow moved files, note those with only a new modification time, and give the images as they then stand."""
    from facestore.photos import files

    images = images_by_path(file)
    known = {
        path: files.Known(files.Stamp(image.file_size, image.modified_ns), image.fingerprint)
        for path, image in images.items()
        if image.fingerprint and image.file_size is not None
    }
    if fingerprints := files.fingerprints_of_lookalikes(present, known, progress):
        moves = files.find_moves(present, known, fingerprints)
        with file.writing():
            follow_moves(file, moves)
            images = images_by_path(file)
            record_images(
                file,
                [
                    {"path": path, "modified_ns": present[path].modified}
                    for path, digest in fingerprints.items()
                    if path in images and images[path].fingerprint == digest and images[path].modified_ns is not None
                ],
            )
            images = images_by_path(file)
        report.moved = len(moves)
    inside = (path for path in images if path.startswith(os.path.join(root, "")) and path not in present)
    report.missing = [path for path in inside if not os.path.exists(path)]
    return images


def _take_faces(file: Database, batch: list[Searched], known: dict[str, Row], report: ScanReport) -> None:
    import numpy as np

    paths, boxes, sizes, vectors = [], [], [], []
    with file.writing():
        require_model(file, report.model)
        record_images(file, [{"path": path, **facts} for path, facts, _, _ in batch])
        for searched in batch:
            found = searched.found
            for row in _reconcile(file, searched, known.get(searched.path), report):
                paths.append(searched.path)
                boxes.append(found.boxes[row])
                sizes.append(found.crop_px[row])
                vectors.append(found.vectors[row])
        if paths:
            faces = FaceBatch(paths, np.array(vectors), boxes=np.array(boxes), crop_px=np.array(sizes))
            faces.model = report.model
            report.faces_added += add_batches(file, [faces]).added
        take_names(file, {searched.path: searched.named for searched in batch}, report)
    report.scanned += len(batch)


def _reconcile(file: Database, searched: Searched, before: Row | None, report: ScanReport) -> list[int]:
    """Give the stored faces the boxes just found, so that the import matches them. Gives the rows to import.

    In an edited photograph a face that is not found again goes, or if a decision hangs on it, loses only its box.
    """
    path, facts, found, _ = searched
    edited = reframed = False
    if before and before.fingerprint not in (None, facts["fingerprint"]):
        edited, reframed = True, not _same_shape((before.width, before.height), found.header.size)
    boxes: list[Box] = [tuple(box) for box in found.boxes.tolist()]
    stored = faces_in(file, path)
    displaced = {face.id for face in stored if edited and (face.vector or reframed)}
    matches = match_faces(
        {row: Sighting(box, found.vectors[row].astype("<f4").tobytes()) for row, box in enumerate(boxes)},
        {face.id: Sighting(face.box, face.vector, face.id in displaced) for face in stored},
        redetected=True,
    )
    pairs = {face_id: row for row, face_id in matches.items()}
    lost = [face for face in stored if face.box and face.id in displaced and face.id not in pairs]
    removed = [face.id for face in lost if face.disposable]
    if stored:
        place_faces(file, {face.id: None for face in lost} | {face: boxes[row] for face, row in pairs.items()}, removed)
    report.faces_removed += len(removed)
    report.problems += [
        f"{path}: face {face.id} is no longer in the picture; it keeps its decisions and loses its box"
        for face in lost
        if not face.disposable
    ]
    new = [row for row in range(len(boxes)) if row not in matches]
    return sorted([*matches, *_not_forgotten(file, path, new, boxes, edited)])


def _not_forgotten(file: Database, path: str, rows: list[int], boxes: list[Box], edited: bool) -> list[int]:
    markers = forgotten_boxes(file, path) if rows else []
    forgotten = match_boxes([boxes[row] for row in rows], markers)
    if edited and len(forgotten) < len(markers):  # an edit moved a forgotten face, and any new one may be it
        move_forgotten_boxes(file, path, [boxes[row] for row in rows])
        return []
    return [row for at, row in enumerate(rows) if at not in forgotten]


def _same_shape(before: tuple[int | None, int | None], now: tuple[int, int]) -> bool:
    width, height = before
    return not (width and height) or math.isclose(width / height, now[0] / now[1], rel_tol=0.01)


def _stamp(image: Row | None) -> tuple[int | None, int | None] | None:
    return (image.file_size, image.modified_ns) if image else None


def _search(path: str, stamp: Stamp, before: Row | None, finder: FaceFinder, sidecars: Sidecars) -> Searched | str:
    """Read a photograph's faces, file facts and XMP names, or say why it cannot be read."""
    from facestore.photos.files import fingerprint

    try:
        found = finder.find(path)
        facts: dict[str, Any] = {
            "file_size": stamp.size,
            "modified_ns": stamp.modified,
            "fingerprint": fingerprint(path),
        }
    except (InputError, NotFoundError, OSError) as error:
        return explained(error, path)
    facts["width"], facts["height"] = found.header.size
    if found.header.taken:  # else a date that an import or the user gave stays
        facts["taken"] = found.header.taken
    named = read_named(path, found.header, sidecars, before.sidecar_stamp if before else None)
    return Searched(path, facts, found, named)


def _batches(results: Iterator[Searched | str], report: ScanReport) -> Iterator[list[Searched]]:
    batch: list[Searched] = []
    start = time.monotonic()
    for result in results:
        if isinstance(result, str):
            report.problems.append(result)
            continue
        batch.append(result)
        if len(batch) == BATCH or time.monotonic() - start > COMMIT_SECONDS:
            yield batch
            batch, start = [], time.monotonic()
    if batch:
        yield batch


def _pixels(value: int, what: str) -> int:
    if not 1 <= whole_number(value, what) <= MOST_PX:
        raise InputError(f"{what} is from 1 to {MOST_PX:,} pixels, not {value}")
    return int(value)
