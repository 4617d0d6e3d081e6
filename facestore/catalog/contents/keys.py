"""Whether a row that has a known face's key is that face.

Two sources may both number their faces from 1, and an app may give a deleted face's number to a new one. So in another
image a key needs more evidence, unless it is a UUID, which nobody uses twice by chance.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

from facestore.common.boxes import overlap
from facestore.common.matching import Sighting, match_faces

_UUID = re.compile("[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_SAME_BOX = 0.9  # intersection over union; unrelated portraits often have a face in roughly the same place


def is_uuid(key: str) -> bool:
    return bool(_UUID.fullmatch(key))


def has_moved(old: Sighting, old_path: str, new: Sighting, new_path: str) -> bool:
    """Whether a face that comes under a stored face's key, but in another image, is that face."""
    if old.vector and new.vector:
        return bool(match_faces({0: Sighting(None, new.vector)}, {0: Sighting(None, old.vector)}))
    if PureWindowsPath(old_path).name == PureWindowsPath(new_path).name:  # it takes either separator
        return True
    if old.box and new.box:
        return overlap(old.box, new.box) >= _SAME_BOX
    return new.vector is None


def may_be_same_box(box: Sequence[float] | None, other: Sequence[float] | None) -> bool:
    """False if both boxes are known, and differ."""
    return box is None or other is None or overlap(box, other) >= _SAME_BOX
