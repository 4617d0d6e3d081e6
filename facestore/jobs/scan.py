"""From a folder of photographs to grouped faces, and from the catalog back to a photograph's pixels.

A photograph's faces, its names and the record of its file are committed together, a few seconds' work at a time. So
a scan that is stopped leaves each photograph either done or as it was, and the next scan does the rest.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Iterator
from itertools import filterfalse
from typing import TYPE_CHECKING, Any, NamedTuple

from facestore.catalog.contents.faces import add_batches, require_model
from facestore.catalog.contents.image_faces import (
    StoredFile,
    faces_in,
    place_faces,
    place_of,
    stored_files,
)
from facestore.catalog.contents.images import follow_moves, path_of, record_images
from facestore.catalog.contents.markers import forgotten_boxes, move_forgotten_boxes
from facestore.catalog.contents.xmp_names import outdate_names
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import whole_number
from facestore.common.boxes import Box
from facestore.common.matching import Sighting, match_boxes, match_faces, same_place, same_shape
from facestore.common.paths import checked_path
from facestore.engine.arguments import checked_progress
from facestore.errors import InputError, NotFoundError
from facestore.jobs import folders as remembered
from facestore.jobs.regroup import regroup
from facestore.jobs.stock import ScanReport, take_stock
from facestore.jobs.xmp import (
    BATCH,
    Named,
    explained,
    follow_turn,
    new_sidecars,
    read_named,
    read_names,
    take_names,
)
from facestore.records import FaceBatch, Progress

if TYPE_CHECKING:
    from PIL.Image import Image

    from facestore.formats.xmp.sidecars import Sidecars
    from facestore.photos.detection import FaceFinder, Found
    from facestore.photos.files import Stamp

COMMIT_SECONDS = 3.0
MOST_PX = 16_384


class Searched(NamedTuple):
    path: str
    facts: dict[str, Any]  # for its row of `images`
    found: Found
    named: Named
    before: StoredFile
    edited: bool
    own_orientation: int


def scan(
    file: Database,
    folder: str | os.PathLike[str],
    recogniser: str | os.PathLike[str] | None,
    models: str | os.PathLike[str] | None,
    progress: Progress | None,
    threads: int | None,
    exclude: str | Iterable[str] = (),
    again: bool = False,
    copies: bool = False,
) -> ScanReport:
    report = scan_folder(file, folder, recogniser, models, checked_progress(progress), threads, exclude, again, copies)
    report.regroup = regroup(file, progress=progress, threads=threads)
    return report


def scan_folder(
    file: Database,
    folder: str | os.PathLike[str],
    recogniser: str | os.PathLike[str] | None,
    models: str | os.PathLike[str] | None,
    progress: Progress,
    threads: int | None,
    exclude: str | Iterable[str] = (),
    again: bool = False,
    copies: bool = False,
) -> ScanReport:
    """A scan without its regroup."""
    from facestore.engine.workers import Workers
    from facestore.jobs.origins import Origins
    from facestore.photos import detection
    from facestore.photos.models import locate

    root, sidecars = os.path.abspath(checked_path(folder, "the folder")), new_sidecars()
    if not os.path.exists(root):
        raise NotFoundError(f"there is no folder {root}")
    choices = remembered.choices_for(file, root, recogniser, models, exclude)
    chosen = locate(choices.models, choices.recogniser)
    require_model(file, chosen.name)
    report = ScanReport(model=chosen.name, folder=root)
    with detection.one_thread_each(), Workers(threads, progress) as workers:
        finder = detection.FaceFinder(chosen)
        present, known = take_stock(file, choices, copies, report, progress)
        settled = [] if again else [path for path, stamp in present.items() if known.get(path, ())[:2] == stamp]
        retagged = [path for path in settled if known[path].sidecar_stamp != sidecars.stamp(path)]
        read_names(file, retagged, sidecars, report, progress)
        known |= stored_files(file, retagged)  # one that its sidecar has turned is due again
        due = {path: stamp for path, stamp in present.items() if again or known.get(path, ())[:2] != stamp}
        unchanged = max(len(present) - len(due) - report.moved, 0)
        origins = Origins(file, known, report.missing)
        returned: dict[str, str] = {}  # the old paths of the files that were moved and edited

        def search(path: str) -> Searched | str:
            before = known.get(returned.get(path, path), StoredFile())
            return _search(path, due[path], before, again, finder, sidecars)

        def has_returned(result: Searched | str) -> bool:
            """Give a new file the record of the vanished one that it is. It is then searched as an edit of that."""
            if isinstance(result, str) or result.path in known:
                return False
            times = result.named.own_time, result.named.corrected_time
            if origin := origins.claim(result.path, times, result.found.vectors):
                follow_moves(file, {origin: result.path})
                returned[result.path] = origin
            return bool(origin)

        for batch in _batches(filterfalse(has_returned, workers.stream("Finding faces", search, due)), report):
            _take_faces(file, batch, again, report)
        for batch in _batches(workers.stream("Finding faces in moved photographs", search, returned), report):
            _take_faces(file, batch, again, report)
    report.moved += len(returned)
    report.missing = sorted(set(report.missing) - set(returned.values()))
    report.photographs, report.unchanged = len(present), unchanged
    return report


def photograph(file: Database, image_id: int, max_px: int) -> Image:
    from facestore.photos import decoding

    path = path_of(file, image_id)
    return decoding.photograph(path, _pixels(max_px, "max_px"), _orientation(file, path))


def crop(file: Database, face_id: int, size: int) -> Image:
    from facestore.photos import decoding

    path, box = place_of(file, face_id)
    return decoding.crop(path, box, _pixels(size, "size"), _orientation(file, path))


def _orientation(file: Database, path: str) -> int | None:
    return stored_files(file, [path]).get(path, StoredFile()).orientation


def _take_faces(file: Database, batch: list[Searched], again: bool, report: ScanReport) -> None:
    import numpy as np

    with file.writing():
        require_model(file, report.model)
        record_images(file, [{"path": searched.path, **searched.facts} for searched in batch])
        for searched in batch:
            _settle_orientation(file, searched)
        rows = [(searched, row) for searched in batch for row in _reconcile(file, searched, again, report)]
        if rows:
            faces = FaceBatch([searched.path for searched, _ in rows], model=report.model)
            faces.embeddings = np.array([searched.found.vectors[row] for searched, row in rows])
            faces.boxes = np.array([searched.found.boxes[row] for searched, row in rows])
            faces.crop_px = np.array([searched.found.crop_px[row] for searched, row in rows])
            faces.sharp_px = np.array([searched.found.sharp_px[row] for searched, row in rows])
            report.faces_added += add_batches(file, [faces]).added
        take_names(file, {searched.path: searched.named for searched in batch}, report)
    report.scanned += len(batch)
    report.faces_dropped += sum(searched.found.dropped for searched in batch)
    cut_short = [searched.path for searched in batch if searched.found.header.cut_short]
    report.problems += [f"{path}: the file ends early; the part that is there was searched" for path in cut_short]


def _settle_orientation(file: Database, searched: Searched) -> None:
    """Record the orientation in which a photograph was searched. The boxes of an earlier scan turn with it."""
    own, now, before = searched.own_orientation, searched.found.header.orientation, searched.before
    if now != own or before.orientation:
        same_pixels = before.fingerprint and not searched.edited
        follow_turn(file, searched.path, own, (before.orientation or own) if same_pixels else now, now)


def _reconcile(file: Database, searched: Searched, again: bool, report: ScanReport) -> list[int]:
    """Give the stored faces the boxes just found, so that the import matches them. Gives the rows to import.

    In an edited photograph a face that is not found again goes, or if a decision hangs on it, loses only its box.
    One that an earlier scan found by mistake goes when the photograph is searched `again`.
    """
    path, found, before = searched.path, searched.found, searched.before
    edited = searched.edited and not found.header.cut_short  # the faces that are cut off may come back
    reframed = not same_shape((before.width, before.height), found.header.size)
    boxes: list[Box] = [tuple(box) for box in found.boxes.tolist()]
    stored = faces_in(file, path)
    displaced = {face.id for face in stored if edited and (face.vector or reframed)}
    matches = match_faces(
        {row: Sighting(box, found.vectors[row].astype("<f4").tobytes()) for row, box in enumerate(boxes)},
        {face.id: Sighting(face.box, face.vector, face.id in displaced) for face in stored},
        redetected=True,
    )
    pairs = {face_id: row for row, face_id in matches.items()}
    unseen = [face for face in stored if face.box and face.id not in pairs]
    lost = [face for face in unseen if face.id in displaced]
    thorough = again and before.fingerprint and not found.header.cut_short
    removed = [face.id for face in (unseen if thorough else lost) if face.disposable]
    places = [(face.box, boxes[pairs[face.id]]) for face in stored if face.box and face.id in pairs]
    if edited and (reframed or not all(same_place(old, new) for old, new in places)):
        outdate_names(file, path)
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


def _search(
    path: str, stamp: Stamp, before: StoredFile, again: bool, finder: FaceFinder, sidecars: Sidecars
) -> Searched | str:
    """Read a photograph's faces, file facts and XMP, or say why it cannot be read."""
    from facestore.photos.decoding import read_header
    from facestore.photos.files import fingerprint

    try:
        digest = fingerprint(path) if os.path.isfile(path) else None  # decoding says what else it is
        edited = before.fingerprint not in (None, digest)
        # Sidecars that were read before may have been left behind by an edit, such as a turn.
        stale = bool(before.fingerprint) and before.sidecar_stamp == sidecars.stamp(path) and (edited or not again)
        orientation = before.orientation if stale else sidecars.orientation(path)
        found = finder.find(path, orientation)
        own = read_header(path).orientation if orientation else found.header.orientation
    except (InputError, NotFoundError, OSError) as error:
        return explained(error, path)
    named = read_named(path, found.header, sidecars, before, edited, stale)
    facts: dict[str, Any] = {"file_size": stamp.size, "modified_ns": stamp.modified, "fingerprint": digest}
    facts["width"], facts["height"] = found.header.size
    if named.own_time and before.fingerprint != digest:  # else a date that an import or the user gave stays
        facts["taken"] = named.own_time
    return Searched(path, facts, found, named, before, edited, own)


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
