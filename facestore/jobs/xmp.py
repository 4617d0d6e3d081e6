"""Confirmed names, from the XMP of a catalog's photographs and out to their sidecars.

Pillow and lxml are imported only once there is work for them.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from facestore.catalog.contents.faces import add_batches
from facestore.catalog.contents.image_faces import denies, faces_in
from facestore.catalog.contents.images import images_by_path, paths_under, record_images
from facestore.catalog.contents.markers import forgotten_boxes
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import clean_name
from facestore.catalog.results import Conflict
from facestore.common.matching import match_boxes
from facestore.common.words import counted
from facestore.errors import InputError, NotFoundError
from facestore.records import FaceBatch, Progress, silent

if TYPE_CHECKING:
    from facestore.formats.xmp.regions import Region
    from facestore.formats.xmp.sidecars import Sidecars
    from facestore.photos.decoding import Header

BATCH = 200  # photographs to a transaction
READ_AGAIN = "unread"  # in place of the stamp of sidecars that gave trouble or are still to be read


@dataclass
class FileReport:
    """What every pass over the photographs reports."""

    photographs: int = 0
    missing: list[str] = field(default_factory=list)  # paths that the catalog has and the disk has not
    problems: list[str] = field(default_factory=list)  # each names a file and a cause

    def _line(self, counts: Mapping[str, int]) -> str:
        counts = {**counts, "missing": len(self.missing)}
        parts = [f"{number:,} {label}" for label, number in counts.items() if number]
        parts += [counted(len(self.problems), "problem")] if self.problems else []
        return f"{counted(self.photographs, 'photograph')}: {', '.join(parts) or 'nothing to do'}."


@dataclass
class NamesReport(FileReport):
    named: int = 0  # new confirmations
    without_vector: int = 0  # of those, regions that lie on no known face and became faces of their own
    conflicts: list[Conflict] = field(default_factory=list)

    def __str__(self) -> str:
        return self._line(self._names())

    def _names(self) -> dict[str, int]:
        return {
            "named from XMP": self.named,
            "of them with no vector": self.without_vector,
            "in conflict with the catalog": len(self.conflicts),
        }


@dataclass
class SidecarReport(FileReport):
    written: list[str] = field(default_factory=list)  # sidecars
    replaced: list[str] = field(default_factory=list)  # each name that was changed or taken out, with its file
    dry_run: bool = False

    def __str__(self) -> str:
        sidecars = "sidecar" if len(self.written) == 1 else "sidecars"
        return self._line({f"{sidecars} {'to write' if self.dry_run else 'written'}": len(self.written)})


class Named(NamedTuple):
    """What the XMP of one photograph says."""

    regions: list[Region]
    stamp: str | None
    problems: list[str]


def read_xmp(file: Database, folder: str | os.PathLike[str] | None, progress: Progress | None) -> NamesReport:
    report = NamesReport()
    paths = paths_under(file, _absolute(folder))
    report.photographs = len(paths)
    read_names(file, paths, new_sidecars(), report, progress or silent)
    return report


def write_xmp(
    file: Database, folder: str | os.PathLike[str] | None, dry_run: bool, progress: Progress | None
) -> SidecarReport:
    from facestore.formats.xmp.regions import Verdict

    paths = paths_under(file, _absolute(folder), decided_only=True)
    images = images_by_path(file)
    report, sidecars, in_step = SidecarReport(len(paths), dry_run=dry_run), new_sidecars(), {}
    for path, header in _headers(paths, report, partial(progress or silent, "Writing sidecars")):
        faces = faces_in(file, path)
        unplaced = [face for face in faces if face.name and not face.box]
        report.problems += [f"{path}: face {face.id} ({face.name}) has no box" for face in unplaced]
        verdicts = [Verdict(face.box, face.name, partial(denies, file, face)) for face in faces if face.box]
        was_read = path in images and images[path].sidecar_stamp == sidecars.stamp(path)
        try:
            changed = sidecars.write(path, verdicts, header.orientation, header.size, dry_run)
        except (InputError, OSError) as error:
            report.problems.append(explained(error, f"the sidecar of {path}"))
            continue
        _note_changes(changed, report)
        if changed and not dry_run:
            in_step[path] = was_read
    if in_step:  # the next scan has no need to read back what the catalog itself said
        sidecars = new_sidecars()
        stamps = {path: sidecars.stamp(path) if was_read else READ_AGAIN for path, was_read in in_step.items()}
        record_images(file, [{"path": path, "sidecar_stamp": stamp} for path, stamp in stamps.items()])
    return report


def read_names(file: Database, paths: list[str], sidecars: Sidecars, report: NamesReport, progress: Progress) -> None:
    waiting: dict[str, Named] = {}
    for path, header in _headers(paths, report, partial(progress, "Reading XMP")):
        waiting[path] = read_named(path, header, sidecars)
        if len(waiting) == BATCH:
            take_names(file, waiting, report)
            waiting = {}
    take_names(file, waiting, report)


def take_names(file: Database, photographs: Mapping[str, Named], report: NamesReport) -> None:
    """Put each name on the face under its region. A region on no face becomes one, with no vector."""
    import numpy as np

    if not photographs:
        return
    with file.writing():
        rows = [(path, *row) for path, named in photographs.items() for row in _on_faces(file, path, named.regions)]
        if rows:
            paths, boxes, names = zip(*rows, strict=True)
            imported = add_batches(file, [FaceBatch(paths, boxes=np.array(boxes), names=names)])
            report.named += imported.named
            report.without_vector += imported.added
            report.conflicts += imported.conflicts
        record_images(file, [{"path": path, "sidecar_stamp": named.stamp} for path, named in photographs.items()])
    report.problems += [problem for named in photographs.values() for problem in named.problems]


def _on_faces(file: Database, path: str, regions: list[Region]) -> list[Region]:
    """Give each region the box of the stored or forgotten face that it lies on, so the import changes no box."""
    if not regions:
        return []
    boxes = [face.box for face in faces_in(file, path) if face.box] + forgotten_boxes(file, path)
    pairs = match_boxes([region.box for region in regions], boxes)
    return [region._replace(box=boxes[pairs[at]]) if at in pairs else region for at, region in enumerate(regions)]


def new_sidecars() -> Sidecars:
    from facestore.formats.xmp.sidecars import Sidecars
    from facestore.photos.files import SUFFIXES

    return Sidecars(SUFFIXES)


def read_named(path: str, header: Header, sidecars: Sidecars, last_stamp: str | None = None) -> Named:
    """Read the named regions of a photograph's XMP.

    Sidecars that still have `last_stamp` are skipped: they were read before, and may describe the picture as it was.
    """
    stamp, regions = sidecars.stamp(path), []
    problems: list[str] = []
    for region in sidecars.read(path, header.xmp, header.orientation, problems, embedded_only=stamp == last_stamp):
        try:
            regions.append(region._replace(name=clean_name(region.name)))
        except InputError as error:
            problems.append(f"the XMP of {path}: {error}")
    return Named(regions, READ_AGAIN if problems else stamp, problems)


def explained(error: Exception, place: str) -> str:
    """An error as a line that names its file, which facestore's own errors already do."""
    return f"{place}: {error.strerror or error}" if isinstance(error, OSError) else str(error)


def _absolute(folder: str | os.PathLike[str] | None) -> str | None:
    return None if folder is None else os.path.abspath(folder)


def _headers(paths: list[str], report: FileReport, progress: partial[None]) -> Iterator[tuple[str, Header]]:
    from facestore.photos.decoding import read_header

    for done, path in enumerate(paths):
        progress(done, len(paths))
        try:
            yield path, read_header(path)
        except NotFoundError:
            report.missing.append(path)
        except InputError as error:
            report.problems.append(str(error))


def _note_changes(changed: Mapping[str, list[tuple[str, str]]], report: SidecarReport) -> None:
    for sidecar, changes in changed.items():
        report.written.append(sidecar)
        report.replaced += [f"{sidecar}: {old} becomes {new or 'unnamed'}" for old, new in changes if old]
