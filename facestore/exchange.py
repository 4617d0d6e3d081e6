"""Faces from files into the catalog, and back out."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from facestore.catalog import ImportReport, Store
from facestore.errors import InputError
from facestore.records import Progress, silent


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
        an image from an earlier import.
        """
        from facestore.formats.reading import FaceFile

        files = [FaceFile(Path(path), model) for path in paths]
        batches = (batch for file in files for batch in file.batches())
        report = self.add_batches(batches, append=append, progress=progress or silent)
        return replace(report, unused=tuple({name: None for file in files for name in file.unused}))

    def export(self, path: str | os.PathLike[str], progress: Progress | None = None) -> int:
        """Write every face with its vector and confirmed name, in the format that the path's ending names.

        The file appears whole or not at all. Gives the number of faces.
        """
        from facestore.formats.writing import write_faces

        if os.path.exists(path) and os.path.samefile(path, self.path):
            raise InputError(f"{path} is the catalog itself; export to another file")
        return write_faces(self.face_batches(), Path(path), progress or silent)
