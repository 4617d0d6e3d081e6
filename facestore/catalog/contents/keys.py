"""Whether a row that has a known face's key is that face.

Two sources may both number their faces from 1, and an app may give a deleted face's number to a new one. So in another
image a key needs more evidence, unless it is a UUID, which nobody uses twice by chance. They may number
their images alike too, so in a numbered image neither a key nor a box is enough to replace a vector by a stranger's.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

from facestore.common.boxes import overlap
from facestore.common.matching import SAME_FACE, Sighting, match_faces

_UUID = re.compile("[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_SAME_BOX = 0.9  # intersection over union; unrelated portraits often have a face in roughly the same place


def is_uuid(key: str) -> bool:
    return bool(_UUID.fullmatch(key))


def is_numbered(path: str) -> bool:
    """Whether an image goes by an app's integer key, which another app may have for another photograph."""
    return path.removeprefix("-").isdecimal()


def is_unrelated(old: bytes, new: bytes, others: Sequence[bytes]) -> bool:
    """Whether a new vector is too far from a stored one to be of the same face.

    Strangers' cosines are near 0 in one model and near 0.85 in another, so the scale starts at the cosine that the
    stored vector usually has with `others`. One with no direction, or a wrong length, may be replaced by any.
    """
    import numpy as np

    if len(old) != len(new):
        return False
    blobs = [old, new, *(other for other in others if len(other) == len(old) and other != old)]
    rows = np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1).astype(float)
    with np.errstate(all="ignore"):
        cosines = rows @ rows[0] / (np.linalg.norm(rows, axis=1) * np.linalg.norm(rows[0]))
    strangers = cosines[2:][np.isfinite(cosines[2:])]
    usual = max(0.0, np.median(strangers)) if len(strangers) else 0.0
    return bool(cosines[1] < usual + SAME_FACE * (1 - usual))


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
