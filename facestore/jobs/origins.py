"""Which vanished photograph a new file is, when it was moved and also edited, so that its bytes cannot tell.

Its faces tell instead. The fewer of the name and the time taken that the two share, the more alike a face must be.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property, partial

import numpy as np

from facestore.catalog.contents.folders import folders, is_within
from facestore.catalog.contents.image_faces import StoredFile, faces_in
from facestore.catalog.file.connection import Database
from facestore.common.matching import SAME_FACE
from facestore.common.vectors import unit_rows
from facestore.records import Array

LEAST_COSINE = 0.95, 0.8, SAME_FACE  # with neither, one or both of the name and the time


class Origins:
    """The scanned photographs that have vanished. Nothing is read until a new file is asked about."""

    def __init__(self, file: Database, images: Mapping[str, StoredFile], missing: Collection[str]) -> None:
        self._file, self._images, self._missing = file, images, missing
        self._is_gone = cache(self._has_vanished)
        self._vectors = cache(partial(_vectors_in, file))
        self._claimed: set[str] = set()

    def claim(self, path: str, times: Collection[str | None], vectors: Sequence[Array]) -> str | None:
        """The path that a new file had before, if any. `times` are those at which it may have been taken."""
        clues = {_name(path), *filter(None, times)}
        candidates = {old for clue in clues for old in self._by_clue.get(clue, ())}
        found = unit_rows(np.array(vectors)) if vectors else None
        if found is not None and self._missing_faces[0]:
            owners, faces = self._missing_faces
            candidates |= {owners[row] for row in np.flatnonzero((faces @ found.T).max(axis=1) >= LEAST_COSINE[0])}
        fits = []
        for old in filter(self._is_gone, sorted(candidates - self._claimed)):
            shared, stored = len(clues & self._clues(old)), self._vectors(old)
            cosine = float((np.array(stored) @ found.T).max()) if stored and found is not None else 0
            if cosine >= LEAST_COSINE[shared] or (shared == 2 and not stored):  # its only face may be a forgotten one
                fits.append((shared, cosine, old))
        if not fits:
            return None
        self._claimed.add(origin := max(fits)[2])
        return origin

    def _clues(self, path: str) -> set[str | None]:
        return {_name(path), self._images[path].taken}

    @cached_property
    def _by_clue(self) -> dict[str | None, list[str]]:
        paths = defaultdict(list)
        for path in self._images:
            for clue in self._clues(path):
                paths[clue].append(path)
        return paths

    @cached_property
    def _missing_faces(self) -> tuple[list[str], Array]:
        """The path and the (n, d) unit vector of each face that is missing from the folder being scanned."""
        faces = [(path, vector) for path in filter(self._is_gone, self._missing) for vector in self._vectors(path)]
        return [path for path, _ in faces], np.array([vector for _, vector in faces])

    @cached_property
    def _unplugged(self) -> list[str]:
        """The remembered folders that may only be out of reach. An edited copy must not take their decisions."""
        return [folder.path for folder in folders(self._file) if not _holds_anything(folder.path)]

    def _has_vanished(self, path: str) -> bool:
        scanned = self._images[path].fingerprint is not None
        return scanned and not os.path.exists(path) and not any(is_within(path, folder) for folder in self._unplugged)


def _name(path: str) -> str:
    """A file's name without its ending, which changes when it is saved in another format."""
    return os.path.splitext(os.path.basename(path))[0].lower()


def _vectors_in(file: Database, path: str) -> list[Array]:
    vectors = [np.frombuffer(face.vector, "<f4") for face in faces_in(file, path) if face.vector]
    return list(unit_rows(np.array(vectors))) if vectors else []


def _holds_anything(folder: str) -> bool:
    try:
        return bool(os.listdir(folder))
    except OSError:
        return False
