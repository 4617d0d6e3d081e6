"""Boxes of XMP regions: between the stored image and the displayed one, and onto the faces that they mean."""

from __future__ import annotations

from collections.abc import Sequence

from facestore.common.boxes import Box, best_pairs, overlap

# Each EXIF orientation as steps from stored to displayed: swap the axes, then mirror across, then mirror down.
STEPS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
INVERSE = {6: 8, 8: 6}  # every other orientation undoes itself
MIN_OVERLAP = 0.1  # intersection over union, which a box three times as wide and high as the face still reaches


def displayed(box: Box, orientation: int) -> Box:
    """Where a box of the stored image is once the image is upright."""
    swap, across, down = STEPS[orientation]
    left, top, width, height = (box[1], box[0], box[3], box[2]) if swap else box
    return 1 - left - width if across else left, 1 - top - height if down else top, width, height


def stored(box: Box, orientation: int) -> Box:
    return displayed(box, INVERSE.get(orientation, orientation))


def pair_up(these: Sequence[Box], those: Sequence[Box]) -> dict[int, int]:
    """Which of `these` frames the same face as which of `those`: one to one, the closest fit first.

    One program frames the eyes and mouth, and another the whole head. So a pair need not overlap much, but each box
    must hold the other's centre, which a neighbour's box does not.
    """
    fits = [(_fit(this, that), i, j) for i, this in enumerate(these) for j, that in enumerate(those)]
    return best_pairs([fit for fit in fits if fit[0] >= MIN_OVERLAP])


def _fit(this: Box, that: Box) -> float:
    for axis in (0, 1):
        start, length, other_start, other_length = this[axis], this[axis + 2], that[axis], that[axis + 2]
        if abs(2 * start + length - 2 * other_start - other_length) >= min(length, other_length):
            return 0
    return overlap(this, that)
