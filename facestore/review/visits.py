"""When the page was last open, so that it can show what is new since.

A visit is no decision, so it is kept beside the catalog, in a file of two numbers: the last face and the last regroup.
"""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from facestore.common.paths import replacing

Mark = tuple[int, int]
ABSENCE = 3600  # seconds without the page, after which it is another visit


class Visits:
    """`last` marks the end of the visit before this one, or is None if there was none."""

    def __init__(self, catalog_path: Path) -> None:
        self._path = catalog_path.with_name(f"{catalog_path.name}.visit")
        self._mark: Mark | None = None
        with suppress(OSError, ValueError):
            face_id, regroup_id = map(int, self._path.read_bytes()[:36].split())
            self._mark = face_id, regroup_id
        self.last, self._present = self._mark, time.time()

    def attend(self, mark: Mark) -> None:
        """Be told that the page is open now, on a catalog with this last face and regroup."""
        if time.time() - self._present > ABSENCE:
            self.last = self._mark
        self._present = time.time()
        if mark != self._mark:
            self._mark = mark
            with suppress(OSError), replacing(self._path) as draft:  # a folder that cannot be written keeps no visit
                draft.write_text(f"{mark[0]} {mark[1]}\n")
