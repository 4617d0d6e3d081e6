"""Faces from files into the catalog, and back out."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from facestore.catalog.contents.faces import add_batches, face_batches
from facestore.catalog.file.connection import Database
from facestore.catalog.queries import all_names
from facestore.catalog.results import ImportReport
from facestore.common.paths import checked_path
from facestore.common.words import fold
from facestore.engine.arguments import checked_progress
from facestore.errors import InputError
from facestore.records import FaceBatch, Progress


def import_files(
    file: Database, *paths: str | os.PathLike[str], append: bool, model: str | None, progress: Progress | None
) -> ImportReport:
    from facestore.formats.tables.reading import FaceFile

    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("import_files takes each path as an argument of its own, as in import_files(*paths)")
    tables = [FaceFile(Path(path), model) for path in paths]
    progress = checked_progress(progress)
    with file.writing():
        reports = [add_batches(file, table.batches(), append, progress, refuse_corners=True) for table in tables]
    counts = ("added", "updated", "unchanged", "forgotten", "named")
    return ImportReport(
        ids=[face_id for report in reports for face_id in report.ids],
        conflicts=tuple(conflict for report in reports for conflict in report.conflicts),
        unused=tuple({name: None for table in tables for name in table.unused}),
        **{count: sum(getattr(report, count) for report in reports) for count in counts},
    )


def export(file: Database, path: str | os.PathLike[str], progress: Progress | None) -> int:
    from facestore.formats.tables.writing import write_faces

    path = checked_path(path, "the path")
    if os.path.exists(path) and os.path.samefile(path, file.path):
        raise InputError(f"{path} is the catalog itself; export to another file")
    with closing(_exported(file)) as batches:  # so that a failed write does not leave the catalog locked
        return write_faces(batches, Path(path), checked_progress(progress))


def _exported(file: Database) -> Generator[FaceBatch, None, None]:
    """The batches to export. Only namesakes get a person key, so any other name can simply be edited in the file."""
    with file.reading():
        bearers = Counter(map(fold, all_names(file)))
        for batch in face_batches(file):
            pairs = zip(batch.names or (), batch.person_keys or (), strict=True)
            batch.person_keys = [key if name and bearers[fold(name)] > 1 else None for name, key in pairs]
            yield batch
