"""Names, from the catalog out to XMP sidecars. A name that somebody has changed there since is left, and listed."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from facestore.catalog.contents.image_faces import StoredFile, stored_files
from facestore.catalog.contents.images import record_images
from facestore.catalog.contents.xmp_names import NamedFace, named_faces, paths_to_write, record_names
from facestore.catalog.file.connection import Database
from facestore.catalog.lookup import checked_confidence
from facestore.common.matching import same_shape
from facestore.engine.arguments import checked_progress
from facestore.errors import InputError
from facestore.jobs.xmp import READ_AGAIN, FileReport, absolute, explained, headers, new_sidecars
from facestore.records import Progress

if TYPE_CHECKING:
    from facestore.formats.xmp.regions import Verdict
    from facestore.formats.xmp.sidecars import Sidecars, Update
    from facestore.photos.decoding import Header


@dataclass
class SidecarReport(FileReport):
    written: list[str] = field(default_factory=list)  # sidecars
    replaced: list[str] = field(default_factory=list)  # each name that was changed or taken out, with its file
    dry_run: bool = False
    disputed: list[str] = field(default_factory=list)  # each name that was corrected in a sidecar, and was left so

    @property
    def ok(self) -> bool:
        """False if a file gave a problem, or if every photograph is missing, as when a drive is unplugged."""
        return not self.problems and not 0 < self.photographs == len(self.missing)

    def __str__(self) -> str:
        sidecars = "sidecar" if len(self.written) == 1 else "sidecars"
        written = f"{sidecars} {'to write' if self.dry_run else 'written'}"
        return self._line({written: len(self.written), "corrected elsewhere and left so": len(self.disputed)})


def write_xmp(
    file: Database,
    folder: str | os.PathLike[str] | None,
    dry_run: bool,
    progress: Progress | None,
    min_confidence: float | None = None,
    overwrite: bool = False,
) -> SidecarReport:
    min_confidence = confidence_to_write(min_confidence)
    paths = paths_to_write(file, absolute(folder), min_confidence)
    return write_names(file, paths, dry_run, checked_progress(progress), min_confidence, overwrite)


def write_names(
    file: Database,
    paths: list[str],
    dry_run: bool,
    progress: Progress,
    min_confidence: float | None,
    overwrite: bool,
) -> SidecarReport:
    images = stored_files(file, paths)
    report, sidecars, was_read = SidecarReport(len(paths), dry_run=dry_run), new_sidecars(), {}
    agreed: list[tuple[int, int | None, str]] = []
    try:
        for path, header in headers(paths, report, partial(progress, "Writing sidecars")):
            image, faces = images.get(path, StoredFile()), named_faces(file, path, min_confidence)
            report.problems += [
                f"{path}: face {f.id} ({f.name}) has no box" for f in faces if f.confirmed and not f.box
            ]
            faces = [face for face in faces if face.box]
            unchanged = image.sidecar_stamp == sidecars.stamp(path)
            verdicts = [_verdict(face, unchanged, overwrite) for face in faces]
            try:
                update = _write(path, header.turned(image.orientation), faces, verdicts, sidecars, dry_run, overwrite)
            except (InputError, OSError) as error:
                report.problems.append(explained(error, f"the sidecar of {path}"))
                continue
            _note_changes(path, faces, update, report)
            agreed += _agreements(faces, update)
            if update.changed:
                was_read[path] = unchanged
    finally:  # even if interrupted, since a suggestion that was written must be known as one
        if not dry_run and (agreed or was_read):
            sidecars = new_sidecars()  # the next scan has no need to read back what the catalog itself said
            stamps = {path: sidecars.stamp(path) if read else READ_AGAIN for path, read in was_read.items()}
            with file.writing():
                record_names(file, agreed)
                record_images(file, [{"path": path, "sidecar_stamp": stamp} for path, stamp in stamps.items()])
    return report


def confidence_to_write(min_confidence: float | None, write_xmp: bool | None = True) -> float | None:
    """How sure a suggestion must be to go into a sidecar, or None if none does."""
    if min_confidence is None:
        return None
    if not write_xmp:
        raise InputError("min_confidence (--min-confidence) needs write_xmp (--write-xmp)")
    return checked_confidence(min_confidence)


def _verdict(face: NamedFace, xmp_unchanged: bool, overwrite: bool) -> Verdict:
    from facestore.formats.xmp.regions import Verdict

    def replaces(name: str) -> bool:
        if face.confirmed:
            return overwrite or face.replaces(name, xmp_unchanged)
        return face.denies(name, xmp_unchanged)  # a guess never takes the place of a name that a person gave

    def denies(name: str) -> bool:
        return face.denies(name, xmp_unchanged) or (overwrite and face.unconfirmed)

    return Verdict(
        face.box, face.name, denies, replaces, bool(face.name and not face.confirmed), face.how == "suggested"
    )


def _write(
    path: str,
    header: Header,
    faces: list[NamedFace],
    verdicts: list[Verdict],
    sidecars: Sidecars,
    dry_run: bool,
    overwrite: bool,
) -> Update:
    """Write a photograph's sidecars, and those of its raw file if that has the same frame."""
    from facestore.photos.decoding import read_header

    nameless = [] if overwrite else sidecars.nameless(path, verdicts, header.orientation)
    removed = [at for at in nameless if _was_written(faces[at])]  # so somebody has taken the name out since
    verdicts = [
        verdict._replace(name=None, suggested=False) if at in removed else verdict
        for at, verdict in enumerate(verdicts)
    ]

    def write(target: str, header: Header) -> Update:
        return sidecars.write(
            target, verdicts, header.orientation, header.size, dry_run, header.xmp, bool(header.taken)
        )

    update = write(path, header)
    for twin in sidecars.raw_twins(path):
        try:
            raw = read_header(twin)
        except InputError:
            continue  # the JPEG is the photograph, and has its names
        if raw.orientation == header.orientation and same_shape(raw.size, header.size):
            more = write(twin, raw)
            update.changed.update(more.changed)
            update.disputed.update(more.disputed)
    update.disputed.update(dict.fromkeys(removed, ""))
    return update


def _was_written(face: NamedFace) -> bool:
    """Whether the face's name was last written just as it is now."""
    how = "written" if face.confirmed else "suggested"
    return face.person_id is not None and (face.last_person_id, face.how) == (face.person_id, how)


def _agreements(faces: list[NamedFace], update: Update) -> Iterator[tuple[int, int | None, str]]:
    """The new rows of `xmp_names` after a photograph's sidecars were written."""
    for at, face in enumerate(faces):
        if at in update.disputed:
            if face.confirmed and not face.how:
                yield face.id, None, "read"
        elif face.name and not _was_written(face):
            yield face.id, face.person_id, "written" if face.confirmed else "suggested"
        elif not face.name and face.how in ("written", "suggested"):
            yield face.id, face.last_person_id, "read" if face.how == "written" else "withdrawn"
        elif face.unconfirmed and not face.how and update.changed:  # an undo must not take the name for still written
            yield face.id, None, "read"


def _note_changes(path: str, faces: list[NamedFace], update: Update, report: SidecarReport) -> None:
    for sidecar, changes in update.changed.items():
        report.written.append(sidecar)
        report.replaced += [f"{sidecar}: {old} becomes {new or 'unnamed'}" for old, new in changes if old]
    for at, name in update.disputed.items():
        face = faces[at]
        if name != face.name:
            ours = face.name if face.confirmed else f"suggested as {face.name}"
            report.disputed.append(f"{path}: face {face.id} is {ours} here, and {name or 'no longer named'} in its XMP")
