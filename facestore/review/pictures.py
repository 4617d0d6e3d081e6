"""Crops and photographs by id. Each is decoded and encoded afresh, so no file's own bytes or metadata are served."""

from __future__ import annotations

import os
import shlex
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from facestore import Catalog, InputError, NotFoundError

if TYPE_CHECKING:
    from PIL.Image import Image

CROP_PX = 240
THUMBNAIL_PX = 480
KEPT_CROPS = 4000  # in memory, at about 10 kB each


class Pictures:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._kept = lru_cache(KEPT_CROPS)(self._cut)

    def photograph(self, image_id: int) -> bytes:
        return _jpeg(self._catalog.photograph(image_id))

    def thumbnail(self, image_id: int) -> bytes:
        return _jpeg(self._catalog.photograph(image_id, THUMBNAIL_PX))

    def trouble(self, face_id: int) -> dict[str, str | None] | None:
        """The `cause` for which a face cannot be shown, and the `cure` if its file may have moved. None if it can."""
        try:
            self.crop(face_id)
        except (InputError, NotFoundError) as error:
            path = Path(self._catalog.review.place(face_id).path)
            if str(path).isdecimal():
                return {"cause": f"The catalog knows this photograph only by an app's key, {path}.", "cure": None}
            if os.path.exists(path):
                return {"cause": str(error), "cure": None}
            gone = next(part for part in [*path.parents[::-1], path] if not os.path.exists(part))
            cure = shlex.join(["facestore", "move-images", str(self._catalog.path), str(gone), "NEW_PLACE"])
            return {"cause": f"A photograph is missing. It was expected at {path.absolute()}.", "cure": cure}
        return None

    def crop(self, face_id: int) -> bytes:
        """A face as a JPEG. Its place is read each time, so the cache never serves a moved or forgotten face."""
        return self._kept(face_id, self._catalog.review.place(face_id))

    def _cut(self, face_id: int, place: Any) -> bytes:
        if place.box_left is None and place.faces == 1:  # the photograph can stand for its only face
            return _jpeg(self._catalog.photograph(place.image_id, CROP_PX))
        return _jpeg(self._catalog.crop(face_id, CROP_PX))


def _jpeg(picture: Image) -> bytes:
    encoded = BytesIO()
    picture.save(encoded, "JPEG", quality=85)
    return encoded.getvalue()
