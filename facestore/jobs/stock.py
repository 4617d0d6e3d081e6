"""The first half of a scan: what a folder holds, what has moved, been copied or gone, and what is passed over."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from facestore.catalog.contents.folders import folders, is_within
from facestore.catalog.contents.image_faces import (
    StoredFile,
    stored_files,
)
from facestore.catalog.contents.images import follow_moves, record_images
from facestore.catalog.file.connection import Database
from facestore.common.words import counted
from facestore.jobs import folders as remembered
from facestore.jobs.regroup import RegroupReport
from facestore.jobs.xmp import (
    NamesReport,
)
from facestore.records import Progress

if TYPE_CHECKING:
    from facestore.photos.files import Known, Stamp


@dataclass
class ScanReport(NamesReport):
    scanned: int = 0  # photographs searched for faces, being new or changed
    unchanged: int = 0
    moved: int = 0
    faces_added: int = 0
    faces_removed: int = 0  # no longer found in their photographs, with no decision on them
    model: str = ""
    regroup: RegroupReport | None = None
    folder: str = ""
    faces_dropped: int = 0  # detections that were no face at a closer look
    passed_over: dict[str, int] = field(default_factory=dict)  # by kind; a folder counts as one
    folders_passed_over: dict[str, str] = field(default_factory=dict)  # linked and preview folders, with their kind
    left_in_catalog: list[str] = field(default_factory=list)  # photographs from earlier scans that this one passed over
    failures: list[str] = field(default_factory=list)  # what the user must see to: an empty folder, a second copy

    def __str__(self) -> str:
        counts = {"scanned": self.scanned, "unchanged": self.unchanged, "moved": self.moved}
        for verb, number in (("added", self.faces_added), ("removed", self.faces_removed)):
            counts[f"{'face' if number == 1 else 'faces'} {verb}"] = number
        counts[f"false {'detection' if self.faces_dropped == 1 else 'detections'} dropped"] = self.faces_dropped
        line = self._line(counts | self._names())
        kinds = [
            counted(number, kind) if kind.endswith((" file", " folder")) else f"{number:,} {kind}"
            for kind, number in self.passed_over.items()
        ]
        return f"{line} Passed over: {', '.join(kinds)}." if kinds else line


def take_stock(
    file: Database, choices: remembered.Folder, copies: bool, report: ScanReport, progress: Progress
) -> tuple[dict[str, Stamp], dict[str, StoredFile]]:
    """List the folder, follow what has moved, and remember the folder. Gives the files to scan and the known ones."""
    from facestore.photos import files, survey

    root, images = choices.path, stored_files(file)
    others = [folder.path for folder in folders(file) if folder.path != root]
    found = survey.survey(root, remembered.excluder(file, choices), images, progress)
    report.problems += found.problems
    is_empty = not found.present
    settled = all(images.get(path, ())[:2] == stamp for path, stamp in found.present.items())
    known = {} if settled else _known(images)  # on most nights nothing can have moved or been copied
    if fingerprints := files.fingerprints_of_lookalikes(found.present, known, progress):
        moves = files.find_moves(found.present, known, fingerprints)
        images = _follow_files(file, moves, fingerprints, found.present)
        known, report.moved = _known(images), len(moves)
        choices = remembered.follow(file, choices, moves, images)
    second_copies = {} if copies else files.find_second_copies(found.present, known, [root, *others])
    for (old, new), paths in second_copies.items():
        found.passed_over["in a second copy"] += [path for path in paths if found.present.pop(path, None)]
        report.failures.append(
            f"{new} holds a second copy of {counted(len(paths), 'photograph')} in {old}, and they were passed over."
            f" If the library is moving, run `facestore move-images {shlex.join([str(file.path), old, new])}` and scan"
            " again. If not, leave the copy out with --exclude, or keep both with --copies"
        )
    absent = [path for path in images if path not in found.present and is_within(path, root)]
    report.missing = sorted(path for path in absent if not os.path.exists(path))
    nested = [folder for folder in others if is_within(folder, root)]  # these have scans of their own
    there = set(absent) - set(report.missing)
    report.left_in_catalog = sorted(path for path in there if not any(is_within(path, folder) for folder in nested))
    if is_empty and (report.missing or root in {folder.path for folder in folders(file)}) and not nested:
        report.failures.append(f"{root} holds no photographs: is its drive connected?")
    elif not any(is_within(root, new) for _, new in second_copies):
        remembered.keep(file, choices)
    for kind in survey.LINKED, survey.PREVIEWS:
        found.passed_over[kind] = [path for path in found.passed_over[kind] if path not in nested]
        report.folders_passed_over |= dict.fromkeys(found.passed_over[kind], kind)
    counts = {kind: len(paths) for kind, paths in found.passed_over.items() if paths}
    report.passed_over = dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
    return found.present, images


def _known(images: dict[str, StoredFile]) -> dict[str, Known]:
    from facestore.photos.files import Known, Stamp

    return {
        path: Known(Stamp(image.file_size, image.modified_ns), image.fingerprint)
        for path, image in images.items()
        if image.fingerprint and image.file_size is not None
    }


def _follow_files(
    file: Database, moves: dict[str, str], fingerprints: dict[str, str], present: dict[str, Stamp]
) -> dict[str, StoredFile]:
    """Follow moved files, note those with only a new modification time, and give the images as they then stand."""
    with file.writing():
        follow_moves(file, moves)
        touched = [
            {"path": path, "modified_ns": present[path].modified}
            for path, image in stored_files(file, fingerprints).items()
            if image.fingerprint == fingerprints[path] and image.modified_ns is not None
        ]
        record_images(file, touched)
        return stored_files(file)
