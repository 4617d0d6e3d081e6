"""Faces from files into the catalog, and back out."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from facestore.catalog import ImportReport, Store
from facestore.catalog.lookup import fold
from facestore.errors import InputError
from facestore.records import FaceBatch, Progress, silent


class Exchange(Store):
    def import_files(
        self,
        *paths: str | os.PathLike[str],
        append: bool = False,
        model: str | None = None,
        progress: Progress | None = None,
    ) -> ImportReport:
        """Add the faces in .npz, .npy, CSV, TSV, JSON Lines or Parquet files: all of them, or on any error none.

        `model` names the embedding model for files that do not. `append` admits a face with neither key nor box to
        an image from an earlier import or an earlier file.
        """
        from facestore.formats.tables.reading import FaceFile

        if not all(isinstance(path, str | os.PathLike) for path in paths):
            raise InputError("import_files takes each path as an argument of its own, as in import_files(*paths)")
        files = [FaceFile(Path(path), model) for path in paths]
        with self.transaction():
            reports = [self.add_batches(file.batches(), append, progress) for file in files]
        counts = ("added", "updated", "unchanged", "forgotten", "named")
        return ImportReport(
            ids=[face_id for report in reports for face_id in report.ids],
            conflicts=tuple(conflict for report in reports for conflict in report.conflicts),
            unused=tuple({name: None for file in files for name in file.unused}),
            **{count: sum(getattr(report, count) for report in reports) for count in counts},
        )

    def export(self, path: str | os.PathLike[str], progress: Progress | None = None) -> int:
        """Write every face with its vector and confirmed name, in the format that the path's ending names.

        The file appears whole or not at all. Gives the number of faces.
        """
        from facestore.formats.tables.writing import write_faces

        if os.path.exists(path) and os.path.samefile(path, self.path):
            raise InputError(f"{path} is the catalog itself; export to another file")
        with closing(self._exported()) as batches:  # so that a failed write does not leave the catalog locked
            return write_faces(batches, Path(path), progress or silent)

    def _exported(self) -> Generator[FaceBatch, None, None]:
        """Only people who share a name get a key, so that editing any other name in the file is all it takes."""
        with self._reading():
            bearers = Counter(fold(row.name) for row in self.sql("SELECT name FROM people"))
            for batch in self.face_batches():
                pairs = zip(batch.names or (), batch.person_keys or (), strict=True)
                batch.person_keys = [key if name and bearers[fold(name)] > 1 else None for name, key in pairs]
                yield batch
