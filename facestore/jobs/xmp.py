"""Names, times and turns, from the XMP of a catalog's photographs.

Pillow and lxml are imported only once there is work for them.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from facestore.catalog.contents.faces import add_batches
from facestore.catalog.contents.image_faces import StoredFile, faces_in, move_boxes, set_orientation, stored_files
from facestore.catalog.contents.images import paths_under, record_images
from facestore.catalog.contents.markers import forgotten_boxes
from facestore.catalog.contents.xmp_names import named_faces, record_names
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import clean_name
from facestore.catalog.results import Conflict
from facestore.common.matching import match_boxes
from facestore.common.paths import checked_path
from facestore.common.words import counted, fold
from facestore.engine.arguments import checked_progress
from facestore.errors import InputError, NotFoundError
from facestore.records import FaceBatch, Progress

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


class Named(NamedTuple):
    """What the XMP and the other sidecars of one photograph say."""

    regions: list[Region]
    stamp: str | None
    problems: list[str]
    corrected_time: str | None
    own_time: str | None  # from the photograph itself
    changed: bool  # since the catalog last read it


def read_xmp(file: Database, folder: str | os.PathLike[str] | None, progress: Progress | None) -> NamesReport:
    report = NamesReport()
    paths = paths_under(file, absolute(folder))
    report.photographs = len(paths)
    read_names(file, paths, new_sidecars(), report, checked_progress(progress))
    return report


def read_names(file: Database, paths: list[str], sidecars: Sidecars, report: NamesReport, progress: Progress) -> None:
    """Take in the names and times in the photographs' XMP, and follow a turn that a sidecar records."""
    images, waiting = stored_files(file, paths), {}
    for path, header in headers(paths, report, partial(progress, "Reading XMP")):
        image = images.get(path, StoredFile())
        shown = header.turned(image.orientation)
        wanted = header.turned(sidecars.orientation(path))
        # The boxes of an app may follow either orientation, and only the app knows which.
        if wanted.orientation != shown.orientation and (image.fingerprint or not faces_in(file, path)):
            with file.writing():
                follow_turn(file, path, header.orientation, shown.orientation, wanted.orientation)
                record_images(
                    file, [{"path": path, "width": wanted.size[0], "height": wanted.size[1], "modified_ns": None}]
                )
            shown = wanted
        waiting[path] = read_named(path, shown, sidecars, image)
        if len(waiting) == BATCH:
            take_names(file, waiting, report)
            waiting = {}
    take_names(file, waiting, report)


def follow_turn(file: Database, path: str, own: int, old: int, new: int) -> None:
    """Record that a photograph is shown in another orientation, and move its boxes with it."""
    from facestore.formats.xmp.boxes import displayed, stored

    if old != new:
        move_boxes(file, path, lambda box: displayed(stored(box, old), new))
    set_orientation(file, path, None if new == own else new)


def take_names(file: Database, photographs: Mapping[str, Named], report: NamesReport) -> None:
    """Put each name on the face under its region. A region on no face becomes one, with no vector."""
    import numpy as np

    if not photographs:
        return
    with file.writing():
        placed = {path: _on_faces(file, path, named.regions) for path, named in photographs.items() if named.regions}
        if rows := [(path, *region) for path, regions in placed.items() for region in regions]:
            paths, boxes, names = zip(*rows, strict=True)
            imported = add_batches(file, [FaceBatch(paths, boxes=np.array(boxes), names=names)])
            report.named += imported.named
            report.without_vector += imported.added
            report.conflicts += imported.conflicts
            given = dict(zip(imported.ids, names, strict=True))
            record_names(file, [row for path in placed for row in _seen(file, path, given, photographs[path].changed)])
        images = stored_files(file, photographs)
        record_images(
            file, [_facts(path, named, images.get(path, StoredFile())) for path, named in photographs.items()]
        )
    report.problems += [problem for named in photographs.values() for problem in named.problems]


def _facts(path: str, named: Named, image: StoredFile) -> dict[str, Any]:
    """What to record of a photograph. Only a sidecar's time replaces one that the catalog has."""
    taken = named.corrected_time or (None if image.taken else named.own_time)
    return {"path": path, "sidecar_stamp": named.stamp} | ({"taken": taken} if taken else {})


def _seen(file: Database, path: str, given: Mapping[Any, str], changed: bool) -> Iterator[tuple[int, int | None, str]]:
    """The new rows of `xmp_names` after a photograph's faces were `given` names."""
    for face in named_faces(file, path):
        if face.id not in given:
            continue
        if fold(given[face.id]) in face.names:
            if face.last_person_id != face.person_id:
                yield face.id, face.person_id, "read"
        elif changed and not face.how:
            yield face.id, None, "read"


def _on_faces(file: Database, path: str, regions: list[Region]) -> list[Region]:
    """Give each region the box of the stored or forgotten face that it lies on, so the import changes no box.

    A region that only repeats a suggestion is left out, even if another program has dropped its mark.
    """
    faces = [face for face in named_faces(file, path) if face.box]
    boxes = [face.box for face in faces] + forgotten_boxes(file, path)
    pairs = match_boxes([region.box for region in regions], boxes)
    guesses = {at for at, face in pairs.items() if face < len(faces) and faces[face].was_suggested_as(regions[at].name)}
    return [
        region._replace(box=boxes[pairs[at]]) if at in pairs else region
        for at, region in enumerate(regions)
        if at not in guesses
    ]


def new_sidecars() -> Sidecars:
    from facestore.formats.xmp.sidecars import Sidecars
    from facestore.photos.kinds import RAW_SUFFIXES, SUFFIXES

    return Sidecars(SUFFIXES, RAW_SUFFIXES)


def read_named(
    path: str, header: Header, sidecars: Sidecars, before: StoredFile, edited: bool = False, stale: bool = False
) -> Named:
    """Read the named regions and the time taken in a photograph's XMP.

    The regions of `stale` sidecars are skipped: they were read before, and may describe the picture as it was.
    """
    from facestore.formats.xmp import dates
    from facestore.formats.xmp.regions import embedded_packets

    stamp, regions = sidecars.stamp(path), []
    problems: list[str] = []
    unchanged = stamp == before.sidecar_stamp
    for region in sidecars.read(path, header.xmp, header.orientation, problems, embedded_only=stale):
        try:
            regions.append(region._replace(name=clean_name(region.name)))
        except InputError as error:
            problems.append(f"the XMP of {path}: {error}")
    packets = [] if header.taken else embedded_packets(header.xmp, path, [])
    own = (
        header.taken
        or dates.stated_time(packets, dates.TAKEN)
        or header.digitised
        or dates.stated_time(packets, dates.DIGITISED)
    )
    corrected = sidecars.corrected_time(path, own, problems)
    return Named(regions, READ_AGAIN if problems else stamp, problems, corrected, own, edited or not unchanged)


def explained(error: Exception, place: str) -> str:
    """An error as a line that names its file, which facestore's own errors already do."""
    return f"{place}: {error.strerror or error}" if isinstance(error, OSError) else str(error)


def absolute(folder: str | os.PathLike[str] | None) -> str | None:
    return None if folder is None else os.path.abspath(checked_path(folder, "the folder"))


def headers(paths: list[str], report: FileReport, progress: partial[None]) -> Iterator[tuple[str, Header]]:
    from facestore.photos.decoding import read_header

    for done, path in enumerate(paths):
        progress(done, len(paths))
        try:
            yield path, read_header(path)
        except NotFoundError:
            report.missing.append(path)
        except InputError as error:
            report.problems.append(str(error))
